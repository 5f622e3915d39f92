package tapfuzz.agent.rewrite;

import java.util.HashMap;
import java.util.Map;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;

/** Makes sockets, name look-ups, trust managers and MockMvc consult the runtime. */
public final class NetworkRewriter implements Opcodes {
  private enum Patch {
    CONNECT,
    OLD_CONNECT,
    CONNECT_DATAGRAMS,
    SEND,
    SEND_PACKET,
    LISTEN,
    NAME,
    LOOK_UP,
    LOOK_UP_ONE,
    LOOK_UP_LIST,
    LOOK_BACK,
    MACHINE,
    PING,
    CHECK_SERVER,
    ROOTS,
    ACCEPT,
    PERFORM
  }

  private static final String NAMES = "outbound/Names";
  private static final String STRING = "Ljava/lang/String;";
  private static final String ADDRESS = "Ljava/net/InetAddress;";
  private static final String PLACE = "Ljava/net/SocketAddress;";
  private static final String PACKET = "Ljava/net/DatagramPacket;";
  private static final String CHAIN = "[Ljava/security/cert/X509Certificate;";
  private static final String OLD_SOCKET = "java/net/AbstractPlainSocketImpl";

  /** Netty's resolver, whose package differs in relocated copies. */
  private static final String RESOLVER = "/resolver/dns/DnsNameResolver";

  /** By class, then by the start of a method's name and descriptor. */
  private static final Map<String, Map<String, Patch>> PATCHES = new HashMap<>();

  static {
    // Every channel and, from JDK 13 on, every socket. Older sockets have a path of their own.
    add(Patch.CONNECT, "sun/nio/ch/Net", "connect(");
    add(Patch.OLD_CONNECT, OLD_SOCKET, "doConnect(");
    add(Patch.CONNECT_DATAGRAMS, "sun/nio/ch/DatagramChannelImpl", "connect(");
    add(Patch.SEND, "sun/nio/ch/DatagramChannelImpl", "send(Ljava/nio/ByteBuffer;" + PLACE + ")");
    add(Patch.SEND_PACKET, "java/net/DatagramSocket", "send(" + PACKET + ")");
    String bind = "bind(" + PLACE + "I)";
    add(Patch.LISTEN, "java/net/ServerSocket", bind);
    add(Patch.LISTEN, "sun/nio/ch/ServerSocketChannelImpl", bind);
    add(Patch.LISTEN, "sun/nio/ch/AsynchronousServerSocketChannelImpl", bind);
    add(Patch.NAME, "java/net/InetSocketAddress", "<init>(" + STRING + "I)");
    add(Patch.NAME, "java/net/InetSocketAddress", "createUnresolved(" + STRING + "I)");
    // These lie before the JDK's cache, and before whichever name service is set.
    add(Patch.LOOK_UP, "java/net/InetAddress", "getAllByName0(" + STRING);
    add(Patch.LOOK_BACK, "java/net/InetAddress", "getHostFromNameService(" + ADDRESS);
    add(Patch.MACHINE, "java/net/InetAddress", "getLocalHost(");
    add(Patch.PING, "java/net/InetAddress", "isReachable(Ljava/net/NetworkInterface;");
    add(Patch.LOOK_UP_ONE, RESOLVER, "resolveHostsFileEntry(" + STRING + ")");
    add(Patch.LOOK_UP_LIST, RESOLVER, "resolveHostsFileEntries(" + STRING + ")");
    String check = "checkServerTrusted(" + CHAIN;
    add(Patch.CHECK_SERVER, "sun/security/ssl/X509TrustManagerImpl", check);
    add(Patch.CHECK_SERVER, "sun/security/ssl/AbstractTrustManagerWrapper", check);
    add(Patch.ROOTS, "sun/security/ssl/X509TrustManagerImpl", "getAcceptedIssuers(");
    add(Patch.ACCEPT, "java/net/ServerSocket", "accept()");
    add(Patch.ACCEPT, "sun/nio/ch/ServerSocketChannelImpl", "accept()");
    add(Patch.ACCEPT, "sun/nio/ch/ServerSocketChannelImpl", "blockingAccept(");
    add(Patch.PERFORM, "org/springframework/test/web/servlet/MockMvc", "perform(");
  }

