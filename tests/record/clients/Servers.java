import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.ServerSocketChannel;

/** Serves in each blocking way in turn: a request, and then a client that waits for a greeting. */
public final class Servers {
  private Servers() {}

  public static void main(String[] args) throws Exception {
    for (String way : new String[] {"socket", "channel", "timed"}) {
      ServerSocket server =
          way.equals("socket") ? new ServerSocket() : ServerSocketChannel.open().socket();
      server.setSoTimeout(way.equals("timed") ? 90_000 : 0);
      server.bind(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0));
      System.out.println(server.getLocalPort());
      try (Socket client = server.accept()) {
        BufferedReader in =
            new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8));
        while (!in.readLine().isEmpty()) {}
        client.getOutputStream().write(("HTTP/1.0 200 OK\r\n\r\n" + way).getBytes(UTF_8));
      }
      try (Socket client = server.accept()) {
        client.getOutputStream().write("hello\n".getBytes(UTF_8));
        client.getOutputStream().write(client.getInputStream().read());
      }
    }
    // The last bytes are still on their way through the recorder.
    System.in.read();
  }
}
