package org.suite;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;

/** What the tests call over a socket. It passes on what a third party says. */
public final class Prices {
  private Prices() {}

  /** Gives its port. */
  public static int start(URI rates) throws IOException {
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    int port = server.getAddress().getPort();
    server.createContext(
        "/",
        exchange -> {
          byte[] body = rates.toURL().openStream().readAllBytes();
          exchange.getResponseHeaders().set("Location", "http://127.0.0.1:" + port + "/prices/1");
          exchange.sendResponseHeaders(200, body.length);
          exchange.getResponseBody().write(body);
          exchange.close();
        });
    server.start();
    return port;
  }
}
