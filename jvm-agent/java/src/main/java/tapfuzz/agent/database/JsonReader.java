package tapfuzz.agent.database;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads the JSON that tapfuzz or this agent wrote, into maps, lists, strings and decimals. */
final class JsonReader {
  private final String text;
  private int at;

  private JsonReader(String text) {
    this.text = text;
  }

  /** Throws a {@link RuntimeException} for what is not JSON. */
  static Object read(String text) {
    JsonReader reader = new JsonReader(text + "\0");
    Object value = reader.value();
    reader.expect('\0');
    return value;
  }

  @SuppressWarnings("unchecked")
  static Map<String, Object> object(Object value) {
    return (Map<String, Object>) value;
  }

  private Object value() {
    if (takes('{')) {
      Map<String, Object> object = new LinkedHashMap<>();
      while (!takes('}')) {
        if (!object.isEmpty()) {
          expect(',');
        }
        expect('"');
        String key = string();
        expect(':');
        object.put(key, value());
      }
      return object;
    }
    if (takes('[')) {
      List<Object> items = new ArrayList<>();
      while (!takes(']')) {
        if (!items.isEmpty()) {
          expect(',');
        }
        items.add(value());
      }
      return items;
    }
    if (takes('"')) {
      return string();
    }
    int start = at;
    while (",]} \0".indexOf(text.charAt(at)) < 0) {
      at++;
    }
    String word = text.substring(start, at);
    if (word.equals("true") || word.equals("false")) {
      return Boolean.valueOf(word);
    }
    return word.equals("null") ? null : new BigDecimal(word);
  }

  private String string() {
    StringBuilder out = new StringBuilder();
    for (char c = text.charAt(at++); c != '"'; c = text.charAt(at++)) {
      if (c != '\\') {
        out.append(c);
      } else if (text.charAt(at++) == 'u') {
        out.append((char) Integer.parseInt(text.substring(at, at += 4), 16));
      } else {
        out.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(text.charAt(at - 1))));
      }
    }
    return out.toString();
  }

  private boolean takes(char sign) {
    while (Character.isWhitespace(text.charAt(at))) {
      at++;
    }
    boolean isThere = text.charAt(at) == sign;
    at += isThere ? 1 : 0;
    return isThere;
  }

  private void expect(char sign) {
    if (!takes(sign)) {
      throw new IllegalArgumentException("malformed JSON at column " + (at + 1));
    }
  }
}
