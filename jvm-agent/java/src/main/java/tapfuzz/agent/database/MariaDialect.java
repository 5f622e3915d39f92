package tapfuzz.agent.database;

import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.Map;
import tapfuzz.agent.database.Catalog.Counter;

/** MariaDB and MySQL. Of a server's databases, only the one that the app's URL names is ours. */
final class MariaDialect extends Dialect {
  private static final String OWN = " WHERE TABLE_SCHEMA = DATABASE()";
  private static final String STRICT = "sql_mode = 'STRICT_ALL_TABLES'";

  /** What is stored may be what only a lax mode lets in. */
  private static final String LAX = "sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'";

  private boolean isMySql;

  MariaDialect() {
    super(Engine.MARIADB);
  }

  @Override
  String name(String url) {
    return serverName("mysql", url, 3306);
  }

  @Override
  void prepare(Connection connection) throws SQLException {
    String version = value(connection, "SELECT VERSION()");
    isMySql = !version.contains("MariaDB");
    SqlStore.execute(
        connection,
        ("SET time_zone = '+00:00', lock_wait_timeout = 10, innodb_lock_wait_timeout = 10,")
            + (" sql_safe_updates = 0, sql_select_limit = 18446744073709551615, " + STRICT));
    if (isMySql && !version.startsWith("5.")) {
      SqlStore.execute(connection, "SET information_schema_stats_expiry = 0");
    }
    requireUnicode(connection);
    connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
  }

  /** A narrower character set would turn some of the stored text into question marks. */
  private static void requireUnicode(Connection connection) throws SQLException {
    SqlStore.execute(connection, "SET NAMES utf8mb4");
    String sample = new String(Character.toChars(0x1F600));
    String trip = "SELECT CONCAT(_utf8mb4 x'F09F9880', HEX('" + sample + "'))";
    if (!value(connection, trip).equals(sample + "F09F9880")) {
      throw new SQLException("the app's connection cannot carry all text; give it UTF-8");
    }
  }

  @Override
  boolean isReadOnly(Connection connection) throws SQLException {
    return isMySql && isYes(value(connection, "SELECT @@super_read_only"));
  }

  @Override
  void survey(Connection connection, Catalog catalog) throws SQLException {
    String home = value(connection, "SELECT DATABASE()");
    if (home == null) {
      throw new SQLException("the app's URL names no database");
    }
    catalog.home = home;
    for (Map<String, String> row :
        query(connection, "SELECT SCHEMA_NAME FROM information_schema.SCHEMATA")) {
      if (!row.get("SCHEMA_NAME").matches("(?i)(information|performance)_schema")) {
        catalog.neighbours.add(Catalog.word(row.get("SCHEMA_NAME")));
      }
    }
    catalog.neighbours.remove(Catalog.word(home));
    String tables = "SELECT TABLE_NAME, TABLE_TYPE, ENGINE FROM information_schema.TABLES";
    for (Map<String, String> row : query(connection, tables + OWN + " ORDER BY 1")) {
      String name = row.get("TABLE_NAME");
      if (row.get("TABLE_TYPE").matches("BASE TABLE|SYSTEM VERSIONED")) {
        catalog.addTable(home, name).hasTransactions = "InnoDB".equals(row.get("ENGINE"));
      } else if (row.get("TABLE_TYPE").equals("SEQUENCE")) {
        String quoted = catalog.quoted(home, name);
        String reading = "SELECT next_not_cached_value FROM " + quoted;
        Counter counter =
            new Counter(name, reading, "ALTER SEQUENCE " + quoted + " RESTART WITH ", "");
        catalog.add(counter, name).givesBlocks =
            isBlock(value(connection, "SELECT increment FROM " + quoted));
      } else {
        catalog.views.add(Catalog.word(name));
      }
    }
    String columns =
        "SELECT * FROM information_schema.COLUMNS" + OWN + " ORDER BY ORDINAL_POSITION";
    query(connection, columns).forEach(row -> addColumn(catalog, row));
    String keys =
        ("SELECT * FROM information_schema.STATISTICS" + OWN)
            + " AND NON_UNIQUE = 0 AND COLUMN_NAME IS NOT NULL ORDER BY INDEX_NAME, SEQ_IN_INDEX";
    for (Map<String, String> row : query(connection, keys)) {
      String index = row.get("INDEX_NAME");
      Table table = catalog.table(home, row.get("TABLE_NAME"));
      catalog.addKey(table, index, index.equals("PRIMARY"), row.get("COLUMN_NAME"));
    }
    surveyLinks(connection, catalog);
    surveyChecks(connection, catalog);
    String triggers = "SELECT * FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = DATABASE()";
    for (Map<String, String> row : query(connection, triggers)) {
      catalog.table(home, row.get("EVENT_OBJECT_TABLE")).triggers.add(row.get("TRIGGER_NAME"));
    }
    String routines =
        "SELECT ROUTINE_NAME FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = DATABASE()";
    query(connection, routines)
        .forEach(row -> catalog.routines.add(Catalog.word(row.get("ROUTINE_NAME"))));
  }

