package tapfuzz.programs;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.Objects;
import kotlin.jvm.internal.Intrinsics;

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
