package tapfuzz.runtime.outbound;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.UnknownHostException;
import java.nio.charset.StandardCharsets;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import tapfuzz.runtime.Throwables;

/** Asks tapfuzz what to do with a name or a connection. {@code switchboard.rs} has the protocol. */
public final class Switchboard {
  private static final int PORT = Integer.getInteger("tapfuzz.switchboard", 0);
  private static final Queue<Switchboard> idle = new ConcurrentLinkedQueue<>();
  private static final ThreadLocal<Boolean> connecting = new ThreadLocal<>();

  private final Socket socket = new Socket(Proxy.NO_PROXY);
  private BufferedReader answers;

  private Switchboard() {}

  public static boolean exists() {
    return PORT != 0;
  }

  /** Connects to a port of tapfuzz, with no question asked. */
  public static void connect(Socket socket, int port) throws IOException {
    connecting.set(Boolean.TRUE);
    try {
      socket.connect(at(port));
    } finally {
      connecting.remove();
    }
    socket.setTcpNoDelay(true);
  }

  /** Whether the connection that this thread makes is the agent's own. */
  public static boolean isConnecting() {
    return connecting.get() != null;
  }

  /** A port of tapfuzz. The JDK's own loopback address may be that of IPv6. */
  public static InetSocketAddress at(int port) throws UnknownHostException {
    return new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), port);
  }

  /** Gives null if nobody answers. */
  public static String ask(String question) {
    if (!exists()) {
      return null;
    }
    Switchboard line = idle.poll();
    line = line == null ? new Switchboard() : line;
    // An interrupt would close the socket of a virtual thread.
    boolean wasInterrupted = Thread.interrupted();
    try {
      String answer = line.exchange(question);
      idle.add(line);
      return answer;
    } catch (IOException gone) {
      Throwables.forget(gone);
      return null;
    } finally {
      if (wasInterrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private String exchange(String question) throws IOException {
    String answer = null;
    try {
      if (answers == null) {
        connect(socket, PORT);
        answers =
            new BufferedReader(
                new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8));
      }
      socket.getOutputStream().write((question + "\n").getBytes(StandardCharsets.UTF_8));
      answer = answers.readLine();
      if (answer == null) {
        throw new IOException("tapfuzz has hung up");
      }
      return answer;
    } finally {
      if (answer == null) {
        socket.close();
      }
    }
  }
}
