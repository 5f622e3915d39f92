package tapfuzz.programs;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.gson.JsonParser;
import java.lang.reflect.InvocationTargetException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.URI;
import java.text.SimpleDateFormat;
import java.time.DayOfWeek;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.Base64;
import java.util.Collection;
import java.util.Collections;
import java.util.Currency;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;
import kotlin.jvm.internal.Intrinsics;
import kotlin.text.Regex;
import kotlin.text.StringsKt;
import org.apache.commons.lang3.EnumUtils;
import org.apache.commons.lang3.Range;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.Validate;
import org.apache.commons.lang3.math.NumberUtils;
import org.springframework.util.AntPathMatcher;

/** Small programs that between them meet every probe and hook. */
public final class Programs {
  private static String field;

  private Programs() {}

  public static Object equalStrings(String a, String b) {
    return Arrays.asList(a.equals(b), a.equalsIgnoreCase(b), a.isEmpty());
  }

  public static Object affixes(String a, String b) {
    return Arrays.asList(a.startsWith(b), a.endsWith(b));
  }

  public static Object sequences(String a, CharSequence b) {
    return Arrays.asList(a.contains(b), a.contentEquals(b));
  }

  public static Object orderedStrings(String a, String b) {
    return Arrays.asList(a.compareTo(b), a.compareToIgnoreCase(b));
  }

  public static Object receiverFromField(String a, String b) {
    field = a;
    return field.startsWith(b);
  }

  public static Object receiverFromCall(String a, String b) {
    return Objects.toString(a, null).endsWith(b);
  }

  public static Object receiverFromArray(String a, String b) {
    String[] both = {a, b};
    return both[0].equals(both[1]) || both[1].isEmpty();
  }

  public static Object equalObjects(Object a, Object b) {
    return Arrays.asList(Objects.equals(a, b), Intrinsics.areEqual(a, b), a.equals(b));
  }

  public static Object ints(Integer a, Integer b) {
    int x = a;
    return Arrays.asList(a.compareTo(b), Integer.compare(a, b), x == b, x < b, x <= b, x > 0);
  }

  public static Object longs(Long a, Long b) {
    long x = a;
    return Arrays.asList(a.equals(b), a.compareTo(b), Long.compare(a, b), x != b, x < b, x >= b);
  }

  public static Object floats(Float a, Float b) {
    float x = a;
    return Arrays.asList(
        a.compareTo(b), Float.compare(a, b), Intrinsics.areEqual(x, b), x == b, x < b, x > b);
  }

  public static Object doubles(Double a, Double b) {
    double x = a;
    return Arrays.asList(
        a.compareTo(b), Double.compare(a, b), Intrinsics.areEqual(x, b), x == b, x <= b, x >= b);
  }

  public static Object decimals(BigDecimal a, BigDecimal b) {
    return Arrays.asList(a.equals(b), a.compareTo(b));
  }

  public static Object bigIntegers(BigInteger a, BigInteger b) {
    return Arrays.asList(a.equals(b), a.compareTo(b));
  }

  public static Object parsed(String text, Integer way) {
    switch (way) {
      case -1:
        return Byte.parseByte(text);
      case 0:
        return Short.valueOf(text);
      case 1:
        return Integer.parseInt(text);
      case 2:
        return Long.valueOf(text);
      case 3:
        return Float.parseFloat(text);
      case 4:
        return Double.valueOf(text);
      case Integer.MAX_VALUE:
        return new BigInteger(text);
      default:
        return new BigDecimal(text);
    }
  }

  public static Object nestedSwitches(String a, String b) {
    switch (a) {
      case "":
        switch (b) {
          case "":
            return 1;
          case "Aa":
            return 2;
          default:
            return 3;
        }
      case "Aa":
      case "BB":
        return b.equals("Aa");
      default:
        return 4;
    }
  }

  public static Object pieces(String a, String b) {
    return Arrays.asList(a.indexOf(b), a.lastIndexOf('a'), a.startsWith(b, 1), a.split(b).length);
  }

  public static Object slices(String a, Integer b) {
    return Arrays.asList(a.regionMatches(true, b, "A", 0, b), a.substring(b), a.substring(1, b));
  }

  public static Object patterns(String a, CharSequence b) {
    return Arrays.asList(
        Pattern.matches(a, b), Pattern.compile(a).matcher(b).find(), "a".matches(a));
  }

  public static Object kotlinStrings(String a, CharSequence b) {
    return Arrays.asList(
        StringsKt.toIntOrNull(a),
        StringsKt.substringAfter(a, ',', a),
        StringsKt.isBlank(b),
        StringsKt.contains(b, a, true),
        new Regex(a).matches(b));
  }

