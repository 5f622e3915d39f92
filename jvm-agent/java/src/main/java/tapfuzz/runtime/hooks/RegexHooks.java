package tapfuzz.runtime.hooks;

import java.lang.reflect.Field;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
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
  private static final String PATTERN = "java/util/regex/Pattern.";

  /** That of a lambda, which differs between JDKs. */
  private static final String NUMBER = "{,1,2}{0,1,2,3,4,5,6,7,8,9}";

  private static final Pattern WILDCARD =
      Pattern.compile("/\\*\\*|\\*+|\\?|\\{\\w+(?::((?:[^{}]|\\{[^{}]*})+))?}");

  private static final int MOST_PREDICATES = 256;
  private static final Map<String, Integer> PREDICATES = new ConcurrentHashMap<>();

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
    match(result, text, whole(matcher.pattern(), Target.of(id).method), id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = "kotlin/text/Regex.{matches,containsMatchIn}")
  public static void kotlinTest(boolean result, Object regex, Object text, int id) {
    Object pattern = Reflect.call(regex, "toPattern");
    match(
        result, pattern == null ? null : text, whole((Pattern) pattern, Target.of(id).method), id);
  }

  @Hook(
      kind = Hook.Kind.TEST,
      more = true,
      methods = "kotlin/text/Regex.{matchEntire,find}",
      functions = "kotlin/text/Regex.find$default")
  public static void kotlinMatch(Object result, Object regex, Object text, int id) {
    kotlinTest(result != null, regex, text, id);
  }

  /** Such a predicate is mostly a constant that a stream tests, out of sight of the app's code. */
  @Hook(kind = Hook.Kind.LEAVE, methods = PATTERN + "lambda$asPredicate$" + NUMBER)
  public static void predicate(boolean result, Pattern pattern, String text) {
    matchAnywhere(result, text, whole(pattern, "find"));
  }

  @Hook(kind = Hook.Kind.LEAVE, methods = PATTERN + "lambda$asMatchPredicate$" + NUMBER)
  public static void matchPredicate(boolean result, Pattern pattern, String text) {
    matchAnywhere(result, text, whole(pattern, "matches"));
  }

  @Hook(
      kind = Hook.Kind.PARSE,
      more = true,
      functions = "org/apache/commons/lang3/Validate.matchesPattern")
  public static void validate(Object subject, String pattern, int id) {
    String text = Seen.text(subject);
    if (pattern != null) {
      match(ParseHooks.accepts(text, () -> text.matches(pattern) ? text : null), text, pattern, id);
    }
  }

  @Hook(kind = Hook.Kind.TEST, methods = "org/springframework/util/{,Ant}PathMatcher.match")
  public static void path(boolean result, Object matcher, String glob, String path, int id) {
    Matcher wildcard = WILDCARD.matcher(String.valueOf(glob));
    StringBuffer pattern = new StringBuffer("\\Q");
    while (wildcard.find()) {
      String found = wildcard.group();
      String meaning = found.equals("/**") ? "(/[^/]+)*" : found.equals("?") ? "[^/]" : "[^/]+";
      meaning = wildcard.group(1) == null ? meaning : "(" + wildcard.group(1) + ")";
      wildcard.appendReplacement(pattern, Matcher.quoteReplacement("\\E" + meaning + "\\Q"));
    }
    match(result, path, wildcard.appendTail(pattern) + "\\E", id);
  }

  private static void matchAnywhere(boolean result, String text, String pattern) {
    if (Outcomes.call() != 0
        && (PREDICATES.size() < MOST_PREDICATES || PREDICATES.containsKey(pattern))) {
      int id = PREDICATES.computeIfAbsent(pattern, own -> Target.announce("pattern", own, 2));
      match(result, text, pattern, id);
    }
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

  private static String whole(Pattern compiled, String method) {
    if (compiled == null) {
      return "";
    }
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
