package tapfuzz.runtime;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.regex.Pattern;

/** Looks into the collections and maps for which looking is known to have no effect. */
public final class Containers {
  private static final int MOST = 128;

  private static final String[] HARMLESS =
      ("java.util. kotlin.collections. com.google.common.collect. com.google.gson. "
              + "com.sun.net.httpserver. org.apache.catalina.util. org.eclipse.jetty.util. "
              + "org.glassfish.jersey.internal.util. javax.ws.rs.core. jakarta.ws.rs.core. "
              + "org.springframework.util. org.springframework.http. net.minidev.json.")
          .split(" ");

  /** The methods through which a container is read. */
  private static final List<String> WAYS_IN =
      Arrays.asList("iterator listIterator keySet navigableKeySet entrySet values size".split(" "));

  /** The views of these read their owner's storage, and call none of its methods. */
  private static final List<Class<?>> PLAIN =
      Arrays.asList(
          ArrayList.class,
          HashMap.class,
          LinkedHashMap.class,
          ConcurrentHashMap.class,
          CopyOnWriteArrayList.class);

  private static final Pattern CALLBACK =
      Pattern.compile(
          "java\\.lang\\.Iterable|java\\.util\\.Iterator|"
              + "(java\\.util\\.function|kotlin\\.jvm\\.functions|com\\.google\\.common)\\..*");

  private static final int DEEPEST = 6;

  /**
   * The fields that a wrapper or a view is read through: none for a plain container, and null for a
   * class that is never read.
   */
  private static final ClassValue<Field[]> BACKING =
      new ClassValue<Field[]>() {
        @Override
        protected Field[] computeValue(Class<?> type) {
          try {
            Class<?> known = isContainer(type) ? knownBase(type) : null;
            return known == null ? null : backing(known);
          } catch (RuntimeException | LinkageError closed) {
            Throwables.forget(closed);
            return null;
          }
        }
      };

  private Containers() {}

  public static boolean isReadable(Object container) {
    return container != null && isReadable(container, DEEPEST);
  }

  private static boolean isReadable(Object container, int depth) {
    Field[] backing = BACKING.get(container.getClass());
    if (backing == null || depth == 0) {
      return false;
    }
    for (Field field : backing) {
      Object behind = Reflect.read(container, field);
      if (behind != null && !isReadable(behind, depth - 1)) {
        return false;
      }
    }
    return true;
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

  private static boolean isContainer(Class<?> type) {
    return Map.class.isAssignableFrom(type) || Collection.class.isAssignableFrom(type);
  }

  /** A subclass counts if it leaves the ways in alone, as one that only fills itself does. */
  private static Class<?> knownBase(Class<?> type) {
    for (; type != null && !isKnown(type); type = type.getSuperclass()) {
      for (Method method : type.getDeclaredMethods()) {
        if (WAYS_IN.contains(method.getName())) {
          return null;
        }
      }
    }
    // A range of a sorted map compares keys as it is read.
    boolean isHarmless =
        type != null
            && !Modifier.isAbstract(type.getModifiers())
            && !type.getName().endsWith("SubMap")
            && type != WeakHashMap.class
            && type != IdentityHashMap.class;
    return isHarmless ? type : null;
  }

  /** Fields that can change only cache a container's own views, but for the map of a tree set. */
  private static Field[] backing(Class<?> known) {
    List<Field> backing = new ArrayList<>();
    for (Class<?> type = known; type != null; type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        Class<?> held = field.getType();
        if (!Modifier.isStatic(field.getModifiers())
            && (Modifier.isFinal(field.getModifiers()) || type == TreeSet.class)
            && !PLAIN.contains(held)
            && (isContainer(held) || CALLBACK.matcher(held.getName()).matches())) {
          field.setAccessible(true);
          backing.add(field);
        }
      }
    }
    return backing.toArray(new Field[0]);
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
