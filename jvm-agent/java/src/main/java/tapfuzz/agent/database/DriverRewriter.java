package tapfuzz.agent.database;

import java.util.regex.Pattern;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.IntInsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TryCatchBlockNode;
import org.objectweb.asm.tree.TypeInsnNode;
import org.objectweb.asm.tree.VarInsnNode;
import tapfuzz.runtime.Feature;

/**
 * Makes the methods of {@link Event} report as they begin and end. The app keeps the driver's own
 * objects, so no cast of its fails, and a statement is seen once whatever pool wraps it.
 */
public final class DriverRewriter implements Opcodes {
  private static final String TAPS = "tapfuzz/runtime/database/Taps";
  private static final String ENTER = "(ILjava/lang/Object;Ljava/lang/String;[Ljava/lang/Object;)V";

  /** By the sort of a primitive type. */
  private static final String[] BOXES =
      "Void Boolean Character Byte Short Integer Float Long Double".split(" ");

  /** The ends of the names of all classes concerned, which spare the others the patterns. */
  private static final String[] ENDINGS =
      ("Driver JDBC Source Connection Statement Result Set Impl Factory Mongo Client Message "
              + "Optimizer Support Builder")
          .split(" ");

  private DriverRewriter() {}

  public static boolean concerns(String name) {
    for (String ending : ENDINGS) {
      if (name.endsWith(ending) && Feature.DATABASE.isOn()) {
        for (Event event : Event.values()) {
          if (matches(event.classes, name)) {
            return true;
          }
        }
      }
    }
    return false;
  }

  public static byte[] rewrite(byte[] original) {
    ClassReader reader = new ClassReader(original);
    ClassNode node = new ClassNode();
    reader.accept(node, 0);
    for (Event event : Event.values()) {
      if (!matches(event.classes, node.name)) {
        continue;
      }
      for (MethodNode method : node.methods) {
        // Only what opens a connection is of use to us without a receiver.
        int unfit = ACC_BRIDGE | (event == Event.OPEN ? 0 : ACC_STATIC);
        if (method.instructions.size() > 0
            && (method.access & unfit) == 0
            && matches(event.methods, method.name + method.desc)) {
          tap(node, method, event);
        }
      }
    }
    ClassWriter writer = new ClassWriter(reader, ClassWriter.COMPUTE_MAXS);
    node.accept(writer);
    return writer.toByteArray();
  }

  private static boolean matches(Pattern pattern, String text) {
    return pattern.matcher(text).matches();
  }

  private static void tap(ClassNode owner, MethodNode method, Event event) {
    Type result = Type.getReturnType(method.desc);
    for (AbstractInsnNode insn : method.instructions.toArray()) {
      if (insn.getOpcode() >= IRETURN && insn.getOpcode() <= RETURN) {
        InsnList leave = new InsnList();
        leave.add(new InsnNode(new int[] {ACONST_NULL, DUP, DUP2}[result.getSize()]));
        box(leave, result);
        leave.add(call("leave", "(Ljava/lang/Object;)V"));
        method.instructions.insertBefore(insn, leave);
      }
    }
    LabelNode start = new LabelNode();
    LabelNode handler = new LabelNode();
    InsnList enter = enter(owner, method, event);
    enter.add(start);
    method.instructions.insert(enter);
    method.instructions.add(handler);
    if ((owner.version & 0xffff) >= V1_6) {
      Object[] stack = {"java/lang/Throwable"};
      method.instructions.add(new FrameNode(F_FULL, 0, new Object[0], 1, stack));
    }
    method.instructions.add(call("fail", "()V"));
    method.instructions.add(new InsnNode(ATHROW));
    method.tryCatchBlocks.add(new TryCatchBlockNode(start, handler, handler, null));
  }

  /** A static method's receiver is its class. */
  private static InsnList enter(ClassNode owner, MethodNode method, Event event) {
    boolean isStatic = (method.access & ACC_STATIC) != 0;
    Type[] arguments = Type.getArgumentTypes(method.desc);
    InsnList code = new InsnList();
    code.add(new IntInsnNode(BIPUSH, event.ordinal()));
    code.add(
        isStatic ? new LdcInsnNode(Type.getObjectType(owner.name)) : new VarInsnNode(ALOAD, 0));
    code.add(new LdcInsnNode(method.name));
    code.add(new IntInsnNode(SIPUSH, arguments.length));
    code.add(new TypeInsnNode(ANEWARRAY, "java/lang/Object"));
    for (int i = 0, slot = isStatic ? 0 : 1;
        i < arguments.length;
        slot += arguments[i++].getSize()) {
      code.add(new InsnNode(DUP));
      code.add(new IntInsnNode(SIPUSH, i));
      code.add(new VarInsnNode(arguments[i].getOpcode(ILOAD), slot));
      box(code, arguments[i]);
      code.add(new InsnNode(AASTORE));
    }
    code.add(call("enter", ENTER));
    return code;
  }

  private static void box(InsnList code, Type type) {
    if (type.getSort() > Type.VOID && type.getSort() < Type.ARRAY) {
      String box = "java/lang/" + BOXES[type.getSort()];
      String descriptor = "(" + type.getDescriptor() + ")L" + box + ";";
      code.add(new MethodInsnNode(INVOKESTATIC, box, "valueOf", descriptor, false));
    }
  }

  private static MethodInsnNode call(String name, String descriptor) {
    return new MethodInsnNode(INVOKESTATIC, TAPS, name, descriptor, false);
  }
}
