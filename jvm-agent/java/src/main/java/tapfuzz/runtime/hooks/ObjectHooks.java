package tapfuzz.runtime.hooks;

import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.TextRelation;

/** Equality, judged by the classes that the operands turn out to have. */
public final class ObjectHooks {
  private static final String EQUALS = ".equals(Ljava/lang/Object;)Z";

  private static final String KOTLIN = "kotlin/jvm/internal/Intrinsics.areEqual";

  private ObjectHooks() {}

  @Hook(
      kind = Hook.Kind.TEST,
      methods = {
        "java/lang/Object" + EQUALS,
        "java/lang/String" + EQUALS,
        "java/lang/CharSequence" + EQUALS,
        "java/lang/Byte" + EQUALS,
        "java/lang/Short" + EQUALS,
        "java/lang/Integer" + EQUALS,
        "java/lang/Long" + EQUALS,
        "java/lang/Float" + EQUALS,
        "java/lang/Double" + EQUALS,
        "java/math/BigDecimal" + EQUALS,
        "java/math/BigInteger" + EQUALS
      },
      functions = {
        "java/util/Objects.equals(Ljava/lang/Object;Ljava/lang/Object;)Z",
        KOTLIN + "(Ljava/lang/Object;Ljava/lang/Object;)Z",
        KOTLIN + "(Ljava/lang/Double;Ljava/lang/Double;)Z",
        KOTLIN + "(Ljava/lang/Float;Ljava/lang/Float;)Z"
      })
  public static void areEqual(boolean result, Object left, Object right, int id) {
    if (left instanceof String && right instanceof String) {
      StringHooks.test(result, (String) left, TextRelation.EQUALS, (String) right, id);
    } else if (left != null && right != null && left.getClass() == right.getClass()) {
      NumberHooks.equality(result, left, right, id);
    } else {
      Outcomes.cover(result ? id : id + 1);
      Outcomes.miss(result ? id + 1 : id, result ? 1 : Outcomes.FAR);
    }
  }

  @Hook(kind = Hook.Kind.TEST, functions = KOTLIN + "(Ljava/lang/Double;D)Z")
  public static void areEqualMixed(boolean result, Double left, double right, int id) {
    areEqual(result, left, right, id);
  }

  @Hook(kind = Hook.Kind.TEST, functions = KOTLIN + "(DLjava/lang/Double;)Z")
  public static void areEqualMixed(boolean result, double left, Double right, int id) {
    areEqual(result, left, right, id);
  }

  @Hook(kind = Hook.Kind.TEST, functions = KOTLIN + "(Ljava/lang/Float;F)Z")
  public static void areEqualMixed(boolean result, Float left, float right, int id) {
    areEqual(result, left, right, id);
  }

  @Hook(kind = Hook.Kind.TEST, functions = KOTLIN + "(FLjava/lang/Float;)Z")
  public static void areEqualMixed(boolean result, float left, Float right, int id) {
    areEqual(result, left, right, id);
  }
}