  public static Object identifiers(String text, Integer way) throws Exception {
    switch (way) {
      case -1:
        return UUID.fromString(text);
      case 0:
        return URI.create(text).getHost();
      case 1:
        return Base64.getDecoder().decode(text).length;
      case 2:
        return Enum.valueOf(DayOfWeek.class, text);
      case 3:
        return Boolean.valueOf(text);
      case 4:
        return new SimpleDateFormat("yyyy-MM-dd").parse(text);
      default:
        return Long.parseLong(text, way);
    }
  }

  public static Object dates(CharSequence text, String pattern) {
    return pattern == null
        ? LocalDate.parse(text)
        : LocalDate.parse(text, DateTimeFormatter.ofPattern(pattern));
  }

  public static Object moments(LocalDate a, LocalDate b) {
    return Arrays.asList(a.isBefore(b), a.isEqual(b), a.compareTo(b));
  }

  public static Object oldMoments(Date a, Date b) {
    return Arrays.asList(a.before(b), a.compareTo(b), a.equals(b));
  }

  public static Object lists(List<?> a, Object b) {
    return Arrays.asList(
        a.contains(b), a.indexOf(b), a.isEmpty(), a.containsAll(a), (String) a.get(2));
  }

  public static Object collections(Collection<?> a, Object b) {
    return a.contains(b);
  }

  public static Object unboundReferences(String a, String b) {
    Predicate<String> unbound = String::isEmpty;
    return unbound.test(a) || unbound.test(b);
  }

  public static Object overlaps(Collection<?> a, Collection<?> b) {
    return Collections.disjoint(a, b);
  }

  public static Object classes(Object a, Object b) {
    return Arrays.asList(
        Predicate.isEqual(a).test(b), List.class.isInstance(a), String.class.cast(b));
  }

  public static Object helpers(String a, String b) {
    return Arrays.asList(
        EnumUtils.getEnumIgnoreCase(DayOfWeek.class, a),
        StringUtils.substringBetween(a, b),
        Range.of(1, 9).contains(NumberUtils.toInt(a)),
        new AntPathMatcher().match(a, b));
  }

  public static Object refusals(String text, Integer way) {
    switch (way) {
      case 0:
        return Currency.getInstance(text);
      case 1:
        return ZoneId.of(text);
      case 2:
        return URI.create(text).getPort();
      case 3:
        Validate.matchesPattern("a", text);
        return text;
      default:
        Validate.inclusiveBetween(0, 9, (long) way);
        return way;
    }
  }

  public static Object maps(Map<?, ?> a, Object b) {
    return Arrays.asList(
        a.containsKey(b), a.containsValue(b), a.get(b) instanceof List, (String) a.get(b));
  }

  public static Object constants(DayOfWeek a, DayOfWeek b) {
    switch (a) {
      case MONDAY:
        return a == b;
      default:
        return a.equals(b);
    }
  }

  public static Object references(String a, String b) {
    Predicate<String> bound = a::equals;
    Function<String, BigDecimal> made = BigDecimal::new;
    ToLongFunction<String> parsed = Long::parseLong;
    return Arrays.asList(bound.test(b), made.apply(a), parsed.applyAsLong(b));
  }

  public static Object reflected(Object a, Object b) throws Exception {
    try {
      return Arrays.asList(
          Object.class.getMethod("equals", Object.class).invoke(a, b),
          Integer.class.getMethod("parseInt", String.class).invoke(null, b));
    } catch (InvocationTargetException | IllegalArgumentException | NullPointerException refused) {
      // How reflection words these changes as it warms up.
      return refused.getClass();
    }
  }

  public static Object jackson(String a, String b) throws Exception {
    JsonNode root = new ObjectMapper().readTree(a);
    return Arrays.asList(
        root.path(b).path(0).asInt(), root.at("/a/1").isArray(), root.get(b).size());
  }

  public static Object gson(String a, String b) {
    return JsonParser.parseString(a).getAsJsonObject().getAsJsonArray(b).get(1).getAsInt();
  }

  /** Frames here hold objects whose constructors have not run. */
  public static Object unfinished(String a, String b) {
    StringBuilder text = new StringBuilder(a == null ? "null" : a);
    return new BigDecimal(text.length() > 3 ? b : a);
  }

  public static Object locked(Object a, String b) {
    int steps = 0;
    synchronized (a) {
      try {
        steps += b.isEmpty() ? 1 : 2;
      } finally {
        steps += a == b ? 10 : 20;
      }
    }
    return steps;
  }
}
