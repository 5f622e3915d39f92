package tapfuzz.agent.database;

import java.math.BigInteger;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** What differs between SQL databases. One instance serves one database. */
abstract class Dialect {
  final Engine engine;

  Dialect(Engine engine) {
    this.engine = engine;
  }

  static Dialect of(Engine engine) {
    if (engine == Engine.H2) {
      return new H2Dialect();
    }
    return engine == Engine.POSTGRESQL ? new PostgresDialect() : new MariaDialect();
  }

  /** The same for each spelling of a URL, as far as we can tell, and without credentials. */
  abstract String name(String url);

  boolean isInMemory(String name) {
    return false;
  }

  /** Makes our connection give the same texts whatever the app's settings are. */
  abstract void prepare(Connection connection) throws SQLException;

  abstract boolean isReadOnly(Connection connection) throws SQLException;

  abstract void survey(Connection connection, Catalog catalog) throws SQLException;

  /** Fails if, for a cause of this engine's own, some rows could not be put back. */
  void vet(Connection connection, Catalog catalog) throws SQLException {}

  /**
   * Stops what it can of the constraints and triggers of these tables, until {@link #resume}.
   *
   * @return whether foreign keys are then neither checked nor followed
   */
  abstract boolean suspend(Connection connection, Collection<Table> tables) throws SQLException;

  /** Whether triggers still fire while suspended. */
  boolean firesTriggers() {
    return true;
  }

  /** What has to be part of the suspended transaction. */
  void beforeCommit(Connection connection) throws SQLException {}

  /** Comes after the transaction, however that ended. */
  abstract void resume(Connection connection) throws SQLException;

  /** Returns once all commits would outlive the app. A server sees to that itself. */
  void flush(Connection connection) throws SQLException, InterruptedException {}

  /** These are the codes of MariaDB and of H2 for a missing privilege, and for being read-only. */
  boolean isDenial(SQLException failure) {
    return Arrays.asList(1142, 1143, 1290, 1792, 90096).contains(failure.getErrorCode());
  }

  String quote(String name) {
    return '"' + name.replace("\"", "\"\"") + '"';
  }

  /** The expression that gives a column's value for {@link #read}. */
  String selection(Column column) {
    return quote(column.name);
  }

  String parameter(Column column) {
    return "?";
  }

  /** What lets an insert set an identity column. */
  String overriding(Table table) {
    return "";
  }

  boolean isBinary(Column column) {
    return column.kind == Column.Kind.BINARY;
  }

  String read(ResultSet rows, int position, Column column) throws SQLException {
    return isBinary(column) ? hex(rows.getBytes(position)) : rows.getString(position);
  }

  void bind(PreparedStatement statement, int position, Column column, String text)
      throws SQLException {
    if (text != null && isBinary(column)) {
      statement.setBytes(position, bytes(text));
    } else {
      statement.setString(position, text);
    }
  }

  /**
   * Fills tables afresh, so that a dump lists their rows in the same order. Checks are suspended.
   */
  void refill(Mender mender, List<Table> tables, Snapshot wanted) throws Exception {
    for (Table table : tables) {
      if (table.triggers.isEmpty() && mender.isUnchecked()) {
        mender.replaceAll(table, wanted.tables.get(table.name).all);
      }
    }
  }

  final String list(List<Column> columns) {
    return columns.stream().map(column -> quote(column.name)).collect(Collectors.joining(", "));
  }

  /** {@code scheme://host:port/database}. */
  static String serverName(String scheme, String url, int port) {
    String rest = url.replaceFirst("(?s)[?;].*", "").replaceFirst("^jdbc:(\\w+:)+", "");
    rest = rest.startsWith("//") ? rest.substring(2) : "/" + rest;
    rest = rest.substring(rest.lastIndexOf('@') + 1).replaceAll("(?i)password=[^,)]*", "");
    String[] parts = (rest + "/").split("/", 3);
    String host = parts[0].toLowerCase(Locale.ROOT);
    host = host.replaceFirst("^(localhost|\\[::1])?(?=:|$)", "127.0.0.1");
    return scheme
        + "://"
        + host
        + (host.matches(".*(:\\d+|\\))") ? "" : ":" + port)
        + "/"
        + parts[1];
  }

  /** Each row by the names of its columns, in any case. */
  static List<Map<String, String>> query(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      return all(statement.executeQuery(sql));
    }
  }

  static List<Map<String, String>> all(ResultSet result) throws SQLException {
    try (ResultSet rows = result) {
      List<Map<String, String>> all = new ArrayList<>();
      while (rows.next()) {
        Map<String, String> row = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
          row.put(rows.getMetaData().getColumnLabel(i), rows.getString(i));
        }
        all.add(row);
      }
      return all;
    }
  }

  /** The one value that a query gives. */
  static String value(Connection connection, String sql) throws SQLException {
    List<Map<String, String>> rows = query(connection, sql);
    return rows.isEmpty() ? null : rows.get(0).values().iterator().next();
  }

  static boolean isYes(String answer) {
    return answer != null && answer.matches("(?i)t|true|yes|1");
  }

  /** The labels in {@code enum('a','b')}. */
  static List<String> labels(String type, Engine engine) {
    boolean isEnum = type != null && type.regionMatches(true, 0, "enum(", 0, 5);
    return isEnum ? new Words(type, engine).literals : Collections.emptyList();
  }

  static String hex(byte[] bytes) {
    if (bytes == null) {
      return null;
    }
    StringBuilder text = new StringBuilder(2 * bytes.length);
    for (byte b : bytes) {
      text.append(Character.forDigit(b >> 4 & 15, 16)).append(Character.forDigit(b & 15, 16));
    }
    return text.toString();
  }

  static byte[] bytes(String hex) {
    byte[] bytes = new byte[hex.length() / 2];
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = (byte) Integer.parseInt(hex.substring(2 * i, 2 * i + 2), 16);
    }
    return bytes;
  }

  static boolean isBlock(String increment) {
    return !new BigInteger(increment).abs().equals(BigInteger.ONE);
  }
}
