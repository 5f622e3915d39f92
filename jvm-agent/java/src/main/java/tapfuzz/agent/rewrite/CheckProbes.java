package tapfuzz.agent.rewrite;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TypeInsnNode;
import org.objectweb.asm.tree.analysis.Analyzer;
import org.objectweb.asm.tree.analysis.AnalyzerException;
import org.objectweb.asm.tree.analysis.BasicValue;
import org.objectweb.asm.tree.analysis.Frame;
import tapfuzz.runtime.Feature;
import tapfuzz.runtime.Relation;
import tapfuzz.runtime.Target;
import tapfuzz.runtime.schema.JsonTypes;

/**
 * Puts probes at a method's jumps and switches, and hooks at its calls.
 *
 * <p>Each is straight-line code that works on copies, so the method's frames stay right. Copies
 * that the stack cannot reach pass through locals above the method's own.
 */
final class CheckProbes implements Opcodes {

  private final MethodNode method;
  private final ClassTargets targets;
  private final Hooks hooks;
  private final int spare;

  /** Instructions that an earlier probe already accounts for. */
  private final Set<AbstractInsnNode> done = new HashSet<>();

  /** For a switch on an enum or on patterns, the call that gives it its number. */
  private final Map<AbstractInsnNode, AbstractInsnNode> sources = new HashMap<>();

  private int line;

  CheckProbes(MethodNode method, ClassTargets targets, Hooks hooks) {
    this.method = method;
    this.targets = targets;
    this.hooks = hooks;
    this.spare = method.maxLocals;
  }

  void insert(String owner) throws AnalyzerException {
    Frame<BasicValue>[] frames = new Analyzer<>(new Meanings(hooks)).analyze(owner, method);
    AbstractInsnNode[] code = method.instructions.toArray();
    for (AbstractInsnNode insn : code) {
      if (Switches.isSwitch(insn)) {
        sources.put(insn, Switches.source(insn));
      }
    }
    for (int i = 0; i < code.length; i++) {
      if (code[i] instanceof LineNumberNode) {
        line = ((LineNumberNode) code[i]).line;
      } else if (frames[i] != null && !done.contains(code[i])) {
        visit(code[i], frames[i]);
      }
    }
  }

  private void visit(AbstractInsnNode insn, Frame<BasicValue> frame) {
    int opcode = insn.getOpcode();
    if (opcode >= LCMP && opcode <= DCMPG) {
      wideComparison(insn);
    } else if (opcode >= IFEQ && opcode <= IFLE) {
      Code operands = new Code().op(DUP).op(ICONST_0);
      intJump(insn, operands, opcode - IFEQ, Meanings.isQuantity(peek(frame, 0)));
    } else if (opcode >= IF_ICMPEQ && opcode <= IF_ICMPLE) {
      boolean quantities = Meanings.areQuantities(peek(frame, 1), peek(frame, 0));
      intJump(insn, new Code().op(DUP2), opcode - IF_ICMPEQ, quantities);
    } else if (opcode == IF_ACMPEQ || opcode == IF_ACMPNE) {
      referenceJump(insn, opcode == IF_ACMPEQ);
    } else if (opcode == IFNULL || opcode == IFNONNULL) {
      nullJump(insn);
    } else if (Switches.isSwitch(insn)) {
      intSwitch(insn, Meanings.isQuantity(peek(frame, 0)));
    } else if (opcode == CHECKCAST || opcode == INSTANCEOF) {
      cast((TypeInsnNode) insn);
    } else if (insn instanceof MethodInsnNode) {
      call((MethodInsnNode) insn);
    }
  }

  private void intJump(AbstractInsnNode jump, Code operands, int relation, boolean quantities) {
    String probe = quantities ? "ints" : "tokens";
    before(jump, operands.push(sides(relation)).call("Probes", probe, "(III)V"));
  }

  private void nullJump(AbstractInsnNode jump) {
    int id = sides(jump.getOpcode() == IFNULL ? Relation.EQUAL : Relation.NOT_EQUAL);
    Target.of(id).labels = propertyBefore(jump);
    before(jump, new Code().op(DUP).push(id).call("Probes", "nullness", "(Ljava/lang/Object;I)V"));
  }

  /** The name of the field or accessor that has just been read, or null. */
  private static String propertyBefore(AbstractInsnNode jump) {
    AbstractInsnNode read = jump.getPrevious();
    read = read.getOpcode() == DUP ? read.getPrevious() : read;
    if (read.getOpcode() == GETFIELD) {
      return ((FieldInsnNode) read).name;
    }
    if (read.getOpcode() != INVOKEVIRTUAL || !((MethodInsnNode) read).desc.startsWith("()")) {
      return null;
    }
    String name = ((MethodInsnNode) read).name;
    boolean isGetter = name.startsWith("get") && name.length() > 3;
    return isGetter ? Character.toLowerCase(name.charAt(3)) + name.substring(4) : name;
  }

