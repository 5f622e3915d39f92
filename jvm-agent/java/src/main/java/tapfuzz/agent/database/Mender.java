package tapfuzz.agent.database;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Makes tables hold given rows, within one transaction, by writing only the rows that differ.
 *
 * <p>Where foreign keys and triggers are out of the way, that takes one round. Elsewhere a write
 * may be refused or set off others, so it compares and writes again until nothing differs.
 */
final class Mender implements AutoCloseable {
  private static final int ROUNDS = 8;
  private static final int FETCH_SIZE = 2000;

  private static final class Difference {
    Table table;
    List<List<String>> extra;
    List<List<String>> missing;
  }

  private interface Write {
    void run() throws SQLException;
  }

  final Connection connection;
  final Catalog catalog;
  private final Dialect dialect;
  private boolean isSuspended;
  private boolean isUnchecked;
  private SQLException refusal;

  Mender(Connection connection, Dialect dialect, Catalog catalog) {
    this.connection = connection;
    this.dialect = dialect;
    this.catalog = catalog;
  }

  boolean isUnchecked() {
    return isUnchecked;
  }

  /** Once, before the first write. These are all the tables that may be written. */
  void suspend(Collection<Table> tables) throws SQLException {
    if (!isSuspended) {
      isSuspended = true;
      isUnchecked = dialect.suspend(connection, tables);
    }
  }

  void commit() throws SQLException {
    dialect.beforeCommit(connection);
    connection.commit();
  }

  /** Drops what was not committed. */
  @Override
  public void close() throws SQLException {
    try {
      connection.rollback();
    } finally {
      if (isSuspended) {
        dialect.resume(connection);
      }
    }
  }

  List<List<String>> select(Table table, String rest, Snapshot.Allowance allowance)
      throws SQLException {
    List<Column> columns = table.stored;
    String values = columns.stream().map(dialect::selection).collect(Collectors.joining(", "));
    List<List<String>> all = new ArrayList<>();
    try (Statement statement = connection.createStatement()) {
      statement.setFetchSize(FETCH_SIZE);
      ResultSet rows = statement.executeQuery("SELECT " + values + " FROM " + table.source + rest);
      while (rows.next()) {
        List<String> row = new ArrayList<>(columns.size());
        for (int i = 0; i < columns.size(); i++) {
          row.add(dialect.read(rows, i + 1, columns.get(i)));
        }
        all.add(allowance == null ? row : allowance.take(row));
      }
    }
    return all;
  }

  /** With {@code verifies}, it reads the rows again even where it expects no surprise. */
  void mend(Map<Table, Scope> given, Snapshot wanted, boolean verifies) throws SQLException {
    Map<Table, Scope> scopes = new HashMap<>(given);
    for (int round = 0; ; round++) {
      List<Difference> differences = new ArrayList<>();
      for (Table table : catalog.parentsFirst(scopes.keySet())) {
        Difference difference = compare(table, scopes.get(table));
        if (!difference.extra.isEmpty() || !difference.missing.isEmpty()) {
          differences.add(difference);
        }
      }
      if (differences.isEmpty()) {
        return;
      }
      if (round == ROUNDS) {
        String cause = refusal == null ? "a trigger may change them" : Databases.words(refusal);
        throw new SQLException(
            "the rows of "
                + differences.get(0).table.name
                + " do not go back as they were: "
                + cause);
      }
      Set<Table> written = differences.stream().map(d -> d.table).collect(Collectors.toSet());
      Set<Table> reached = catalog.cascade(scopes.keySet());
      reached.addAll(scopes.keySet());
      suspend(reached);
      // A trigger on inserts is got round by an update, and one on updates by an insert.
      if (isUnchecked && round % 2 == 0) {
        replace(differences);
      } else {
        edit(differences, round % 3 == 2);
      }
      reached = isUnchecked ? new HashSet<>() : catalog.cascade(written);
      written.addAll(reached);
      if (dialect.firesTriggers() && written.stream().anyMatch(t -> !t.triggers.isEmpty())) {
        reached.addAll(catalog.tables.values());
      } else if (isUnchecked && round == 0 && !verifies) {
        return;
      }
      for (Table table : reached) {
        if (table.isWritable && wanted.tables.containsKey(table.name)) {
          scopes.put(table, new Scope(table, wanted.tables.get(table.name)).widen());
        }
      }
    }
  }

