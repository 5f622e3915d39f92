package tapfuzz.agent.queries;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import tapfuzz.runtime.schema.Generic;
import tapfuzz.runtime.schema.Json;
import tapfuzz.runtime.schema.Naming;
import tapfuzz.runtime.schema.Notes;
import tapfuzz.runtime.schema.Schemas;

/** A stored field of a mapped class, with its annotations and those of its getter. */
final class Member {
  final String name;
  final Generic type;
  final Notes notes;
  final Class<?> owner;

  private Member(Field field, Generic holder) {
    name = field.getName();
    type = Schemas.unwrap(holder.resolve(field.getGenericType()));
    notes = new Notes(field);
    owner = field.getDeclaringClass();
    for (Method method : owner.getDeclaredMethods()) {
      String getter = method.getName();
      if (getter.equalsIgnoreCase("get" + name) || getter.equalsIgnoreCase("is" + name)) {
        notes.add(method);
      }
    }
  }

  static List<Member> of(Generic holder) {
    List<Member> members = new ArrayList<>();
    for (Class<?> type = holder.raw; !isJdk(type); type = type.getSuperclass()) {
      List<Member> own = new ArrayList<>();
      for (Field field : type.getDeclaredFields()) {
        if ((field.getModifiers() & (Modifier.STATIC | Modifier.TRANSIENT)) == 0
            && !field.isSynthetic()) {
          own.add(new Member(field, holder));
        }
      }
      members.addAll(0, own);
    }
    members.removeIf(member -> member.notes.has("Transient", "BsonIgnore"));
    return members;
  }

  static boolean isJdk(Class<?> type) {
    return type == null || type.getClassLoader() == null || type.getName().startsWith("java.");
  }

  /** The names of an enum's constants, whatever a JSON library would make of them. */
  static List<Object> constants(Class<?> type) {
    List<Object> names = new ArrayList<>();
    for (Field field : type.getDeclaredFields()) {
      if (field.isEnumConstant()) {
        names.add(field.getName());
      }
    }
    return names;
  }

  /** The schema of an enum by its names, or of a type of the JDK with its constraints. */
  static Map<String, Object> scalar(Generic type, Notes notes) {
    if (type.raw.isEnum()) {
      return Json.object("type", "string", "enum", constants(type.raw));
    }
    return isJdk(type.raw) ? new Schemas(Naming.PLAIN).of(type, notes) : Json.object();
  }

  boolean isRequired() {
    return type.raw.isPrimitive() || notes.has("NotNull", "NotEmpty", "NotBlank", "Id", "Version");
  }
}
