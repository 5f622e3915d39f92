package tapfuzz.agent.routes;

import java.lang.reflect.Proxy;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.function.BiConsumer;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.schema.Json;

/**
 * The routes of a {@code RouterFunction} of Spring MVC or WebFlux. Its handlers declare no types,
 * so their inputs are left to the hooks that see them being read.
 */
final class FunctionalRoutes {
  /** One way to meet a predicate. */
  private static final class Way {
    String path = "";
    List<Object> verbs = Collections.emptyList();

    /** Each is a place, a name and a value. */
    final List<String[]> inputs = new ArrayList<>();

    Way and(Way other) {
      Way both = new Way();
      both.path = other.path.isEmpty() ? path : Route.join(path, other.path);
      both.verbs = other.verbs.isEmpty() ? verbs : other.verbs;
      both.inputs.addAll(inputs);
      both.inputs.addAll(other.inputs);
      return both;
    }
  }

  private final Object mapping;
  private final List<Route> routes;

  /** The ways into each nest that is open, the innermost first. */
  private final Deque<List<Way>> nests = new ArrayDeque<>();

  private FunctionalRoutes(Object mapping, List<Route> routes) {
    this.mapping = mapping;
    this.routes = routes;
    nests.push(Collections.singletonList(new Way()));
  }

  static void add(Object mapping, List<Route> routes) {
    FunctionalRoutes reader = new FunctionalRoutes(mapping, routes);
    reader.visit(Reflect.call(mapping, "getRouterFunction"), "RouterFunctions", reader::take);
  }

  private void take(String event, Object[] arguments) {
    if (event.equals("startNested")) {
      nests.push(both(nests.peek(), waysOf(arguments[0])));
    } else if (event.equals("endNested")) {
      nests.pop();
    } else if (event.equals("route")) {
      for (Way way : both(nests.peek(), waysOf(arguments[0]))) {
        for (Object verb : way.verbs.isEmpty() ? SpringRoutes.ANY_VERB : way.verbs) {
          routes.add(describe(verb.toString(), way));
        }
      }
    }
  }

  private Route describe(String verb, Way way) {
    Route route = new Route(SpringRoutes.baseOf(mapping), verb, way.path);
    for (String[] input : way.inputs) {
      // Of several media types, Spring gives the text of their set.
      String[] values = input[2].replaceAll("^\\[|]$", "").split(", ");
      if (input[1].equalsIgnoreCase("Content-Type")) {
        route.consumes(Arrays.asList((Object[]) values));
      } else if (!input[1].equalsIgnoreCase("Accept")) {
        route.require(input[0], input[1], input[2]);
      }
    }
    if (route.mayHaveBody()) {
      route.takes(Json.object("type", "object"));
    }
    return route;
  }

  /** Spring tells of a predicate's operands before the end of their operator. */
  private List<Way> waysOf(Object predicate) {
    Deque<List<Way>> operands = new ArrayDeque<>();
    visit(
        predicate,
        "RequestPredicates",
        (event, arguments) -> {
          if (event.equals("endAnd")) {
            List<Way> right = operands.pop();
            operands.push(both(operands.pop(), right));
          } else if (event.equals("endOr")) {
            List<Way> right = operands.pop();
            operands.peek().addAll(right);
          } else if (event.equals("endNegate")) {
            operands.pop();
            operands.push(new ArrayList<>(Collections.singleton(new Way())));
          } else if (arguments != null) {
            operands.push(new ArrayList<>(Collections.singleton(wayOf(event, arguments))));
          }
        });
    return operands.pop();
  }

  private static Way wayOf(String event, Object[] arguments) {
    Way way = new Way();
    if (event.equals("method")) {
      way.verbs = Reflect.items(arguments[0]);
    } else if (event.equals("path")) {
      way.path = (String) arguments[0];
    } else if (event.matches("header|param|queryParam")) {
      String place = event.equals("header") ? event : "query";
      way.inputs.add(new String[] {place, (String) arguments[0], (String) arguments[1]});
    }
    return way;
  }

  private static List<Way> both(List<Way> first, List<Way> second) {
    List<Way> ways = new ArrayList<>();
    first.forEach(left -> second.forEach(right -> ways.add(left.and(right))));
    return ways;
  }

  /** Has {@code subject} accept the visitor that Spring declares in {@code owner}. */
  private void visit(Object subject, String owner, BiConsumer<String, Object[]> listener) {
    Class<?> type = mapping.getClass();
    while (!type.getName().endsWith(".support.RouterFunctionMapping")) {
      type = type.getSuperclass();
    }
    String name = type.getName().replace("support.RouterFunctionMapping", owner + "$Visitor");
    try {
      Object visitor =
          Proxy.newProxyInstance(
              type.getClassLoader(),
              new Class<?>[] {Class.forName(name, false, type.getClassLoader())},
              (proxy, method, arguments) -> {
                listener.accept(method.getName(), arguments);
                return null;
              });
      Reflect.call(subject, "accept", visitor);
    } catch (ClassNotFoundException old) {
      throw new IllegalStateException("this version of Spring does not list them", old);
    }
  }
}
