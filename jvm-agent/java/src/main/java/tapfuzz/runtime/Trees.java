package tapfuzz.runtime;

import java.util.Iterator;
import java.util.List;

/** One view of the JSON trees of Jackson 2 and 3, Gson and org.json, and of BSON. */
public final class Trees {
  private enum Library {
    NONE,
    JACKSON,
    GSON,
    ORG_JSON,
    BSON
  }

  /** An object has keys, an array a length and a scalar a text. Null has none of them. */
  public static final class Node {
    public List<Object> keys;
    public int length = -1;
    public String text;

    public String seen() {
      if (keys != null) {
        return Seen.object(keys);
      }
      return length >= 0 ? Seen.array(length) : text != null ? Seen.scalar(text) : Seen.NULL;
    }
  }

  private static final ClassValue<Library> LIBRARIES =
      new ClassValue<Library>() {
        @Override
        protected Library computeValue(Class<?> type) {
          String name = type.getName();
          if (name.matches("(com\\.fasterxml|tools)\\.jackson\\.databind\\.node\\.\\w+Node")) {
            boolean isOpaque = name.endsWith(".MissingNode") || name.endsWith(".POJONode");
            return isOpaque ? Library.NONE : Library.JACKSON;
          }
          if (name.matches("com\\.google\\.gson\\.Json(Object|Array|Primitive|Null)")) {
            return Library.GSON;
          }
          if (name.equals("org.bson.Document")) {
            return Library.BSON;
          }
          return name.matches("org\\.json\\.JSON(Object|Array)") ? Library.ORG_JSON : Library.NONE;
        }
      };

  private Trees() {}

  /** Null for what is no part of a tree. */
  public static Node node(Object value) {
    Library library = value == null ? Library.NONE : LIBRARIES.get(value.getClass());
    if (library == Library.NONE) {
      return null;
    }
    Node node = new Node();
    String name = value.getClass().getName();
    if (library == Library.BSON || name.endsWith("Object") || name.endsWith("ObjectNode")) {
      Object keys = Reflect.first(value, "fieldNames", "propertyNames", "keySet", "keys");
      keys = keys instanceof Iterable ? ((Iterable<?>) keys).iterator() : keys;
      node.keys = keys instanceof Iterator ? Containers.first((Iterator<?>) keys) : null;
    } else if (name.contains("Array")) {
      Object length = Reflect.first(value, "size", "length");
      node.length = length instanceof Integer ? (Integer) length : 0;
    } else if (!name.contains("Null")) {
      node.text = Seen.text(Reflect.first(value, "asText", "asString", "getAsString"));
    }
    return node;
  }

  /** What an object holds under a name, or an array at an index that it has. */
  public static Object child(Object parent, Object step) {
    boolean throwsIfMissing = LIBRARIES.get(parent.getClass()) == Library.ORG_JSON;
    return Reflect.call(parent, throwsIfMissing ? "opt" : "get", step);
  }
}
