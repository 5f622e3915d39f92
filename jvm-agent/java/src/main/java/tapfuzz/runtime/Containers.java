package tapfuzz.runtime;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;

/** Looks into the collections and maps for which looking is known to have no effect. */
public final class Containers {
  private static final int MOST = 128;

  private static final String[] HARMLESS =
      ("java.util. kotlin.collections. com.google.common.collect. com.google.gson. "
              + "com.sun.net.httpserver. org.apache.catalina.util. org.eclipse.jetty.util. "
              + "org.glassfish.jersey.internal.util. javax.ws.rs.core. jakarta.ws.rs.core. "
              + "org.springframework.util. org.springframework.http. net.minidev.json.")
          .split(" ");

  /** A subclass counts if it leaves the way in alone, as one that only fills itself does. */
  private static final ClassValue<Boolean> IS_HARMLESS =
      new ClassValue<Boolean>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          boolean isMap = Map.class.isAssignableFrom(type);
          if (!(isMap || Collection.class.isAssignableFrom(type))
              || WeakHashMap.class.isAssignableFrom(type)
              || IdentityHashMap.class.isAssignableFrom(type)) {
            return false;
          }
          try {
            return isKnown(type.getMethod(isMap ? "keySet" : "iterator").getDeclaringClass())
                && isKnown(type.getMethod("size").getDeclaringClass())
                && (isKnown(type) || !type.getSuperclass().getSimpleName().startsWith("Abstract"));
          } catch (NoSuchMethodException | LinkageError unknown) {
            return false;
          }
        }
      };

  private Containers() {}

  public static boolean isReadable(Object container) {
    return container != null && IS_HARMLESS.get(container.getClass());
  }

  /** The first items of an array or a collection, or keys of a map. Null for anything else. */
  public static List<Object> members(Object container) {
    if (container instanceof Object[]) {
      return first(Arrays.asList((Object[]) container).iterator());
    }
    if (!isReadable(container)) {
      return null;
    }
    boolean isMap = container instanceof Map;
    return first((isMap ? ((Map<?, ?>) container).keySet() : (Collection<?>) container).iterator());
  }

  /** Null if another thread is changing them. */
  public static List<Object> first(Iterator<?> items) {
    List<Object> first = new ArrayList<>();
    try {
      while (first.size() < MOST && items.hasNext()) {
        first.add(items.next());
      }
      return first;
    } catch (RuntimeException changed) {
      Throwables.forget(changed);
      return null;
    }
  }

  /** Those of the members that have a text. */
  public static List<String> texts(List<Object> members) {
    List<String> texts = new ArrayList<>();
    for (Object member : members) {
      String text = Seen.text(member);
      if (text != null) {
        texts.add(text);
      }
    }
    return texts;
  }

  private static boolean isKnown(Class<?> type) {
    for (String prefix : HARMLESS) {
      if (type.getName().startsWith(prefix)) {
        return true;
      }
    }
    return false;
  }
}