  private Difference compare(Table table, Scope scope) throws SQLException {
    List<List<String>> now = new ArrayList<>();
    for (String condition : scope.conditions(dialect)) {
      now.addAll(select(table, condition, null));
    }
    List<List<String>> wanted = scope.rows();
    if (scope.needsCount()) {
      long count =
          Long.parseLong(Dialect.value(connection, "SELECT COUNT(*) FROM " + table.source));
      if (count - now.size() != scope.count() - wanted.size()) {
        return compare(table, scope.widen());
      }
    }
    Difference difference = new Difference();
    difference.table = table;
    difference.extra = Snapshot.minus(now, wanted);
    difference.missing = Snapshot.minus(wanted, now);
    if (table.keyPositions().isEmpty() && !difference.extra.isEmpty()) {
      // With no key, one row cannot be told from its twin.
      difference.extra = now;
      difference.missing = wanted;
    }
    return difference;
  }

  private void replace(List<Difference> differences) throws SQLException {
    for (Difference difference : differences) {
      delete(difference.table, difference.extra);
    }
    for (Difference difference : differences) {
      insert(difference.table, difference.missing);
    }
  }

  void replaceAll(Table table, List<List<String>> rows) throws SQLException {
    SqlStore.execute(connection, "DELETE FROM " + table.source);
    insert(table, rows);
  }

  /**
   * Tries each row by itself. If {@code isStuck}, rows may refer to each other in a circle or have
   * swapped unique values, so those that are refused let go of what they may.
   */
  private void edit(List<Difference> differences, boolean isStuck) throws SQLException {
    List<Write> deletes = new ArrayList<>();
    List<Write> others = new ArrayList<>();
    List<Write> looseners = new ArrayList<>();
    for (Difference difference : differences) {
      Table table = difference.table;
      if (table.keyPositions().isEmpty() || table.adding != null) {
        deletes.add(() -> delete(table, difference.extra));
        others.add(() -> insert(table, difference.missing));
        continue;
      }
      Map<List<String>, List<String>> extra = new LinkedHashMap<>();
      difference.extra.forEach(row -> extra.put(key(table, row), row));
      for (List<String> row : difference.missing) {
        List<String> present = extra.remove(key(table, row));
        if (present == null) {
          others.add(() -> insert(table, Collections.singletonList(row)));
          looseners.add(() -> insert(table, Collections.singletonList(unlinked(table, row))));
        } else {
          others.add(() -> update(table, present, row));
          looseners.add(() -> delete(table, Collections.singletonList(present)));
        }
      }
      for (List<String> row : extra.values()) {
        deletes.add(() -> delete(table, Collections.singletonList(row)));
        looseners.add(() -> update(table, row, unlinked(table, row)));
      }
    }
    Collections.reverse(deletes);
    if (isStuck && !isUnchecked) {
      attempt(looseners);
      return;
    }
    deletes.addAll(others);
    for (int left = -1; left != deletes.size(); ) {
      left = deletes.size();
      deletes = attempt(deletes);
    }
  }

  /** Gives the writes that were refused. */
  private List<Write> attempt(List<Write> writes) throws SQLException {
    List<Write> refused = new ArrayList<>();
    for (Write write : writes) {
      Savepoint before = connection.setSavepoint();
      try {
        write.run();
      } catch (SQLException failure) {
        // Any other failure, as of a lock, would only be waited for again.
        if (!String.valueOf(failure.getSQLState()).startsWith("23")) {
          throw failure;
        }
        connection.rollback(before);
        refusal = failure;
        refused.add(write);
      }
      connection.releaseSavepoint(before);
    }
    return refused;
  }

