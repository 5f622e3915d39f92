package tapfuzz.agent.rewrite;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TryCatchBlockNode;
import tapfuzz.runtime.Target;

/** Puts a probe at the start of each source line of a method. */
final class LineProbes {
  private LineProbes() {}

  /** A method without line numbers gets one probe, on entry. */
  static void insert(MethodNode method, ClassTargets targets) {
    if (!hasLines(method)) {
      method.instructions.insert(probe(targets.outcomes(method, Target.Kind.LINE, 0, 1)));
      return;
    }
    BitSet guarded = selfGuarded(method);
    List<Target> pending = new ArrayList<>();
    AbstractInsnNode[] code = method.instructions.toArray();
    for (int i = 0; i < code.length; i++) {
      AbstractInsnNode insn = code[i];
      if (insn instanceof LineNumberNode) {
        pending.add(targets.line(((LineNumberNode) insn).line));
      } else if (insn.getOpcode() >= 0 && !guarded.get(i)) {
        for (Target line : pending) {
          // Frames know an unfinished object by the label on its NEW, which has to stay there.
          if (insn.getOpcode() == Opcodes.NEW) {
            method.instructions.insert(insn, probe(line));
          } else {
            method.instructions.insertBefore(insn, probe(line));
          }
        }
        pending.clear();
      }
    }
  }

  static boolean hasLines(MethodNode method) {
    for (AbstractInsnNode insn : method.instructions) {
      if (insn instanceof LineNumberNode) {
        return true;
      }
    }
    return false;
  }

  /**
   * The instructions of handlers that handle their own exceptions, as those of {@code finally} and
   * {@code synchronized} do. A probe that overflowed the stack there would be retried for ever.
   */
  private static BitSet selfGuarded(MethodNode method) {
    BitSet guarded = new BitSet();
    for (TryCatchBlockNode block : method.tryCatchBlocks) {
      int handler = method.instructions.indexOf(block.handler);
      int end = method.instructions.indexOf(block.end);
      if (method.instructions.indexOf(block.start) <= handler && handler < end) {
        guarded.set(handler, end);
      }
    }
    return guarded;
  }

  private static InsnList probe(Target line) {
    return new Code().push(line.id).call("Probes", "line", "(I)V").list;
  }
}
