package tapfuzz.agent.queries;

import java.lang.annotation.Annotation;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.schema.Generic;
import tapfuzz.runtime.schema.Json;
import tapfuzz.runtime.schema.Notes;

/** What an entity of JPA, or of Spring Data JDBC, asks of the columns of one table. */
final class JpaEntity {
  private static final int DEEPEST = 4;

  private final List<Map<String, Object>> tables;
  private final boolean isJpa;
  private final Map<String, Object> properties = Json.object();
  private final List<Object> required = new ArrayList<>();
  private final List<Object> references = new ArrayList<>();

  private JpaEntity(List<String> names, boolean isJpa, List<Map<String, Object>> tables) {
    this.tables = tables;
    this.isJpa = isJpa;
    Map<String, Object> schema = Json.object("properties", properties, "required", required);
    tables.add(
        Json.object(
            "names", names, "is_document", false, "schema", schema, "references", references));
  }

  static boolean is(Class<?> type) {
    return Arrays.stream(type.getDeclaredAnnotations())
        .map(note -> note.annotationType().getName())
        .anyMatch(name -> name.matches(".*\\.persistence\\.Entity|.*\\.relational\\..*\\.Table"));
  }

  /** Its table, that of the root of its hierarchy, and those of its collections of values. */
  static List<Map<String, Object>> describe(Class<?> type) {
    List<Map<String, Object>> tables = new ArrayList<>();
    Class<?> root = root(type);
    boolean isJpa = new Notes(type).has("Entity");
    JpaEntity entity = new JpaEntity(names(type), isJpa, tables);
    entity.addAll(Generic.of(type), new Notes(type), 0);
    if (!Modifier.isAbstract(type.getModifiers())) {
      new JpaEntity(names(root), isJpa, tables).addDiscriminator(type, root);
    }
    return tables;
  }

  private static Class<?> root(Class<?> type) {
    Class<?> root = type;
    for (Class<?> above = type; above != null; above = above.getSuperclass()) {
      root = is(above) ? above : root;
    }
    return root;
  }

  private static List<String> names(Class<?> type) {
    Class<?> root = root(type);
    Object strategy = new Notes(root).value("Inheritance", "strategy");
    Class<?> owner = strategy == null || strategy.toString().equals("SINGLE_TABLE") ? root : type;
    String table = new Notes(owner).text("Table", "name", "value");
    return Collections.singletonList(table == null ? entityName(owner) : table);
  }

  private static String entityName(Class<?> type) {
    String name = new Notes(type).text("Entity", "name");
    return name == null ? type.getSimpleName() : name;
  }

  private void addDiscriminator(Class<?> type, Class<?> root) {
    String column = new Notes(root).text("DiscriminatorColumn", "name");
    String text = new Notes(type).text("DiscriminatorValue", "value");
    Object kind = new Notes(root).value("DiscriminatorColumn", "discriminatorType");
    boolean isNumber = "INTEGER".equals(String.valueOf(kind)) && text != null;
    Object value = isNumber ? Long.valueOf(text) : text == null ? entityName(type) : text;
    Object values = Collections.singleton(value);
    Map<String, Object> schema =
        Json.object("type", isNumber ? "integer" : "string", "enum", values);
    add(column == null ? "dtype" : column, schema, true);
  }

  /** {@code holder} are the annotations that may rename the columns of the type's members. */
  private void addAll(Generic type, Notes holder, int depth) {
    Map<Object, Object> renamed = new HashMap<>();
    List<Object> overrides = new ArrayList<>(holder.all());
    overrides.addAll(Reflect.items(holder.value("AttributeOverrides", "value")));
    for (Object override : overrides) {
      if (((Annotation) override).annotationType().getSimpleName().equals("AttributeOverride")) {
        renamed.put(Reflect.call(override, "name"), Reflect.chain(override, "column", "name"));
      }
    }
    for (Member member : Member.of(type)) {
      Notes notes = member.notes;
      String column = (String) renamed.get(member.name);
      column = column == null || column.isEmpty() ? notes.text("Column", "name", "value") : column;
      column = column == null ? member.name : column;
      if (notes.has("ManyToOne", "OneToOne")) {
        addReference(member);
      } else if (notes.has("ElementCollection")) {
        addElements(member, column, depth);
      } else if (new Notes(member.type.raw).has("Embeddable") || notes.has("Embedded")) {
        if (depth < DEEPEST) {
          addAll(member.type, notes, depth + 1);
        }
      } else if (!notes.has("OneToMany", "ManyToMany")) {
        boolean isRequired =
            member.isRequired()
                || isOff(notes, "Column", "nullable")
                || isOff(notes, "Basic", "optional");
        add(column, value(member.type, notes), isRequired);
      }
    }
  }

  private void addReference(Member member) {
    Notes notes = member.notes;
    if (notes.text("OneToOne", "mappedBy") == null && is(member.type.raw)) {
      String column = notes.text("JoinColumn", "name");
      column = column == null ? member.name + "_id" : column;
      boolean isRequired =
          member.isRequired()
              || isOff(notes, "JoinColumn", "nullable")
              || isOff(notes, "ManyToOne", "optional")
              || isOff(notes, "OneToOne", "optional");
      add(column, Json.object(), isRequired);
      references.add(Arrays.asList(column, names(member.type.raw)));
    }
  }

  private void addElements(Member member, String column, int depth) {
    String table = member.notes.text("CollectionTable", "name");
    List<String> names = Arrays.asList(table, entityName(member.owner) + member.name);
    names = names.stream().filter(Objects::nonNull).collect(Collectors.toList());
    JpaEntity elements = new JpaEntity(names, isJpa, tables);
    Generic item = member.type.argument(Map.class.isAssignableFrom(member.type.raw) ? 1 : 0);
    if (item.raw.isEnum()) {
      elements.add(column, value(item, member.notes), true);
    } else if (depth < DEEPEST) {
      elements.addAll(item, member.notes, depth + 1);
    }
  }

  private Map<String, Object> value(Generic type, Notes notes) {
    if (notes.has("Convert", "Type")) {
      return Json.object();
    }
    if (type.raw.isEnum()
        && isJpa
        && !"STRING".equals(String.valueOf(notes.value("Enumerated", "value")))) {
      IntStream ordinals = IntStream.range(0, Member.constants(type.raw).size());
      return Json.object("type", "integer", "enum", ordinals.boxed().collect(Collectors.toList()));
    }
    return Member.scalar(type, notes);
  }

  private void add(String column, Map<String, Object> schema, boolean isRequired) {
    properties.put(column, schema);
    if (isRequired) {
      required.add(column);
    }
  }

  private static boolean isOff(Notes notes, String annotation, String attribute) {
    return Boolean.FALSE.equals(notes.value(annotation, attribute));
  }
}
