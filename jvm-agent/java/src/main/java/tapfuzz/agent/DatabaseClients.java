package tapfuzz.agent;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.objectweb.asm.ClassReader;
import tapfuzz.runtime.Network;

/**
 * Knows the app's database by who connects to it: a database client, or a JDBC driver that is
 * opening a connection. A client that connects from an event loop is known by the address it built.
 */
final class DatabaseClients implements Network.Databases {
  private static final String[] CLIENTS =
      ("org.postgresql. com.mysql. org.mariadb. oracle.jdbc. oracle.net. com.microsoft.sqlserver. "
              + "net.sourceforge.jtds. com.ibm.db2. org.firebirdsql. org.h2.engine.SessionRemote "
              + "org.hsqldb.ClientConnection org.apache.derby.client. com.mongodb. redis.clients. "
              + "io.lettuce. com.lambdaworks.redis. org.redisson. io.r2dbc. io.asyncer.r2dbc. "
              + "dev.miku.r2dbc. com.datastax. org.neo4j.driver. net.spy.memcached.")
          .split(" ");

  /** Engines that run inside the app. What they connect to is whatever some SQL named. */
  private static final String[] EMBEDDED = {
    "org.h2.", "org.hsqldb.", "org.apache.derby.", "org.sqlite.", "org.duckdb."
  };

  /** What lies between a client and its socket, besides the JDK. */
  private static final String[] TRANSPORTS = {
    "tapfuzz.agent.",
    "tapfuzz.runtime.",
    "io.netty.",
    "reactor.netty.tcp.",
    "reactor.netty.transport.",
    "org.h2.util.NetUtils",
    "org.hsqldb.server.HsqlSocketFactory"
  };

  private static final String[] JDK_HTTP = {"sun.net.www.", "jdk.internal.net.http."};

  private final AppClasses app;
  private final Set<String> drivers = ConcurrentHashMap.newKeySet();
  private final Set<InetSocketAddress> connected = ConcurrentHashMap.newKeySet();

  /** Each is a port, a space and a host. With no port, it stands for all. */
  private final Set<String> named = ConcurrentHashMap.newKeySet();

  DatabaseClients(AppClasses app) {
    this.app = app;
  }

  /** Treats {@code HOST} or {@code HOST:PORT} like a database. */
  void pass(String place) {
    int colon = place.endsWith("]") ? -1 : place.lastIndexOf(':');
    named.add(
        colon < 0 ? " " + place : place.substring(colon + 1) + " " + place.substring(0, colon));
  }

  /** Notes JDBC drivers as they load, so that one need not be on our list. */
  void loading(String internalName, byte[] bytes) {
    if (internalName.contains("Driver")
        && Arrays.asList(new ClassReader(bytes).getInterfaces()).contains("java/sql/Driver")) {
      drivers.add(internalName.replace('/', '.'));
    }
  }

  @Override
  public void named(String host, int port) {
    if (isCalledByClient(new Throwable().getStackTrace())) {
      named.add(port + " " + host);
    }
  }

  @Override
  public boolean includes(InetAddress address, int port) {
    InetSocketAddress place = new InetSocketAddress(address, port);
    if (!connected.contains(place)) {
      StackTraceElement[] stack = new Throwable().getStackTrace();
      if (!isCalledByClient(stack) && !isCalledByDriver(stack) && !wasNamed(place)) {
        return false;
      }
      connected.add(place);
    }
    return true;
  }

  private boolean wasNamed(InetSocketAddress place) {
    String port = place.getPort() + " ";
    for (String entry : named) {
      if ((entry.startsWith(port) || entry.startsWith(" "))
          && isAddressOf(entry.substring(entry.indexOf(' ') + 1), place)) {
        return true;
      }
    }
    return false;
  }

  private static boolean isAddressOf(String host, InetSocketAddress place) {
    try {
      return host.equalsIgnoreCase(place.getHostString())
          || Arrays.asList(InetAddress.getAllByName(host)).contains(place.getAddress());
    } catch (UnknownHostException unknown) {
      return false;
    }
  }

  /** Only the nearest caller counts: a client's thread also runs callbacks that call elsewhere. */
  private static boolean isCalledByClient(StackTraceElement[] stack) {
    for (StackTraceElement frame : stack) {
      String name = frame.getClassName();
      boolean isTransport = Libraries.isJdk(name) || Libraries.startsWithAny(name, TRANSPORTS);
      if (!isTransport || Libraries.startsWithAny(name, JDK_HTTP)) {
        return Libraries.startsWithAny(name, CLIENTS);
      }
    }
    return false;
  }

  private boolean isCalledByDriver(StackTraceElement[] stack) {
    for (StackTraceElement frame : stack) {
      String name = frame.getClassName();
      if (app.includes(name) || Libraries.startsWithAny(name, EMBEDDED)) {
        return false;
      }
      if (drivers.contains(name) && frame.getMethodName().equals("connect")) {
        return true;
      }
    }
    return false;
  }
}
