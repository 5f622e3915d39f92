package tapfuzz.runtime.hooks;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.URI;
import java.time.ZoneId;
import java.util.Base64;
import java.util.Currency;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import tapfuzz.runtime.Containers;
import tapfuzz.runtime.Needs;
import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.Target;
import tapfuzz.runtime.Throwables;

/**
 * Parsing of numbers, identifiers and enums. Catching the app's exception would take a new stack
 * map frame, so each hook tries the JDK's parser on the same text beforehand.
 */
public final class ParseHooks {
  static final String INTEGER = "[-+]?[0-9]{1,18}";

  private static final String REAL = "[-+]?([0-9]+\\.?[0-9]*|\\.[0-9]+)([eE][-+]?[0-9]+)?";
  private static final String UUID_TEXT = "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}";
  private static final String URI_CHARACTERS = "[-\\w.~:/?#@!$&'()*+,;=]*";
  private static final String URL = "(?i)(https?|ftp|file|jar|mailto):.*";
  private static final String EXAMPLE_URL = "https://app.example.test/items/1093?page=2";
  private static final String NUMBERS = "java/lang/{Byte,Short,Integer,Long,Float,Double}.";

  private static final Map<String, Integer> ENUMS = new ConcurrentHashMap<>();

  private ParseHooks() {}

  @Hook(
      kind = Hook.Kind.PARSE,
      functions = {
        NUMBERS + "{parse{Byte,Short,Int,Long,Float,Double},valueOf,<init>}",
        "java/math/{BigInteger,BigDecimal}.<init>"
      })
  public static void number(String text, int id) {
    String owner = Target.of(id).owner;
    boolean isReal =
        owner.endsWith("Float") || owner.endsWith("Double") || owner.endsWith("Decimal");
    String example = isReal ? "1093.5" : owner.endsWith("Byte") ? "93" : "1093";
    parse(text, () -> number(text, owner), example, isReal ? REAL : INTEGER, id);
  }

  @Hook(kind = Hook.Kind.PARSE, functions = "java/lang/{Integer,Long}.{parseInt,parseLong,valueOf}")
  public static void numberInRadix(String text, int radix, int id) {
    boolean isInt = Target.of(id).owner.endsWith("Integer");
    Callable<?> parser = () -> isInt ? Integer.parseInt(text, radix) : Long.parseLong(text, radix);
    parse(text, parser, "1011", "[-+]?[0-9a-zA-Z]{1,16}", id);
  }

  @Hook(kind = Hook.Kind.TEST, functions = "java/lang/Boolean.parseBoolean")
  public static void parseBoolean(boolean result, String text, int id) {
    RegexHooks.match(result, text, "true", id);
  }

  @Hook(kind = Hook.Kind.TEST, functions = "java/lang/Boolean.valueOf")
  public static void booleanValue(Boolean result, String text, int id) {
    parseBoolean(result, text, id);
  }

  @Hook(kind = Hook.Kind.PARSE, functions = "java/util/UUID.fromString")
  public static void uuid(String text, int id) {
    parse(text, () -> UUID.fromString(text), "3f2b8c1e-7a4d-4e09-9b65-1093c0ffee42", UUID_TEXT, id);
  }

  @Hook(kind = Hook.Kind.PARSE, functions = "java/net/URI.{<init>,create}")
  public static void uri(String text, int id) {
    parse(text, () -> new URI(text), EXAMPLE_URL, URI_CHARACTERS, id);
  }

  /** Any word is a URI, but one that lacks the part which the app wants. */
  @Hook(kind = Hook.Kind.TEST, methods = "java/net/URI.get{Scheme,Host,Authority,Query,RawQuery}")
  public static void uriPart(String part, URI uri, int id) {
    if (Outcomes.decide(part != null, id) == id) {
      Needs.parses(id, uri.toString(), EXAMPLE_URL, URL);
    }
  }

  @Hook(kind = Hook.Kind.TEST, methods = "java/net/URI.getPort")
  public static void uriPort(int port, URI uri, int id) {
    if (Outcomes.decide(port >= 0, id) == id) {
      String text = uri.toString();
      String withPort =
          (uri.getHost() == null ? EXAMPLE_URL : text).replaceFirst("//[^/?#]*", "$0:1093");
      Needs.parses(id, text, withPort, ".*//[^/]*:[0-9]+.*");
    }
  }

  @Hook(kind = Hook.Kind.PARSE, functions = "java/util/Currency.getInstance")
  public static void currency(String text, int id) {
    parse(text, () -> Currency.getInstance(text), "EUR", "[A-Z]{3}", id);
  }

  @Hook(kind = Hook.Kind.PARSE, functions = "java/time/ZoneId.of")
  public static void zone(String text, int id) {
    parse(text, () -> ZoneId.of(text), "Europe/Oslo", "[A-Z][a-z]+/[A-Z][a-z]+", id);
  }

