package tapfuzz.agent.database;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** What our own connection could not put back, and so the app must not be let write. */
final class Rights {
  private final Dialect dialect;

  /** The names of the tables that a trial has found closed to us. */
  private final Set<String> unwritable = ConcurrentHashMap.newKeySet();

  private volatile String user;

  Rights(Dialect dialect) {
    this.dialect = dialect;
  }

  /** Fails if our user could change rows and not put them back. Nothing is to be committed. */
  void vet(Connection connection, Catalog catalog) throws SQLException {
    user = connection.getMetaData().getUserName();
    for (Table table : catalog.tables.values()) {
      // PostgreSQL's survey has read the privileges.
      if (dialect.engine != Engine.POSTGRESQL && !mayWrite(connection, table)) {
        unwritable.add(table.name);
      }
    }
    mark(catalog);
    for (Table table : catalog.tables.values()) {
      for (Table child : catalog.cascade(Collections.singleton(table))) {
        if (table.isWritable && !child.isWritable) {
          throw cascades(table.name, child.name);
        }
      }
    }
    dialect.vet(connection, catalog);
  }

  void mark(Catalog catalog) {
    for (Table table : catalog.tables.values()) {
      if (unwritable.contains(table.name)) {
        catalog.bar(table);
      }
    }
  }

  static SQLException cascades(String parent, String child) {
    return new SQLException(
        "a change to " + parent + " cascades to " + child + ", whose rows could not be put back");
  }

  /** The app may be allowed to add to a table, such as a log, from which we could take nothing. */
  private boolean mayWrite(Connection connection, Table table) throws SQLException {
    String column = dialect.quote(table.stored.get(0).name);
    String none = " FROM " + table.source + " WHERE 1 = 0";
    String into = "INSERT INTO " + table.quoted + " (" + column + ")" + dialect.overriding(table);
    boolean inserts = isAllowed(connection, into + " SELECT " + column + none);
    boolean deletes = isAllowed(connection, "DELETE" + none);
    String update = "UPDATE " + table.source + " SET " + column + " = DEFAULT WHERE 1 = 0";
    if (inserts != deletes || (!inserts && isAllowed(connection, update))) {
      throw new SQLException(
          "its user may write to " + table.name + ", but lacks INSERT or DELETE on it");
    }
    return inserts;
  }

  private boolean isAllowed(Connection connection, String sql) {
    try {
      SqlStore.execute(connection, sql);
      return true;
    } catch (SQLException refused) {
      return !dialect.isDenial(refused);
    }
  }

  /**
   * A table beyond our reach that a statement writes, or null. Another user may have tables that
   * ours cannot even see, and by the same names as ours.
   */
  String barredTarget(Catalog catalog, Sql sql, String writer, Set<String> claims) {
    boolean isStranger = writer != null && !writer.equals(user);
    for (String target : sql.targets) {
      boolean isBarred = catalog.barred.contains(target);
      boolean isKept =
          catalog.tablesIn(Collections.singleton(target)).stream().anyMatch(t -> t.isWritable);
      boolean isKnown = isKept || catalog.views.contains(target) || claims.contains(target);
      if (isStranger ? isBarred || !isKnown : isBarred && !isKept) {
        return target;
      }
    }
    return null;
  }

  /** The database beside ours that a write of this connection's may land in, or null. */
  static String neighbour(Catalog catalog, Connection own, Sql sql) throws SQLException {
    for (String table : catalog.foreign) {
      if (sql.change.names.contains(table)) {
        return table;
      }
    }
    if (catalog.neighbours.isEmpty()) {
      return null;
    }
    for (String qualifier : sql.qualifiers) {
      // A table of ours may have the name of a database.
      if (catalog.neighbours.contains(qualifier)
          && catalog.tablesIn(Collections.singleton(qualifier)).isEmpty()) {
        return qualifier;
      }
    }
    String current = own.getCatalog();
    return current != null && catalog.neighbours.contains(Catalog.word(current)) ? current : null;
  }
}