  private static List<String> key(Table table, List<String> row) {
    return table.keyPositions().stream().map(row::get).collect(Collectors.toList());
  }

  private static List<String> unlinked(Table table, List<String> row) {
    List<String> unlinked = new ArrayList<>(row);
    for (Table.ForeignKey link : table.foreignKeys.values()) {
      for (String name : link.columns) {
        Column column = table.column(name);
        if (column.isNullable && !column.isComputed) {
          unlinked.set(table.stored.indexOf(column), null);
        }
      }
    }
    return unlinked;
  }

  private static List<Column> keyColumns(Table table) {
    return table.keyPositions().stream().map(table.stored::get).collect(Collectors.toList());
  }

  /** A table with no key loses all its rows. */
  void delete(Table table, List<List<String>> rows) throws SQLException {
    List<Column> key = keyColumns(table);
    if (key.isEmpty() && !rows.isEmpty()) {
      SqlStore.execute(connection, "DELETE FROM " + table.source);
      return;
    }
    String sql = "DELETE FROM " + table.source + " WHERE " + equations(key, " AND ");
    List<List<String>> keys =
        rows.stream().map(row -> key(table, row)).collect(Collectors.toList());
    run(table.taking == null ? sql : table.taking, key, keys);
  }

  private void insert(Table table, List<List<String>> rows) throws SQLException {
    run(table.adding == null ? insertion(table, table.stored) : table.adding, table.stored, rows);
  }

  /** It sets the columns that are the same too, or {@code ON UPDATE} would. */
  private void update(Table table, List<String> present, List<String> row) throws SQLException {
    Map<Column, String> set = new LinkedHashMap<>();
    Map<Column, String> where = new LinkedHashMap<>();
    for (int i = 0; i < row.size(); i++) {
      Column column = table.stored.get(i);
      if (table.key.contains(column.name)) {
        where.put(column, row.get(i));
      } else if (!column.isIdentity) {
        set.put(column, row.get(i));
      }
    }
    if (!present.equals(row) && !set.isEmpty()) {
      put(table, set, where);
    }
  }

  /** Inserts a row if {@code where} is null. */
  void put(Table table, Map<Column, String> set, Map<Column, String> where) throws SQLException {
    List<Column> columns = new ArrayList<>(set.keySet());
    List<String> values = new ArrayList<>(set.values());
    String sql = insertion(table, columns);
    if (where != null) {
      sql = "UPDATE " + table.source + " SET " + equations(columns, ", ");
      sql += where.isEmpty() ? "" : " WHERE " + equations(where.keySet(), " AND ");
      columns.addAll(where.keySet());
      values.addAll(where.values());
    }
    run(sql, columns, Collections.singletonList(values));
  }

  private String insertion(Table table, List<Column> columns) {
    if (columns.isEmpty() && dialect.engine != Engine.MARIADB) {
      return "INSERT INTO " + table.quoted + " DEFAULT VALUES";
    }
    String values = columns.stream().map(dialect::parameter).collect(Collectors.joining(", "));
    return ("INSERT INTO " + table.quoted + " (" + dialect.list(columns) + ")")
        + (dialect.overriding(table) + " VALUES (" + values + ")");
  }

  private String equations(Collection<Column> columns, String joint) {
    return columns.stream()
        .map(column -> dialect.quote(column.name) + " = " + dialect.parameter(column))
        .collect(Collectors.joining(joint));
  }

  private void run(String sql, List<Column> columns, List<List<String>> rows) throws SQLException {
    if (rows.isEmpty()) {
      return;
    }
    boolean isBatch = rows.size() > 1 && !sql.startsWith("SELECT");
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (List<String> row : rows) {
        for (int i = 0; i < row.size(); i++) {
          dialect.bind(statement, i + 1, columns.get(i), row.get(i));
        }
        if (isBatch) {
          statement.addBatch();
        } else {
          statement.execute();
        }
      }
      if (isBatch) {
        statement.executeBatch();
      }
    }
  }
}
