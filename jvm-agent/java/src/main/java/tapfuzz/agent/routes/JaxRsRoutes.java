package tapfuzz.agent.routes;

import java.lang.annotation.Annotation;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.schema.Generic;
import tapfuzz.runtime.schema.Naming;
import tapfuzz.runtime.schema.Notes;
import tapfuzz.runtime.schema.Schemas;

/** The routes of JAX-RS resources, read from their annotations whatever serves them. */
final class JaxRsRoutes {
  private static final int DEEPEST_LOCATOR = 4;

  private static final String[][] PLACES = {
    {"PathParam", "path"},
    {"QueryParam", "query"},
    {"HeaderParam", "header"},
    {"CookieParam", "cookie"},
    {"FormParam", "form"},
    {"FormDataParam", "form"}
  };

  private final String base;
  private final List<Route> routes;

  JaxRsRoutes(String base, List<Route> routes) {
    this.base = base;
    this.routes = routes;
  }

  void add(Class<?> type) {
    Notes notes = notesOf(type);
    if (notes.has("Path") && !Modifier.isAbstract(type.getModifiers())) {
      addResource(type, pathOf(notes), DEEPEST_LOCATOR);
    }
  }

  private void addResource(Class<?> type, String path, int depth) {
    Method[] methods = type.getMethods();
    Arrays.sort(methods, Comparator.comparing(Method::toString));
    for (Method method : methods) {
      Notes notes = method.isBridge() ? new Notes() : Route.notesOf(method, -1);
      String whole = Route.join(path, pathOf(notes));
      String verb = null;
      for (Annotation annotation : notes.all()) {
        String marked = new Notes(annotation.annotationType()).text("HttpMethod", "value");
        verb = marked == null ? verb : marked;
      }
      if (verb != null) {
        routes.add(describe(new Route(base, verb, whole), type, method, notes));
      } else if (notes.has("Path") && depth > 0) {
        Generic located = Generic.of(method.getGenericReturnType());
        addResource(
            (located.raw == Class.class ? located.argument(0) : located).raw, whole, depth - 1);
      }
    }
  }

  private static Route describe(Route route, Class<?> resource, Method method, Notes notes) {
    Notes consuming = notes.has("Consumes") ? notes : notesOf(resource);
    Generic owner = Generic.of(resource);
    addFields(route, owner);
    for (int i = 0; i < method.getParameterCount(); i++) {
      Notes own = Route.notesOf(method, i);
      Generic type = owner.resolve(method.getGenericParameterTypes()[i]);
      if (own.has("BeanParam")) {
        addFields(route, type);
      } else if (!addParameter(route, type, own) && !own.has("Context", "Suspended", "Auth")) {
        route.takes(new Schemas(Naming.PLAIN).of(type, own));
      }
    }
    route.consumes(Reflect.items(consuming.value("Consumes", "value")));
    route.returns(owner.resolve(method.getGenericReturnType()), new Schemas(Naming.PLAIN));
    return route;
  }

  private static void addFields(Route route, Generic bean) {
    for (Class<?> type : Route.lineage(bean.raw)) {
      for (Field field : type.getDeclaredFields()) {
        addParameter(route, bean.resolve(field.getGenericType()), new Notes(field));
      }
    }
  }

  private static boolean addParameter(Route route, Generic type, Notes notes) {
    for (String[] place : PLACES) {
      String name = notes.text(place[0], "value");
      if (name != null) {
        route.add(place[1], name, false, new Schemas(Naming.PLAIN).of(type, notes));
        return true;
      }
    }
    return notes.has("MatrixParam");
  }

  private static String pathOf(Notes notes) {
    String path = notes.text("Path", "value");
    return path == null ? "" : path;
  }

  private static Notes notesOf(Class<?> type) {
    return new Notes(Route.lineage(type).toArray(new Class<?>[0]));
  }
}
