package tapfuzz.runtime.hooks;

import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.TextRelation;

/** Equality, judged by the classes that the operands turn out to have. */
public final class ObjectHooks {
  private static final String EQUALS = ".equals(Ljava/lang/Object;)Z";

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
        "kotlin/jvm/internal/Intrinsics.areEqual(Ljava/lang/Object;Ljava/lang/Object;)Z"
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
}
