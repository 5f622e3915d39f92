package tapfuzz.agent.rewrite;

import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.IntInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.VarInsnNode;

/** A short run of instructions to insert. */
final class Code {
  static final Type OBJECT = Type.getType(Object.class);

  final InsnList list = new InsnList();

  Code add(AbstractInsnNode insn) {
    list.add(insn);
    return this;
  }

  Code op(int opcode) {
    return add(new InsnNode(opcode));
  }

  Code push(int value) {
    boolean isShort = value == (short) value;
    return add(isShort ? new IntInsnNode(Opcodes.SIPUSH, value) : new LdcInsnNode(value));
  }

  Code load(Type type, int slot) {
    return add(new VarInsnNode(type.getOpcode(Opcodes.ILOAD), slot));
  }

  Code store(Type type, int slot) {
    return add(new VarInsnNode(type.getOpcode(Opcodes.ISTORE), slot));
  }

  /** Calls a static method of a class in the runtime. */
  Code call(String owner, String name, String descriptor) {
    String runtime = "tapfuzz/runtime/" + owner;
    return add(new MethodInsnNode(Opcodes.INVOKESTATIC, runtime, name, descriptor, false));
  }
}
