package tapfuzz.runtime;

import java.io.IOException;
import java.net.ConnectException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketAddress;
import java.net.SocketTimeoutException;
import tapfuzz.runtime.capture.Inbound;
import tapfuzz.runtime.outbound.Names;
import tapfuzz.runtime.outbound.OwnPorts;
import tapfuzz.runtime.outbound.Switchboard;

/** What the JDK's socket classes call as they listen, connect or send a datagram. */
public final class Network {
  /** Tells the app's database from other hosts. It is asked on the thread concerned. */
  public interface Databases {
    /** The current thread is building an address, perhaps for another thread to connect to. */
    void named(String host, int port);

    boolean includes(InetAddress address, int port);
  }

  private static final int NAME_SERVICE = 53;
  private static final String DIRECT = "direct";

  /**
   * A task that is older may be a worker that the app started on first use, and serves all calls.
   */
  private static final long ERRAND_NANOS = 2_000_000_000L;

  private static final ThreadLocal<Boolean> isDatagram = new ThreadLocal<>();
  private static volatile Databases databases;
  private static volatile boolean hasCalledOut;

  private Network() {}

  public static void allow(Databases known) {
    databases = known;
  }

  /** Whether a connection has been handed to the mock server, so that replies may be read. */
  public static boolean hasCalledOut() {
    return hasCalledOut;
  }

  /** Like {@link Outcomes#call}, but start-up counts too once it has asked a third party. */
  public static long readingCall() {
    return hasCalledOut && Log.call() == Shared.START_UP ? Shared.START_UP : Outcomes.call();
  }

  public static void listening(Object server, SocketAddress asked) throws IOException {
    boolean isAny =
        !(asked instanceof InetSocketAddress) || ((InetSocketAddress) asked).getPort() == 0;
    int port = OwnPorts.add(server, isAny);
    if (port != 0 && !isMeasured()) {
      Inbound.listening(port, OwnPorts.isRandom(port));
    } else if (port != 0 && !isAny) {
      Journal.listens(port);
    }
  }

  public static void naming(String host, int port) {
    if (host != null) {
      databases.named(host, port);
    }
  }

  /** The socket that this thread connects next is one for datagrams. */
  public static void connectingDatagrams() {
    isDatagram.set(Boolean.TRUE);
  }

  /** Gives the address to connect to in place of the one that the app asked for. */
  public static InetSocketAddress connecting(InetAddress address, int port) throws IOException {
    if (isDatagram.get() != null) {
      isDatagram.remove();
      return forDatagrams(address, port);
    }
    return Switchboard.isConnecting()
        ? new InetSocketAddress(address, port)
        : route(isLate() ? "connect-late" : "connect", address, port);
  }

  /** Whether this thread does what a call has left to a pool, and that call is over. */
  private static boolean isLate() {
    Tasks.Task task = isMeasured() ? Tasks.current() : null;
    return task != null
        && task.pool != null
        && !task.isAwaited()
        && System.nanoTime() - task.created < ERRAND_NANOS;
  }

  public static SocketAddress sending(SocketAddress target) throws IOException {
    InetSocketAddress to = target instanceof InetSocketAddress ? (InetSocketAddress) target : null;
    return to == null || to.isUnresolved() ? target : forDatagrams(to.getAddress(), to.getPort());
  }

  public static DatagramPacket sending(DatagramSocket socket, DatagramPacket packet)
      throws IOException {
    if (socket.isConnected()) {
      forDatagrams(socket.getInetAddress(), socket.getPort());
    } else if (packet.getAddress() != null && packet.getPort() >= 0) {
      SocketAddress to = forDatagrams(packet.getAddress(), packet.getPort());
      return new DatagramPacket(packet.getData(), packet.getOffset(), packet.getLength(), to);
    }
    return packet;
  }

  /** A name server on this machine asks others, so it does not count as local. */
  private static InetSocketAddress forDatagrams(InetAddress address, int port) throws IOException {
    boolean passes = port == NAME_SERVICE ? !Switchboard.exists() : Names.isLocal(address);
    return passes ? new InetSocketAddress(address, port) : route("send", address, port);
  }

  private static InetSocketAddress route(String verb, InetAddress address, int port)
      throws IOException {
    String host = Names.hostOf(address);
    String kind = kindOf(address, port);
    if (verb.equals("connect") && !kind.equals("database") && !kind.equals("own")) {
      Sinks.connecting(host, address);
    }
    String answer = Switchboard.ask(verb + " " + kind + " " + host + " " + port);
    if (answer == null) {
      answer = kind.equals("remote") ? refusal(host + ":" + port) : DIRECT;
    }
    switch (answer) {
      case DIRECT:
        return new InetSocketAddress(Names.real(address), port);
      case "unknown":
        throw Names.unknown(host);
      case "timeout":
        throw new SocketTimeoutException("Connect timed out");
      case "refused":
        throw new ConnectException("Connection refused");
      case "barred":
        throw new ConnectException("Connection to " + host + ":" + port + " refused by tapfuzz");
      default:
        hasCalledOut = true;
        return Switchboard.at(Integer.parseInt(answer));
    }
  }

  private static String kindOf(InetAddress address, int port) throws IOException {
    // What is looked up here is the name of a database.
    boolean was = Names.askReally(true);
    try {
      if (databases.includes(address, port)) {
        return "database";
      }
    } finally {
      Names.askReally(was);
    }
    boolean isLocal = Names.isLocal(address);
    if (OwnPorts.include(port) && (isLocal || NetworkInterface.getByInetAddress(address) != null)) {
      return "own";
    }
    return isLocal ? "local" : "remote";
  }

  private static String refusal(String place) {
    if (isMeasured()) {
      Journal.notice(
          "refused the app's connection to "
              + place
              + "; while it is fuzzed it may reach only loopback and its database");
    }
    return "barred";
  }

  private static boolean isMeasured() {
    return Shared.memory != null;
  }
}