  private NetworkRewriter() {}

  private static void add(Patch patch, String owner, String method) {
    PATCHES.putIfAbsent(owner, new HashMap<>());
    PATCHES.get(owner).put(method, patch);
  }

  private static Map<String, Patch> patchesOf(String className) {
    return PATCHES.get(className.endsWith(RESOLVER) ? RESOLVER : className);
  }

  public static boolean concerns(String className) {
    return patchesOf(className) != null;
  }

  /**
   * Gives the new class file.
   *
   * @throws IllegalStateException if the class lacks what keeps the app from other hosts
   */
  public static byte[] rewrite(byte[] original) {
    ClassReader reader = new ClassReader(original);
    ClassNode node = new ClassNode();
    reader.accept(node, 0);
    for (Map.Entry<String, Patch> entry : patchesOf(node.name).entrySet()) {
      Patch patch = entry.getValue();
      boolean found = false;
      for (MethodNode method : node.methods) {
        int size = method.instructions.size();
        if (size > 0
            && (method.access & ACC_BRIDGE) == 0
            && (method.name + method.desc).startsWith(entry.getKey())) {
          apply(patch, method);
          found |= method.instructions.size() > size;
        }
      }
      if (!found
          && (patch == Patch.CONNECT || patch == Patch.OLD_CONNECT || patch == Patch.LOOK_UP)) {
        throw new IllegalStateException(node.name + " lacks " + entry.getKey());
      }
    }
    ClassWriter writer = new ClassWriter(reader, ClassWriter.COMPUTE_MAXS);
    node.accept(writer);
    return writer.toByteArray();
  }

  private static void apply(Patch patch, MethodNode method) {
    int first = (method.access & ACC_STATIC) == 0 ? 1 : 0;
    Code start = new Code();
    switch (patch) {
      case SEND:
        start.load(Code.OBJECT, 2).call("Network", "sending", "(" + PLACE + ")" + PLACE);
        start.store(Code.OBJECT, 2);
        break;
      case SEND_PACKET:
        start.load(Code.OBJECT, 0).load(Code.OBJECT, 1);
        start.call("Network", "sending", "(Ljava/net/DatagramSocket;" + PACKET + ")" + PACKET);
        start.store(Code.OBJECT, 1);
        break;
      case NAME:
        start.load(Code.OBJECT, first).load(Type.INT_TYPE, first + 1);
        start.call("Network", "naming", "(" + STRING + "I)V");
        break;
      case LOOK_UP:
        start = answerBy("lookUp", method, first);
        break;
      case LOOK_UP_ONE:
        start = answerBy("lookUpOne", method, first);
        break;
      case LOOK_UP_LIST:
        start = answerBy("lookUpList", method, first);
        break;
      case LOOK_BACK:
        start = answerBy("lookBack", method, first);
        break;
      case PING:
        start.load(Code.OBJECT, 0).call(NAMES, "spares", "(" + ADDRESS + ")Z");
        ifTrue(start, new Code().op(ICONST_1).op(IRETURN));
        break;
      case CHECK_SERVER:
        start.load(Code.OBJECT, 1).call("outbound/Trust", "vouchesFor", "(" + CHAIN + ")Z");
        ifTrue(start, new Code().op(RETURN));
        break;
      default:
        for (AbstractInsnNode insn : method.instructions.toArray()) {
          applyAt(insn, patch, method);
        }
    }
    method.instructions.insert(start.list);
  }

