package tapfuzz.agent;

import java.io.File;
import java.lang.instrument.Instrumentation;
import java.util.ArrayList;
import java.util.List;
import tapfuzz.agent.rewrite.AppRewriter;
import tapfuzz.agent.rewrite.Hooks;
import tapfuzz.agent.rewrite.PlatformRewriter;
import tapfuzz.runtime.Journal;
import tapfuzz.runtime.Network;
import tapfuzz.runtime.Shared;

/** Puts the agent's parts together, once the runtime is on the bootstrap class path. */
final class Installer {
  /** What the constructor of {@link Throwable} comes to use, and so cannot be left to load. */
  private static final String[] EAGER = {
    "Log", "Requests", "Throwables", "Throwables$Sighting", "Journal", "Network"
  };

  private Installer() {}

  static void install(Settings settings, Instrumentation instrumentation) throws Exception {
    File shared = settings.newFile(".map");
    Shared.open(shared);
    for (String name : EAGER) {
      Class.forName("tapfuzz.runtime." + name, true, null);
    }

    Launch launch = Launch.current();
    AppClasses app = new AppClasses(launch, settings.packages);
    if (app.namedPackagesExist()) {
      Journal.awaitsClasses();
    }
    DatabaseClients databases = new DatabaseClients(app);
    Network.allow(databases);
    Link.open(settings, shared.getName(), new Blame(app));

    // Older sockets are loaded now, so that a failure to guard them is known before the app runs.
    List<Class<?>> platform = new ArrayList<>();
    Class.forName("sun.nio.ch.Net", false, null);
    try {
      Class.forName("java.net.AbstractPlainSocketImpl", false, null);
    } catch (ClassNotFoundException removed) {
      // From JDK 18 on, all sockets go through sun.nio.ch.Net.
    }
    for (Class<?> loaded : instrumentation.getAllLoadedClasses()) {
      if (PlatformRewriter.concerns(loaded.getName().replace('.', '/'))) {
        platform.add(loaded);
      }
    }
    Transformer transformer = new Transformer(app, new AppRewriter(Hooks.standard()), databases);
    // Transformers that can retransform run last, so JaCoCo sees each class as it was compiled.
    instrumentation.addTransformer(transformer, true);
    instrumentation.retransformClasses(platform.toArray(new Class<?>[0]));
    transformer.requireGuards();
  }
}
