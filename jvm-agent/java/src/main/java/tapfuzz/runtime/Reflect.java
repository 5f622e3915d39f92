package tapfuzz.runtime;

import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Asks the objects of libraries, which the agent cannot link to and whose versions differ. Whatever
 * is missing or fails gives null, and so does asking null.
 */
public final class Reflect {
  private static final ClassValue<Map<String, List<Method>>> METHODS =
      new ClassValue<Map<String, List<Method>>>() {
        @Override
        protected Map<String, List<Method>> computeValue(Class<?> type) {
          return new ConcurrentHashMap<>();
        }
      };

  private Reflect() {}

  /** Calls a public method. */
  public static Object call(Object receiver, String name, Object... arguments) {
    if (receiver == null) {
      return null;
    }
    try {
      Class<?> type = receiver.getClass();
      for (Method method : METHODS.get(type).computeIfAbsent(name, n -> named(type, n))) {
        if (takes(method, arguments)) {
          return method.invoke(receiver, arguments);
        }
      }
    } catch (ReflectiveOperationException | RuntimeException | LinkageError failure) {
      Throwables.forget(failure);
      Throwables.forget(failure.getCause());
    }
    return null;
  }

  /** The answer of the first of these methods that gives one. */
  public static Object first(Object receiver, String... names) {
    Object answer = null;
    for (int i = 0; answer == null && i < names.length; i++) {
      answer = call(receiver, names[i]);
    }
    return answer;
  }

  /** Calls each method on the answer of the one before. */
  public static Object chain(Object receiver, String... names) {
    for (String name : names) {
      receiver = call(receiver, name);
    }
    return receiver;
  }

  /** The items of an answer that is an array of objects or a collection. */
  public static List<Object> items(Object answer) {
    if (answer instanceof Object[]) {
      return Arrays.asList((Object[]) answer);
    }
    List<Object> items = new ArrayList<>();
    (answer instanceof Iterable ? (Iterable<?>) answer : Collections.emptyList())
        .forEach(items::add);
    return items;
  }

  public static Object field(Object owner, String name) {
    for (Class<?> type = owner.getClass(); type != null; type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        if (field.getName().equals(name)) {
          return read(owner, field);
        }
      }
    }
    return null;
  }

  public static Object read(Object owner, Field field) {
    try {
      field.setAccessible(true);
      return field.get(owner);
    } catch (IllegalAccessException | RuntimeException closed) {
      Throwables.forget(closed);
      return null;
    }
  }

  /** Those of interfaces come first, since the class itself may be closed to us. */
  private static List<Method> named(Class<?> type, String name) {
    List<Method> found = new ArrayList<>();
    for (Class<?> above = type; above != null; above = above.getSuperclass()) {
      for (Class<?> face : above.getInterfaces()) {
        collect(face, name, found);
      }
    }
    collect(type, name, found);
    return found;
  }

  private static void collect(Class<?> type, String name, List<Method> found) {
    for (Method method : type.getMethods()) {
      if (method.getName().equals(name)) {
        Class<?> owner = method.getDeclaringClass();
        if (!Modifier.isPublic(owner.getModifiers()) && owner.getClassLoader() != null) {
          method.setAccessible(true);
        }
        found.add(method);
      }
    }
  }

  private static boolean takes(Method method, Object[] arguments) {
    boolean takes = method.getParameterCount() == arguments.length;
    for (int i = 0; takes && i < arguments.length; i++) {
      MethodType parameter = MethodType.methodType(method.getParameterTypes()[i]);
      takes = parameter.wrap().returnType().isInstance(arguments[i]);
    }
    return takes;
  }
}
