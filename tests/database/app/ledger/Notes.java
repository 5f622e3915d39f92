package ledger;

import com.sun.net.httpserver.HttpExchange;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Notes in memory, behind sessions that are stored beside them. It logs what the tests look for.
 */
public final class Notes {
  private static final int CALLS_A_SESSION = 150;
  private static final Pattern NOTE =
      Pattern.compile("\\{\"stars\":(-?\\d{1,9}),\"title\":\"(\\w{1,30})\"}");

  private static Connection connection;
  private static int calls;

  /** A cache that no restore can reach. */
  private static boolean isMottoGone;

  private Notes() {}

  public static void main(String[] args) throws Exception {
    connection = DriverManager.getConnection("jdbc:h2:mem:notes");
    run("CREATE TABLE sessions (token VARCHAR(40) PRIMARY KEY, since INT, grade INT)");
    run("CREATE TABLE mottos (words VARCHAR(10))");
    run("CREATE TABLE notes (id IDENTITY PRIMARY KEY, title VARCHAR(30) UNIQUE, stars INT)");
    Http.serve(args[0], Notes::handle);
    // Seeding goes on after the port is open.
    for (long end = System.nanoTime() + 500_000_000L; System.nanoTime() < end; ) {
      run("DELETE FROM mottos");
    }
    run("INSERT INTO mottos VALUES ('onward')");
  }

  private static String handle(String line, String body, HttpExchange exchange) throws Exception {
    calls++;
    if (line.equals("POST /login")) {
      String token = UUID.randomUUID().toString();
      run("INSERT INTO sessions VALUES (?, ?, 1)", token, calls);
      System.out.println("logged in");
      return "{\"token\":\"" + token + "\"}";
    }
    String token = String.valueOf(exchange.getRequestHeaders().getFirst("Authorization"));
    String valid = "SELECT COUNT(*) FROM sessions WHERE 'Bearer ' || token = ? AND since > ?";
    if (run(valid, token, calls - CALLS_A_SESSION) == 0) {
      throw new Http.Refused(401);
    }
    switch (line) {
      case "POST /notes":
        Matcher note = NOTE.matcher(body);
        if (!note.matches()) {
          throw new Http.Refused(400);
        }
        run("INSERT INTO notes (stars, title) VALUES (?, ?)", note.group(1), note.group(2));
        System.out.println("made " + run("SELECT MAX(id) FROM notes"));
        return "{}";
      case "GET /notes":
        int[] page = new int[10];
        page[run("SELECT COUNT(*) FROM notes")]++;
        return "{}";
      case "GET /notes/rating":
        run("SELECT SUM(100 / GREATEST(stars, 0)) FROM notes");
        return "{}";
      case "GET /grade":
        if (run("SELECT grade FROM sessions WHERE token = ?", token.substring(7)) == 4711) {
          throw new IllegalStateException("no such grade");
        }
        return "{}";
      case "GET /motto":
        if (isMottoGone || run("SELECT COUNT(*) FROM mottos") == 0) {
          throw new Http.Refused(404);
        }
        return "{}";
      case "DELETE /motto":
        run("DELETE FROM mottos");
        isMottoGone = true;
        return "{}";
      case "POST /wreck":
        run("DROP TABLE mottos");
        return "{}";
      default:
        throw new Http.Refused(404);
    }
  }

  private static int run(String sql, Object... values) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < values.length; i++) {
        statement.setObject(i + 1, values[i]);
      }
      ResultSet rows = statement.execute() ? statement.getResultSet() : null;
      return rows != null && rows.next() ? rows.getInt(1) : 0;
    }
  }
}
