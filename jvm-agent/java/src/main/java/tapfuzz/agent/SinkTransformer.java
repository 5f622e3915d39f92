package tapfuzz.agent;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.List;
import tapfuzz.agent.rewrite.SinkRewriter;
import tapfuzz.runtime.FileSinks;
import tapfuzz.runtime.Journal;
import tapfuzz.runtime.Sinks;

/** Has statements and files reported. Other transformers rewrite some of the same classes. */
final class SinkTransformer implements ClassFileTransformer {
  private SinkTransformer() {}

  static void install(Blame blame, Instrumentation instrumentation) throws Exception {
    Sinks.watch(blame::frameOf);
    // Loading a class can itself open a file.
    Class.forName(FileSinks.class.getName(), true, null);
    List<Class<?>> loaded = new ArrayList<>();
    Class.forName(SinkRewriter.class.getName());
    for (Class<?> type : instrumentation.getAllLoadedClasses()) {
      if (SinkRewriter.concerns(type.getName().replace('.', '/'))) {
        loaded.add(type);
      }
    }
    instrumentation.addTransformer(new SinkTransformer(), true);
    instrumentation.retransformClasses(loaded.toArray(new Class<?>[0]));
  }

  @Override
  public byte[] transform(
      ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
    try {
      boolean isSink = name != null && SinkRewriter.concerns(name);
      return isSink && Transformer.seesRuntime(loader) ? SinkRewriter.rewrite(bytes) : null;
    } catch (RuntimeException | LinkageError failure) {
      Journal.notice("injection into " + name.replace('/', '.') + " is not seen: " + failure);
      return null;
    }
  }
}
