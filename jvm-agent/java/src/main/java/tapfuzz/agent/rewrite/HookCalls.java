package tapfuzz.agent.rewrite;

import java.util.List;
import java.util.function.IntFunction;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import tapfuzz.runtime.Target;
import tapfuzz.runtime.hooks.Hook;

/** Writes the code that calls hooks: round a call of the app's, or inside a library's method. */
final class HookCalls implements Opcodes {
  private HookCalls() {}

  /**
   * Copies of the operands wait in the locals from {@code spare} on. The receiver itself stays on
   * the stack: the JVM words a NullPointerException from where the receiver came from.
   */
  static void around(
      MethodNode method,
      MethodInsnNode call,
      List<Hooks.Binding> hooks,
      int spare,
      IntFunction<Target> outcomes) {
    Type[] arguments = Type.getArgumentTypes(call.desc);
    int[] slots = slots(arguments, spare + 1);
    Code before = new Code();
    Code after = new Code();
    for (int i = slots.length - 1; i >= 0; i--) {
      before.store(arguments[i], slots[i]);
    }
    if (hooks.get(0).hasReceiver) {
      before.op(DUP).store(Code.OBJECT, spare);
    }
    for (Hooks.Binding hook : hooks) {
      Code code = hook.kind.runsAfter ? after : before;
      operands(code, hook, call.desc, spare);
      if (hook.kind.outcomes > 0) {
        Target first = outcomes.apply(hook.kind.outcomes);
        first.owner = call.owner;
        first.method = call.name;
        code.push(first.id);
      }
      code.add(hook.invocation());
      if (hook.kind == Hook.Kind.ADJUST) {
        code.store(arguments[hook.arguments - 1], slots[hook.arguments - 1]);
      }
    }
    for (int i = 0; i < slots.length; i++) {
      before.load(arguments[i], slots[i]);
    }
    method.instructions.insertBefore(call, before.list);
    method.instructions.insert(call, after.list);
  }

  static void inside(MethodNode method, Hooks.Binding hook) {
    int receiver = hook.hasReceiver ? 0 : -1;
    if (hook.kind == Hook.Kind.REPLACE) {
      method.instructions.clear();
      method.instructions.add(new Code().op(RETURN).list);
      method.tryCatchBlocks.clear();
      method.localVariables = null;
      method.visibleLocalVariableAnnotations = null;
      method.invisibleLocalVariableAnnotations = null;
    }
    if (!hook.kind.runsAfter) {
      Code code = operands(new Code(), hook, method.desc, receiver);
      method.instructions.insert(code.add(hook.invocation()).list);
      return;
    }
    for (AbstractInsnNode insn : method.instructions.toArray()) {
      if (insn.getOpcode() >= IRETURN && insn.getOpcode() <= ARETURN) {
        Code code = operands(new Code(), hook, method.desc, receiver);
        method.instructions.insertBefore(insn, code.add(hook.invocation()).list);
      }
    }
  }

  /** Loads what a hook takes. The arguments are in the locals that follow the receiver's. */
  private static Code operands(Code code, Hooks.Binding hook, String descriptor, int receiver) {
    if (hook.kind.runsAfter) {
      code.op(Type.getReturnType(descriptor).getSize() == 2 ? DUP2 : DUP);
    }
    if (hook.hasReceiver) {
      code.load(Code.OBJECT, receiver);
    }
    Type[] arguments = Type.getArgumentTypes(descriptor);
    int[] slots = slots(arguments, receiver + 1);
    for (int i = 0; i < hook.arguments; i++) {
      code.load(arguments[i], slots[i]);
    }
    return code;
  }

  static int[] slots(Type[] arguments, int first) {
    int[] slots = new int[arguments.length];
    for (int i = 0, slot = first; i < slots.length; slot += arguments[i++].getSize()) {
      slots[i] = slot;
    }
    return slots;
  }
}
