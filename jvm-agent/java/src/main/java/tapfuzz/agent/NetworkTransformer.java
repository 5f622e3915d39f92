package tapfuzz.agent;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.List;
import tapfuzz.agent.rewrite.NetworkRewriter;
import tapfuzz.runtime.Network;

/** Puts the agent between the app and the network. It needs none of the agent's other parts. */
final class NetworkTransformer implements ClassFileTransformer {
  /** The classes that tell whether one of Netty's native transports can be used. */
  private static final String[] NATIVE_TRANSPORTS = {
    "/channel/epoll/Epoll",
    "/channel/kqueue/KQueue",
    "/channel/uring/IoUring",
    "/incubator/channel/uring/IOUring"
  };

  private volatile Throwable failure;

  private NetworkTransformer() {}

  static void install(Network.Databases databases, Instrumentation instrumentation)
      throws Exception {
    Network.allow(databases);
    // These are loaded now, so that a failure to guard them is known before the app runs.
    Class.forName("java.net.InetAddress", false, null);
    Class.forName("sun.nio.ch.Net", false, null);
    try {
      Class.forName("java.net.AbstractPlainSocketImpl", false, null);
    } catch (ClassNotFoundException removed) {
      // From JDK 18 on, all sockets go through sun.nio.ch.Net.
    }
    List<Class<?>> loaded = new ArrayList<>();
    for (Class<?> type : instrumentation.getAllLoadedClasses()) {
      if (NetworkRewriter.concerns(type.getName().replace('.', '/'))) {
        loaded.add(type);
      }
    }
    NetworkTransformer transformer = new NetworkTransformer();
    instrumentation.addTransformer(transformer, true);
    instrumentation.retransformClasses(loaded.toArray(new Class<?>[0]));
    // The JVM ignores what a transformer throws.
    if (transformer.failure != null) {
      throw new IllegalStateException("cannot rewrite this JDK's sockets: " + transformer.failure);
    }
  }

  @Override
  public byte[] transform(
      ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
    if (name == null) {
      return null;
    }
    try {
      if (NetworkRewriter.concerns(name) && Transformer.seesRuntime(loader)) {
        return NetworkRewriter.rewrite(bytes);
      }
      if (loader != null) {
        switchOffNativeTransport(name);
      }
    } catch (RuntimeException | LinkageError thrown) {
      failure = thrown;
    }
    return null;
  }

  /** Native sockets would pass us by. This finds relocated copies of Netty too. */
  private static void switchOffNativeTransport(String name) {
    for (String transport : NATIVE_TRANSPORTS) {
      if (name.endsWith(transport)) {
        String netty = name.substring(0, name.length() - transport.length()).replace('/', '.');
        System.setProperty(netty + ".transport.noNative", "true");
        System.setProperty("io.netty.transport.noNative", "true");
      }
    }
  }
}
