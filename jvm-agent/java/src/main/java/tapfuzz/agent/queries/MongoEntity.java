package tapfuzz.agent.queries;

import java.time.temporal.Temporal;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collections;
import java.util.Date;
import java.util.Deque;
import java.util.Map;
import tapfuzz.runtime.schema.Generic;
import tapfuzz.runtime.schema.Json;
import tapfuzz.runtime.schema.Notes;

/**
 * The schema of the documents that a class is read from, in extended JSON: by Spring Data, Morphia,
 * Panache or the driver's own codecs.
 */
final class MongoEntity {
  private static final int DEEPEST = 4;

  private final Deque<Class<?>> open = new ArrayDeque<>();

  private MongoEntity() {}

  /**
   * A class with no annotation counts if it has an id. Only its name can tie it to a collection.
   */
  static boolean is(Class<?> type) {
    return new Notes(type).has("Document", "MongoEntity", "Entity")
        || Member.of(Generic.of(type)).stream().anyMatch(MongoEntity::isId);
  }

  static Map<String, Object> describe(Class<?> type) {
    return Json.object(
        "names", Collections.singleton(collection(type)),
        "is_document", true,
        "schema", new MongoEntity().bean(Generic.of(type)),
        "references", Collections.emptyList());
  }

  private static boolean isId(Member member) {
    return member.notes.has("Id", "BsonId", "MongoId") || member.name.matches("_?id");
  }

  private static String collection(Class<?> type) {
    Notes notes = new Notes(type);
    String name = notes.text("Document", "collection", "value");
    name = name == null ? notes.text("MongoEntity", "collection") : name;
    name = name == null ? notes.text("Entity", "value") : name;
    String simple = type.getSimpleName();
    return name != null && !name.equals(".")
        ? name
        : Character.toLowerCase(simple.charAt(0)) + simple.substring(1);
  }

  private Map<String, Object> bean(Generic type) {
    Map<String, Object> properties = Json.object();
    open.push(type.raw);
    for (Member member : Member.of(type)) {
      String key = member.notes.text("Field", "value", "name");
      key = key == null ? member.notes.text("BsonProperty", "value") : key;
      key = key == null ? member.notes.text("Property", "value") : key;
      Map<String, Object> schema = isId(member) ? id(member) : value(member.type, member.notes);
      if (schema != null) {
        properties.put(key != null ? key : isId(member) ? "_id" : member.name, schema);
      }
    }
    open.pop();
    return Json.object("type", "object", "properties", properties);
  }

  /** Spring Data keeps a string that looks like an object id as one. */
  private Map<String, Object> id(Member member) {
    boolean isConverted =
        member.type.raw.getSimpleName().matches("String|BigInteger")
            && !member.notes.has("BsonId", "MongoId");
    return isConverted ? objectId() : value(member.type, new Notes());
  }

  /** Null for what is better left out. */
  private Map<String, Object> value(Generic type, Notes notes) {
    Class<?> raw = type.raw;
    String name = raw.getSimpleName();
    if (Iterable.class.isAssignableFrom(raw) && Member.isJdk(raw) || raw.isArray()) {
      Generic item = type.argument(0);
      Notes inner = notes.has("DBRef", "Reference") ? notes : new Notes();
      Object items = item.raw == byte.class ? null : value(item, inner);
      // Two numbers are a point, which an index may insist on.
      boolean isPoint = raw.isArray() && item.raw.getSimpleName().equalsIgnoreCase("double");
      return isPoint
          ? degrees()
          : items == null ? null : Json.object("type", "array", "items", items);
    }
    if (notes.has("DBRef", "Reference")) {
      Member id = Member.of(type).stream().filter(MongoEntity::isId).findFirst().orElse(null);
      Object collection = Json.object("enum", Collections.singleton(collection(raw)));
      return id == null ? null : object("$ref", collection, "$id", id(id));
    }
    if (name.equals("ObjectId")) {
      return objectId();
    }
    if (Date.class.isAssignableFrom(raw) || Temporal.class.isAssignableFrom(raw)) {
      return object("$date", Json.object("type", "string", "example", "2024-11-23T14:35:46Z"));
    }
    if (name.equals("GeoJsonPoint") || raw.getName().endsWith("geojson.Point")) {
      Object point = Json.object("enum", Arrays.asList("Point"));
      return object("type", point, "coordinates", degrees());
    }
    if (raw.isEnum()
        || raw.isPrimitive()
        || name.matches("String|Boolean|Integer|Long|Short|Double|Float|BigDecimal")) {
      return Member.scalar(type, notes);
    }
    if (Map.class.isAssignableFrom(raw)) {
      return object();
    }
    boolean isOpaque =
        Member.isJdk(raw) || raw.isInterface() || raw.getName().startsWith("org.bson.");
    return isOpaque || open.contains(raw) || open.size() > DEEPEST ? null : bean(type);
  }

  private static Map<String, Object> degrees() {
    Object degree = Json.object("type", "number", "minimum", -80, "maximum", 80);
    return Json.object("type", "array", "items", degree, "minItems", 2, "maxItems", 2);
  }

  private static Map<String, Object> objectId() {
    return object("$oid", Json.object("type", "string", "format", "object-id"));
  }

  private static Map<String, Object> object(Object... properties) {
    return Json.object("type", "object", "properties", Json.object(properties));
  }
}
