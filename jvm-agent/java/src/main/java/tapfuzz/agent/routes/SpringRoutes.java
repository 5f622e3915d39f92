package tapfuzz.agent.routes;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.hooks.RouteHooks;
import tapfuzz.runtime.schema.Generic;
import tapfuzz.runtime.schema.Json;
import tapfuzz.runtime.schema.Naming;
import tapfuzz.runtime.schema.Notes;
import tapfuzz.runtime.schema.Schemas;

/** The routes of one controller method of Spring MVC or WebFlux. */
final class SpringRoutes {
  /** What is tried on a route that takes any method. */
  static final List<Object> ANY_VERB = Arrays.asList("GET", "POST");

  private static final String[][] PLACES = {
    {"PathVariable", "path"},
    {"RequestParam", "query"},
    {"RequestHeader", "header"},
    {"CookieValue", "cookie"},
    {"RequestPart", "form"}
  };

  /** Types of parameters that the framework supplies itself. */
  private static final String SUPPLIED =
      "(javax|jakarta|kotlin|org\\.springframework|java\\.(io|security))\\..*|"
          + "java\\.util\\.(Locale|TimeZone|Map)|java\\.time\\.ZoneId";

  private final Method method;
  private final Generic owner;
  private final Object conditions;
  private final Object registry;
  private final List<Object> names;

  private SpringRoutes(RouteHooks.Mapping mapping) {
    method = mapping.method;
    owner = Generic.of(mapping.owner());
    conditions = mapping.conditions;
    registry = mapping.registry;
    names = parameterNames(mapping);
  }

  static void add(RouteHooks.Mapping mapping, List<Route> routes) {
    SpringRoutes spring = new SpringRoutes(mapping);
    String base = baseOf(mapping.registry);
    Object patterns = Reflect.call(spring.conditions, "getPatternValues");
    patterns = patterns == null ? spring.condition("Patterns", "getPatterns") : patterns;
    List<Object> verbs = spring.condition("Methods", "getMethods");
    for (Object pattern : Reflect.items(patterns)) {
      for (Object verb : verbs.isEmpty() ? ANY_VERB : verbs) {
        routes.add(spring.describe(new Route(base, verb.toString(), pattern.toString())));
      }
    }
  }

  /** What stands before the paths of a handler mapping. */
  static String baseOf(Object registry) {
    Object context = Reflect.chain(registry, "getApplicationContext", "getServletContext");
    return context == null
        ? property(registry, "spring.webflux.base-path")
        : Reflect.call(context, "getContextPath") + Servlets.pathOf(context, "Dispatcher");
  }

  private Route describe(Route route) {
    route.consumes(condition("Consumes", "getConsumableMediaTypes"));
    for (String[] kind : new String[][] {{"Params", "query"}, {"Headers", "header"}}) {
      for (Object expression : condition(kind[0], "getExpressions")) {
        if (Boolean.FALSE.equals(Reflect.call(expression, "isNegated"))) {
          String name = (String) Reflect.call(expression, "getName");
          route.require(kind[1], name, Reflect.call(expression, "getValue"));
        }
      }
    }
    for (int i = 0; i < method.getParameterCount(); i++) {
      String name = i < names.size() ? (String) names.get(i) : null;
      Generic type = owner.resolve(method.getGenericParameterTypes()[i]);
      addParameter(route, name, type, Route.notesOf(method, i));
    }
    route.returns(owner.resolve(method.getGenericReturnType()), bodies());
    return route;
  }

  private void addParameter(Route route, String own, Generic type, Notes notes) {
    String simple = type.raw.getSimpleName();
    if (isBody(type.raw, notes)) {
      route.takes(bodies().of(type, notes));
      return;
    }
    Map<String, Object> schema = new Schemas(Naming.PLAIN).of(type, notes);
    for (String[] place : PLACES) {
      if (notes.has(place[0])) {
        String name = notes.text(place[0], "value", "name");
        String preset = notes.text(place[0], "defaultValue");
        // Spring marks the lack of a default with a run of line breaks and private characters.
        boolean hasPreset = preset != null && !preset.startsWith("\n\t\t\n");
        boolean required =
            Boolean.TRUE.equals(notes.value(place[0], "required"))
                && !hasPreset
                && !simple.equals("Optional");
        if (hasPreset && !preset.contains("{")) {
          boolean isText = "string".equals(schema.get("type"));
          schema.put(
              "example",
              isText || !preset.matches("-?[1-9]\\d{0,8}|0") ? preset : Integer.valueOf(preset));
        }
        if (place[1].equals("form") && schema.containsKey("properties")) {
          route.addPart(name == null ? String.valueOf(own) : name, bodies().of(type, notes));
        } else if (name != null || (own != null && !Map.class.isAssignableFrom(type.raw))) {
          route.add(place[1], name == null ? own : name, required, schema);
        }
        return;
      }
    }
    addUnmarked(route, own, type, notes, schema);
  }

