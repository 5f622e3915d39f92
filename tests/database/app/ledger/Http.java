package ledger;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;

/** As much of a server as the apps need. */
final class Http {
  /** It answers with the status of a {@link Refused}, and with 500 for any other exception. */
  interface Handler {
    String handle(String line, String body, HttpExchange exchange) throws Exception;
  }

  static final class Refused extends Exception {
    private static final long serialVersionUID = 1;

    final int status;

    Refused(int status) {
      this.status = status;
    }
  }

  private Http() {}

  static void serve(String port, Handler handler) throws IOException {
    System.setProperty("sun.net.httpserver.nodelay", "true");
    InetAddress loopback = InetAddress.getByName("127.0.0.1");
    HttpServer server =
        HttpServer.create(new InetSocketAddress(loopback, Integer.parseInt(port)), 0);
    server.createContext("/", exchange -> answer(exchange, handler));
    server.start();
  }

  private static void answer(HttpExchange exchange, Handler handler) throws IOException {
    String line = exchange.getRequestMethod() + " " + exchange.getRequestURI().getPath();
    String body = new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
    int status = 200;
    String reply;
    try {
      reply = handler.handle(line, body, exchange);
    } catch (Exception failure) {
      status = failure instanceof Refused ? ((Refused) failure).status : 500;
      reply = failure.toString();
    }
    byte[] bytes = reply.getBytes(StandardCharsets.UTF_8);
    exchange
        .getResponseHeaders()
        .set("Content-Type", reply.startsWith("{") ? "application/json" : "text/plain");
    exchange.sendResponseHeaders(status, bytes.length == 0 ? -1 : bytes.length);
    exchange.getResponseBody().write(bytes);
    exchange.close();
  }
}
