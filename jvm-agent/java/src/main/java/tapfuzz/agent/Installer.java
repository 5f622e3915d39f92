package tapfuzz.agent;

import java.io.File;
import java.io.IOException;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import tapfuzz.agent.database.Databases;
import tapfuzz.agent.database.Terms;
import tapfuzz.agent.queries.Entities;
import tapfuzz.agent.queries.Queries;
import tapfuzz.agent.rewrite.Hooks;
import tapfuzz.agent.rewrite.PlatformRewriter;
import tapfuzz.agent.routes.Routes;
import tapfuzz.runtime.Ending;
import tapfuzz.runtime.Feature;
import tapfuzz.runtime.Journal;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.Regular;
import tapfuzz.runtime.Shared;

/** Puts the agent's parts together, once the runtime is on the bootstrap class path. */
final class Installer {
  /** What the constructor of {@link Throwable} comes to use, and so cannot be left to load. */
  private static final String[] EAGER = {
    "Log",
    "Ending",
    "Ending$Exit",
    "Outcomes",
    "Requests",
    "Throwables",
    "Throwables$Sighting",
    "Journal"
  };

  private Installer() {}

  static void install(Settings settings, Instrumentation instrumentation) throws Exception {
    for (String name : settings.off) {
      try {
        Feature.valueOf(name.toUpperCase(Locale.ROOT)).switchOff();
      } catch (IllegalArgumentException unknown) {
        throw new IOException("off=" + name + " names no feature", unknown);
      }
    }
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
    settings.passed.forEach(databases::pass);
    if (Feature.DATABASE.isOn()) {
      Databases.install(
          settings.address() == null
              ? Terms.read(settings.databaseTerms())
              : Terms.ofUser(settings.savedDatabases()));
      Databases.observe(Queries::report);
    }
    Blame blame = new Blame(app);
    Link.Answers answers =
        new Link.Answers(
            blame,
            new Routes(app::includes, instrumentation),
            new Entities(app::includes, instrumentation));
    if (settings.address() == null) {
      Link.open(settings, shared.getName(), answers);
    } else {
      Files.delete(shared.toPath());
      Porter.listen(settings, answers);
    }
    Regular.use(settings.nativeLibrary());
    openJdk(instrumentation);
    if (Feature.EXIT.isOn()) {
      Ending.watch(blame::tellLastWords);
    }
    Hooks hooks = Hooks.standard();

    NetworkTransformer.install(databases, instrumentation);
    List<Class<?>> platform = new ArrayList<>();
    PlatformRewriter rewriter = new PlatformRewriter(hooks);
    for (Class<?> loaded : instrumentation.getAllLoadedClasses()) {
      if (rewriter.concerns(loaded.getName().replace('.', '/'))) {
        platform.add(loaded);
      }
    }
    Transformer transformer = new Transformer(app, hooks, databases);
    // Transformers that can retransform run last, so JaCoCo sees each class as it was compiled.
    instrumentation.addTransformer(transformer, true);
    instrumentation.retransformClasses(platform.toArray(new Class<?>[0]));
    transformer.requireGuards();
    if (Feature.SINKS.isOn()) {
      SinkTransformer.install(blame, instrumentation);
    }
  }

  /** Lets the runtime, and not the app, look into matchers, wrappers and pools. */
  private static void openJdk(Instrumentation instrumentation) {
    Object base = Reflect.call(String.class, "getModule");
    if (base != null) {
      Set<Object> runtime = Collections.singleton(Reflect.call(Reflect.class, "getModule"));
      Map<String, Object> opens = new HashMap<>();
      for (String name : new String[] {"java.util", "java.util.concurrent", "java.util.regex"}) {
        opens.put(name, runtime);
      }
      Set<?> noSet = Collections.emptySet();
      Map<?, ?> noMap = Collections.emptyMap();
      Reflect.call(instrumentation, "redefineModule", base, noSet, noMap, opens, noSet, noMap);
    }
  }
}
