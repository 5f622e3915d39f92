package tapfuzz.runtime.hooks;

import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.regex.Pattern;
import tapfuzz.runtime.Containers;
import tapfuzz.runtime.Needs;
import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.Seen;
import tapfuzz.runtime.Target;
import tapfuzz.runtime.TextRelation;

/** The string helpers of Kotlin, Commons Lang, Spring and Guava, which mostly share their names. */
public final class StringLibraryHooks {
  private static final String KOTLIN = "kotlin/text/StringsKt.";
  private static final String COMMONS = "org/apache/commons/{lang,lang3}/StringUtils.";
  private static final String SPRING = "org/springframework/util/StringUtils.";
  private static final String RELATIONS = "{equals,startsWith,endsWith,contains}";

  private StringLibraryHooks() {}

  @Hook(
      kind = Hook.Kind.TEST,
      more = true,
      functions = {
        KOTLIN + RELATIONS + "{,$default}",
        KOTLIN + "contentEquals",
        COMMONS + RELATIONS + "{,IgnoreCase,Any,AnyIgnoreCase}",
        SPRING + "{starts,ends}WithIgnoreCase"
      })
  public static void relation(boolean result, Object subject, Object argument, int id) {
    TextRelation relation = StringHooks.relationOf(id);
    int missed = Outcomes.decide(result, id);
    boolean isAny = argument instanceof Object[];
    for (Object one : isAny ? Containers.members(argument) : Collections.singleton(argument)) {
      StringHooks.miss(missed, subject, relation, one, !result);
    }
  }

  @Hook(
      kind = Hook.Kind.TEST,
      more = true,
      functions = KOTLIN + "{startsWith,endsWith,contains}{,$default}")
  public static void relationToCharacter(boolean result, Object subject, char argument, int id) {
    relation(result, subject, argument, id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = "org/apache/commons/lang3/Strings." + RELATIONS + "{,Any}")
  public static void strings(boolean result, Object rules, Object subject, Object other, int id) {
    relation(result, subject, other, id);
  }

  @Hook(
      kind = Hook.Kind.TEST,
      more = true,
      functions = {KOTLIN + "{indexOf,lastIndexOf}{,$default}", COMMONS + "{indexOf,lastIndexOf}"})
  public static void indexOf(int index, Object subject, Object part, int id) {
    StringHooks.indexOf(index, subject, part, id);
  }

  @Hook(kind = Hook.Kind.TEST, more = true, functions = KOTLIN + "{indexOf,lastIndexOf}{,$default}")
  public static void indexOfCharacter(int index, Object subject, char part, int id) {
    StringHooks.indexOf(index, subject, part, id);
  }

  /** These give the whole text or nothing when they do not find their argument. */
  @Hook(
      kind = Hook.Kind.TEST,
      more = true,
      functions = {
        KOTLIN + "{substring{After,Before}{,Last}{,$default},removePrefix,removeSuffix}",
        COMMONS + "substring{After,Before}{,Last}"
      })
  public static void cut(Object result, Object subject, Object mark, int id) {
    String part = Seen.text(result);
    boolean isCut = part != null && !part.isEmpty() && !part.equals(Seen.text(subject));
    StringHooks.test(isCut, subject, StringHooks.relationOf(id), mark, id);
  }

  @Hook(
      kind = Hook.Kind.TEST,
      more = true,
      functions = KOTLIN + "substring{After,Before}{,Last}{,$default}")
  public static void cutAtCharacter(Object result, Object subject, char mark, int id) {
    cut(result, subject, mark, id);
  }

  @Hook(kind = Hook.Kind.TEST, functions = COMMONS + "substring{,s}Between")
  public static void between(Object found, String subject, String open, String close, int id) {
    if (Outcomes.decide(found != null, id) == id
        && subject != null
        && open != null
        && close != null) {
      String pattern = "(?s).*" + Pattern.quote(open) + ".*" + Pattern.quote(close) + ".*";
      Needs.parses(id, subject, open + "1093" + close, pattern);
    }
  }

  @Hook(kind = Hook.Kind.TEST, functions = COMMONS + "substringBetween")
  public static void betweenTags(Object found, String subject, String tag, int id) {
    between(found, subject, tag, tag, id);
  }

  @Hook(
      kind = Hook.Kind.TEST,
      more = true,
      functions = {KOTLIN + "split{,$default}", COMMONS + "split"})
  public static void split(Object pieces, Object subject, Object separators, int id) {
    boolean isList = Containers.isReadable(pieces);
    int count = isList ? ((Collection<?>) pieces).size() : length(pieces);
    Object separator = separators;
    if (separators instanceof char[] && ((char[]) separators).length > 0) {
      separator = ((char[]) separators)[0];
    } else if (length(separators) > 0) {
      separator = ((Object[]) separators)[0];
    }
    StringHooks.test(count > 1, subject, TextRelation.CONTAINS, separator, id);
  }

  @Hook(
      kind = Hook.Kind.TEST,
      functions = {
        KOTLIN + "isBlank",
        COMMONS + "{isEmpty,isBlank}",
        SPRING + "isEmpty",
        "com/google/common/base/Strings.isNullOrEmpty"
      })
  public static void isEmpty(boolean result, Object subject, int id) {
    StringHooks.test(result, subject, TextRelation.EQUALS, result ? subject : "", id);
  }

  @Hook(
      kind = Hook.Kind.TEST,
      functions = {COMMONS + "{isNotEmpty,isNotBlank}", SPRING + "{hasLength,hasText}"})
  public static void isFilled(boolean result, Object subject, int id) {
    isEmpty(!result, subject, id);
  }

  @Hook(
      kind = Hook.Kind.TEST,
      functions = {
        COMMONS + "is{Numeric,Alpha,Alphanumeric,AllUpperCase,AllLowerCase}",
        "org/apache/commons/{lang,lang3}/math/NumberUtils.is{Digits,Number,Creatable,Parsable}"
      })
  public static void isOfClass(boolean result, Object subject, int id) {
    String method = Target.of(id).method;
    String letters =
        method.endsWith("UpperCase") ? "A-Z" : method.endsWith("LowerCase") ? "a-z" : "A-Za-z";
    String digits = method.equals("isAlphanumeric") ? "0-9" : "";
    String pattern = method.startsWith("isAl") ? "[" + letters + digits + "]+" : "[0-9]+";
    RegexHooks.match(result, subject, pattern, id);
  }

  @Hook(kind = Hook.Kind.TEST, functions = "org/springframework/util/PatternMatchUtils.simpleMatch")
  public static void simpleMatch(boolean result, Object patterns, Object subject, int id) {
    boolean isAny = patterns instanceof Object[];
    List<Object> all = isAny ? Containers.members(patterns) : Collections.singletonList(patterns);
    String either = String.join("\\E|\\Q", Containers.texts(all));
    RegexHooks.match(result, subject, "\\Q" + either.replace("*", "\\E.*\\Q") + "\\E", id);
  }

  @Hook(
      kind = Hook.Kind.TEST,
      functions = KOTLIN + "to{Byte,Short,Int,Long,Float,Double,BigInteger,BigDecimal}OrNull")
  public static void toNumber(Object number, String text, int id) {
    if (Outcomes.decide(number != null, id) == id) {
      Needs.parses(id, text, "93", ParseHooks.INTEGER);
    }
  }

  private static int length(Object array) {
    return array instanceof Object[] ? ((Object[]) array).length : 0;
  }
}
