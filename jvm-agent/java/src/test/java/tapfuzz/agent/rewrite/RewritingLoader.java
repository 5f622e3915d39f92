package tapfuzz.agent.rewrite;

import java.io.IOException;
import java.io.InputStream;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.tree.analysis.AnalyzerException;

/** Defines its own, rewritten copies of the classes in a package. */
final class RewritingLoader extends ClassLoader {
  private final AppRewriter rewriter = new AppRewriter(Hooks.standard());
  private final String prefix;

  int rewritten;

  RewritingLoader(String prefix) {
    super(RewritingLoader.class.getClassLoader());
    this.prefix = prefix;
  }

  Class<?> define(String name, byte[] original) throws AnalyzerException {
    byte[] changed = rewriter.rewrite(original, this);
    rewritten += changed == null ? 0 : 1;
    byte[] bytes = changed == null ? original : changed;
    return defineClass(name, bytes, 0, bytes.length);
  }

  @Override
  protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
    if (!name.startsWith(prefix)) {
      return super.loadClass(name, resolve);
    }
    Class<?> loaded = findLoadedClass(name);
    if (loaded != null) {
      return loaded;
    }
    try (InputStream in = getResourceAsStream(name.replace('.', '/') + ".class")) {
      ClassWriter copy = new ClassWriter(0);
      new ClassReader(in).accept(copy, 0);
      return define(name, copy.toByteArray());
    } catch (IOException missing) {
      throw new ClassNotFoundException(name, missing);
    } catch (AnalyzerException failed) {
      throw new AssertionError(name, failed);
    }
  }
}
