package ledger;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

final class SqlBooks implements Books {
  private final String url;
  private final Connection connection;
  private final List<Connection> leaked = new ArrayList<>();

  SqlBooks(String url) throws SQLException {
    this.url = url;
    this.connection = DriverManager.getConnection(url);
  }

  /** Whole numbers to bind may follow, as in {@code DELETE FROM t WHERE id = ? <- 1}. */
  @Override
  public void run(String statement) throws SQLException {
    String[] parts = statement.split(" <- ");
    if (parts.length == 1) {
      try (Statement plain = connection.createStatement()) {
        plain.execute(statement);
      }
      return;
    }
    try (PreparedStatement prepared = connection.prepareStatement(parts[0])) {
      for (int batch = 1; batch < parts.length; batch++) {
        String[] values = parts[batch].split(" ");
        for (int i = 0; i < values.length; i++) {
          prepared.setLong(i + 1, Long.parseLong(values[i]));
        }
        if (parts.length > 2) {
          prepared.addBatch();
        }
      }
      if (parts.length > 2) {
        prepared.executeBatch();
      } else {
        prepared.execute();
      }
    }
  }

  @Override
  public void leak(String statement) throws SQLException {
    Connection own = DriverManager.getConnection(url);
    leaked.add(own);
    own.setAutoCommit(false);
    own.createStatement().execute(statement);
  }

  @Override
  public String contents() throws SQLException {
    List<String> lines = new ArrayList<>();
    String[] types = {"TABLE", "BASE TABLE"};
    try (ResultSet tables =
        connection.getMetaData().getTables(connection.getCatalog(), null, "%", types)) {
      while (tables.next()) {
        String quote = connection.getMetaData().getIdentifierQuoteString();
        String schema = tables.getString("TABLE_SCHEM");
        String name = quote + tables.getString("TABLE_NAME") + quote;
        if (!"INFORMATION_SCHEMA".equals(schema)) {
          String from = schema == null ? name : schema + "." + name;
          rows("SELECT * FROM " + from).forEach(row -> lines.add(from + " " + row));
        }
      }
    }
    Collections.sort(lines);
    return String.join("\n", lines);
  }

  /** Only H2 has no program of its own for that. */
  @Override
  public String dump() throws SQLException {
    return String.join("\n", rows("SCRIPT NOPASSWORDS"));
  }

  private List<String> rows(String query) throws SQLException {
    List<String> lines = new ArrayList<>();
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(query)) {
      while (rows.next()) {
        StringBuilder line = new StringBuilder();
        for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
          line.append(rows.getString(i)).append('|');
        }
        lines.add(line.toString());
      }
    }
    return lines;
  }
}