  private static void applyAt(AbstractInsnNode insn, Patch patch, MethodNode method) {
    String called = insn instanceof MethodInsnNode ? ((MethodInsnNode) insn).name : "";
    boolean returns = insn.getOpcode() == RETURN || insn.getOpcode() == ARETURN;
    Code before = new Code();
    Code after = new Code();
    if (patch == Patch.CONNECT && called.equals("connect0")) {
      redirect(before);
    } else if (patch == Patch.OLD_CONNECT && called.equals("socketConnect")) {
      // The timeout lies on top of the address and the port.
      redirect(before.op(POP)).load(Type.INT_TYPE, 3);
      // The native method notes where it has connected, and the app is not to see that.
      after.load(Code.OBJECT, 0).load(Code.OBJECT, 1);
      after.add(new FieldInsnNode(PUTFIELD, OLD_SOCKET, "address", ADDRESS));
      after.load(Code.OBJECT, 0).load(Type.INT_TYPE, 2);
      after.add(new FieldInsnNode(PUTFIELD, OLD_SOCKET, "port", "I"));
    } else if (patch == Patch.CONNECT_DATAGRAMS
        && called.equals("connect")
        && ((MethodInsnNode) insn).owner.equals("sun/nio/ch/Net")) {
      before.call("Network", "connectingDatagrams", "()V");
    } else if (patch == Patch.MACHINE && called.equals("getLocalHostName")) {
      after.op(DUP).call(NAMES, "machineIs", "(" + STRING + ")V");
    } else if (patch == Patch.LISTEN && returns) {
      before.load(Code.OBJECT, 0).load(Code.OBJECT, 1);
      before.call("Network", "listening", "(Ljava/lang/Object;" + PLACE + ")V");
    } else if (patch == Patch.ROOTS && returns) {
      before.call("outbound/Trust", "withOurs", "(" + CHAIN + ")" + CHAIN);
    } else if (patch == Patch.ACCEPT && returns) {
      String client = Type.getReturnType(method.desc).getDescriptor();
      String server = client.replace("/Socket", "/ServerSocket");
      String hook = method.name.equals("accept") ? "accepted" : "acceptedInTime";
      before
          .load(Code.OBJECT, 0)
          .call("capture/Inbound", hook, "(" + client + server + ")" + client);
    } else if (patch == Patch.PERFORM && returns) {
      before.op(DUP).call("capture/MockMvc", "performed", "(Ljava/lang/Object;)V");
    }
    method.instructions.insertBefore(insn, before.list);
    method.instructions.insert(insn, after.list);
  }

  /** Replaces the address and the port that are on top of the stack. */
  private static Code redirect(Code code) {
    String place = "java/net/InetSocketAddress";
    code.call("Network", "connecting", "(" + ADDRESS + "I)L" + place + ";").op(DUP);
    code.add(new MethodInsnNode(INVOKEVIRTUAL, place, "getAddress", "()" + ADDRESS)).op(SWAP);
    return code.add(new MethodInsnNode(INVOKEVIRTUAL, place, "getPort", "()I"));
  }

  /** Returns what a hook makes of the first argument, unless that is null. */
  private static Code answerBy(String hook, MethodNode method, int first) {
    Type result = Type.getReturnType(method.desc);
    String descriptor = Type.getMethodDescriptor(result, Type.getArgumentTypes(method.desc)[0]);
    LabelNode original = new LabelNode();
    Code code = new Code().load(Code.OBJECT, first).call(NAMES, hook, descriptor);
    code.op(DUP).add(new JumpInsnNode(IFNULL, original)).op(ARETURN).add(original);
    Object[] stack = {result.getInternalName()};
    return code.add(new FrameNode(F_SAME1, 0, null, 1, stack)).op(POP);
  }

  private static void ifTrue(Code code, Code leave) {
    LabelNode original = new LabelNode();
    code.add(new JumpInsnNode(IFEQ, original)).list.add(leave.list);
    // The method may begin with a frame of its own, and two cannot share a place.
    code.add(original).add(new FrameNode(F_SAME, 0, null, 0, null)).op(NOP);
  }
}
