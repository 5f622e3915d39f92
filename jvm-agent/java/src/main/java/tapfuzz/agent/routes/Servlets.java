package tapfuzz.agent.routes;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.hooks.RouteHooks;
import tapfuzz.runtime.schema.Notes;

/** Where the servlets are mapped: the app's own, and those of its frameworks. */
final class Servlets {
  private static final String RESOURCE_SERVLETS = "jersey|Jersey|resteasy|cxf";

  private final List<Object> contexts = new ArrayList<>(RouteHooks.SERVLET_CONTEXTS);

  /** The path within a context of the first servlet whose class matches, or else nothing. */
  static String pathOf(Object context, String className) {
    for (Object servlet : registrations(context, ".*(" + className + ").*")) {
      for (Object mapping : Reflect.items(Reflect.call(servlet, "getMappings"))) {
        return mapping.toString().replaceFirst("/?\\*.*|/$", "");
      }
    }
    return "";
  }

  String baseOfResources(List<Class<?>> classes) {
    String contextPath = "";
    for (Object context : contexts) {
      if (!registrations(context, ".*(" + RESOURCE_SERVLETS + ").*").isEmpty()) {
        return Reflect.call(context, "getContextPath") + pathOf(context, RESOURCE_SERVLETS);
      }
      contextPath =
          context == null ? contextPath : (String) Reflect.call(context, "getContextPath");
    }
    for (Class<?> type : classes) {
      String path = new Notes(type).text("ApplicationPath", "value");
      if (path != null) {
        return Route.join(contextPath, path.replace("*", ""));
      }
    }
    return contextPath;
  }

  /** A servlet declares no parameters. It asks for them as it runs. */
  void add(Class<?> type, List<Route> routes) {
    for (Object context : contexts) {
      String base = String.valueOf(Reflect.call(context, "getContextPath"));
      for (Object servlet : registrations(context, "\\Q" + type.getName() + "\\E")) {
        for (Object mapping : Reflect.items(Reflect.call(servlet, "getMappings"))) {
          for (String verb : verbsOf(type)) {
            routes.add(new Route(base, verb, mapping.toString()));
          }
        }
      }
    }
  }

  private static List<String> verbsOf(Class<?> servlet) {
    List<String> verbs = new ArrayList<>();
    for (Class<?> type : Route.lineage(servlet)) {
      boolean isOwn = !type.getName().matches("(javax?|jakarta)\\..*");
      for (Method method : isOwn ? type.getDeclaredMethods() : new Method[0]) {
        if (method.getName().matches("do(Get|Post|Put|Patch|Delete)")) {
          verbs.add(method.getName().substring("do".length()));
        } else if (method.getName().equals("service")) {
          Collections.addAll(verbs, "Get", "Post");
        }
      }
    }
    return verbs;
  }

  private static List<Object> registrations(Object context, String className) {
    Object all = Reflect.call(context, "getServletRegistrations");
    List<Object> found = Reflect.items(all == null ? null : ((Map<?, ?>) all).values());
    found.removeIf(one -> !String.valueOf(Reflect.call(one, "getClassName")).matches(className));
    return found;
  }
}
