package tapfuzz.agent.database;

import java.io.File;
import java.nio.charset.StandardCharsets;
import java.sql.Array;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import tapfuzz.agent.database.Catalog.Counter;
import tapfuzz.runtime.schema.Json;

/** H2 1.4 and 2, whose information schemas have little in common. */
final class H2Dialect extends Dialect {
  private static final String OWN =
      " WHERE UPPER(TABLE_SCHEMA) NOT IN ('INFORMATION_SCHEMA', 'PG_CATALOG')";

  /** Well past the time for which H2 keeps a commit in memory by default. */
  private static final int WRITE_DELAY_MILLIS = 2000;

  private boolean isOld;
  private boolean maySuspend = true;
  private boolean isSuspended;

  H2Dialect() {
    super(Engine.H2);
  }

  @Override
  String name(String url) {
    String place = url.split(";", 2)[0].substring("jdbc:h2:".length()).replaceFirst("^file:", "");
    boolean isFile = !place.matches("\\w+:.*|~.*");
    return "h2:" + (isFile ? new File(place).toPath().toAbsolutePath().normalize() : place);
  }

  @Override
  boolean isInMemory(String name) {
    return name.matches("h2:(mem|memFS|memLZF):.*");
  }

  @Override
  void prepare(Connection connection) throws SQLException {
    DatabaseMetaData about = connection.getMetaData();
    isOld = about.getDatabaseMajorVersion() < 2;
    if (about.getURL().equals("jdbc:h2:mem:")) {
      throw new SQLException("it has no name, so only one connection can reach it");
    }
  }

  @Override
  boolean isReadOnly(Connection connection) throws SQLException {
    return connection.isReadOnly();
  }

  @Override
  void survey(Connection connection, Catalog catalog) throws SQLException {
    catalog.home = value(connection, "CALL SCHEMA()");
    for (Map<String, String> row :
        query(connection, "SELECT * FROM INFORMATION_SCHEMA.TABLES" + OWN)) {
      String storage = String.valueOf(row.get("STORAGE_TYPE"));
      if (row.get("TABLE_TYPE").matches("(BASE )?TABLE") && storage.matches("CACHED|MEMORY")) {
        Table table = catalog.addTable(row.get("TABLE_SCHEMA"), row.get("TABLE_NAME"));
        surveyKeys(connection.getMetaData(), catalog, row.get("TABLE_SCHEMA"), table);
      } else if (row.get("TABLE_TYPE").equals("VIEW")) {
        catalog.views.add(Catalog.word(row.get("TABLE_NAME")));
      } else if ((row.get("TABLE_TYPE") + storage).contains("TABLE LINK")) {
        catalog.foreign.add(Catalog.word(row.get("TABLE_NAME")));
      }
    }
    surveyColumns(connection, catalog);
    for (Map<String, String> row :
        query(connection, "SELECT * FROM INFORMATION_SCHEMA.TABLES" + OWN)) {
      Table table = catalog.table(row.get("TABLE_SCHEMA"), row.get("TABLE_NAME"));
      if (table.name != null) {
        surveyLinks(connection.getMetaData(), catalog, row.get("TABLE_SCHEMA"), table);
      }
    }
    String checks =
        isOld
            ? "SELECT TABLE_SCHEMA, TABLE_NAME, CHECK_EXPRESSION AS CHECK_CLAUSE"
                + " FROM INFORMATION_SCHEMA.CONSTRAINTS WHERE CONSTRAINT_TYPE = 'CHECK'"
            : "SELECT TABLE_SCHEMA, TABLE_NAME, CHECK_CLAUSE"
                + " FROM INFORMATION_SCHEMA.TABLE_CONSTRAINTS T"
                + " JOIN INFORMATION_SCHEMA.CHECK_CONSTRAINTS C"
                + " ON T.CONSTRAINT_SCHEMA = C.CONSTRAINT_SCHEMA"
                + " AND T.CONSTRAINT_NAME = C.CONSTRAINT_NAME";
    for (Map<String, String> row : query(connection, checks + " ORDER BY 1, 2, 3")) {
      catalog
          .table(row.get("TABLE_SCHEMA"), row.get("TABLE_NAME"))
          .checks
          .add(row.get("CHECK_CLAUSE"));
    }
    String owner = isOld ? "TABLE_SCHEMA, TABLE_NAME" : "EVENT_OBJECT_SCHEMA, EVENT_OBJECT_TABLE";
    String triggers = "SELECT " + owner.replace(",", " AS S,") + " AS T, TRIGGER_NAME";
    for (Map<String, String> row :
        query(connection, triggers + " FROM INFORMATION_SCHEMA.TRIGGERS")) {
      catalog.table(row.get("S"), row.get("T")).triggers.add(row.get("TRIGGER_NAME"));
    }
    String routines =
        isOld
            ? "SELECT ALIAS_NAME AS N FROM INFORMATION_SCHEMA.FUNCTION_ALIASES"
            : "SELECT ROUTINE_NAME AS N FROM INFORMATION_SCHEMA.ROUTINES";
    query(connection, routines).forEach(row -> catalog.routines.add(Catalog.word(row.get("N"))));
    for (Map<String, String> row :
        query(connection, "SELECT * FROM INFORMATION_SCHEMA.SEQUENCES")) {
      String schema = row.get("SEQUENCE_SCHEMA");
      String name = row.get("SEQUENCE_NAME");
      String reading =
          ("SELECT " + (isOld ? "CURRENT_VALUE + INCREMENT" : "BASE_VALUE"))
              + (" FROM INFORMATION_SCHEMA.SEQUENCES WHERE SEQUENCE_SCHEMA = " + literal(schema))
              + (" AND SEQUENCE_NAME = " + literal(name));
      String before = "ALTER SEQUENCE " + catalog.quoted(schema, name) + " RESTART WITH ";
      Counter counter = new Counter(catalog.name(schema, name), reading, before, "");
      catalog.add(counter, name).givesBlocks = isBlock(row.get("INCREMENT"));
    }
  }

