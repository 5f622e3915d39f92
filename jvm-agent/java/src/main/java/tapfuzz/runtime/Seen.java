package tapfuzz.runtime;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.URI;
import java.time.ZoneId;
import java.util.Collection;
import java.util.Currency;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;

/**
 * Describes a value of the app well enough for tapfuzz to find it in the request: by one letter for
 * its kind, and then its text, its keys or its length.
 */
public final class Seen {
  public static final String NULL = "n";

  /** A document that a parser reads from a stream. */
  public static final String STREAM = "?";

  private static final int MOST_BITS = 1024;

  private Seen() {}

  /** A document that a parser reads from this text. */
  public static String document(String text) {
    return "d" + cut(text);
  }

  /** Null for a value that cannot have come from JSON as it is. */
  public static String of(Object value) {
    if (value == null) {
      return NULL;
    }
    Trees.Node node = Trees.node(value);
    if (node != null) {
      return node.seen();
    }
    if (Containers.isReadable(value)) {
      boolean isMap = value instanceof Map;
      return isMap ? object(Containers.members(value)) : array(((Collection<?>) value).size());
    }
    if (value instanceof Object[]) {
      return array(((Object[]) value).length);
    }
    return scalarOf(value);
  }

  static String scalarOf(Object value) {
    boolean isTime = value.getClass().getName().startsWith("java.time.");
    return scalar(isTime || isNumber(value) ? value.toString() : text(value));
  }

  /** The text of a string or a like value. Null for one whose methods might be the app's. */
  public static String text(Object value) {
    if (value instanceof Enum) {
      return ((Enum<?>) value).name();
    }
    boolean isKnown =
        value instanceof String
            || value instanceof StringBuilder
            || value instanceof StringBuffer
            || value instanceof Character
            || value instanceof Boolean
            || value instanceof Currency
            || value instanceof Locale
            || value instanceof ZoneId
            || value instanceof UUID
            || value instanceof URI;
    return isKnown ? value.toString() : null;
  }

  /** Whether it is one of the JDK's own numbers, and short. The app can extend the big ones. */
  public static boolean isNumber(Object value) {
    if (value != null && value.getClass() == BigDecimal.class) {
      return isNumber(((BigDecimal) value).unscaledValue());
    }
    if (value != null && value.getClass() == BigInteger.class) {
      return ((BigInteger) value).bitLength() <= MOST_BITS;
    }
    return value instanceof Integer
        || value instanceof Long
        || value instanceof Double
        || value instanceof Float
        || value instanceof Short
        || value instanceof Byte;
  }

  static String scalar(String text) {
    return text == null ? null : "s" + cut(text);
  }

  static String array(int length) {
    return "a" + length;
  }

  static String object(List<Object> keys) {
    return keys == null ? null : "o" + Needs.join(Containers.texts(keys));
  }

  private static String cut(String text) {
    return text.substring(0, Math.min(text.length(), Log.LONGEST_TEXT));
  }
}
