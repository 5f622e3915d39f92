package tapfuzz.runtime.outbound;

import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Answers name look-ups before any name service is asked. A name that the hosts file lacks gets a
 * stand-in address, and is really looked up only if a connection to it is let through.
 *
 * <p>The hooks give null to let the original method run.
 */
public final class Names {
  /** 198.18.0.0/15 is routed nowhere (RFC 2544), yet is not private, which apps may check. */
  private static final int STAND_INS = 198 << 24 | 18 << 16;

  /**
   * Names under this zone seem to be this machine, to show whether an app would call such a one.
   */
  private static final String LOOPBACK_ZONE = ".loopback.test";

  private static final int LOOPBACK_STAND_INS = 127 << 24 | 198 << 16;
  private static final int STAND_IN_BITS = (1 << 17) - 1;
  private static final int MOST_TRIES = 8;
  private static final int LONGEST_NAME = 254;

  private static final Map<Integer, String> standIns = new ConcurrentHashMap<>();
  private static final ThreadLocal<Boolean> asksReally = new ThreadLocal<>();
  private static volatile HostsFile hostsFile;
  private static volatile Boolean areOurs;
  private static volatile String ownName = "localhost";

  private Names() {}

  public static InetAddress[] lookUp(String host) throws UnknownHostException {
    if (!areOurs() || asksReally.get() != null) {
      return null;
    }
    String name = plain(host);
    if (name == null) {
      throw unknown(host);
    }
    List<InetAddress> found = hostsFile().addressesOf(name);
    if (name.equals(ownName) || name.equals("localhost") || name.endsWith(".localhost")) {
      found = found != null ? found : Collections.singletonList(Switchboard.at(0).getAddress());
    } else if (found == null || !found.get(0).isLoopbackAddress()) {
      if ("unknown".equals(Switchboard.ask("name " + name))) {
        throw unknown(host);
      }
      found = found != null ? found : Collections.singletonList(standIn(name));
    }
    InetAddress[] named = new InetAddress[found.size()];
    for (int i = 0; i < named.length; i++) {
      named[i] = InetAddress.getByAddress(host, found.get(i).getAddress());
    }
    return named;
  }

  public static InetAddress lookUpOne(String host) throws UnknownHostException {
    InetAddress[] all = lookUp(host);
    return all == null ? null : all[0];
  }

  public static List<InetAddress> lookUpList(String host) throws UnknownHostException {
    InetAddress[] all = lookUp(host);
    return all == null ? null : Arrays.asList(all);
  }

  public static String lookBack(InetAddress address) {
    if (!areOurs()) {
      return null;
    }
    String name = standsFor(address);
    name = name != null ? name : hostsFile().nameOf(address);
    return name != null ? name : address.getHostAddress();
  }

  /** Whether to call a host reachable without pinging it. */
  public static boolean spares(InetAddress address) {
    return areOurs() && !isLocal(address);
  }

  /** The JDK has read the name of this machine. */
  public static void machineIs(String name) {
    ownName = String.valueOf(plain(name));
  }

  public static boolean isLocal(InetAddress address) {
    if (standsFor(address) != null) {
      return false;
    }
    if (address.isLoopbackAddress() || address.isAnyLocalAddress()) {
      return true;
    }
    List<InetAddress> own = hostsFile().addressesOf(ownName);
    return own != null && own.contains(address);
  }

  /** The host that the app means by an address, as a URL would have it. Nobody is asked. */
  public static String hostOf(InetAddress address) {
    String name = standsFor(address);
    name = name != null ? name : plain(new InetSocketAddress(address, 0).getHostString());
    if (name != null) {
      return name;
    }
    String literal = address.getHostAddress().split("%")[0];
    return address instanceof Inet4Address ? literal : "[" + literal + "]";
  }

  /** The real address behind a stand-in, or else the address itself. */
  public static InetAddress real(InetAddress address) throws UnknownHostException {
    String name = standsFor(address);
    if (name == null) {
      return address;
    }
    boolean did = askReally(true);
    try {
      return InetAddress.getByName(name);
    } finally {
      askReally(did);
    }
  }

  /** Sets whether the look-ups of this thread go to the name service, and tells if they did. */
  public static boolean askReally(boolean really) {
    boolean did = asksReally.get() != null;
    asksReally.set(really ? Boolean.TRUE : null);
    return did;
  }

  public static UnknownHostException unknown(String host) {
    return new UnknownHostException(host + ": Name or service not known");
  }

  private static boolean areOurs() {
    if (areOurs == null) {
      areOurs = "stand-ins".equals(Switchboard.ask("names"));
    }
    return areOurs;
  }

  private static HostsFile hostsFile() {
    if (hostsFile == null) {
      hostsFile = new HostsFile(System.getProperty("jdk.net.hosts.file", "/etc/hosts"));
    }
    return hostsFile;
  }

  /** In lower case and without a final dot, or null if no host could have this name. */
  private static String plain(String host) {
    String name = host.toLowerCase(Locale.ROOT);
    name = name.endsWith(".") ? name.substring(0, name.length() - 1) : name;
    boolean isValid = name.length() < LONGEST_NAME && !("." + name + ".").contains("..");
    for (char c : name.toCharArray()) {
      isValid &= c >= 'a' && c <= 'z' || c >= '0' && c <= '9' || "-._".indexOf(c) >= 0;
    }
    return isValid ? name : null;
  }

  /** A name gets the same address in each run. Among very many names, an old one makes room. */
  private static InetAddress standIn(String name) throws UnknownHostException {
    int range = name.endsWith(LOOPBACK_ZONE) ? LOOPBACK_STAND_INS : STAND_INS;
    int number = 0;
    for (int tries = 0; tries < MOST_TRIES; tries++) {
      number = range | ((name.hashCode() + tries) & STAND_IN_BITS);
      String holder = standIns.putIfAbsent(number, name);
      if (holder == null || holder.equals(name)) {
        break;
      }
    }
    standIns.put(number, name);
    return InetAddress.getByAddress(ByteBuffer.allocate(4).putInt(number).array());
  }

  private static String standsFor(InetAddress address) {
    byte[] bytes = address.getAddress();
    return bytes.length == 4 ? standIns.get(ByteBuffer.wrap(bytes).getInt()) : null;
  }
}
