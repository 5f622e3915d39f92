package tapfuzz.runtime.hooks;

import java.lang.reflect.Field;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tapfuzz.runtime.Needs;
import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.Seen;
import tapfuzz.runtime.Target;

/** Regular expressions. Each is reported as a pattern that the whole text has to match. */
public final class RegexHooks {
  private static final String ANYTHING = "(?s:.*)";

  /** A matcher has no way to ask for its text. The agent opens its package to the runtime. */
  private static final class Inside {
    static final Field TEXT = find();

    private static Field find() {
      try {
        return Matcher.class.getDeclaredField("text");
      } catch (NoSuchFieldException renamed) {
        return null;
      }
    }
  }

  private RegexHooks() {}

  @Hook(kind = Hook.Kind.TEST, methods = "java/lang/String.matches")
  public static void stringMatches(boolean result, String text, String pattern, int id) {
    match(result, text, pattern, id);
  }

  @Hook(kind = Hook.Kind.TEST, functions = "java/util/regex/Pattern.matches")
  public static void patternMatches(boolean result, String pattern, Object text, int id) {
    match(result, text, pattern, id);
  }

  @Hook(
      kind = Hook.Kind.TEST,
      methods = "java/util/regex/Matcher.{matches,lookingAt,find}",
      more = true)
  public static void matcher(boolean result, Matcher matcher, int id) {
    Object text = Inside.TEXT == null ? null : Reflect.read(matcher, Inside.TEXT);
    match(result, text, whole(matcher.pattern(), id), id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = "kotlin/text/Regex.{matches,containsMatchIn}")
  public static void kotlinTest(boolean result, Object regex, Object text, int id) {
    Object pattern = Reflect.call(regex, "toPattern");
    match(result, pattern == null ? null : text, whole((Pattern) pattern, id), id);
  }

  @Hook(
      kind = Hook.Kind.TEST,
      more = true,
      methods = "kotlin/text/Regex.{matchEntire,find}",
      functions = "kotlin/text/Regex.find$default")
  public static void kotlinMatch(Object result, Object regex, Object text, int id) {
    kotlinTest(result != null, regex, text, id);
  }

  static void match(boolean result, Object subject, String pattern, int id) {
    int missed = Outcomes.decide(result, id);
    String text = Seen.text(subject);
    if (text == null) {
      Outcomes.miss(missed, Outcomes.FAR);
    } else {
      Needs.matches(missed, text, pattern, !result);
    }
  }

  private static String whole(Pattern compiled, int id) {
    if (compiled == null) {
      return "";
    }
    String method = Target.of(id).method;
    int flags = compiled.flags();
    String pattern = compiled.pattern();
    pattern = (flags & Pattern.LITERAL) == 0 ? pattern : Pattern.quote(pattern);
    boolean isWhole = method.startsWith("match");
    boolean isAtStart = isWhole || method.equals("lookingAt") || pattern.startsWith("^");
    return (isAtStart ? "" : ANYTHING)
        + ((flags & Pattern.CASE_INSENSITIVE) == 0 ? "(?" : "(?i")
        + ((flags & Pattern.DOTALL) == 0 ? "" : "s")
        + ((flags & Pattern.COMMENTS) == 0 ? ":" + pattern : "x:" + pattern + "\n")
        + (isWhole || pattern.endsWith("$") ? ")" : ")" + ANYTHING);
  }
}
