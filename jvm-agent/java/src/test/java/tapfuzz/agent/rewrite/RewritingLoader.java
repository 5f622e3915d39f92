package tapfuzz.agent.rewrite;

import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.Set;
import java.util.TreeSet;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.tree.analysis.AnalyzerException;

/** Defines its own, rewritten copies of the classes in an app's package and in its libraries. */
final class RewritingLoader extends ClassLoader {
  private final AppRewriter rewriter = new AppRewriter(Hooks.standard());
  private final PlatformRewriter platform = new PlatformRewriter(Hooks.standard());
  private final String prefix;
  private final String[] libraries;
  private final Set<String> packages = new TreeSet<>();

  int rewritten;
  final Set<String> entered = new TreeSet<>();

  RewritingLoader(String prefix, String... libraries) {
    super(RewritingLoader.class.getClassLoader());
    this.prefix = prefix;
    this.libraries = libraries;
  }

  Class<?> define(String name, byte[] original) throws AnalyzerException {
    byte[] changed = null;
    if (name.startsWith(prefix)) {
      changed = rewriter.rewrite(original, this);
    } else if (platform.concerns(name.replace('.', '/'))) {
      changed = platform.rewrite(original);
      entered.add(changed == null ? "" : name.substring(name.lastIndexOf('.') + 1));
    }
    rewritten += changed == null ? 0 : 1;
    byte[] bytes = changed == null ? original : changed;
    // JDK 8 defines no package by itself, and libraries read their version from theirs.
    String within = name.substring(0, Math.max(0, name.lastIndexOf('.')));
    if (packages.add(within)) {
      try {
        definePackage(within, null, null, null, null, null, null, null);
      } catch (IllegalArgumentException inParent) {
        // That one serves as well.
      }
    }
    return defineClass(name, bytes, 0, bytes.length);
  }

  @Override
  protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
    if (!name.startsWith(prefix) && Arrays.stream(libraries).noneMatch(name::startsWith)) {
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
