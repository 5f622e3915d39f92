package tapfuzz.agent.routes;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.schema.Generic;
import tapfuzz.runtime.schema.Json;
import tapfuzz.runtime.schema.Notes;
import tapfuzz.runtime.schema.Schemas;

/** One method on one path, on its way to being an operation of OpenAPI. */
final class Route {
  static final String JSON = "application/json";
  private static final String FORM = "application/x-www-form-urlencoded";
  private static final String MULTIPART = "multipart/form-data";

  /** A variable, perhaps with a pattern that has braces of its own, or a wildcard. */
  private static final Pattern VARIABLE =
      Pattern.compile("\\{\\s*\\*?([^:}\\s]+)\\s*(?::\\s*((?:[^{}]|\\{[^{}]*})*?)\\s*)?}|\\*+");

  /** What stands before the paths of all routes of its kind. */
  final String base;

  final String method;
  final String path;

  private final Map<String, Map<String, Object>> parameters = new LinkedHashMap<>();
  private final Map<String, Object> form = Json.object();
  private String mediaType;
  private Map<String, Object> body;
  private Map<String, Object> reply;

  Route(String base, String method, String template) {
    this.base = join(base, "").replaceFirst("/$", "");
    this.method = method.toLowerCase(Locale.ROOT);
    StringBuffer plain = new StringBuffer();
    Matcher variable = VARIABLE.matcher(template.startsWith("/") ? template : "/" + template);
    while (variable.find()) {
      String name = variable.group(1) == null ? "rest" + parameters.size() : variable.group(1);
      Map<String, Object> schema = Json.object("type", "string");
      if (variable.group(2) != null && !variable.group(2).matches("\\.[*+]")) {
        schema.put("pattern", "^(?:" + variable.group(2) + ")$");
      }
      parameters.put(
          "path " + name,
          Json.object("name", name, "in", "path", "required", true, "schema", schema));
      variable.appendReplacement(plain, Matcher.quoteReplacement("{" + name + "}"));
    }
    path = variable.appendTail(plain).toString();
  }

  static String join(String first, String second) {
    String joined = "/" + first + (second.isEmpty() ? "" : "/" + second);
    return joined.replaceAll("/{2,}", "/");
  }

  /** The annotations of a method's parameter, or with -1 its own, with those that it inherits. */
  static Notes notesOf(Method method, int parameter) {
    Notes notes = new Notes();
    for (Class<?> type : lineage(method.getDeclaringClass())) {
      for (Method same : type.getDeclaredMethods()) {
        if (same.equals(method)
            || (type != method.getDeclaringClass() && overrides(method, same))) {
          notes.add(
              parameter < 0 ? same.getAnnotations() : same.getParameterAnnotations()[parameter]);
        }
      }
    }
    return notes;
  }

  /** A class, and then all classes and interfaces above it. */
  static List<Class<?>> lineage(Class<?> type) {
    List<Class<?>> all = new ArrayList<>(Collections.singleton(type));
    for (int i = 0; i < all.size(); i++) {
      if (all.get(i).getSuperclass() != null) {
        all.add(all.get(i).getSuperclass());
      }
      Collections.addAll(all, all.get(i).getInterfaces());
    }
    return all;
  }

  private static boolean overrides(Method method, Method above) {
    boolean same =
        method.getName().equals(above.getName())
            && method.getParameterCount() == above.getParameterCount();
    for (int i = 0; same && i < method.getParameterCount(); i++) {
      same = above.getParameterTypes()[i].isAssignableFrom(method.getParameterTypes()[i]);
    }
    return same;
  }

  boolean mayHaveBody() {
    return method.startsWith("p");
  }

  boolean isInPath(String name) {
    return parameters.containsKey("path " + name);
  }

  /**
   * {@code place} is {@code path}, {@code query}, {@code header}, {@code cookie} or {@code form}.
   */
  void add(String place, String name, boolean required, Map<String, Object> schema) {
    Map<String, Object> items = schema.containsKey("items") ? Json.under(schema, "items") : schema;
    if (!items.containsKey("type") || "object".equals(items.get("type"))) {
      // A converter makes it from text.
      items.clear();
      items.put("type", "string");
    }
    if ("binary".equals(items.get("format"))) {
      mediaType = MULTIPART;
      form.put(name, schema);
    } else if (place.equals("form")) {
      form.put(name, schema);
    } else if (!place.equals("path")) {
      parameters.putIfAbsent(
          place + " " + name,
          Json.object("name", name, "in", place, "required", required, "schema", schema));
    } else if (isInPath(name)) {
      Json.under(parameters.get("path " + name), "schema").putAll(schema);
    }
  }

  /** One part of a multipart body. An object is sent as JSON. */
  void addPart(String name, Map<String, Object> schema) {
    mediaType = MULTIPART;
    form.put(name, schema);
  }

  /** Takes in another handler of this method and path, which a parameter or a header selects. */
  Route absorb(Route other) {
    parameters.forEach(
        (key, own) -> {
          if (!other.parameters.containsKey(key)) {
            own.put("required", false);
          }
        });
    other.parameters.forEach(
        (key, theirs) -> {
          Map<String, Object> own = parameters.putIfAbsent(key, theirs);
          Object choices = Json.under(theirs, "schema").get("enum");
          if (own == null) {
            theirs.put("required", false);
          } else if (choices != null) {
            Json.under(own, "schema").computeIfPresent("enum", (k, ours) -> union(ours, choices));
          }
        });
    if (body == null && form.isEmpty()) {
      mediaType = other.mediaType;
      body = other.body;
      form.putAll(other.form);
    }
    return this;
  }

  private static Object union(Object ours, Object theirs) {
    Set<Object> all = new LinkedHashSet<>(Reflect.items(ours));
    all.addAll(Reflect.items(theirs));
    return all;
  }

  /** A parameter without which the route is not taken. With a null value, any will do. */
  void require(String place, String name, Object value) {
    Map<String, Object> schema = Json.object("type", "string");
    if (value != null) {
      schema.put("enum", Collections.singleton(value));
    }
    add(place, name, true, schema);
  }

  /** Of the types that it consumes, JSON is preferred. A wildcard says nothing. */
  void consumes(List<Object> types) {
    for (Object type : types) {
      String text = type.toString();
      if (!text.matches(".*[*!].*") && (mediaType == null || text.equals(JSON))) {
        mediaType = text;
      }
    }
  }

  void takes(Map<String, Object> schema) {
    body = schema;
  }

  void returns(Generic type, Schemas schemas) {
    String name = Schemas.unwrap(type).raw.getName();
    if (!name.matches("(javax?|jakarta|kotlin|org\\.springframework)\\.(?!util\\.).*|void")) {
      reply = schemas.of(type);
    }
  }

  Map<String, Object> operation() {
    Map<String, Object> operation = Json.object("parameters", parameters.values());
    Map<String, Object> schema =
        form.isEmpty() ? body : Json.object("type", "object", "properties", form);
    if (schema != null) {
      boolean isText = "string".equals(schema.get("type"));
      String usual = !form.isEmpty() ? FORM : isText ? "text/plain" : JSON;
      Object content = Json.object(mediaType == null ? usual : mediaType, holding(schema));
      operation.put("requestBody", Json.object("required", true, "content", content));
    }
    Map<String, Object> success = Json.object("description", "success");
    if (reply != null) {
      success.put("content", Json.object(JSON, holding(reply)));
    }
    operation.put("responses", Json.object("200", success));
    return operation;
  }

  private static Map<String, Object> holding(Map<String, Object> schema) {
    return Json.object("schema", schema);
  }
}
