package desk;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.MessageDigest;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;

/**
 * An app with a login, a database and a third party. It notes what each request under /echo brought
 * in the file that its second argument names.
 */
public final class Desk {
  private static final String TOKEN = UUID.randomUUID().toString();

  private static Connection database;
  private static Path journal;

  private record Reply(int status, String json) {}

  private Desk() {}

  public static void main(String[] arguments) throws Exception {
    System.setProperty("sun.net.httpserver.nodelay", "true");
    journal = Path.of(arguments[1]);
    database = DriverManager.getConnection("jdbc:h2:mem:desk");
    update("CREATE TABLE card (id VARCHAR(40) PRIMARY KEY, title VARCHAR(40) UNIQUE)");
    update("CREATE TABLE prize (code VARCHAR(40) PRIMARY KEY)");
    update("INSERT INTO card VALUES ('first-0001', 'Welcome')");
    int port = Integer.parseInt(arguments[0]);
    var server =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
    server.createContext("/", Desk::serve);
    server.start();
  }

  private static void serve(HttpExchange exchange) throws IOException {
    Reply reply;
    try {
      reply = route(exchange, exchange.getRequestBody().readAllBytes());
    } catch (Exception e) {
      reply = new Reply(500, "{}");
    }
    byte[] body = reply.json().getBytes(UTF_8);
    exchange.getResponseHeaders().add("Content-Type", "application/json");
    exchange.sendResponseHeaders(reply.status(), body.length);
    exchange.getResponseBody().write(body);
    exchange.close();
  }

  private static Reply route(HttpExchange exchange, byte[] body) throws Exception {
    String call = exchange.getRequestMethod() + " " + exchange.getRequestURI().getRawPath();
    var headers = exchange.getRequestHeaders();
    if (call.contains(" /echo/")) {
      String line =
          String.join(
              " ",
              exchange.getRequestMethod(),
              exchange.getRequestURI().toString(),
              headers.getFirst("Content-Type"),
              String.join("+", headers.getOrDefault("Accept", List.of("*/*"))),
              headers.getFirst("X-Note"),
              HexFormat.of().formatHex(MessageDigest.getInstance("MD5").digest(body)) + "\n");
      Files.writeString(journal, line, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
      return new Reply(200, "{}");
    }
    String text = new String(body, UTF_8);
    if (call.equals("POST /login")) {
      boolean isRight =
          text.hashCode() == "{\"password\":\"open-sesame\",\"user\":\"ann\"}".hashCode();
      return isRight ? new Reply(200, "{\"token\":\"" + TOKEN + "\"}") : new Reply(401, "{}");
    }
    if (!("Bearer " + TOKEN).equals(headers.getFirst("Authorization"))) {
      return new Reply(401, "{}");
    }
    String id = call.substring(call.lastIndexOf('/') + 1);
    if (call.equals("POST /cards")) {
      return create(text);
    } else if (call.startsWith("GET /cards/") && finds("SELECT 1 FROM card WHERE id = ?", id)) {
      return new Reply(200, "{\"state\":\"open\",\"seen\":\"" + Instant.now() + "\"}");
    } else if (call.startsWith("DELETE /cards/")
        && update("DELETE FROM card WHERE id = ?", id) > 0) {
      return new Reply(200, "{}");
    } else if (call.equals("GET /prize") && finds("SELECT 1 FROM prize WHERE code = ?", "gold")) {
      return new Reply(200, "{\"state\":\"won\"}");
    } else if (call.equals("GET /weather")) {
      return weather();
    } else if (call.equals("GET /ratio")) {
      String query = String.valueOf(exchange.getRequestURI().getQuery());
      return new Reply(200, "{\"ratio\":" + 6 / (query.equals("of=0") ? 0 : 2) + "}");
    }
    return new Reply(404, "{}");
  }

  private static Reply create(String json) {
    String id = UUID.randomUUID().toString();
    try {
      update("INSERT INTO card VALUES (?, ?)", id, json);
    } catch (SQLException e) {
      return new Reply(409, "{}");
    }
    return new Reply(201, "{\"id\":\"" + id + "\",\"state\":\"open\"}");
  }

  private static Reply weather() {
    try (InputStream sky = URI.create("http://sky.test/now").toURL().openStream()) {
      boolean isSunny = new String(sky.readAllBytes(), UTF_8).contains("sunny");
      return isSunny ? new Reply(200, "{\"state\":\"fine\"}") : new Reply(424, "{}");
    } catch (IOException e) {
      return new Reply(424, "{}");
    }
  }

  private static boolean finds(String sql, String value) throws SQLException {
    try (PreparedStatement statement = database.prepareStatement(sql)) {
      statement.setString(1, value);
      try (ResultSet rows = statement.executeQuery()) {
        return rows.next();
      }
    }
  }

  private static int update(String sql, String... values) throws SQLException {
    try (PreparedStatement statement = database.prepareStatement(sql)) {
      for (int i = 0; i < values.length; i++) {
        statement.setString(i + 1, values[i]);
      }
      return statement.executeUpdate();
    }
  }
}
