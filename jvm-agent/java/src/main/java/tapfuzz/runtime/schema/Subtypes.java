package tapfuzz.runtime.schema;

import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import tapfuzz.runtime.Reflect;

/** The classes among which Jackson chooses for a declared type, and how a document names one. */
final class Subtypes {
  /** Those that can be made, with their names. Empty for a type that is not polymorphic. */
  final Map<Class<?>, String> names = new LinkedHashMap<>();

  private final Notes notes = new Notes();
  private final Map<Class<?>, String> listed = new LinkedHashMap<>();
  private final String use;

  Subtypes(Class<?> declared) {
    List<Class<?>> above = new ArrayList<>(Collections.singleton(declared));
    for (int i = 0; i < above.size(); i++) {
      Class<?> type = above.get(i);
      notes.add(type);
      Collections.addAll(above, type.getInterfaces());
      if (type.getSuperclass() != null) {
        above.add(type.getSuperclass());
      }
    }
    use = String.valueOf(notes.value("JsonTypeInfo", "use"));
    if (!use.matches("NAME|SIMPLE_NAME|CLASS|DEDUCTION") || isIncludedAs("EXTERNAL_PROPERTY")) {
      return;
    }
    above.forEach(this::list);
    listed.forEach(
        (type, name) -> {
          if (declared.isAssignableFrom(type) && !Modifier.isAbstract(type.getModifiers())) {
            names.put(type, name);
          }
        });
    if (names.isEmpty() && !Modifier.isAbstract(declared.getModifiers())) {
      names.put(declared, nameOf(declared));
    }
  }

  /** Adds the name of a class to the schema of its properties. */
  Map<String, Object> named(Class<?> type, Map<String, Object> bean) {
    String name = names.get(type);
    Map<String, Object> tag = Json.object("type", "string", "enum", Collections.singleton(name));
    if (use.equals("DEDUCTION")) {
      return bean;
    }
    if (isIncludedAs("WRAPPER_ARRAY")) {
      List<Object> both = Reflect.items(new Object[] {tag, bean});
      return Json.object("type", "array", "prefixItems", both, "minItems", 2, "maxItems", 2);
    }
    if (isIncludedAs("WRAPPER_OBJECT")) {
      return requiring(name, bean, Json.object("type", "object"));
    }
    String key = notes.text("JsonTypeInfo", "property");
    return requiring(key != null ? key : use.equals("CLASS") ? "@class" : "@type", tag, bean);
  }

  private static Map<String, Object> requiring(String key, Object value, Map<String, Object> bean) {
    Json.under(bean, "properties").put(key, value);
    List<Object> required = Reflect.items(bean.get("required"));
    if (!required.contains(key)) {
      required.add(key);
    }
    bean.put("required", required);
    return bean;
  }

  private void list(Class<?> parent) {
    for (Object subtype : Reflect.items(new Notes(parent).value("JsonSubTypes", "value"))) {
      List<Object> given = new ArrayList<>(Reflect.items(Reflect.call(subtype, "names")));
      given.add(0, Reflect.call(subtype, "name"));
      given.remove("");
      Class<?> type = (Class<?>) Reflect.call(subtype, "value");
      add(type, given.isEmpty() || use.equals("CLASS") ? nameOf(type) : (String) given.get(0));
    }
    if (!Schemas.isJdk(parent)) {
      for (Object permitted : Reflect.items(Reflect.call(parent, "getPermittedSubclasses"))) {
        add((Class<?>) permitted, nameOf((Class<?>) permitted));
      }
    }
  }

  private void add(Class<?> type, String name) {
    if (listed.putIfAbsent(type, name) == null) {
      list(type);
    }
  }

  private String nameOf(Class<?> type) {
    String full = type.getName();
    String own = new Notes(type).text("JsonTypeName", "value");
    if (use.equals("CLASS")) {
      return full;
    }
    String usual =
        use.equals("NAME") ? full.substring(full.lastIndexOf('.') + 1) : type.getSimpleName();
    return own == null ? usual : own;
  }

  private boolean isIncludedAs(String way) {
    return way.equals(String.valueOf(notes.value("JsonTypeInfo", "include")));
  }
}