  private void referenceJump(AbstractInsnNode jump, boolean ifSame) {
    Code operands = new Code().op(DUP2).push(sides(ifSame ? Relation.EQUAL : Relation.NOT_EQUAL));
    before(jump, operands.call("Probes", "references", "(Ljava/lang/Object;Ljava/lang/Object;I)V"));
  }

  /** Probes the operands of a long, float or double comparison, for the jump that follows it. */
  private void wideComparison(AbstractInsnNode comparison) {
    AbstractInsnNode jump = Switches.next(comparison);
    if (jump.getOpcode() < IFEQ || jump.getOpcode() > IFLE) {
      return;
    }
    done.add(jump);
    int id = sides(jump.getOpcode() - IFEQ);
    int opcode = comparison.getOpcode();
    int unordered = opcode == FCMPG || opcode == DCMPG ? ICONST_1 : ICONST_M1;
    Code code = new Code();
    if (opcode == FCMPL || opcode == FCMPG) {
      before(comparison, code.op(DUP2).op(unordered).push(id).call("Probes", "floats", "(FFII)V"));
      return;
    }
    Type type = opcode == LCMP ? Type.LONG_TYPE : Type.DOUBLE_TYPE;
    code.store(type, spare).op(DUP2).load(type, spare);
    if (opcode == LCMP) {
      code.push(id).call("Probes", "longs", "(JJI)V");
    } else {
      code.op(unordered).push(id).call("Probes", "doubles", "(DDII)V");
    }
    before(comparison, code.load(type, spare));
  }

  private void call(MethodInsnNode call) {
    String[] labels = Switches.stringLabels(call, done);
    List<Hooks.Binding> bound = hooks.of(call);
    if (labels.length > 0) {
      Code operands = new Code().op(DUP).push(cases(labels, labels.length).id);
      before(call, operands.call("Probes", "stringSwitch", "(Ljava/lang/String;I)V"));
    } else if (!bound.isEmpty()) {
      HookCalls.around(method, call, bound, spare, this::checks);
    }
  }

  private void intSwitch(AbstractInsnNode insn, boolean isQuantity) {
    int[] labels = Switches.intLabels(insn);
    Target first = cases(labels, labels.length);
    AbstractInsnNode source = Feature.SWITCHES.isOn() ? sources.get(insn) : null;
    if (source instanceof MethodInsnNode) {
      before(source, new Code().op(DUP).store(Code.OBJECT, spare));
      Code operands = new Code().op(DUP).load(Code.OBJECT, spare).push(first.id);
      before(insn, operands.call("Probes", "enumSwitch", "(ILjava/lang/Object;I)V"));
      return;
    }
    if (source instanceof InvokeDynamicInsnNode) {
      first.patterns = Switches.patterns((InvokeDynamicInsnNode) source, labels);
      Code operands = new Code().op(DUP2).op(POP).push(first.id);
      before(source, operands.call("Probes", "patternSwitch", "(Ljava/lang/Object;I)V"));
    }
    String probe = isQuantity && Feature.SWITCHES.isOn() ? "intSwitch" : "tokenSwitch";
    before(insn, new Code().op(DUP).push(first.id).call("Probes", probe, "(II)V"));
  }

  private void cast(TypeInsnNode cast) {
    String schema = JsonTypes.schemaOf(cast.desc);
    if (schema != null && Feature.JSON.isOn()) {
      Target fits = checks(1);
      fits.labels = schema;
      Code operands = new Code().op(DUP).op(DUP).add(new TypeInsnNode(INSTANCEOF, cast.desc));
      before(cast, operands.push(fits.id).call("Probes", "cast", "(Ljava/lang/Object;ZI)V"));
    }
  }

  private Target checks(int count) {
    return targets.outcomes(method, Target.Kind.CHECK, line, count);
  }

  /** Creates the two targets of a jump, and gives the id of the first. */
  private int sides(int relation) {
    Target first = targets.outcomes(method, Target.Kind.BRANCH, line, 2);
    first.relation = relation;
    return first.id;
  }

  /** Creates the targets of a switch, and gives the first. */
  private Target cases(Object labels, int count) {
    Target first = targets.outcomes(method, Target.Kind.BRANCH, line, count + 1);
    first.labels = labels;
    return first;
  }

  private void before(AbstractInsnNode insn, Code code) {
    method.instructions.insertBefore(insn, code.list);
  }

  private static BasicValue peek(Frame<BasicValue> frame, int depth) {
    return frame.getStack(frame.getStackSize() - 1 - depth);
  }
}
