import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousSocketChannel;
import java.nio.channels.DatagramChannel;
import java.nio.channels.SocketChannel;
import java.security.KeyStore;
import javax.naming.directory.InitialDirContext;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/**
 * Reads lines of {@code WAY HOST PORT}, goes there below any HTTP client, and prints the result.
 */
public final class Ways {
  private static final String GET = "GET /raw HTTP/1.0\r\n\r\n";

  private Ways() {}

  public static void main(String[] args) throws Exception {
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      String[] words = line.split(" ");
      try {
        System.out.println(go(words[0], words[1], Integer.parseInt(words[2])));
      } catch (Exception failure) {
        System.out.println(failure);
      }
    }
  }

  private static Object go(String way, String host, int port) throws Exception {
    switch (way) {
      case "socket":
        return say(new Socket(host, port), GET);
      case "channel":
        return say(SocketChannel.open(new InetSocketAddress(host, port)).socket(), GET);
      case "async":
        AsynchronousSocketChannel channel = AsynchronousSocketChannel.open();
        channel.connect(new InetSocketAddress(host, port)).get();
        channel.write(ByteBuffer.wrap(GET.getBytes(UTF_8))).get();
        ByteBuffer reply = ByteBuffer.allocate(1000);
        while (channel.read(reply).get() > 0) {}
        return new String(reply.array(), 0, reply.position(), UTF_8).split("\r\n\r\n")[1];
      case "by-address":
        return say(new Socket(InetAddress.getByName(host).getHostAddress(), port), GET);
      case "no-roots":
        return say(trustingNobody().getSocketFactory().createSocket(host, port), GET);
      case "peer":
        try (Socket socket = new Socket(host, port)) {
          return socket.getInetAddress().getHostName() + ":" + socket.getPort();
        }
      case "own":
        try (ServerSocket server = new ServerSocket(0);
            Socket socket = new Socket(host, server.getLocalPort())) {
          return server.accept().getPort() == socket.getLocalPort();
        }
      case "binary":
        return say(new Socket(host, port), "\0\0\0\1");
      case "silent":
        return say(new Socket(host, port), "");
      case "database":
        return say(redis.clients.Client.connect(host, port), "\0\0\0\1");
      case "datagram":
        new DatagramSocket()
            .send(new DatagramPacket(new byte[1], 1, new InetSocketAddress(host, port)));
        return "sent";
      case "connected-datagram":
        return DatagramChannel.open()
            .connect(new InetSocketAddress(host, port))
            .write(ByteBuffer.allocate(1));
      case "jndi":
        return new InitialDirContext().getAttributes("dns://" + host + ":" + port + "/api.test");
      case "look-back":
        return InetAddress.getByName(host).getCanonicalHostName();
      case "machine":
        return InetAddress.getLocalHost().getCanonicalHostName() != null;
      case "ping":
        return InetAddress.getByName(host).isReachable(100);
      default:
        throw new IllegalArgumentException(way);
    }
  }

  /** The last line that comes back. */
  private static String say(Socket socket, String text) throws Exception {
    socket.getOutputStream().write(text.getBytes(UTF_8));
    try (BufferedReader in =
        new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8))) {
      return in.lines().reduce("closed", (earlier, later) -> later);
    }
  }

  private static SSLContext trustingNobody() throws Exception {
    KeyStore empty = KeyStore.getInstance("JKS");
    empty.load(null, null);
    TrustManagerFactory roots = TrustManagerFactory.getInstance("PKIX");
    roots.init(empty);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, roots.getTrustManagers(), null);
    return context;
  }
}
