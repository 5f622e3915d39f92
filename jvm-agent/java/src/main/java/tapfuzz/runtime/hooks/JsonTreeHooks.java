package tapfuzz.runtime.hooks;

import java.util.Map;
import tapfuzz.runtime.Containers;
import tapfuzz.runtime.Needs;
import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.Seen;
import tapfuzz.runtime.Target;
import tapfuzz.runtime.Trees;
import tapfuzz.runtime.schema.Json;

/** What the app asks of a JSON tree. The name of an accessor tells the type that it wants. */
public final class JsonTreeHooks {
  private static final String JACKSON =
      "{com/fasterxml,tools}/jackson/databind/{JsonNode,node/{Object,Array}Node}.";
  private static final String GSON = "com/google/gson/Json{Element,Object,Array,Primitive}.";
  private static final String ORG_JSON =
      "org/json/JSON{Object,Array}.{has,isNull,{get,opt}"
          + "{,String,Int,Long,Double,Float,Number,BigDecimal,BigInteger,Boolean,JSONObject,"
          + "JSONArray}}";

  /** Parts of the names of accessors, each with the type that it stands for. */
  private static final String[][] TYPES = {
    {"Object", "object"},
    {"field", "object"},
    {"propert", "object"},
    {"Array", "array"},
    {"elements", "array"},
    {"iterator", "array"},
    {"size", "array"},
    {"Int", "integer"},
    {"int", "integer"},
    {"ong", "integer"},
    {"ouble", "number"},
    {"loat", "number"},
    {"umber", "number"},
    {"ecimal", "number"},
    {"oolean", "boolean"},
    {"ext", "string"},
    {"tring", "string"}
  };

  private JsonTreeHooks() {}

  @Hook(
      kind = Hook.Kind.PARSE,
      more = true,
      methods = {
        JACKSON + "{get,path,has,hasNonNull,required,optional,findValue,findPath}",
        GSON + "{get,has,getAsJson{Object,Array,Primitive}}",
        ORG_JSON
      })
  public static void member(Object tree, String key, int id) {
    Trees.Node node = look(tree, id);
    if (node == null || key == null) {
      return;
    }
    Object child = node.keys == null ? null : Trees.child(tree, key);
    if (child != null) {
      typed(child, id);
      return;
    }
    Outcomes.cover(id + 1);
    if (node.keys != null) {
      Needs.member(id, key, Containers.texts(node.keys));
    } else {
      Needs.fits(id, node.seen(), Json.write(holding(key, Json.object())));
    }
  }

  @Hook(
      kind = Hook.Kind.PARSE,
      more = true,
      methods = {JACKSON + "{get,path,has,hasNonNull,required,optional}", GSON + "get", ORG_JSON})
  public static void item(Object tree, int index, int id) {
    Trees.Node node = look(tree, id);
    if (node != null && index >= 0 && index < node.length) {
      typed(Trees.child(tree, index), id);
    } else if (node != null && index >= 0) {
      Outcomes.cover(id + 1);
      CollectionHooks.missItem(id, node.seen(), index);
    }
  }

  @Hook(
      kind = Hook.Kind.PARSE,
      more = true,
      methods = "org/bson/Document.{containsKey,get{,String,Integer,Long,Double,Boolean}}")
  public static void field(Object document, Object key, int id) {
    if (key instanceof String) {
      member(document, (String) key, id);
    }
  }

  @Hook(kind = Hook.Kind.PARSE, methods = JACKSON + "{at,requiredAt}")
  public static void pointer(Object tree, String pointer, int id) {
    Trees.Node node = look(tree, id);
    if (node == null || pointer == null) {
      return;
    }
    String[] steps = pointer.split("/");
    Map<String, Object> schema = Json.object();
    for (int i = steps.length - 1; i > 0; i--) {
      if (steps[i].matches("[0-9]{1,2}")) {
        schema = Json.object("type", "array", "items", schema);
        schema.put("minItems", Integer.parseInt(steps[i]) + 1);
      } else {
        schema = holding(steps[i].replace("~1", "/").replace("~0", "~"), schema);
      }
    }
    Needs.fits(id, node.seen(), Json.write(schema));
  }

  @Hook(
      kind = Hook.Kind.PARSE,
      methods = {
        JACKSON
            + "{as{Int,Long,Double,Boolean},{int,long,double,decimal,number,boolean,text,string}"
            + "Value,is{Object,Array,Int,Long,IntegralNumber,Number,Double,Boolean,Textual,String},"
            + "canConvertTo{Int,Long},elements,iterator,size,fields,fieldNames,properties}",
        GSON + "{getAs{Int,Long,Double,BigDecimal,Boolean,String},{getAs,is}Json{Object,Array}}"
      })
  public static void self(Object tree, int id) {
    if (look(tree, id) != null) {
      typed(tree, id);
    }
  }

  private static Trees.Node look(Object tree, int id) {
    return Outcomes.affords(id, Needs.WORK / 16) ? Trees.node(tree) : null;
  }

  /** Whether a scalar is of the very type is left to tapfuzz, which knows what it sent. */
  private static void typed(Object value, int id) {
    String type = typeOf(Target.of(id).method);
    String seen = Seen.of(value);
    if (type == null || seen == null) {
      Outcomes.cover(id);
      return;
    }
    char kind = type.equals("object") ? 'o' : type.equals("array") ? 'a' : 's';
    boolean fits = seen.charAt(0) == kind;
    Outcomes.decide(fits, id);
    // An object can be counted and walked too.
    boolean isWalk = kind == 'a' && !Target.of(id).method.contains("Array");
    if (kind == 's' || !(fits || (isWalk && seen.charAt(0) == 'o'))) {
      Needs.fits(id, seen, "{\"type\":\"" + type + "\"}");
    }
  }

  private static String typeOf(String accessor) {
    for (String[] pair : TYPES) {
      if (accessor.contains(pair[0])) {
        return pair[1];
      }
    }
    return null;
  }

  private static Map<String, Object> holding(String key, Map<String, Object> schema) {
    return Json.object("type", "object", "properties", Json.object(key, schema));
  }
}
