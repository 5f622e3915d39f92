package tapfuzz.agent.database;

import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import tapfuzz.agent.database.Catalog.Counter;
import tapfuzz.agent.database.Change.Kind;
import tapfuzz.runtime.Journal;
import tapfuzz.runtime.schema.Json;

/** An SQL database, through a connection of our own that is opened as the app opened its. */
final class SqlStore implements Store {
  private static final int VALIDATION_SECONDS = 2;

  private interface Work<T> {
    T with(Mender mender) throws Exception;
  }

  /** The app's connections that are running a statement or may hold a lock. */
  final Set<Session> busy = ConcurrentHashMap.newKeySet();

  private final Dialect dialect;
  private final Callable<Connection> opener;
  private Connection connection;
  private volatile Catalog catalog = new Catalog(null);

  SqlStore(Dialect dialect, Callable<Connection> opener) {
    this.dialect = dialect;
    this.opener = opener;
  }

  static void execute(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  /** What the work does not commit is dropped. It runs again if our connection was lost. */
  private <T> T transact(Work<T> work) throws Exception {
    for (boolean isFresh = connection == null; ; isFresh = true) {
      if (isFresh) {
        Connection opened = opener.call();
        opened.setAutoCommit(true);
        dialect.prepare(opened);
        opened.setAutoCommit(false);
        connection = opened;
      }
      try (Mender mender = new Mender(connection, dialect, catalog)) {
        return work.with(mender);
      } catch (SQLException failure) {
        if (isFresh || connection.isValid(VALIDATION_SECONDS)) {
          throw failure;
        }
      }
    }
  }

  @Override
  public boolean isReadOnly() throws Exception {
    return transact(mender -> dialect.isReadOnly(connection));
  }

  @Override
  public void survey() throws Exception {
    catalog =
        transact(
            mender -> {
              Catalog surveyed = new Catalog(dialect::quote);
              dialect.survey(connection, surveyed);
              surveyed.finish(dialect.engine);
              return surveyed;
            });
  }

  @Override
  public Snapshot contents(Snapshot.Allowance allowance) throws Exception {
    return transact(
        mender -> {
          Snapshot snapshot = new Snapshot();
          for (Table table : catalog.tables.values()) {
            List<List<String>> rows = mender.select(table, "", allowance);
            snapshot.tables.put(table.name, new Snapshot.Rows(table.shape(), rows));
          }
          for (Counter counter : catalog.counters.values()) {
            snapshot.counters.put(counter.name, Dialect.value(connection, counter.reading));
          }
          return snapshot;
        });
  }

  @Override
  public boolean callsRoutine(Change change) {
    Set<String> routines = catalog.routines;
    return !routines.isEmpty() && change.names.stream().anyMatch(routines::contains);
  }

  /** The database beside ours that a write of this connection's may land in, or null. */
  String neighbour(Connection own, Sql sql) throws SQLException {
    Catalog known = catalog;
    for (String table : known.foreign) {
      if (sql.change.names.contains(table)) {
        return table;
      }
    }
    if (known.neighbours.isEmpty()) {
      return null;
    }
    for (String qualifier : sql.qualifiers) {
      // A table of ours may have the name of a database.
      if (known.neighbours.contains(qualifier)
          && known.tablesIn(Collections.singleton(qualifier)).isEmpty()) {
        return qualifier;
      }
    }
    String current = own.getCatalog();
    return current != null && known.neighbours.contains(Catalog.word(current)) ? current : null;
  }

  @Override
  public Set<String> reach(Change change) {
    Set<Table> tables = tablesOf(change);
    Collection<Table> reached = tables == null ? catalog.tables.values() : tables;
    return reached.stream().map(table -> table.name).collect(Collectors.toSet());
  }

  /** Null for a change that may have gone anywhere. */
  private Set<Table> tablesOf(Change change) {
    Catalog known = catalog;
    if (change.kind == Kind.UNKNOWN || change.kind == Kind.DESTROY || callsRoutine(change)) {
      return null;
    }
    if (change.kind == Kind.COUNT) {
      return new HashSet<>();
    }
    Set<Table> tables = known.tablesIn(change.names);
    if (change.kind != Kind.INSERT) {
      tables.addAll(known.cascade(tables));
    }
    boolean goesOn =
        change.names.stream().anyMatch(known.views::contains)
            || tables.stream().anyMatch(table -> !table.triggers.isEmpty());
    return goesOn ? null : tables;
  }

  @Override
  public boolean names(Change change, Snapshot snapshot) {
    return catalog.tablesIn(change.names).stream()
        .anyMatch(t -> snapshot.tables.containsKey(t.name));
  }

  @Override
  public String misfit(Snapshot wanted, Snapshot now, Set<String> claims) {
    for (Map.Entry<String, Snapshot.Rows> table : wanted.tables.entrySet()) {
      Snapshot.Rows rows = now.tables.get(table.getKey());
      if (rows == null || !rows.shape.equals(table.getValue().shape)) {
        return "table " + table.getKey() + (rows == null ? " is gone" : " has other columns");
      }
    }
    for (Table table : catalog.tables.values()) {
      if (!wanted.tables.containsKey(table.name)
          && !claims.contains(Catalog.word(table.bareName))) {
        return "table " + table.name + " was made";
      }
    }
    return null;
  }

  /** Takes a row out of each table that we doubt, puts it back, and commits neither. */
  @Override
  public void rehearse(Snapshot snapshot) throws Exception {
    if (dialect.engine == Engine.POSTGRESQL) {
      // Its survey has checked the privileges, and every type of its has a text form.
      return;
    }
    for (Table table : catalog.tables.values()) {
      transact(mender -> requirePrivileges(table));
      List<List<String>> rows = snapshot.tables.get(table.name).all;
      boolean isOdd =
          table.stored.stream()
              .anyMatch(c -> c.kind == Column.Kind.OTHER || c.kind == Column.Kind.ARRAY);
      if ((isOdd || !table.triggers.isEmpty()) && table.hasTransactions && !rows.isEmpty()) {
        transact(
            mender -> {
              mender.suspend(catalog.tables.values());
              if (mender.isUnchecked()) {
                mender.delete(table, rows.subList(0, 1));
                mender.mend(whole(Collections.singleton(table), snapshot), snapshot, true);
              }
              return null;
            });
        // A counter does not go back with a transaction.
        undo(snapshot, Collections.singleton(change(table.name, Json.object(), null)));
      }
    }
  }

  /** The app may be allowed to add to a table, such as a log, from which we could take nothing. */
  private Void requirePrivileges(Table table) throws SQLException {
    String column = dialect.quote(table.stored.get(0).name);
    String none = " FROM " + table.source + " WHERE 1 = 0";
    String into = "INSERT INTO " + table.quoted + " (" + column + ")" + dialect.overriding(table);
    boolean inserts = isAllowed(into + " SELECT " + column + none);
    boolean deletes = isAllowed("DELETE" + none);
    String update = "UPDATE " + table.source + " SET " + column + " = DEFAULT WHERE 1 = 0";
    if (inserts != deletes || (!inserts && isAllowed(update))) {
      throw new SQLException(
          "its user may write to " + table.name + ", but lacks INSERT or DELETE on it");
    }
    return null;
  }

  private boolean isAllowed(String sql) {
    try {
      execute(connection, sql);
      return true;
    } catch (SQLException refused) {
      return !dialect.isDenial(refused);
    }
  }

  @Override
  public void release() throws Exception {
    for (Session session : new ArrayList<>(busy)) {
      session.release();
    }
  }

  @Override
  public void undo(Snapshot baseline, Collection<Change> changes) throws Exception {
    Map<Table, Scope> scopes = new HashMap<>();
    Set<Counter> counters = new LinkedHashSet<>();
    for (Change change : changes) {
      Set<Table> tables = tablesOf(change);
      if (tables == null) {
        scopes = whole(catalog.tables.values(), baseline);
        counters.addAll(catalog.counters.values());
        break;
      }
      counters.addAll(catalog.countersIn(change.names));
      Set<Table> named = catalog.tablesIn(change.names);
      Set<Table> cascade =
          change.kind == Kind.INSERT ? Collections.emptySet() : catalog.cascade(named);
      for (Table table : tables) {
        Snapshot.Rows rows = baseline.tables.get(table.name);
        if (rows == null) {
          continue;
        }
        Scope scope = scopes.computeIfAbsent(table, t -> new Scope(t, rows));
        if (cascade.contains(table) || (named.size() > 1 && change.kind != Kind.INSERT)) {
          scope.widen();
        } else {
          scope.add(change);
        }
        if (change.kind == Kind.INSERT || !Collections.disjoint(change.names, Sql.ADDS)) {
          table.counters.forEach(name -> counters.add(catalog.counters.get(name)));
        }
      }
    }
    Map<Table, Scope> all = scopes;
    counters.removeIf(
        counter -> counter.isCached || (counter.givesBlocks && !Memories.knowsIdBlocks()));
    transact(
        mender -> {
          mender.mend(all, baseline, false);
          mender.commit();
          return null;
        });
    rewind(counters, baseline);
  }

  private Map<Table, Scope> whole(Collection<Table> tables, Snapshot wanted) {
    Map<Table, Scope> scopes = new HashMap<>();
    for (Table table : tables) {
      Snapshot.Rows rows = wanted.tables.get(table.name);
      if (rows != null && rows.shape.equals(table.shape())) {
        scopes.put(table, new Scope(table, rows).widen());
      }
    }
    return scopes;
  }

  /** A counter that stays ahead loses nothing, so a user who may not rewind it is only told. */
  private void rewind(Collection<Counter> counters, Snapshot wanted) throws Exception {
    for (Counter counter : counters) {
      String state = wanted.counters.get(counter.name);
      try {
        if (state != null && state.matches("-?\\d+(, (true|false))?")) {
          transact(
              mender -> {
                // H2 rewinds faster than it tells where a counter stands, and the others slower.
                if (dialect.engine == Engine.H2
                    || !state.equals(Dialect.value(connection, counter.reading))) {
                  execute(connection, counter.before + state + counter.after);
                  connection.commit();
                }
                return null;
              });
        }
      } catch (SQLException failure) {
        Journal.notice(
            "the counter " + counter.name + " is not rewound: " + Databases.words(failure));
      }
    }
  }

  @Override
  public void putBack(Snapshot wanted, Snapshot now, Set<String> claims) throws Exception {
    List<Table> made = new ArrayList<>(catalog.parentsFirst(catalog.tables.values()));
    made.removeIf(
        t -> wanted.tables.containsKey(t.name) || !claims.contains(Catalog.word(t.bareName)));
    Collections.reverse(made);
    for (Table table : made) {
      transact(
          mender -> {
            execute(connection, "DROP TABLE " + table.quoted);
            connection.commit();
            return null;
          });
    }
    if (!made.isEmpty()) {
      survey();
    }
    transact(
        mender -> {
          mender.mend(whole(catalog.tables.values(), wanted), wanted, true);
          mender.commit();
          return null;
        });
    try {
      transact(mender -> reorder(mender, wanted));
    } catch (Exception failure) {
      // The rows are all there, and SQL promises no order.
    }
    rewind(catalog.counters.values(), wanted);
    dialect.flush(connection);
    for (Map.Entry<String, Snapshot.Rows> table : wanted.tables.entrySet()) {
      Table present = catalog.tables.get(table.getKey());
      if (present == null || !present.shape().equals(table.getValue().shape)) {
        throw new SQLException("table " + table.getKey() + " is no longer as it was defined");
      }
    }
  }

  private Void reorder(Mender mender, Snapshot wanted) throws Exception {
    Map<Table, Scope> scopes = whole(catalog.tables.values(), wanted);
    List<Table> shuffled = new ArrayList<>();
    for (Table table : scopes.keySet()) {
      if (table.hasTransactions
          && !mender.select(table, "", null).equals(wanted.tables.get(table.name).all)) {
        shuffled.add(table);
      }
    }
    if (!shuffled.isEmpty()) {
      mender.suspend(scopes.keySet());
      dialect.refill(mender, shuffled, wanted);
      mender.mend(scopes, wanted, true);
      mender.commit();
    }
    return null;
  }

  @Override
  public List<String> differences(Snapshot wanted, Snapshot now, Set<String> claims) {
    List<String> names = wanted.differences(now);
    // Large objects are written by no statement, and only matter at the end.
    names.removeIf(
        name -> catalog.tables.containsKey(name) && catalog.tables.get(name).adding != null);
    return names;
  }

  @Override
  public Snapshot.Rows adopt(Snapshot.Rows now) {
    return now;
  }

  @Override
  public List<Map<String, Object>> describe() {
    return catalog.tables.values().stream()
        .filter(table -> table.adding == null)
        .map(table -> table.describe(dialect.engine))
        .collect(Collectors.toList());
  }

  @Override
  public String find(String name) {
    if (catalog.tables.containsKey(name)) {
      return name;
    }
    return catalog.tables.keySet().stream().filter(name::equalsIgnoreCase).findFirst().orElse(null);
  }

  @Override
  public Change change(String name, Map<String, Object> set, Map<String, Object> where) {
    Table table = catalog.tables.get(name);
    Set<String> names = Collections.singleton(Catalog.word(table.bareName));
    Column key = table.number();
    Object value = where == null || key == null ? null : where.get(key.name);
    if (value instanceof BigDecimal
        && value.toString().matches("\\d{1,18}")
        && set.keySet().stream().noneMatch(key.name::equalsIgnoreCase)) {
      return new Change(
          Kind.WRITE, names, Collections.emptySet(), key.name, ((BigDecimal) value).longValue());
    }
    return new Change(where == null ? Kind.INSERT : Kind.WRITE, names);
  }

  @Override
  public void put(String name, Map<String, Object> set, Map<String, Object> where)
      throws Exception {
    Table table = catalog.tables.get(name);
    transact(
        mender -> {
          mender.put(table, texts(table, set), where == null ? null : texts(table, where));
          mender.commit();
          return null;
        });
  }

  private static Map<Column, String> texts(Table table, Map<String, Object> values) {
    Map<Column, String> texts = new LinkedHashMap<>();
    values.forEach(
        (name, value) -> {
          Column column = table.column(name);
          if (column == null) {
            throw new IllegalArgumentException(table.name + " has no column " + name);
          }
          texts.put(column, column.text(value));
        });
    return texts;
  }

  @Override
  public List<List<String>> rows(String name, int limit) throws Exception {
    boolean hasLimit = dialect.engine == Engine.MARIADB;
    String rest = hasLimit ? " LIMIT " + limit : " FETCH FIRST " + limit + " ROWS ONLY";
    return transact(mender -> mender.select(catalog.tables.get(name), rest, null));
  }

  @Override
  public String show(String name, List<String> row) {
    List<Column> columns = catalog.tables.get(name).stored;
    Map<String, Object> shown = Json.object();
    for (int i = 0; i < columns.size(); i++) {
      shown.put(columns.get(i).name, columns.get(i).show(row.get(i)));
    }
    return Json.write(shown);
  }
}
