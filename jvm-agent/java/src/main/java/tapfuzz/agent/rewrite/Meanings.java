package tapfuzz.agent.rewrite;

import java.util.List;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.IntInsnNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.analysis.AnalyzerException;
import org.objectweb.asm.tree.analysis.BasicInterpreter;
import org.objectweb.asm.tree.analysis.BasicValue;
import tapfuzz.runtime.hooks.Hook;

/**
 * Follows a method's ints to tell quantities from those that only stand for something: booleans,
 * hash codes, enum ordinals, the results of comparing. The operands of those would mislead.
 */
final class Meanings extends BasicInterpreter {
  // A BasicValue is known by its type, so these borrow types that the interpreter never uses.
  private static final BasicValue CONSTANT = new BasicValue(Type.SHORT_TYPE);
  private static final BasicValue TOKEN = new BasicValue(Type.BOOLEAN_TYPE);
  private static final BasicValue TOKENS = new BasicValue(Type.getType("[Z"));

  private final Hooks hooks;

  Meanings(Hooks hooks) {
    super(ASM9);
    this.hooks = hooks;
  }

  /** Whether comparing these says something about a number that the app was given. */
  static boolean areQuantities(BasicValue left, BasicValue right) {
    return left != TOKEN && right != TOKEN && (left != CONSTANT || right != CONSTANT);
  }

  static boolean isQuantity(BasicValue value) {
    return areQuantities(value, CONSTANT);
  }

  @Override
  public BasicValue newValue(Type type) {
    if (TOKEN.getType().equals(type)) {
      return TOKEN;
    }
    return TOKENS.getType().equals(type) ? TOKENS : super.newValue(type);
  }

  @Override
  public BasicValue newOperation(AbstractInsnNode insn) throws AnalyzerException {
    BasicValue value = super.newOperation(insn);
    if (insn.getOpcode() != GETSTATIC) {
      return value == BasicValue.INT_VALUE ? CONSTANT : value;
    }
    // The tables through which javac and kotlinc switch on an enum.
    String field = ((FieldInsnNode) insn).name;
    boolean isTable = field.startsWith("$SwitchMap$") || field.startsWith("$EnumSwitchMapping$");
    return isTable && value.isReference() ? TOKENS : value;
  }

  @Override
  public BasicValue unaryOperation(AbstractInsnNode insn, BasicValue value)
      throws AnalyzerException {
    if (insn.getOpcode() == NEWARRAY && ((IntInsnNode) insn).operand == T_BOOLEAN) {
      return TOKENS;
    }
    return insn.getOpcode() == INSTANCEOF ? TOKEN : super.unaryOperation(insn, value);
  }

  @Override
  public BasicValue binaryOperation(AbstractInsnNode insn, BasicValue left, BasicValue right)
      throws AnalyzerException {
    switch (insn.getOpcode()) {
      case BALOAD:
      case IALOAD:
        return left == TOKENS ? TOKEN : BasicValue.INT_VALUE;
      case IAND:
      case IOR:
      case IXOR:
        return areQuantities(left, right) ? BasicValue.INT_VALUE : TOKEN;
      case LCMP:
      case FCMPL:
      case FCMPG:
      case DCMPL:
      case DCMPG:
        return TOKEN;
      default:
        return super.binaryOperation(insn, left, right);
    }
  }

  @Override
  public BasicValue naryOperation(AbstractInsnNode insn, List<? extends BasicValue> values)
      throws AnalyzerException {
    BasicValue value = super.naryOperation(insn, values);
    if (insn instanceof InvokeDynamicInsnNode) {
      boolean isSwitch = ((InvokeDynamicInsnNode) insn).name.endsWith("Switch");
      return isSwitch && value == BasicValue.INT_VALUE ? TOKEN : value;
    }
    if (!(insn instanceof MethodInsnNode)) {
      return value;
    }
    MethodInsnNode call = (MethodInsnNode) insn;
    if (call.name.startsWith("$SWITCH_TABLE$") && call.desc.equals("()[I")) {
      return TOKENS;
    }
    List<Hooks.Binding> bound = hooks.of(call);
    boolean isToken =
        (!bound.isEmpty() && bound.get(0).kind == Hook.Kind.ORDER)
            || call.name.equals("hashCode")
            || call.name.equals("ordinal")
            || call.name.equals("compareTo");
    return isToken && value == BasicValue.INT_VALUE ? TOKEN : value;
  }

  @Override
  public BasicValue merge(BasicValue first, BasicValue second) {
    if (first.equals(second)) {
      return first;
    }
    if (isInt(first) && isInt(second)) {
      return isQuantity(first) || isQuantity(second) ? BasicValue.INT_VALUE : TOKEN;
    }
    boolean references = first.isReference() && second.isReference();
    return references ? BasicValue.REFERENCE_VALUE : BasicValue.UNINITIALIZED_VALUE;
  }

  private static boolean isInt(BasicValue value) {
    return value == BasicValue.INT_VALUE || value == CONSTANT || value == TOKEN;
  }
}
