package tapfuzz.runtime.hooks;

import java.math.BigDecimal;
import java.math.BigInteger;
import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.Relation;

/** Comparisons of numbers that are made by a call and not by an instruction. */
public final class NumberHooks {
  /** The relation that each outcome of an order needs. */
  private static final int[] ORDERS = {Relation.LESS, Relation.EQUAL, Relation.GREATER};

  /** Longer numbers are slow to convert, and beyond a double anyway. */
  private static final int MOST_BITS = 1024;

  private NumberHooks() {}

  @Hook(
      kind = Hook.Kind.ORDER,
      functions = {"java/lang/Integer.compare(II)I", "kotlin/jvm/internal/Intrinsics.compare(II)I"})
  public static void compareInts(int order, int left, int right, int id) {
    compareLongs(order, left, right, id);
  }

  @Hook(
      kind = Hook.Kind.ORDER,
      functions = {"java/lang/Long.compare(JJ)I", "kotlin/jvm/internal/Intrinsics.compare(JJ)I"})
  public static void compareLongs(int order, long left, long right, int id) {
    int taken = cover(order, id);
    for (int i = 0; i < ORDERS.length; i++) {
      if (i != taken) {
        Outcomes.missIntegers(id + i, left, ORDERS[i], right);
      }
    }
  }

  @Hook(kind = Hook.Kind.ORDER, functions = "java/lang/Float.compare(FF)I")
  public static void compareFloats(int order, float left, float right, int id) {
    compareReals(order, left, right, true, id);
  }

  @Hook(kind = Hook.Kind.ORDER, functions = "java/lang/Double.compare(DD)I")
  public static void compareDoubles(int order, double left, double right, int id) {
    compareReals(order, left, right, false, id);
  }

  @Hook(
      kind = Hook.Kind.ORDER,
      methods = {
        "java/lang/Byte.compareTo(Ljava/lang/Byte;)I",
        "java/lang/Short.compareTo(Ljava/lang/Short;)I",
        "java/lang/Integer.compareTo(Ljava/lang/Integer;)I",
        "java/lang/Long.compareTo(Ljava/lang/Long;)I",
        "java/lang/Float.compareTo(Ljava/lang/Float;)I",
        "java/lang/Double.compareTo(Ljava/lang/Double;)I",
        "java/math/BigDecimal.compareTo(Ljava/math/BigDecimal;)I",
        "java/math/BigInteger.compareTo(Ljava/math/BigInteger;)I"
      })
  public static void compareTo(int order, Object left, Object right, int id) {
    int taken = cover(order, id);
    for (int i = 0; i < ORDERS.length; i++) {
      if (i != taken) {
        miss(id + i, left, ORDERS[i], right);
      }
    }
  }

  /** Equality of two objects of one class, which need not be numbers. */
  static void equality(boolean result, Object left, Object right, int id) {
    Outcomes.cover(result ? id : id + 1);
    miss(result ? id + 1 : id, left, result ? Relation.NOT_EQUAL : Relation.EQUAL, right);
  }

  private static int cover(int order, int id) {
    int taken = 1 + Integer.signum(order);
    Outcomes.cover(id + taken);
    return taken;
  }

  private static void compareReals(int order, double left, double right, boolean single, int id) {
    int taken = cover(order, id);
    for (int i = 0; i < ORDERS.length; i++) {
      if (i != taken) {
        Outcomes.missReals(id + i, left, ORDERS[i], right, single);
      }
    }
  }

  private static void miss(int id, Object left, int relation, Object right) {
    if (!isNumber(left) || !isNumber(right)) {
      Outcomes.miss(id, 1);
      return;
    }
    Number first = (Number) left;
    Number second = (Number) right;
    boolean big = left instanceof BigDecimal || left instanceof BigInteger;
    if (big && !Outcomes.affords(id, 256)) {
      return;
    }
    if (isLong(first) && isLong(second)) {
      Outcomes.missIntegers(id, first.longValue(), relation, second.longValue());
    } else {
      boolean single = left instanceof Float;
      Outcomes.missReals(id, first.doubleValue(), relation, second.doubleValue(), single);
    }
  }

  /** Whether it is one of the JDK's own numbers. The app can extend the two big ones. */
  private static boolean isNumber(Object value) {
    if (value.getClass() == BigDecimal.class) {
      return ((BigDecimal) value).unscaledValue().bitLength() <= MOST_BITS;
    }
    return value.getClass() == BigInteger.class
        || value instanceof Integer
        || value instanceof Long
        || value instanceof Double
        || value instanceof Float
        || value instanceof Short
        || value instanceof Byte;
  }

  private static boolean isLong(Number value) {
    if (value instanceof BigDecimal) {
      BigDecimal decimal = (BigDecimal) value;
      return decimal.scale() == 0 && isLong(decimal.unscaledValue());
    }
    if (value instanceof BigInteger) {
      return ((BigInteger) value).bitLength() < Long.SIZE;
    }
    return !(value instanceof Double || value instanceof Float);
  }
}