  private static boolean isBody(Class<?> type, Notes notes) {
    return notes.has("RequestBody") || type.getSimpleName().matches("(Http|Request)Entity");
  }

  /** Whether a bean may be filled from a form, which it cannot be beside another body. */
  private boolean takesForm(Route route) {
    return route.mayHaveBody()
        && IntStream.range(0, method.getParameterCount())
            .noneMatch(i -> isBody(method.getParameterTypes()[i], Route.notesOf(method, i)));
  }

  /** Spring takes a plain value from the query, and fills a bean from it too. */
  private void addUnmarked(
      Route route, String name, Generic type, Notes notes, Map<String, Object> schema) {
    if (type.raw.getSimpleName().equals("Pageable")) {
      route.add("query", "page", false, Json.object("type", "integer", "example", 0));
      route.add("query", "size", false, Json.object("type", "integer", "example", 20));
      route.add("query", "sort", false, Json.object("type", "string", "example", "id"));
    }
    if (type.raw == Locale.class) {
      route.add("header", "Accept-Language", false, schema);
    }
    boolean isFile =
        "binary".equals(schema.get("format")) && !type.raw.getName().startsWith("java");
    if ((type.raw.getName().matches(SUPPLIED) && !isFile)
        || notes.has("AuthenticationPrincipal", "RequestAttribute", "SessionAttribute", "Value")) {
      return;
    }
    if (!schema.containsKey("properties")) {
      if (name != null) {
        route.add("query", name, type.raw.isPrimitive(), schema);
      }
      return;
    }
    addProperties(route, "", schema, true);
  }

  /** Spring reaches into a bean by paths such as {@code window.days} and {@code lines[0].sku}. */
  private void addProperties(
      Route route, String prefix, Map<String, Object> bean, boolean isRequired) {
    Map<String, Object> properties = Json.under(bean, "properties");
    for (String key : properties.keySet()) {
      Map<String, Object> property = Json.under(properties, key);
      boolean required = isRequired && Reflect.items(bean.get("required")).contains(key);
      boolean isList = property.containsKey("items");
      Map<String, Object> item = isList ? Json.under(property, "items") : property;
      String name = prefix + key;
      if (item.containsKey("properties")) {
        addProperties(route, name + (isList ? "[0]." : "."), item, required);
      } else if (!"object".equals(item.get("type"))) {
        String place = route.isInPath(name) ? "path" : takesForm(route) ? "form" : "query";
        route.add(place, name, required, property);
      }
    }
  }

  private Schemas bodies() {
    return new Schemas(Naming.named(property(registry, "spring.jackson.property-naming-strategy")));
  }

  private static String property(Object registry, String name) {
    Object environment = Reflect.chain(registry, "getApplicationContext", "getEnvironment");
    Object value = Reflect.call(environment, "getProperty", name);
    return value == null ? "" : value.toString();
  }

  private List<Object> condition(String kind, String getter) {
    return Reflect.items(Reflect.chain(conditions, "get" + kind + "Condition", getter));
  }

  /** Spring has its own ways to these, such as the debug information of older apps. */
  private static List<Object> parameterNames(RouteHooks.Mapping mapping) {
    try {
      ClassLoader loader = mapping.registry.getClass().getClassLoader();
      Class<?> finder = loader.loadClass("org.springframework.core.DefaultParameterNameDiscoverer");
      Object instance = finder.getConstructor().newInstance();
      return Reflect.items(Reflect.call(instance, "getParameterNames", mapping.method));
    } catch (ReflectiveOperationException missing) {
      return Collections.emptyList();
    }
  }
}
