package tapfuzz.runtime.hooks;

import java.util.regex.Pattern;
import tapfuzz.runtime.Feature;
import tapfuzz.runtime.Needs;
import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.Relation;
import tapfuzz.runtime.Seen;
import tapfuzz.runtime.Target;
import tapfuzz.runtime.TextRelation;

/** The checks that the JDK's strings offer. */
public final class StringHooks {
  private static final String STRING = "java/lang/String.";
  private static final String SEQUENCES = "java/lang/{String,CharSequence,StringBuilder}.";

  /** A pattern for {@code split} that stands for one text, perhaps with spaces round it. */
  private static final Pattern SEPARATOR =
      Pattern.compile("(?:\\\\s\\*)?(?:\\\\(\\W)|\\[(\\W).*]|([^\\\\\\[(.|*+?{^$]+)).*");

  private StringHooks() {}

  /** The relation is the one that the method's name tells. */
  @Hook(
      kind = Hook.Kind.TEST,
      methods = STRING + "{equalsIgnoreCase,contentEquals,startsWith,endsWith,contains}")
  public static void relation(boolean result, Object subject, Object argument, int id) {
    test(result, subject, relationOf(id), argument, id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = STRING + "startsWith")
  public static void startsAt(boolean result, String subject, String prefix, int at, int id) {
    String rest = at >= 0 && at <= subject.length() ? subject.substring(at) : null;
    test(result, rest, TextRelation.STARTS_WITH, prefix, id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = STRING + "regionMatches")
  public static void region(
      boolean result, String subject, int at, String other, int from, int length, int id) {
    boolean fits = other != null && from >= 0 && length >= 0 && length <= other.length() - from;
    startsAt(result, subject, fits ? other.substring(from, from + length) : null, at, id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = STRING + "regionMatches")
  public static void regionFolded(
      boolean result,
      String subject,
      boolean folds,
      int at,
      String other,
      int from,
      int length,
      int id) {
    region(result, subject, at, other, from, length, id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = SEQUENCES + "isEmpty")
  public static void isEmpty(boolean result, Object subject, int id) {
    test(result, subject, TextRelation.EQUALS, "", id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = STRING + "isBlank")
  public static void isBlank(boolean result, Object subject, int id) {
    test(result, subject, TextRelation.EQUALS, result ? subject : " ", id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = STRING + "{indexOf,lastIndexOf}", more = true)
  public static void indexOf(int index, Object subject, Object part, int id) {
    test(index >= 0, subject, TextRelation.CONTAINS, part, id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = STRING + "{indexOf,lastIndexOf}", more = true)
  public static void indexOfCharacter(int index, Object subject, int character, int id) {
    indexOf(index, subject, (char) character, id);
  }

  /** Its outcomes are several pieces, and one or none. */
  @Hook(kind = Hook.Kind.TEST, methods = STRING + "split", more = true)
  public static void split(Object pieces, String subject, String pattern, int id) {
    int missed = Outcomes.decide(((Object[]) pieces).length > 1, id);
    if (missed == id && Outcomes.affords(id, Needs.WORK)) {
      boolean isPlain = SEPARATOR.matcher(pattern).matches();
      String plain = isPlain ? SEPARATOR.matcher(pattern).replaceFirst("$1$2$3") : " ";
      Outcomes.missTexts(id, subject, TextRelation.CONTAINS, plain, true);
    }
  }

  @Hook(kind = Hook.Kind.PARSE, methods = STRING + "substring")
  public static void substring(String subject, int start, int id) {
    substring(subject, 0, start, id);
  }

  @Hook(kind = Hook.Kind.PARSE, methods = STRING + "substring")
  public static void substring(String subject, int start, int end, int id) {
    if (subject != null
        && Outcomes.decide(0 <= start && start <= end && end <= subject.length(), id) == id
        && end > subject.length()) {
      Outcomes.missIntegers(id, subject.length(), Relation.GREATER_OR_EQUAL, end);
    }
  }

  @Hook(kind = Hook.Kind.ORDER, methods = STRING + "{compareTo,compareToIgnoreCase}")
  public static void compareTo(int order, String subject, String other, int id) {
    TextRelation equal = relationOf(id);
    Outcomes.cover(id + 1 + Integer.signum(order));
    if (order == 0) {
      Outcomes.missTexts(id, subject, equal, other, false);
      Outcomes.missTexts(id + 2, subject, equal, other, false);
    } else {
      Outcomes.missTexts(id + 1, subject, equal, other, true);
      Outcomes.miss(order < 0 ? id + 2 : id, Math.abs(order) + 1.0);
    }
  }

  @Hook(
      kind = Hook.Kind.TEST,
      functions = "java/lang/Character.is{Digit,Letter,LetterOrDigit,UpperCase,LowerCase}")
  public static void isOfClass(boolean result, char character, int id) {
    String method = Target.of(id).method;
    char member = method.equals("isDigit") ? '7' : method.equals("isUpperCase") ? 'Q' : 'q';
    int missed = Outcomes.decide(result, id);
    Outcomes.missIntegers(missed, character, Relation.EQUAL, result ? '-' : member);
  }

  static void test(boolean result, Object subject, TextRelation relation, Object argument, int id) {
    miss(Outcomes.decide(result, id), subject, relation, argument, !result);
  }

  static void miss(int id, Object subject, TextRelation relation, Object argument, boolean wanted) {
    String first = Seen.text(subject);
    String second = Seen.text(argument);
    if (first == null || second == null || !Feature.STRINGS.isOn()) {
      Outcomes.miss(id, Outcomes.FAR);
    } else {
      Outcomes.missTexts(id, first, relation, second, wanted);
    }
  }

  /** Libraries agree on these names, so the method that was called tells the relation. */
  static TextRelation relationOf(int id) {
    String method = Target.of(id).method;
    if (method.startsWith("startsWith") || method.startsWith("removePrefix")) {
      return TextRelation.STARTS_WITH;
    }
    if (method.startsWith("endsWith") || method.startsWith("removeSuffix")) {
      return TextRelation.ENDS_WITH;
    }
    if (method.startsWith("contains") || method.startsWith("substring")) {
      return TextRelation.CONTAINS;
    }
    return method.endsWith("IgnoreCase") ? TextRelation.EQUALS_IGNORING_CASE : TextRelation.EQUALS;
  }
}
