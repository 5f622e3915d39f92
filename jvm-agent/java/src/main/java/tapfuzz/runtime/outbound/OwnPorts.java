package tapfuzz.runtime.outbound;

import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.SocketAddress;
import java.nio.channels.NetworkChannel;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The ports on which this JVM listens. A server is a {@link ServerSocket} or a channel. */
public final class OwnPorts {
  private static final Map<Integer, WeakReference<Object>> servers = new ConcurrentHashMap<>();
  private static final Set<Integer> random = ConcurrentHashMap.newKeySet();

  private OwnPorts() {}

  /** Gives the server's port, or 0 if it has none, as on a Unix socket. */
  public static int add(Object server, boolean isRandom) throws IOException {
    SocketAddress address =
        server instanceof ServerSocket
            ? ((ServerSocket) server).getLocalSocketAddress()
            : ((NetworkChannel) server).getLocalAddress();
    if (!(address instanceof InetSocketAddress)) {
      return 0;
    }
    int port = ((InetSocketAddress) address).getPort();
    servers.put(port, new WeakReference<>(server));
    if (isRandom) {
      random.add(port);
    }
    return port;
  }

  /** Whether the system picked this port, if only for a socket that was to find a free one. */
  public static boolean isRandom(int port) {
    return random.contains(port);
  }

  public static boolean include(int port) {
    WeakReference<Object> known = servers.get(port);
    Object server = known == null ? null : known.get();
    return server instanceof ServerSocket
        ? !((ServerSocket) server).isClosed()
        : server != null && ((NetworkChannel) server).isOpen();
  }
}