  /** These give a default for a text that they cannot parse. */
  @Hook(
      kind = Hook.Kind.PARSE,
      more = true,
      functions = {
        "org/apache/commons/{lang,lang3}/math/NumberUtils.to{Byte,Short,Int,Long,Float,Double}",
        "com/google/common/primitives/{Ints,Longs,Floats,Doubles}.tryParse"
      })
  public static void numberOrDefault(String text, int id) {
    Target call = Target.of(id);
    boolean isReal = (call.owner + call.method).matches(".*(Float|Double).*");
    parse(
        text,
        () -> number(text, isReal ? "" : "java/lang/Long"),
        "93",
        isReal ? REAL : INTEGER,
        id);
  }

  @Hook(
      kind = Hook.Kind.PARSE,
      more = true,
      functions = {
        "org/apache/commons/lang3/EnumUtils.{get,isValid}Enum{,IgnoreCase}",
        "com/google/common/base/Enums.getIfPresent"
      })
  public static void enumOrDefault(Class<?> type, String name, int id) {
    List<Object> constants = type == null ? null : Containers.members(type.getEnumConstants());
    if (constants == null || name == null) {
      Outcomes.cover(id + 1);
      return;
    }
    List<String> names = Containers.texts(constants);
    boolean folds = Target.of(id).method.endsWith("IgnoreCase");
    boolean exists = names.stream().anyMatch(folds ? name::equalsIgnoreCase : name::equals);
    if (Outcomes.decide(exists, id) == id && Outcomes.affords(id, Needs.WORK)) {
      Needs.member(id, name, names);
    }
  }

  /** Making a URL may run a protocol handler of the app's, so this goes by the scheme alone. */
  @Hook(kind = Hook.Kind.PARSE, functions = "java/net/URL.<init>")
  public static void url(String text, int id) {
    parse(text, () -> text.trim().matches(URL) ? text : null, EXAMPLE_URL, URL, id);
  }

  /** The example says {@code user1093:key1093}, so that the app may split it too. */
  @Hook(kind = Hook.Kind.PARSE, methods = "java/util/Base64$Decoder.decode")
  public static void base64(Base64.Decoder decoder, String text, int id) {
    String example = "dXNlcjEwOTM6a2V5MTA5Mw==";
    String pattern = "([-\\w+/]{4})*([-\\w+/]{2,3}=*)?";
    parse(text, () -> decoder.decode(text), example, pattern, id);
    // Many words decode, to bytes that could not be traced back to them.
    if (text != null && text.length() < example.length()) {
      Needs.parses(id, text, example, pattern);
    }
  }

  /** Every enum's {@code valueOf} comes here, whoever wrote the enum and whoever calls it. */
  @Hook(kind = Hook.Kind.ENTER, functions = "java/lang/Enum.valueOf")
  public static void enumValue(Class<?> type, String name) {
    Object[] constants = Outcomes.call() == 0 || type == null ? null : type.getEnumConstants();
    if (constants == null || name == null) {
      return;
    }
    boolean exists = false;
    for (Object constant : constants) {
      exists |= name.equals(((Enum<?>) constant).name());
    }
    // Libraries look up their own constants all the time, and those are no targets.
    Integer id = ENUMS.get(type.getName());
    if (id == null && !exists) {
      id = Target.announce(type.getName(), "valueOf", 2);
      ENUMS.put(type.getName(), id);
    }
    if (id != null && Outcomes.decide(exists, id) == id && Outcomes.affords(id, Needs.WORK)) {
      Needs.member(id, name, Containers.texts(Containers.members(constants)));
    }
  }

  /** The parser refuses by throwing, or by giving null. */
  static void parse(String text, Callable<?> parser, String example, String pattern, int id) {
    if (accepts(text, parser)) {
      Outcomes.cover(id);
      Outcomes.miss(id + 1, 1);
      return;
    }
    Outcomes.cover(id + 1);
    if (text == null) {
      Outcomes.miss(id, Outcomes.FAR);
    } else {
      Needs.parses(id, text, example, pattern);
    }
  }

  static boolean accepts(String text, Callable<?> parser) {
    try {
      return text != null && parser.call() != null;
    } catch (Exception refused) {
      Throwables.forget(refused);
      Throwables.forget(refused.getCause());
      return false;
    }
  }

  private static Object number(String text, String owner) {
    switch (owner) {
      case "java/lang/Byte":
        return Byte.parseByte(text);
      case "java/lang/Short":
        return Short.parseShort(text);
      case "java/lang/Integer":
        return Integer.parseInt(text);
      case "java/lang/Long":
        return Long.parseLong(text);
      case "java/math/BigInteger":
        return new BigInteger(text);
      case "java/math/BigDecimal":
        return new BigDecimal(text);
      default:
        return Double.parseDouble(text);
    }
  }
}
