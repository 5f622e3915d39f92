package tapfuzz.runtime.hooks;

import java.lang.reflect.Method;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import tapfuzz.runtime.Reflect;

/** Keeps what frameworks register as they start. It is read only if tapfuzz asks for routes. */
public final class RouteHooks {
  /** One method of a controller, as Spring MVC or WebFlux maps it. */
  public static final class Mapping {
    public final Object registry;
    private final Object handler;
    public final Method method;
    public final Object conditions;

    Mapping(Object registry, Object handler, Method method, Object conditions) {
      this.registry = registry;
      this.handler = handler;
      this.method = method;
      this.conditions = conditions;
    }

    /** The controller's class, which may have inherited the method. */
    public Class<?> owner() {
      Object type =
          Reflect.call(Reflect.call(registry, "getApplicationContext"), "getType", handler);
      Class<?> declaring = method.getDeclaringClass();
      boolean isHeir = type instanceof Class && declaring.isAssignableFrom((Class<?>) type);
      Class<?> owner = isHeir ? (Class<?>) type : declaring;
      // Spring's proxy is a subclass.
      return owner.getName().contains("$$") ? owner.getSuperclass() : owner;
    }
  }

  public static final Queue<Mapping> MAPPINGS = new ConcurrentLinkedQueue<>();
  public static final Queue<Object> ROUTERS = new ConcurrentLinkedQueue<>();
  public static final Set<Object> SERVLET_CONTEXTS =
      Collections.synchronizedSet(Collections.newSetFromMap(new IdentityHashMap<>()));

  private RouteHooks() {}

  @Hook(
      kind = Hook.Kind.ENTER,
      methods =
          "org/springframework/web/{servlet/handler,reactive/result/method}"
              + "/AbstractHandlerMethodMapping.registerHandlerMethod")
  public static void mapped(Object registry, Object handler, Method method, Object conditions) {
    MAPPINGS.add(new Mapping(registry, handler, method, conditions));
  }

  @Hook(
      kind = Hook.Kind.ENTER,
      methods =
          "org/springframework/web/{servlet/function,reactive/function/server}/support"
              + "/RouterFunctionMapping.afterPropertiesSet")
  public static void routed(Object mapping) {
    ROUTERS.add(mapping);
  }

  @Hook(kind = Hook.Kind.ENTER, methods = "{javax,jakarta}/servlet/GenericServlet.init")
  public static void initialised(Object servlet, Object config) {
    SERVLET_CONTEXTS.add(Reflect.call(config, "getServletContext"));
  }

  /** A servlet may wait for its first request, so Tomcat's contexts are taken as they are used. */
  @Hook(kind = Hook.Kind.LEAVE, methods = "org/apache/catalina/core/ApplicationContext.getFacade")
  public static void used(Object facade, Object context) {
    SERVLET_CONTEXTS.add(facade);
  }
}
