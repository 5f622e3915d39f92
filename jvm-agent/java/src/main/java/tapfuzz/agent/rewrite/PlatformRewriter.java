package tapfuzz.agent.rewrite;

import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TryCatchBlockNode;

/** Makes a few methods of the JDK, of servers and of libraries report to the runtime. */
public final class PlatformRewriter implements Opcodes {
  private enum Patch {
    REQUEST,
    THROWABLE,
    FAILURE
  }

  /** By class, then by the start of a method's name and descriptor. */
  private static final Map<String, Map<String, Patch>> PATCHES = new HashMap<>();

  static {
    add(Patch.REQUEST, "org/apache/catalina/connector/CoyoteAdapter", "service(");
    add(Patch.REQUEST, "org/apache/catalina/connector/CoyoteAdapter", "asyncDispatch(");
    add(Patch.REQUEST, "org/eclipse/jetty/server/HttpChannel", "handle(");
    add(Patch.REQUEST, "org/eclipse/jetty/server/internal/HttpChannelState$HandlerInvoker", "run(");
    add(Patch.REQUEST, "io/undertow/server/Connectors", "executeRootHandler(");
    add(Patch.REQUEST, "javax/servlet/http/HttpServlet", "service(");
    add(Patch.REQUEST, "jakarta/servlet/http/HttpServlet", "service(");
    add(Patch.REQUEST, "com/sun/net/httpserver/Filter$Chain", "doFilter(");
    add(Patch.REQUEST, "reactor/netty/http/server/HttpServer$HttpServerHandle", "onStateChange(");
    add(Patch.FAILURE, "org/glassfish/jersey/server/ServerRuntime$Responder", "mapException(");
    for (String boot : new String[] {"autoconfigure/web/reactive", "webflux/autoconfigure"}) {
      String handler =
          "org/springframework/boot/" + boot + "/error/AbstractErrorWebExceptionHandler";
      add(Patch.FAILURE, handler, "handle(");
    }
    add(Patch.THROWABLE, "java/lang/Throwable", "<init>(");
    add(
        Patch.FAILURE,
        "org/springframework/web/servlet/DispatcherServlet",
        "processHandlerException(");
  }

  private final Hooks hooks;

  public PlatformRewriter(Hooks hooks) {
    this.hooks = hooks;
  }

  private static void add(Patch patch, String owner, String method) {
    PATCHES.putIfAbsent(owner, new HashMap<>());
    PATCHES.get(owner).put(method, patch);
  }

  public boolean concerns(String className) {
    return PATCHES.containsKey(className) || hooks.enters(className);
  }

  /** Gives the new class file, or null for a server that has none of the methods we know. */
  public byte[] rewrite(byte[] original) {
    ClassReader reader = new ClassReader(original);
    ClassNode node = new ClassNode();
    reader.accept(node, 0);
    boolean changed = false;
    for (MethodNode method : node.methods) {
      boolean hasReceiver = (method.access & ACC_STATIC) == 0;
      for (Hooks.Binding hook : hooks.within(node.name, method.name, method.desc, hasReceiver)) {
        if (method.instructions.size() > 0 && (method.access & ACC_BRIDGE) == 0) {
          HookCalls.inside(method, hook);
          changed = true;
        }
      }
    }
    Map<String, Patch> patches = PATCHES.getOrDefault(node.name, Collections.emptyMap());
    for (Map.Entry<String, Patch> patch : patches.entrySet()) {
      for (MethodNode method : node.methods) {
        if (method.instructions.size() > 0
            && (method.name + method.desc).startsWith(patch.getKey())) {
          apply(patch.getValue(), method);
          changed = true;
        }
      }
    }
    ClassWriter writer = new ClassWriter(reader, ClassWriter.COMPUTE_MAXS);
    node.accept(writer);
    return changed ? writer.toByteArray() : null;
  }

  private static void apply(Patch patch, MethodNode method) {
    // Where a patch reads arguments they are the last, and those before them take one slot each.
    int last =
        Type.getArgumentTypes(method.desc).length - ((method.access & ACC_STATIC) == 0 ? 0 : 1);
    Code code = new Code();
    switch (patch) {
      case REQUEST:
        countRequest(method);
        break;
      case THROWABLE:
        reportConstruction(method);
        break;
      case FAILURE:
        code.load(Code.OBJECT, last).call("Throwables", "escaped", "(Ljava/lang/Throwable;)V");
        break;
    }
    method.instructions.insert(code.list);
  }

  private static void reportConstruction(MethodNode constructor) {
    for (AbstractInsnNode insn : constructor.instructions.toArray()) {
      if (insn.getOpcode() == RETURN) {
        Code code = new Code().load(Code.OBJECT, 0);
        code.call("Throwables", "constructed", "(Ljava/lang/Throwable;)V");
        constructor.instructions.insertBefore(insn, code.list);
      }
    }
  }

  private static void countRequest(MethodNode method) {
    for (AbstractInsnNode insn : method.instructions.toArray()) {
      if (insn.getOpcode() >= IRETURN && insn.getOpcode() <= RETURN) {
        method.instructions.insertBefore(insn, new Code().call("Requests", "leave", "()V").list);
      }
    }
    LabelNode start = new LabelNode();
    LabelNode handler = new LabelNode();
    method.instructions.insert(new Code().call("Requests", "enter", "()V").add(start).list);
    Object[] stack = {"java/lang/Throwable"};
    Code rethrow = new Code().add(handler).add(new FrameNode(F_FULL, 0, new Object[0], 1, stack));
    rethrow.op(DUP).call("Requests", "fail", "(Ljava/lang/Throwable;)V").op(ATHROW);
    method.instructions.add(rethrow.list);
    method.tryCatchBlocks.add(new TryCatchBlockNode(start, handler, handler, null));
  }
}
