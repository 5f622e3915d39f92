package tapfuzz.agent.routes;

import java.lang.instrument.Instrumentation;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import tapfuzz.runtime.Feature;
import tapfuzz.runtime.Journal;
import tapfuzz.runtime.hooks.RouteHooks;
import tapfuzz.runtime.schema.Json;

/** The routes that the app's own classes declare, as an OpenAPI document. */
public final class Routes {
  private final Predicate<String> isApp;
  private final Instrumentation instrumentation;

  public Routes(Predicate<String> isApp, Instrumentation instrumentation) {
    this.isApp = isApp;
    this.instrumentation = instrumentation;
  }

  /** Null if there are none. */
  public String document() {
    List<Route> routes = new ArrayList<>();
    if (Feature.ROUTES.isOn()) {
      reading("the app", () -> routes.addAll(all()));
    }
    if (routes.isEmpty()) {
      return null;
    }
    routes.sort(Comparator.comparing(route -> route.base + route.path + " " + route.method));
    String first = routes.get(0).base;
    String base = routes.stream().allMatch(route -> route.base.equals(first)) ? first : "";
    Map<String, Object> paths = Json.object();
    Map<String, Route> distinct = new HashMap<>();
    for (Route route : routes) {
      String path = route.base.substring(base.length()) + route.path;
      Route whole = distinct.merge(route.method + path, route, Route::absorb);
      Json.under(paths, path).put(route.method, whole.operation());
    }
    Map<String, Object> document = Json.object("openapi", "3.0.3");
    document.put("info", Json.object("title", "The routes of the app", "version", "1"));
    document.put("servers", Collections.singleton(Json.object("url", base.isEmpty() ? "/" : base)));
    document.put("paths", paths);
    return Json.write(document);
  }

  private List<Route> all() {
    List<Route> routes = new ArrayList<>();
    for (RouteHooks.Mapping mapping : RouteHooks.MAPPINGS) {
      String owner = mapping.owner().getName();
      if (isApp.test(owner) || isApp.test(mapping.method.getDeclaringClass().getName())) {
        reading(owner, () -> SpringRoutes.add(mapping, routes));
      }
    }
    for (Object mapping : RouteHooks.ROUTERS) {
      reading("a RouterFunction", () -> FunctionalRoutes.add(mapping, routes));
    }
    List<Class<?>> classes = new ArrayList<>();
    for (Class<?> loaded : instrumentation.getAllLoadedClasses()) {
      if (isApp.test(loaded.getName())) {
        classes.add(loaded);
      }
    }
    classes.sort(Comparator.comparing(Class::getName));
    Servlets servlets = new Servlets();
    JaxRsRoutes resources = new JaxRsRoutes(servlets.baseOfResources(classes), routes);
    for (Class<?> type : classes) {
      reading(type.getName(), () -> resources.add(type));
      reading(type.getName(), () -> servlets.add(type, routes));
    }
    return routes;
  }

  private static void reading(String className, Runnable reader) {
    try {
      reader.run();
    } catch (RuntimeException | LinkageError unreadable) {
      Journal.notice("cannot read the routes of " + className + ": " + unreadable);
    }
  }
}
