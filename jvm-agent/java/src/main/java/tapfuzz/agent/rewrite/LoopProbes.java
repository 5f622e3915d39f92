package tapfuzz.agent.rewrite;

import java.util.HashSet;
import java.util.Set;
import java.util.regex.Pattern;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;

/**
 * Marks the places where code can be stopped: where it jumps back, where it calls itself, and where
 * a loop in a library, such as that of a stream, calls it.
 */
final class LoopProbes {
  /** The lambdas of Java and Kotlin, and the methods of classes that are written in their place. */
  private static final Pattern CALLBACK =
      Pattern.compile(
          "lambda\\$.*|.*\\$lambda.*|invoke|apply(As.*)?|test|accept|hasNext|tryAdvance");

  private LoopProbes() {}

  static void insert(String owner, MethodNode method) {
    Set<AbstractInsnNode> passed = new HashSet<>();
    for (AbstractInsnNode insn : method.instructions.toArray()) {
      if (insn instanceof LabelNode) {
        passed.add(insn);
      } else if (insn instanceof JumpInsnNode
          ? passed.contains(((JumpInsnNode) insn).label)
          : insn instanceof MethodInsnNode && isCallOf((MethodInsnNode) insn, owner, method)) {
        method.instructions.insertBefore(insn, new Code().call("Runaway", "turn", "()V").list);
      }
    }
    if (CALLBACK.matcher(method.name).matches()) {
      method.instructions.insert(new Code().call("Runaway", "callback", "()V").list);
    }
  }

  private static boolean isCallOf(MethodInsnNode call, String owner, MethodNode method) {
    return call.name.equals(method.name)
        && call.desc.equals(method.desc)
        && call.owner.equals(owner);
  }
}
