package tapfuzz.agent.rewrite;

import java.util.LinkedHashMap;
import java.util.Map;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodTooLargeException;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.analysis.AnalyzerException;
import tapfuzz.runtime.Feature;
import tapfuzz.runtime.Journal;

/** Adds probes and hooks to a class of the app, and tells tapfuzz of their targets. */
public final class AppRewriter {
  /** How much of a method is measured. One that outgrows the JVM's limit steps down. */
  private enum Detail {
    ALL(""),
    LINES("only its lines are measured"),
    NONE("it is not measured");

    final String consequence;

    Detail(String consequence) {
      this.consequence = consequence;
    }
  }

  private final Hooks hooks;

  public AppRewriter(Hooks hooks) {
    this.hooks = hooks;
  }

  /** Gives the new class file, or null for a class with nothing to measure. */
  public byte[] rewrite(byte[] original, ClassLoader loader) throws AnalyzerException {
    ClassReader reader = new ClassReader(original);
    Map<String, Detail> reduced = new LinkedHashMap<>();
    while (true) {
      ClassNode node = new ClassNode();
      reader.accept(node, 0);
      if (isGenerated(node, loader)) {
        return null;
      }
      ClassTargets targets = insertProbes(node, reduced);
      try {
        ClassWriter writer = new ClassWriter(reader, ClassWriter.COMPUTE_MAXS);
        node.accept(writer);
        byte[] rewritten = writer.toByteArray();
        announce(node.name.replace('/', '.'), targets, reduced);
        return targets.all.isEmpty() ? null : rewritten;
      } catch (MethodTooLargeException tooLarge) {
        String method = tooLarge.getMethodName() + tooLarge.getDescriptor();
        Detail tried = reduced.getOrDefault(method, Detail.ALL);
        if (tried == Detail.NONE) {
          throw tooLarge;
        }
        reduced.put(method, tried == Detail.ALL ? Detail.LINES : Detail.NONE);
      }
    }
  }

  private ClassTargets insertProbes(ClassNode node, Map<String, Detail> reduced)
      throws AnalyzerException {
    MethodReferences.bridge(node, hooks);
    ClassTargets targets = new ClassTargets(node.methods);
    for (MethodNode method : node.methods) {
      Detail detail = reduced.getOrDefault(method.name + method.desc, Detail.ALL);
      if (isMeasured(method) && detail != Detail.NONE) {
        if (detail == Detail.ALL) {
          new CheckProbes(method, targets, hooks).insert(node.name);
        }
        LineProbes.insert(method, targets);
        if (Feature.RUNAWAY.isOn()) {
          LoopProbes.insert(node.name, method);
        }
      }
    }
    return targets;
  }

  private static void announce(String name, ClassTargets targets, Map<String, Detail> reduced) {
    if (!targets.all.isEmpty()) {
      Journal.targets(name, targets.all);
    }
    for (Map.Entry<String, Detail> entry : reduced.entrySet()) {
      String method = name + "." + entry.getKey().substring(0, entry.getKey().indexOf('('));
      Journal.notice(method + " is too large for all probes, so " + entry.getValue().consequence);
    }
  }

  /** Leaves out initialisers, and the plumbing that compilers, JaCoCo and Hibernate add. */
  private static boolean isMeasured(MethodNode method) {
    boolean isSynthetic = (method.access & Opcodes.ACC_SYNTHETIC) != 0;
    return method.instructions.size() > 0
        && (method.access & Opcodes.ACC_BRIDGE) == 0
        && !method.name.equals("<clinit>")
        && !method.name.startsWith("$$_hibernate_")
        && !(isSynthetic && (method.name.startsWith("$") || method.name.startsWith("access$")));
  }

  /** Proxies and accessors that a library made at run time have neither lines nor a class file. */
  private static boolean isGenerated(ClassNode node, ClassLoader loader) {
    boolean hasCode = false;
    for (MethodNode method : node.methods) {
      if (LineProbes.hasLines(method)) {
        return false;
      }
      hasCode |= isMeasured(method);
    }
    return !hasCode
        || "<generated>".equals(node.sourceFile)
        || loader.getResource(node.name + ".class") == null;
  }
}
