package redis.clients;

import java.io.IOException;
import java.net.Socket;

/** The agent knows a database by the package of the client that connects to it. */
public final class Client {
  private Client() {}

  public static Socket connect(String host, int port) throws IOException {
    return new Socket(host, port);
  }
}
