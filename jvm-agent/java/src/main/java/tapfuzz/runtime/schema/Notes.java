package tapfuzz.runtime.schema;

import java.lang.annotation.Annotation;
import java.lang.reflect.AnnotatedElement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import tapfuzz.runtime.Reflect;

/** Annotations by their simple names, so that javax and jakarta, or Jackson 2 and 3, are one. */
public final class Notes {
  private final Map<String, Annotation> byName = new LinkedHashMap<>();

  public Notes(AnnotatedElement... elements) {
    for (AnnotatedElement element : elements) {
      add(element);
    }
  }

  /** The first of a name stands. */
  public Notes add(Annotation... annotations) {
    for (Annotation annotation : annotations) {
      byName.putIfAbsent(annotation.annotationType().getSimpleName(), annotation);
    }
    return this;
  }

  public Notes add(AnnotatedElement element) {
    return add(element.getAnnotations());
  }

  public boolean has(String... names) {
    for (String name : names) {
      if (byName.containsKey(name)) {
        return true;
      }
    }
    return false;
  }

  /** Null if the annotation or its attribute is missing. */
  public Object value(String name, String attribute) {
    return Reflect.call(byName.get(name), attribute);
  }

  /** The first of these attributes that is set, or else null. */
  public String text(String name, String... attributes) {
    for (String attribute : attributes) {
      Object value = value(name, attribute);
      if (value instanceof String && !((String) value).isEmpty()) {
        return (String) value;
      }
    }
    return null;
  }

  public List<Annotation> all() {
    return new ArrayList<>(byName.values());
  }

  @Override
  public String toString() {
    return byName.keySet().toString();
  }
}
