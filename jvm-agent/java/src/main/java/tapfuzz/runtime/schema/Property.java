package tapfuzz.runtime.schema;

import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A property of a bean, with the annotations of its field, accessors and constructor parameter. */
public final class Property {
  public final String name;
  public final Type type;
  public final Notes notes = new Notes();
  private boolean isExposed;

  private Property(String name, Type type) {
    this.name = name;
    this.type = type;
  }

  /** Those that a JSON library would read, in the order of their fields. */
  public static List<Property> of(Class<?> bean, Naming naming) {
    Map<String, Property> found = new LinkedHashMap<>();
    List<Class<?>> classes = new ArrayList<>();
    for (Class<?> type = bean; type != null && !Schemas.isJdk(type); type = type.getSuperclass()) {
      classes.add(0, type);
    }
    for (Class<?> type : classes) {
      addFields(type, found);
    }
    if (!naming.takesAllFields) {
      addParameters(bean, found);
      addAccessors(bean, found);
    }
    List<Property> all = new ArrayList<>(found.values());
    all.removeIf(property -> !naming.takesAllFields && naming != Naming.JAXB && !property.isRead());
    return all;
  }

  String key(Naming naming) {
    String key = notes.text(naming.takesAllFields ? "SerializedName" : "JsonProperty", "value");
    key = key == null ? notes.text("JsonSetter", "value") : key;
    key = key == null && naming.takesAllFields ? notes.text("Json", "name") : key;
    return key == null ? naming.spell(name) : key;
  }

  private boolean isRead() {
    return (isExposed || notes.has("JsonProperty", "JacksonXmlProperty"))
        && !Boolean.TRUE.equals(notes.value("JsonIgnore", "value"))
        && !notes.has("JsonBackReference", "JsonAnySetter");
  }

  private static void addFields(Class<?> type, Map<String, Property> found) {
    for (Field field : type.getDeclaredFields()) {
      int modifiers = field.getModifiers();
      if ((modifiers & (Modifier.STATIC | Modifier.TRANSIENT)) == 0 && !field.isSynthetic()) {
        Property property = new Property(field.getName(), field.getGenericType());
        property.notes.add(field);
        property.isExposed = Modifier.isPublic(modifiers);
        found.put(property.name, property);
      }
    }
  }

  /** Parameters mostly have no names, but those of records and data classes follow the fields. */
  private static void addParameters(Class<?> bean, Map<String, Property> found) {
    List<Property> fields = new ArrayList<>(found.values());
    for (Constructor<?> constructor : bean.getDeclaredConstructors()) {
      Parameter[] parameters = constructor.getParameters();
      boolean follows = parameters.length == fields.size();
      for (int i = 0; follows && i < parameters.length; i++) {
        follows = parameters[i].getParameterizedType().equals(fields.get(i).type);
      }
      for (int i = 0; i < parameters.length; i++) {
        String key = new Notes(parameters[i]).text("JsonProperty", "value");
        Type type = parameters[i].getParameterizedType();
        if (follows || key != null) {
          Property property =
              follows ? fields.get(i) : found.computeIfAbsent(key, k -> new Property(k, type));
          property.notes.add(parameters[i]);
          property.isExposed = true;
        }
      }
    }
  }

  private static void addAccessors(Class<?> bean, Map<String, Property> found) {
    Method[] methods = bean.getMethods();
    Arrays.sort(methods, Comparator.comparing(Method::toString));
    for (Method method : methods) {
      String rest = method.getName().replaceFirst("^(get|set|is)(?=\\p{Lu})", "");
      if (rest.equals(method.getName()) || Modifier.isStatic(method.getModifiers())) {
        continue;
      }
      String name = Character.toLowerCase(rest.charAt(0)) + rest.substring(1);
      Property property = found.getOrDefault(name, found.get(method.getName()));
      if (property == null
          && method.getName().startsWith("set")
          && method.getParameterCount() == 1) {
        property = new Property(name, method.getGenericParameterTypes()[0]);
        found.put(name, property);
      }
      if (property != null) {
        property.notes.add(method);
        property.isExposed = true;
      }
    }
  }
}
