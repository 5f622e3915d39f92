package tapfuzz.runtime.schema;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;

/** Writes JSON. The agent can bring no library onto the bootstrap class path for that. */
public final class Json {
  private Json() {}

  /** Keys and values take turns. */
  public static Map<String, Object> object(Object... pairs) {
    Map<String, Object> object = new LinkedHashMap<>();
    for (int i = 0; i < pairs.length; i += 2) {
      object.put((String) pairs[i], pairs[i + 1]);
    }
    return object;
  }

  /** The object under a key, which is added if there is none. */
  @SuppressWarnings("unchecked")
  public static Map<String, Object> under(Map<String, Object> object, String key) {
    return (Map<String, Object>) object.computeIfAbsent(key, absent -> object());
  }

  public static String write(Object value) {
    return write(value, new StringBuilder()).toString();
  }

  private static StringBuilder write(Object value, StringBuilder out) {
    String comma = "";
    if (value instanceof Map) {
      out.append('{');
      for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
        write(entry.getValue(), write(entry.getKey(), out.append(comma)).append(':'));
        comma = ",";
      }
      return out.append('}');
    }
    if (value instanceof Collection) {
      out.append('[');
      for (Object item : (Collection<?>) value) {
        write(item, out.append(comma));
        comma = ",";
      }
      return out.append(']');
    }
    if (!(value instanceof String)) {
      return out.append(value);
    }
    out.append('"');
    for (char c : ((String) value).toCharArray()) {
      boolean isPlain = c >= ' ' && c != '"' && c != '\\';
      out.append(isPlain ? String.valueOf(c) : String.format("\\u%04x", (int) c));
    }
    return out.append('"');
  }
}