  private void surveyColumns(Connection connection, Catalog catalog) throws SQLException {
    List<Map<String, String>> labels = new ArrayList<>();
    if (!isOld) {
      labels =
          query(connection, "SELECT * FROM INFORMATION_SCHEMA.ENUM_VALUES ORDER BY VALUE_ORDINAL");
    }
    String columns =
        "SELECT * FROM INFORMATION_SCHEMA.COLUMNS" + OWN + " ORDER BY ORDINAL_POSITION";
    for (Map<String, String> row : query(connection, columns)) {
      String schema = row.get("TABLE_SCHEMA");
      Table table = catalog.table(schema, row.get("TABLE_NAME"));
      Column column = new Column(row.get("COLUMN_NAME"), type(row));
      column.isNullable = isYes(row.get("IS_NULLABLE"));
      column.isIdentity = isYes(row.get("IS_IDENTITY"));
      column.isComputed = "ALWAYS".equals(row.get("IS_GENERATED"));
      column.fallback = row.get("COLUMN_DEFAULT");
      column.values.addAll(labels(row.get("COLUMN_TYPE"), engine));
      for (Map<String, String> label : labels) {
        if (catalog.table(label.get("OBJECT_SCHEMA"), label.get("OBJECT_NAME")) == table
            && label.get("ENUM_IDENTIFIER").equals(row.get("DTD_IDENTIFIER"))) {
          column.values.add(label.get("VALUE_NAME"));
        }
      }
      table.add(column);
      if (!row.getOrDefault("CHECK_CONSTRAINT", "").isEmpty()) {
        table.checks.add(row.get("CHECK_CONSTRAINT"));
      }
      if (column.isIdentity && table.name != null) {
        String reading =
            ("SELECT IDENTITY_BASE FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_SCHEMA = ")
                + (literal(schema) + " AND TABLE_NAME = " + literal(table.bareName))
                + (" AND COLUMN_NAME = " + literal(column.name));
        String before =
            "ALTER TABLE "
                + table.quoted
                + " ALTER COLUMN "
                + quote(column.name)
                + " RESTART WITH ";
        Counter counter = new Counter(table.name + "." + column.name, reading, before, "");
        table.counters.add(catalog.add(counter, null).name);
      }
    }
  }

  private String type(Map<String, String> row) {
    String type = row.get(isOld ? "TYPE_NAME" : "DATA_TYPE");
    if (type.matches("(?i)numeric|decimal")) {
      return type + "(" + row.get("NUMERIC_PRECISION") + "," + row.get("NUMERIC_SCALE") + ")";
    }
    String length = row.get("CHARACTER_MAXIMUM_LENGTH");
    boolean isBounded =
        type.matches("(?i).*(char|binary).*") && length != null && length.length() < 10;
    return isBounded ? type + "(" + length + ")" : type;
  }

