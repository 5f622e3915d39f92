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
  private final Rights rights;
  private final Callable<Connection> opener;
  private Connection connection;
  private volatile Catalog catalog = new Catalog(null);

  SqlStore(Dialect dialect, Callable<Connection> opener) {
    this.dialect = dialect;
    this.rights = new Rights(dialect);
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
    if (transact(mender -> dialect.isReadOnly(connection))) {
      return true;
    }
    survey();
    vet();
    return !catalog.barred.isEmpty()
        && catalog.tables.values().stream().noneMatch(t -> t.isWritable && t.adding == null);
  }

  private void vet() throws Exception {
    transact(
        mender -> {
          rights.vet(connection, catalog);
          return null;
        });
  }

  @Override
  public void survey() throws Exception {
    catalog =
        transact(
            mender -> {
              Catalog surveyed = new Catalog(dialect::quote);
              dialect.survey(connection, surveyed);
              surveyed.finish(dialect.engine);
              rights.mark(surveyed);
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

  /** What a statement of this connection's would write that we could not put back, or null. */
  String unsaved(Connection own, String user, Sql sql, Set<String> claims) throws SQLException {
    String neighbour = Rights.neighbour(catalog, own, sql);
    if (neighbour != null) {
      return neighbour + ", which --reset-db has not saved";
    }
    String table = rights.barredTarget(catalog, sql, user, claims);
    return table == null
        ? null
        : table + ", which the user that it first connected as could not put back";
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
    Catalog known = catalog;
    return known.tablesIn(change.names).stream().anyMatch(t -> snapshot.tables.containsKey(t.name))
        || known.countersIn(change.names).stream()
            .anyMatch(c -> snapshot.counters.containsKey(c.name))
        || !Collections.disjoint(change.names, known.views)
        || !Collections.disjoint(change.names, known.barred);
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

  /** Takes rows out of each table that we doubt, puts them back, and commits neither. */
  @Override
  public void rehearse(Snapshot snapshot) throws Exception {
    vet();
    if (dialect.engine == Engine.POSTGRESQL) {
      // Every type of its has a text form.
      return;
    }
    for (Table table : catalog.tables.values()) {
      List<List<String>> rows = snapshot.tables.get(table.name).all;
      boolean isOdd =
          table.stored.stream()
              .anyMatch(c -> c.kind == Column.Kind.OTHER || c.kind == Column.Kind.ARRAY);
      boolean isDoubted = isOdd || !table.triggers.isEmpty();
      if (isDoubted && table.isWritable && table.hasTransactions && !rows.isEmpty()) {
        transact(
            mender -> {
              mender.suspend(catalog.tables.values());
              if (mender.isUnchecked()) {
                mender.delete(table, isOdd ? rows : rows.subList(0, 1));
                mender.mend(whole(Collections.singleton(table), snapshot), snapshot, true);
              }
              return null;
            });
        // A counter does not go back with a transaction.
        undo(snapshot, Collections.singleton(change(table.name, Json.object(), null)));
      }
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
        if (rows == null || !table.isWritable) {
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
      if (rows != null && table.isWritable && rows.shape.equals(table.shape())) {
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
    dropMade(wanted, claims);
    Exception failure = mendAll(wanted);
    try {
      if (failure == null) {
        transact(mender -> reorder(mender, wanted));
      }
    } catch (Exception unordered) {
      // SQL promises no order. But a table without transactions may have been emptied.
      failure = mendAll(wanted);
    }
    if (failure != null) {
      throw salvage(wanted, failure);
    }
    rewind(catalog.counters.values(), wanted);
    dialect.flush(connection);
    for (String name : wanted.differences(now)) {
      if (catalog.tables.containsKey(name) && !catalog.tables.get(name).isWritable) {
        Journal.notice(name + " has changed and stays so, as the app's user may not write it");
      }
    }
    for (Map.Entry<String, Snapshot.Rows> table : wanted.tables.entrySet()) {
      Table present = catalog.tables.get(table.getKey());
      if (present == null || !present.shape().equals(table.getValue().shape)) {
        throw new SQLException("table " + table.getKey() + " is no longer as it was defined");
      }
    }
  }

  private void dropMade(Snapshot wanted, Set<String> claims) throws Exception {
    List<Table> made = catalog.parentsFirst(catalog.tables.values());
    made.removeIf(
        t -> wanted.tables.containsKey(t.name) || !claims.contains(Catalog.word(t.bareName)));
    Collections.reverse(made);
    for (Table table : made) {
      try {
        transact(
            mender -> {
              execute(connection, "DROP TABLE " + table.quoted);
              connection.commit();
              return null;
            });
      } catch (SQLException failure) {
        Journal.notice("the new table " + table.name + " stays: " + Databases.words(failure));
      }
    }
    if (!made.isEmpty()) {
      survey();
    }
  }

  /** Makes the snapshot's tables hold its rows, all or none. Gives the failure, if any. */
  private Exception mendAll(Snapshot wanted) {
    try {
      return transact(
          mender -> {
            mender.mend(whole(catalog.tables.values(), wanted), wanted, true);
            mender.commit();
            return null;
          });
    } catch (Exception failure) {
      return failure;
    }
  }

  /** One table that cannot be put back does not cost the others their rows. */
  private SQLException salvage(Snapshot wanted, Exception cause) throws Exception {
    Set<String> left = new LinkedHashSet<>();
    // The second round undoes what triggers did in the first.
    for (int round = 0; round < 2; round++) {
      left.clear();
      for (Table table : catalog.parentsFirst(whole(catalog.tables.values(), wanted).keySet())) {
        Snapshot one = new Snapshot();
        one.tables.put(table.name, wanted.tables.get(table.name));
        if (mendAll(one) != null) {
          left.add(table.name);
        }
      }
    }
    dialect.flush(connection);
    String tables =
        left.isEmpty() ? "" : "all tables are back but " + String.join(", ", left) + ": ";
    return new SQLException(tables + Databases.words(cause));
  }

  private Void reorder(Mender mender, Snapshot wanted) throws Exception {
    Map<Table, Scope> scopes = whole(catalog.tables.values(), wanted);
    List<Table> shuffled = new ArrayList<>();
    for (Table table : scopes.keySet()) {
      if (!mender.select(table, "", null).equals(wanted.tables.get(table.name).all)) {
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
        name -> {
          Table table = catalog.tables.get(name);
          return table != null && (table.adding != null || !table.isWritable);
        });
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