  @Override
  void vet(Connection connection, Catalog catalog) throws SQLException {
    String links =
        "SELECT * FROM information_schema.REFERENTIAL_CONSTRAINTS"
            + " WHERE UNIQUE_CONSTRAINT_SCHEMA = DATABASE() AND CONSTRAINT_SCHEMA <> DATABASE()";
    for (Map<String, String> row : query(connection, links)) {
      Table parent = catalog.table(catalog.home, row.get("REFERENCED_TABLE_NAME"));
      if (cascades(row) && parent.name != null && parent.isWritable) {
        throw Rights.cascades(
            parent.name, row.get("CONSTRAINT_SCHEMA") + "." + row.get("TABLE_NAME"));
      }
    }
  }

  private static boolean cascades(Map<String, String> link) {
    return !(link.get("UPDATE_RULE") + link.get("DELETE_RULE")).matches("(RESTRICT|NO ACTION)+");
  }

  private void addColumn(Catalog catalog, Map<String, String> row) {
    Table table = catalog.table(catalog.home, row.get("TABLE_NAME"));
    Column column = new Column(row.get("COLUMN_NAME"), row.get("COLUMN_TYPE"));
    column.isNullable = isYes(row.get("IS_NULLABLE"));
    column.isIdentity = row.get("EXTRA").contains("auto_increment");
    column.isComputed = row.get("EXTRA").matches(".*(VIRTUAL|STORED|PERSISTENT) GENERATED.*");
    column.fallback = row.get("COLUMN_DEFAULT");
    column.values.addAll(labels(column.type, engine));
    table.add(column);
    if (column.isIdentity && table.name != null) {
      // As bytes, the name needs no escapes, whatever the mode.
      String name = hex(table.bareName.getBytes(StandardCharsets.UTF_8));
      String reading =
          "SELECT AUTO_INCREMENT FROM information_schema.TABLES"
              + OWN
              + " AND TABLE_NAME = _utf8 x'"
              + name
              + "'";
      String before = "ALTER TABLE " + table.quoted + " AUTO_INCREMENT = ";
      Counter counter = new Counter(table.name + "." + column.name, reading, before, "");
      table.counters.add(catalog.add(counter, null).name);
    }
  }

  private static void surveyLinks(Connection connection, Catalog catalog) throws SQLException {
    String links =
        "SELECT k.*, r.UPDATE_RULE, r.DELETE_RULE FROM information_schema.KEY_COLUMN_USAGE k JOIN"
            + " information_schema.REFERENTIAL_CONSTRAINTS r ON r.CONSTRAINT_NAME ="
            + " k.CONSTRAINT_NAME AND r.TABLE_NAME = k.TABLE_NAME WHERE k.TABLE_SCHEMA = DATABASE()"
            + " AND r.CONSTRAINT_SCHEMA = DATABASE() AND k.REFERENCED_TABLE_NAME IS NOT NULL ORDER"
            + " BY k.CONSTRAINT_NAME, k.ORDINAL_POSITION";
    for (Map<String, String> row : query(connection, links)) {
      catalog.addLink(
          catalog.table(catalog.home, row.get("TABLE_NAME")),
          row.get("CONSTRAINT_NAME"),
          row.get("COLUMN_NAME"),
          catalog.table(row.get("REFERENCED_TABLE_SCHEMA"), row.get("REFERENCED_TABLE_NAME")),
          row.get("REFERENCED_COLUMN_NAME"),
          cascades(row));
    }
  }

  private void surveyChecks(Connection connection, Catalog catalog) {
    String checks =
        "SELECT TABLE_NAME, CHECK_CLAUSE FROM information_schema.CHECK_CONSTRAINTS"
            + (isMySql ? " NATURAL JOIN information_schema.TABLE_CONSTRAINTS" : "")
            + " WHERE CONSTRAINT_SCHEMA = DATABASE() ORDER BY 1, 2";
    try {
      for (Map<String, String> row : query(connection, checks)) {
        catalog.table(catalog.home, row.get("TABLE_NAME")).checks.add(row.get("CHECK_CLAUSE"));
      }
    } catch (SQLException tooOld) {
      // A server without that table enforces no checks.
    }
  }

  @Override
  boolean suspend(Connection connection, Collection<Table> tables) throws SQLException {
    SqlStore.execute(connection, checks(0) + LAX);
    return true;
  }

  @Override
  void resume(Connection connection) throws SQLException {
    SqlStore.execute(connection, checks(1) + STRICT);
  }

  private String checks(int state) {
    return ("SET foreign_key_checks = " + state + ", ")
        + (isMySql ? "" : "check_constraint_checks = " + state + ", ");
  }

  @Override
  String quote(String name) {
    return '`' + name.replace("`", "``") + '`';
  }

  /** Drivers bend dates and small numbers to Java's types, and a float is printed short. */
  @Override
  String selection(Column column) {
    String value = quote(column.name);
    if (isBinary(column)) {
      return value;
    }
    String widened = isBits(column) ? " + 0" : column.type.startsWith("float") ? " + 0e0" : "";
    return "CAST(" + value + widened + " AS CHAR)";
  }

  @Override
  String parameter(Column column) {
    return isBits(column) ? "CAST(? AS UNSIGNED)" : "?";
  }

  @Override
  boolean isBinary(Column column) {
    return super.isBinary(column)
        || column.type.matches("(multi)?(point|linestring|polygon)|geom.*|vector.*");
  }

  private static boolean isBits(Column column) {
    return column.type.startsWith("bit(");
  }
}
