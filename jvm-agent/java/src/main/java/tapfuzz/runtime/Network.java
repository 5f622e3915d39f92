package tapfuzz.runtime;

import java.net.ConnectException;
import java.net.DatagramPacket;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** What the JDK's socket classes call before they bind, connect or send a datagram. */
public final class Network {
  /** Tells the app's database from other hosts. It is asked on the thread concerned. */
  public interface Databases {
    /** The current thread is building an address, perhaps for another thread to connect to. */
    void named(String host, int port);

    boolean includes(InetAddress address, int port);
  }

  private static final int NAME_SERVICE = 53;

  private static volatile Databases databases;

  private Network() {}

  public static void allow(Databases known) {
    databases = known;
  }

  public static void binding(int port) {
    if (port != 0) {
      Journal.listens(port);
    }
  }

  public static void naming(String host, int port) {
    if (host != null) {
      databases.named(host, port);
    }
  }

  /** Name look-ups pass, as those do that the JDK leaves to the system. */
  public static void sending(Object packetOrAddress) throws ConnectException {
    InetAddress address = null;
    int port = 0;
    if (packetOrAddress instanceof DatagramPacket) {
      address = ((DatagramPacket) packetOrAddress).getAddress();
      port = ((DatagramPacket) packetOrAddress).getPort();
    } else if (packetOrAddress instanceof InetSocketAddress) {
      address = ((InetSocketAddress) packetOrAddress).getAddress();
      port = ((InetSocketAddress) packetOrAddress).getPort();
    }
    if (address != null && port != NAME_SERVICE) {
      connecting(address, port);
    }
  }

  public static void connecting(InetAddress address, int port) throws ConnectException {
    if (address.isLoopbackAddress()
        || address.isAnyLocalAddress()
        || databases.includes(address, port)) {
      return;
    }
    // Unlike getHostName, this never asks a name server.
    String host = new InetSocketAddress(address, port).getHostString();
    String place = (host.indexOf(':') < 0 ? host : "[" + host + "]") + ":" + port;
    Journal.notice(
        "refused the app's connection to "
            + place
            + "; while it is fuzzed it may reach only loopback and its database");
    throw new ConnectException("Connection to " + place + " refused by tapfuzz");
  }
}
