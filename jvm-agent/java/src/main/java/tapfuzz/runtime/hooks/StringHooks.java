package tapfuzz.runtime.hooks;

import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.TextRelation;

/** Comparisons of strings. */
public final class StringHooks {
  private StringHooks() {}

  @Hook(kind = Hook.Kind.TEST, methods = "java/lang/String.equalsIgnoreCase(Ljava/lang/String;)Z")
  public static void equalsIgnoreCase(boolean result, String subject, String other, int id) {
    test(result, subject, TextRelation.EQUALS_IGNORING_CASE, other, id);
  }

  @Hook(
      kind = Hook.Kind.TEST,
      methods = {
        "java/lang/String.contentEquals(Ljava/lang/CharSequence;)Z",
        "java/lang/String.contentEquals(Ljava/lang/StringBuffer;)Z"
      })
  public static void contentEquals(boolean result, String subject, Object other, int id) {
    test(result, subject, TextRelation.EQUALS, textOf(other), id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = "java/lang/String.startsWith(Ljava/lang/String;)Z")
  public static void startsWith(boolean result, String subject, String prefix, int id) {
    test(result, subject, TextRelation.STARTS_WITH, prefix, id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = "java/lang/String.endsWith(Ljava/lang/String;)Z")
  public static void endsWith(boolean result, String subject, String suffix, int id) {
    test(result, subject, TextRelation.ENDS_WITH, suffix, id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = "java/lang/String.contains(Ljava/lang/CharSequence;)Z")
  public static void contains(boolean result, String subject, Object part, int id) {
    test(result, subject, TextRelation.CONTAINS, textOf(part), id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = "java/lang/String.isEmpty()Z")
  public static void isEmpty(boolean result, String subject, int id) {
    test(result, subject, TextRelation.EQUALS, "", id);
  }

  @Hook(kind = Hook.Kind.ORDER, methods = "java/lang/String.compareTo(Ljava/lang/String;)I")
  public static void compareTo(int order, String subject, String other, int id) {
    order(order, subject, TextRelation.EQUALS, other, id);
  }

  @Hook(
      kind = Hook.Kind.ORDER,
      methods = "java/lang/String.compareToIgnoreCase(Ljava/lang/String;)I")
  public static void compareToIgnoreCase(int order, String subject, String other, int id) {
    order(order, subject, TextRelation.EQUALS_IGNORING_CASE, other, id);
  }

  static void test(boolean result, String subject, TextRelation relation, String argument, int id) {
    int missed = result ? id + 1 : id;
    Outcomes.cover(result ? id : id + 1);
    if (argument == null) {
      Outcomes.miss(missed, Outcomes.FAR);
    } else {
      Outcomes.missTexts(missed, subject, relation, argument, !result);
    }
  }

  private static void order(int order, String subject, TextRelation equal, String other, int id) {
    Outcomes.cover(id + 1 + Integer.signum(order));
    if (order == 0) {
      Outcomes.missTexts(id, subject, equal, other, false);
      Outcomes.missTexts(id + 2, subject, equal, other, false);
    } else {
      Outcomes.missTexts(id + 1, subject, equal, other, true);
      Outcomes.miss(order < 0 ? id + 2 : id, Math.abs(order) + 1.0);
    }
  }

  /** Null for a character sequence whose methods might be the app's. */
  private static String textOf(Object text) {
    boolean known =
        text instanceof String || text instanceof StringBuilder || text instanceof StringBuffer;
    return known ? text.toString() : null;
  }
}
