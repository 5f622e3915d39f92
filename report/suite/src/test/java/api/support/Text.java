package api.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URLEncoder;
import java.util.HexFormat;
import java.util.concurrent.ThreadLocalRandom;

/** Writing the parts of a request. Each value is encoded once, for the place where it stands. */
public final class Text {
  private static final String NUMBER = "true|false|-?(0|[1-9][0-9]*)(\\.[0-9]+)?([eE][+-]?[0-9]+)?";

  private Text() {}

  /** A path with a value, encoded, in place of each name in braces. */
  public static String path(String template, String... values) {
    StringBuilder path = new StringBuilder();
    String[] literals = template.split("\\{[^}]*}", -1);
    for (int i = 0; i < literals.length; i++) {
      path.append(literals[i]);
      if (i + 1 < literals.length) {
        path.append(percentEncode(values[i], "-._~:@,=$()"));
      }
    }
    return path.toString();
  }

  public static String inUrl(String text) {
    return percentEncode(text, "-._~");
  }

  public static String inForm(String text) {
    return URLEncoder.encode(text, UTF_8);
  }

  public static String inXml(String text) {
    return text.replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace(">", "&gt;")
        .replace("\"", "&quot;");
  }

  /** For a place between the quotes of a JSON string. */
  public static String inJson(String text) {
    StringBuilder escaped = new StringBuilder();
    for (char c : text.toCharArray()) {
      int known = "\"\\\b\f\n\r\t".indexOf(c);
      if (known >= 0) {
        escaped.append('\\').append("\"\\bfnrt".charAt(known));
      } else if (c < ' ') {
        escaped.append("\\u").append(HexFormat.of().toHexDigits(c));
      } else {
        escaped.append(c);
      }
    }
    return escaped.toString();
  }

  /** As a JSON number or boolean if it is one, and else as a string. */
  public static String asNumber(String text) {
    return text.matches(NUMBER) ? text : '"' + inJson(text) + '"';
  }

  /** JSON without the white space that is there for its reader. */
  public static String json(String text) {
    StringBuilder compact = new StringBuilder();
    boolean isQuoted = false;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (isQuoted || " \t\r\n".indexOf(c) < 0) {
        compact.append(c);
      }
      if (isQuoted && c == '\\') {
        compact.append(text.charAt(++i));
      }
      isQuoted ^= c == '"';
    }
    return compact.toString();
  }

  /** Strings, as UTF-8, and arrays of bytes, one after the other. */
  public static byte[] bytes(Object... parts) {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    for (Object part : parts) {
      all.writeBytes(part instanceof byte[] bytes ? bytes : part.toString().getBytes(UTF_8));
    }
    return all.toByteArray();
  }

  public static byte[] hex(String digits) {
    return HexFormat.of().parseHex(digits);
  }

  /** A file of {@code src/test/resources}. */
  public static byte[] resourceBytes(String name) {
    try (InputStream file = Text.class.getResourceAsStream("/" + name)) {
      if (file == null) {
        throw new IllegalStateException("src/test/resources lacks " + name);
      }
      return file.readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static String resource(String name) {
    return new String(resourceBytes(name), UTF_8);
  }

  public static String randomLetters(int count) {
    return random('a', 'z', count);
  }

  public static String randomCapitals(int count) {
    return random('A', 'Z', count);
  }

  public static String randomDigits(int count) {
    return random('0', '9', count);
  }

  private static String random(char first, char last, int count) {
    return new String(ThreadLocalRandom.current().ints(count, first, last + 1).toArray(), 0, count);
  }

  private static String percentEncode(String text, String kept) {
    StringBuilder encoded = new StringBuilder();
    for (byte b : text.getBytes(UTF_8)) {
      if (b > 0 && (Character.isLetterOrDigit(b) || kept.indexOf(b) >= 0)) {
        encoded.append((char) b);
      } else {
        encoded.append('%').append(HexFormat.of().withUpperCase().toHexDigits(b));
      }
    }
    return encoded.toString();
  }
}
