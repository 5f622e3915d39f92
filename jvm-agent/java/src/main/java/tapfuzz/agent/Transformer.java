package tapfuzz.agent;

import java.lang.instrument.ClassFileTransformer;
import java.security.ProtectionDomain;
import tapfuzz.agent.database.DriverRewriter;
import tapfuzz.agent.rewrite.AppRewriter;
import tapfuzz.agent.rewrite.Hooks;
import tapfuzz.agent.rewrite.PlatformRewriter;
import tapfuzz.runtime.Journal;
import tapfuzz.runtime.Probes;

/** Decides, for each class that loads, how it is to be rewritten. */
final class Transformer implements ClassFileTransformer {
  private final AppClasses app;
  private final AppRewriter rewriter;
  private final PlatformRewriter platform;
  private final DatabaseClients databases;
  private volatile Throwable jdkFailure;

  Transformer(AppClasses app, Hooks hooks, DatabaseClients databases) {
    this.app = app;
    this.rewriter = new AppRewriter(hooks);
    this.platform = new PlatformRewriter(hooks);
    this.databases = databases;
  }

  /** The JVM ignores what a transformer throws, so a failure to guard the JDK surfaces here. */
  void requireGuards() {
    if (jdkFailure != null) {
      throw new IllegalStateException("cannot rewrite this JDK's classes: " + jdkFailure);
    }
  }

  @Override
  public byte[] transform(
      ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
    if (name == null) {
      return null;
    }
    try {
      if (platform.concerns(name)) {
        return seesRuntime(loader) ? platform.rewrite(bytes) : null;
      }
      if (loader == null) {
        return null;
      }
      databases.loading(name, bytes);
      if (DriverRewriter.concerns(name) && seesRuntime(loader)) {
        return DriverRewriter.rewrite(bytes);
      }
      if (!app.owns(name, domain)) {
        return null;
      }
      if (seesRuntime(loader)) {
        byte[] rewritten = rewriter.rewrite(bytes, loader);
        if (rewritten != null) {
          app.measured(name);
        }
        return rewritten;
      }
      Journal.notice(
          "the classes of "
              + loader.getClass().getName()
              + " cannot see the agent, so they are not measured");
    } catch (Exception | LinkageError failure) {
      if (loader == null) {
        jdkFailure = failure;
      }
      Journal.notice(
          name.replace('/', '.') + " could not be rewritten, so it is not measured: " + failure);
    }
    return null;
  }

  /** Module systems such as OSGi hide most of the bootstrap class path. */
  static boolean seesRuntime(ClassLoader loader) {
    try {
      return loader == null || Class.forName(Probes.class.getName(), false, loader) == Probes.class;
    } catch (ClassNotFoundException hidden) {
      return false;
    }
  }
}
