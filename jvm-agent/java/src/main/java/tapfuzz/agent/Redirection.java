package tapfuzz.agent;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.net.InetAddress;
import java.security.ProtectionDomain;
import java.util.Collections;
import tapfuzz.runtime.Network;

/** The agent under {@code record} and {@code mock}, where it measures and restrains nothing. */
final class Redirection implements Network.Databases, ClassFileTransformer {
  /** Gradle runs tests in workers, and the app in a JVM of its own. */
  private static final String[] RUN_NO_APP = {
    "org.gradle.", "org.jetbrains.kotlin.daemon.", "org.mvndaemon.mvnd.client."
  };

  private final Launch launch = Launch.current();
  private final DatabaseClients databases =
      new DatabaseClients(new AppClasses(launch, Collections.singletonList("none")));
  private final boolean isMaven = Launch.isBuildTool() && !launch.mainClass.startsWith("worker.");

  private Redirection() {}

  static void install(Instrumentation instrumentation) throws Exception {
    if (!Libraries.startsWithAny(Launch.current().mainClass, RUN_NO_APP)) {
      Redirection redirection = new Redirection();
      instrumentation.addTransformer(redirection);
      NetworkTransformer.install(redirection, instrumentation);
    }
  }

  @Override
  public byte[] transform(
      ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
    if (loader != null && name != null) {
      databases.loading(name, bytes);
    }
    return null;
  }

  @Override
  public void named(String host, int port) {
    databases.named(host, port);
  }

  /** Maven's downloads are left alone as a database is. Tests that it does not fork are not. */
  @Override
  public boolean includes(InetAddress address, int port) {
    return (isMaven && isMavensThread()) || databases.includes(address, port);
  }

  private static boolean isMavensThread() {
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    return loader == null
        || loader == ClassLoader.getSystemClassLoader()
        || loader.getClass().getName().startsWith("org.codehaus.plexus.classworlds.");
  }
}
