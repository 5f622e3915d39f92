package tapfuzz.agent.rewrite;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TypeInsnNode;

/**
 * Turns a reference to a hooked method, such as {@code Integer::parseInt}, into the lambda that
 * calls it. The JVM would otherwise make that call from a class that no agent sees.
 */
final class MethodReferences implements Opcodes {
  private MethodReferences() {}

  static void bridge(ClassNode owner, Hooks hooks) {
    List<MethodNode> bridges = new ArrayList<>();
    for (MethodNode method : owner.methods) {
      int line = 0;
      for (AbstractInsnNode insn : method.instructions) {
        if (insn instanceof LineNumberNode) {
          line = ((LineNumberNode) insn).line;
        } else if (insn instanceof InvokeDynamicInsnNode && !method.name.equals("<clinit>")) {
          InvokeDynamicInsnNode site = (InvokeDynamicInsnNode) insn;
          MethodInsnNode call = referredTo(site);
          if (call != null && !hooks.of(call).isEmpty()) {
            MethodNode bridge = bridge("lambda$tapfuzz$" + bridges.size(), site, call, line);
            boolean inInterface = (owner.access & ACC_INTERFACE) != 0;
            site.bsmArgs = site.bsmArgs.clone();
            site.bsmArgs[1] =
                new Handle(H_INVOKESTATIC, owner.name, bridge.name, bridge.desc, inInterface);
            bridges.add(bridge);
          }
        }
      }
    }
    owner.methods.addAll(bridges);
  }

  /** Serializable lambdas come from another factory, and keep the name that they are saved by. */
  private static MethodInsnNode referredTo(InvokeDynamicInsnNode site) {
    if (!site.bsm.getOwner().equals("java/lang/invoke/LambdaMetafactory")
        || !site.bsm.getName().equals("metafactory")) {
      return null;
    }
    Handle target = (Handle) site.bsmArgs[1];
    int[] opcodes = {INVOKEVIRTUAL, INVOKESTATIC, NOP, INVOKESPECIAL, INVOKEINTERFACE};
    int opcode =
        target.getTag() < H_INVOKEVIRTUAL ? NOP : opcodes[target.getTag() - H_INVOKEVIRTUAL];
    if (opcode == NOP) {
      return null;
    }
    return new MethodInsnNode(
        opcode, target.getOwner(), target.getName(), target.getDesc(), target.isInterface());
  }

  private static MethodNode bridge(
      String name, InvokeDynamicInsnNode site, MethodInsnNode call, int line) {
    List<Type> parameters = new ArrayList<>(Arrays.asList(Type.getArgumentTypes(call.desc)));
    Type result = Type.getReturnType(call.desc);
    Code code = new Code();
    if (line > 0) {
      LabelNode start = new LabelNode();
      code.add(start).add(new LineNumberNode(line, start));
    }
    if (call.getOpcode() == INVOKESPECIAL) {
      result = Type.getObjectType(call.owner);
      code.add(new TypeInsnNode(NEW, call.owner)).op(DUP);
    } else if (call.getOpcode() != INVOKESTATIC) {
      // What a lambda captures has to have the very type of its parameter.
      Type[] captured = Type.getArgumentTypes(site.desc);
      parameters.add(0, captured.length > 0 ? captured[0] : Type.getObjectType(call.owner));
      // The JVM words no message for a null receiver in a class of its own making.
      String check = "(Ljava/lang/Object;)Ljava/lang/Object;";
      code.load(Code.OBJECT, 0);
      code.add(new MethodInsnNode(INVOKESTATIC, "java/util/Objects", "requireNonNull", check))
          .op(POP);
    }
    Type[] types = parameters.toArray(new Type[0]);
    int[] slots = HookCalls.slots(types, 0);
    for (int i = 0; i < types.length; i++) {
      code.load(types[i], slots[i]);
    }
    String descriptor = Type.getMethodDescriptor(result, types);
    MethodNode bridge =
        new MethodNode(ACC_PRIVATE | ACC_STATIC | ACC_SYNTHETIC, name, descriptor, null, null);
    bridge.instructions = code.add(call).op(result.getOpcode(IRETURN)).list;
    bridge.maxLocals = 2 * types.length;
    bridge.maxStack = bridge.maxLocals + 2;
    return bridge;
  }
}
