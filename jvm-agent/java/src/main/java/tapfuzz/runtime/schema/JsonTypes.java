package tapfuzz.runtime.schema;

import java.util.HashMap;
import java.util.Map;

/** The classes that parsers make of JSON, each with the schema of what it is made from. */
public final class JsonTypes {
  private static final Map<String, String> SCHEMAS = new HashMap<>();

  static {
    add("'string'", "java/lang/", "String");
    add("'boolean'", "java/lang/", "Boolean");
    add("'integer'", "java/lang/", "Integer");
    add("'number'", "java/lang/", "Number");
    // Jackson makes the narrowest class that holds a number.
    add("'integer','minimum':3000000000", "java/lang/", "Long");
    add("'number','not':{'type':'integer'}", "java/lang/", "Double");
    add("'array'", "java/util/", "List", "ArrayList", "Collection");
    add("'object'", "java/util/", "Map", "HashMap", "LinkedHashMap");
    add("'array'", "com/google/gson/", "JsonArray");
    add("'object'", "com/google/gson/", "JsonObject", "internal/LinkedTreeMap");
    add("'array'", "org/json/", "JSONArray");
    add("'object'", "org/json/", "JSONObject");
    for (String jackson : new String[] {"com/fasterxml", "tools"}) {
      add("'array'", jackson + "/jackson/databind/node/", "ArrayNode");
      add("'object'", jackson + "/jackson/databind/node/", "ObjectNode");
    }
  }

  private JsonTypes() {}

  /** Null for any other class. */
  public static String schemaOf(String className) {
    return SCHEMAS.get(className);
  }

  private static void add(String type, String prefix, String... names) {
    for (String name : names) {
      SCHEMAS.put(prefix + name, ("{'type':" + type + "}").replace('\'', '"'));
    }
  }
}