  private static void surveyKeys(
      DatabaseMetaData about, Catalog catalog, String schema, Table table) throws SQLException {
    for (Map<String, String> row : inOrder(about.getPrimaryKeys(null, schema, table.bareName))) {
      catalog.addKey(table, null, true, row.get("COLUMN_NAME"));
    }
    for (Map<String, String> row :
        all(about.getIndexInfo(null, schema, table.bareName, true, true))) {
      if (!isYes(row.get("NON_UNIQUE"))) {
        catalog.addKey(table, row.get("INDEX_NAME"), false, row.get("COLUMN_NAME"));
      }
    }
    table.unique.values().removeIf(table.key::equals);
  }

  private static void surveyLinks(
      DatabaseMetaData about, Catalog catalog, String schema, Table table) throws SQLException {
    for (Map<String, String> row : inOrder(about.getImportedKeys(null, schema, table.bareName))) {
      Table parent = catalog.table(row.get("PKTABLE_SCHEM"), row.get("PKTABLE_NAME"));
      // JDBC's numbers for RESTRICT and NO ACTION.
      boolean cascades = !(row.get("UPDATE_RULE") + row.get("DELETE_RULE")).matches("[13]+");
      String column = row.get("FKCOLUMN_NAME");
      catalog.addLink(
          table, row.get("FK_NAME"), column, parent, row.get("PKCOLUMN_NAME"), cascades);
    }
  }

  private static List<Map<String, String>> inOrder(ResultSet keys) throws SQLException {
    List<Map<String, String>> rows = all(keys);
    rows.sort(Comparator.comparing(row -> Integer.valueOf(row.get("KEY_SEQ"))));
    return rows;
  }

  private static String literal(String text) {
    return "'" + text.replace("'", "''") + "'";
  }

  @Override
  boolean suspend(Connection connection, Collection<Table> tables) {
    if (tables.stream()
        .allMatch(t -> t.foreignKeys.isEmpty() && t.children.isEmpty() && t.triggers.isEmpty())) {
      return true;
    }
    try {
      if (maySuspend) {
        SqlStore.execute(connection, "SET REFERENTIAL_INTEGRITY FALSE");
        isSuspended = true;
      }
    } catch (SQLException notAdmin) {
      maySuspend = false;
    }
    return isSuspended;
  }

  @Override
  void resume(Connection connection) throws SQLException {
    if (isSuspended) {
      isSuspended = false;
      SqlStore.execute(connection, "SET REFERENTIAL_INTEGRITY TRUE");
    }
  }

  @Override
  void flush(Connection connection) throws SQLException, InterruptedException {
    try {
      SqlStore.execute(connection, "CHECKPOINT SYNC");
    } catch (SQLException notAdmin) {
      Thread.sleep(WRITE_DELAY_MILLIS);
      // That fails if the database was closed meanwhile.
      value(connection, "CALL 1");
    }
  }

  @Override
  String overriding(Table table) {
    return table.columns.stream().anyMatch(c -> c.isIdentity) ? " OVERRIDING SYSTEM VALUE" : "";
  }

  @Override
  String read(ResultSet rows, int position, Column column) throws SQLException {
    if (column.kind != Column.Kind.ARRAY) {
      return super.read(rows, position, column);
    }
    Array array = rows.getArray(position);
    if (array == null) {
      return null;
    }
    List<Object> items = new ArrayList<>();
    try (ResultSet each = array.getResultSet()) {
      while (each.next()) {
        // As a text, bytes would lose what is not UTF-8. They are told apart by a list round them.
        Object item = each.getObject(2);
        items.add(
            item instanceof byte[]
                ? Collections.singletonList(hex((byte[]) item))
                : each.getString(2));
      }
    }
    return Json.write(items);
  }

  private static Object item(Object written) {
    return written instanceof List ? bytes((String) ((List<?>) written).get(0)) : written;
  }

  @Override
  void bind(PreparedStatement statement, int position, Column column, String text)
      throws SQLException {
    if (text != null && column.kind == Column.Kind.ARRAY) {
      statement.setObject(
          position, ((List<?>) JsonReader.read(text)).stream().map(H2Dialect::item).toArray());
    } else if (text != null && column.kind == Column.Kind.JSON) {
      // A text would become a JSON string, and bytes are parsed.
      statement.setBytes(position, text.getBytes(StandardCharsets.UTF_8));
    } else {
      super.bind(statement, position, column, text);
    }
  }
}
