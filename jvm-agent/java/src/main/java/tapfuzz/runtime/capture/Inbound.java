package tapfuzz.runtime.capture;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import tapfuzz.runtime.outbound.Switchboard;

/**
 * Lets the recorder see what this JVM serves, whatever the server. A connection that a client makes
 * is relayed to tapfuzz, and the server is given only the one that tapfuzz then makes in its turn.
 */
public final class Inbound {
  private static final Set<Integer> watched = ConcurrentHashMap.newKeySet();

  private Inbound() {}

  public static void listening(int port, boolean isRandom) {
    String role = Stubs.isStartingOne() ? "stub" : isRandom ? "random" : "fixed";
    if ("watch".equals(Switchboard.ask("listening " + role + " " + port))) {
      watched.add(port);
    }
  }

  public static Socket accepted(Socket client, ServerSocket server) throws IOException {
    return diverts(client) ? server.accept() : client;
  }

  public static SocketChannel accepted(SocketChannel client, ServerSocketChannel server)
      throws IOException {
    return diverts(client) ? server.accept() : client;
  }

  /** The same, within the time limit of the channel's socket. */
  public static SocketChannel acceptedInTime(SocketChannel client, ServerSocketChannel server)
      throws IOException {
    return diverts(client) ? server.socket().accept().getChannel() : client;
  }

  private static boolean diverts(SocketChannel client) throws IOException {
    return client != null
        && !watched.isEmpty()
        && client.getLocalAddress() instanceof InetSocketAddress
        && diverts(client.socket());
  }

  private static boolean diverts(Socket client) throws IOException {
    if (!watched.contains(client.getLocalPort())) {
      return false;
    }
    String own = text(client.getLocalAddress()) + " " + client.getLocalPort();
    String peer = text(client.getInetAddress()) + " " + client.getPort();
    String answer = Switchboard.ask("accepted " + own + " " + peer);
    if (answer == null || answer.equals("direct")) {
      return false;
    }
    Socket recorder = new Socket(Proxy.NO_PROXY);
    Switchboard.connect(recorder, Integer.parseInt(answer));
    AtomicInteger open = new AtomicInteger(2);
    relay(client, recorder, open);
    relay(recorder, client, open);
    return true;
  }

  private static String text(InetAddress address) {
    return address.getHostAddress().split("%")[0];
  }

  private static void relay(Socket from, Socket to, AtomicInteger open) {
    Runnable work =
        () -> {
          boolean isBroken = true;
          try {
            to.setTcpNoDelay(true);
            copy(from, to);
            to.shutdownOutput();
            isBroken = false;
          } catch (IOException reset) {
            // Closing both tells the other side.
          }
          if (open.decrementAndGet() == 0 || isBroken) {
            close(from);
            close(to);
          }
        };
    Thread thread = new Thread(work, "tapfuzz-relay");
    thread.setDaemon(true);
    // A container takes a thread with the app's loader for a leak.
    thread.setContextClassLoader(null);
    thread.start();
  }

  /** Before JDK 13, the two streams of a channel's socket block each other. */
  private static void copy(Socket from, Socket to) throws IOException {
    byte[] bytes = new byte[16384];
    InputStream in = from.getChannel() == null ? from.getInputStream() : null;
    OutputStream out = to.getChannel() == null ? to.getOutputStream() : null;
    while (true) {
      int count = in != null ? in.read(bytes) : from.getChannel().read(ByteBuffer.wrap(bytes));
      if (count < 0) {
        return;
      } else if (out != null) {
        out.write(bytes, 0, count);
      } else {
        for (ByteBuffer rest = ByteBuffer.wrap(bytes, 0, count); rest.hasRemaining(); ) {
          to.getChannel().write(rest);
        }
      }
    }
  }

  private static void close(Socket socket) {
    try {
      socket.close();
    } catch (IOException ignored) {
      // Nothing more can be done for it.
    }
  }
}
