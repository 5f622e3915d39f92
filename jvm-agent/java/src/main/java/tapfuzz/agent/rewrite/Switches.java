package tapfuzz.agent.rewrite;

import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.LookupSwitchInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.TableSwitchInsnNode;
import tapfuzz.runtime.schema.JsonTypes;

/** Reads the labels of switches back from bytecode. */
final class Switches {
  private Switches() {}

  static boolean isSwitch(AbstractInsnNode insn) {
    return insn instanceof TableSwitchInsnNode || insn instanceof LookupSwitchInsnNode;
  }

  /** The labels in order, without those that only fill a gap in a table. */
  static int[] intLabels(AbstractInsnNode insn) {
    int count = 0;
    if (insn instanceof TableSwitchInsnNode) {
      TableSwitchInsnNode table = (TableSwitchInsnNode) insn;
      int[] labels = new int[table.labels.size()];
      for (int i = 0; i < labels.length; i++) {
        if (table.labels.get(i) != table.dflt) {
          labels[count++] = table.min + i;
        }
      }
      return Arrays.copyOf(labels, count);
    }
    LookupSwitchInsnNode lookup = (LookupSwitchInsnNode) insn;
    int[] labels = new int[lookup.keys.size()];
    for (int key : lookup.keys) {
      labels[count++] = key;
    }
    return labels;
  }

  /**
   * The labels in order, if this call starts a switch on a string, and otherwise none.
   *
   * <p>Compilers switch on the hash code, then confirm each label with {@code equals} and a jump.
   * Those instructions are added to {@code plumbing}: only a collision could take their other side.
   */
  static String[] stringLabels(MethodInsnNode call, Set<AbstractInsnNode> plumbing) {
    AbstractInsnNode hashSwitch = next(call);
    if (!isCall(call, "hashCode") || !isSwitch(hashSwitch)) {
      return new String[0];
    }
    int[] hashes = intLabels(hashSwitch);
    Set<Integer> confirmed = new HashSet<>();
    SortedSet<String> labels = new TreeSet<>();
    Set<AbstractInsnNode> found = new HashSet<>();
    for (AbstractInsnNode insn = next(hashSwitch); insn != null; insn = next(insn)) {
      Object constant = insn instanceof LdcInsnNode ? ((LdcInsnNode) insn).cst : null;
      if (constant instanceof String
          && Arrays.binarySearch(hashes, constant.hashCode()) >= 0
          && isCall(next(insn), "equals")
          && next(next(insn)) instanceof JumpInsnNode
          && labels.add((String) constant)) {
        confirmed.add(constant.hashCode());
        found.add(next(insn));
        found.add(next(next(insn)));
      }
    }
    if (hashes.length == 0 || confirmed.size() < hashes.length) {
      return new String[0];
    }
    plumbing.addAll(found);
    plumbing.add(hashSwitch);
    return labels.toArray(new String[0]);
  }

  /**
   * The call of {@code ordinal}, or of a switch's bootstrap method, that leads straight to a
   * switch. Null if none does.
   */
  static AbstractInsnNode source(AbstractInsnNode aSwitch) {
    AbstractInsnNode insn = aSwitch.getPrevious();
    if (insn instanceof InvokeDynamicInsnNode) {
      Handle bootstrap = ((InvokeDynamicInsnNode) insn).bsm;
      return bootstrap.getOwner().equals("java/lang/runtime/SwitchBootstraps") ? insn : null;
    }
    // Kotlin tests for null first, and joins the two ways at a label, where a spare local is lost.
    while (insn != null
        && (insn.getOpcode() == Opcodes.IALOAD
            || insn.getOpcode() == Opcodes.SWAP
            || insn.getOpcode() == Opcodes.GETSTATIC)) {
      insn = insn.getPrevious();
    }
    boolean isOrdinal =
        insn != null
            && insn.getOpcode() == Opcodes.INVOKEVIRTUAL
            && (((MethodInsnNode) insn).name + ((MethodInsnNode) insn).desc).equals("ordinal()I");
    return isOrdinal ? insn : null;
  }

  /** What each of the labels stands for, as {@code Probes.patternSwitch} takes it. */
  static Object[] patterns(InvokeDynamicInsnNode bootstrap, int[] labels) {
    Object[] patterns = new Object[labels.length];
    for (int i = 0; i < labels.length; i++) {
      boolean isPattern = labels[i] >= 0 && labels[i] < bootstrap.bsmArgs.length;
      patterns[i] = isPattern ? bootstrap.bsmArgs[labels[i]] : null;
      if (patterns[i] instanceof Type) {
        String schema = JsonTypes.schemaOf(((Type) patterns[i]).getInternalName());
        patterns[i] = schema == null ? null : new String[] {schema};
      }
    }
    return patterns;
  }

  /** The next real instruction, or null. */
  static AbstractInsnNode next(AbstractInsnNode insn) {
    AbstractInsnNode next = insn.getNext();
    while (next != null && next.getOpcode() < 0) {
      next = next.getNext();
    }
    return next;
  }

  private static boolean isCall(AbstractInsnNode insn, String name) {
    return insn != null
        && insn.getOpcode() == Opcodes.INVOKEVIRTUAL
        && ((MethodInsnNode) insn).owner.equals("java/lang/String")
        && ((MethodInsnNode) insn).name.equals(name);
  }
}
