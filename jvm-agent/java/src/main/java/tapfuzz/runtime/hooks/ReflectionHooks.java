package tapfuzz.runtime.hooks;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.BiFunction;
import tapfuzz.runtime.Feature;
import tapfuzz.runtime.Needs;
import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.Seen;
import tapfuzz.runtime.Target;
import tapfuzz.runtime.Throwables;
import tapfuzz.runtime.schema.JsonTypes;

/** Hands a call that the app makes by reflection to the hook of the method that it calls. */
public final class ReflectionHooks {
  private static final String INVOKE = "java/lang/reflect/Method.invoke";

  private static volatile BiFunction<Method, Boolean, Method> hooks = (method, after) -> null;

  private ReflectionHooks() {}

  /** {@code finder} gives the hook that runs before a method or else after it, or null. */
  public static void use(BiFunction<Method, Boolean, Method> finder) {
    hooks = finder;
  }

  @Hook(kind = Hook.Kind.PARSE, methods = INVOKE)
  public static void before(Method method, Object receiver, Object[] arguments, int id) {
    forward(false, null, method, receiver, arguments, id);
  }

  /** It has as many outcomes as any hook. */
  @Hook(kind = Hook.Kind.ORDER, methods = INVOKE)
  public static void after(
      Object result, Method method, Object receiver, Object[] arguments, int id) {
    forward(true, result, method, receiver, arguments, id);
  }

  /** As with a cast that is written out, a type that JSON is parsed into tells what to send. */
  @Hook(kind = Hook.Kind.PARSE, methods = "java/lang/Class.{isInstance,cast}")
  public static void cast(Class<?> type, Object value, int id) {
    if (type != null
        && Outcomes.decide(type.isInstance(value), id) == id
        && value != null
        && Feature.JSON.isOn()
        && Outcomes.affords(id, Needs.WORK)) {
      String schema = JsonTypes.schemaOf(type.getName().replace('.', '/'));
      if (schema != null) {
        Needs.fits(id, Seen.of(value), schema);
      }
    }
  }

  private static void forward(
      boolean after, Object result, Method method, Object receiver, Object[] arguments, int id) {
    Method hook = method != null && Outcomes.affords(id, 1024) ? hooks.apply(method, after) : null;
    if (hook == null) {
      return;
    }
    List<Object> all = new ArrayList<>();
    if (after) {
      all.add(result);
    }
    if (!Modifier.isStatic(method.getModifiers())) {
      all.add(receiver);
    }
    Collections.addAll(all, arguments == null ? new Object[0] : arguments);
    all.subList(Math.min(all.size(), hook.getParameterCount() - 1), all.size()).clear();
    all.add(id);
    Target.of(id).owner = method.getDeclaringClass().getName().replace('.', '/');
    Target.of(id).method = method.getName();
    try {
      hook.invoke(null, all.toArray());
    } catch (ReflectiveOperationException | IllegalArgumentException unfit) {
      // The app's own call is about to be refused for the same reason.
      Throwables.forget(unfit);
      Throwables.forget(unfit.getCause());
    }
  }
}
