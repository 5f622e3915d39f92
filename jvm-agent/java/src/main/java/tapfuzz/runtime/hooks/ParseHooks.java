package tapfuzz.runtime.hooks;

import java.math.BigDecimal;
import java.math.BigInteger;
import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.TextRelation;
import tapfuzz.runtime.Throwables;

/**
 * Parsing of numbers. Catching the app's exception would take a new stack map frame, so each hook
 * tries the JDK's parser on the same text beforehand.
 */
public final class ParseHooks {
  private enum Numeral {
    BYTE,
    SHORT,
    INT,
    LONG,
    BIG_INTEGER,
    DOUBLE,
    BIG_DECIMAL
  }

  private static final String TEXT = "(Ljava/lang/String;)";

  private ParseHooks() {}

  @Hook(
      kind = Hook.Kind.PARSE,
      functions = {
        "java/lang/Byte.parseByte" + TEXT + "B",
        "java/lang/Byte.valueOf" + TEXT + "Ljava/lang/Byte;",
        "java/lang/Byte.<init>" + TEXT + "V"
      })
  public static void parseByte(String text, int id) {
    parse(text, Numeral.BYTE, id);
  }

  @Hook(
      kind = Hook.Kind.PARSE,
      functions = {
        "java/lang/Short.parseShort" + TEXT + "S",
        "java/lang/Short.valueOf" + TEXT + "Ljava/lang/Short;",
        "java/lang/Short.<init>" + TEXT + "V"
      })
  public static void parseShort(String text, int id) {
    parse(text, Numeral.SHORT, id);
  }

  @Hook(
      kind = Hook.Kind.PARSE,
      functions = {
        "java/lang/Integer.parseInt" + TEXT + "I",
        "java/lang/Integer.valueOf" + TEXT + "Ljava/lang/Integer;",
        "java/lang/Integer.<init>" + TEXT + "V"
      })
  public static void parseInt(String text, int id) {
    parse(text, Numeral.INT, id);
  }

  @Hook(
      kind = Hook.Kind.PARSE,
      functions = {
        "java/lang/Long.parseLong" + TEXT + "J",
        "java/lang/Long.valueOf" + TEXT + "Ljava/lang/Long;",
        "java/lang/Long.<init>" + TEXT + "V"
      })
  public static void parseLong(String text, int id) {
    parse(text, Numeral.LONG, id);
  }

  @Hook(
      kind = Hook.Kind.PARSE,
      functions = {
        "java/lang/Float.parseFloat" + TEXT + "F",
        "java/lang/Float.valueOf" + TEXT + "Ljava/lang/Float;",
        "java/lang/Float.<init>" + TEXT + "V"
      })
  public static void parseFloat(String text, int id) {
    parse(text, Numeral.DOUBLE, id);
  }

  @Hook(
      kind = Hook.Kind.PARSE,
      functions = {
        "java/lang/Double.parseDouble" + TEXT + "D",
        "java/lang/Double.valueOf" + TEXT + "Ljava/lang/Double;",
        "java/lang/Double.<init>" + TEXT + "V"
      })
  public static void parseDouble(String text, int id) {
    parse(text, Numeral.DOUBLE, id);
  }

  @Hook(kind = Hook.Kind.PARSE, functions = "java/math/BigInteger.<init>" + TEXT + "V")
  public static void bigInteger(String text, int id) {
    parse(text, Numeral.BIG_INTEGER, id);
  }

  @Hook(kind = Hook.Kind.PARSE, functions = "java/math/BigDecimal.<init>" + TEXT + "V")
  public static void bigDecimal(String text, int id) {
    parse(text, Numeral.BIG_DECIMAL, id);
  }

  private static void parse(String text, Numeral numeral, int id) {
    if (text != null && parses(text, numeral)) {
      Outcomes.cover(id);
      Outcomes.miss(id + 1, 1);
      return;
    }
    Outcomes.cover(id + 1);
    if (text == null) {
      Outcomes.miss(id, Outcomes.FAR);
    } else if (Outcomes.affords(id, text.length())) {
      boolean real = numeral == Numeral.DOUBLE || numeral == Numeral.BIG_DECIMAL;
      Outcomes.missParse(id, text, real, distance(text, real));
    }
  }

  private static boolean parses(String text, Numeral numeral) {
    try {
      switch (numeral) {
        case BYTE:
          Byte.parseByte(text);
          return true;
        case SHORT:
          Short.parseShort(text);
          return true;
        case INT:
          Integer.parseInt(text);
          return true;
        case LONG:
          Long.parseLong(text);
          return true;
        case BIG_INTEGER:
          new BigInteger(text);
          return true;
        case DOUBLE:
          Double.parseDouble(text);
          return true;
        default:
          new BigDecimal(text);
          return true;
      }
    } catch (RuntimeException refused) {
      Throwables.forget(refused);
      return false;
    }
  }

  /** How far the characters are from digits. A number that is only too long is nearer than any. */
  private static double distance(String text, boolean real) {
    boolean mayHavePoint = real;
    long sum = 0;
    int digits = 0;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c == '.' && mayHavePoint) {
        mayHavePoint = false;
      } else if (i > 0 || (c != '-' && c != '+')) {
        sum += Math.max(0, Math.max('0' - c, c - '9'));
        digits++;
      }
    }
    return digits == 0 ? TextRelation.GAP : sum > 0 ? sum : digits / (digits + 1.0);
  }
}
