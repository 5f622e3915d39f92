package tapfuzz.runtime.schema;

import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.lang.reflect.Type;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.Seen;
import tapfuzz.runtime.Throwables;

/** The JSON Schema of a Java type, with nothing referred to. One instance describes one type. */
public final class Schemas {
  private static final int DEEPEST = 5;
  private static final int MOST_PROPERTIES = 300;

  /** Types that only deliver their first argument. */
  private static final String WRAPPERS =
      "Optional|Mono|(Request|Response|Http)Entity|JsonNullable|(Completable)?Future|"
          + "CompletionStage|Callable|DeferredResult|AtomicReference";

  /** By the simple names of classes: the type, and then pairs of further keywords. */
  private static final Map<String, String[]> SCALARS = new HashMap<>();

  static {
    scalars("String CharSequence StringBuilder", "string");
    scalars("char Character", "string", "example", "q");
    scalars("boolean Boolean AtomicBoolean", "boolean");
    scalars("byte Byte", "integer", "format", "int8");
    scalars("short Short", "integer", "format", "int16");
    scalars("int Integer AtomicInteger OptionalInt Year", "integer", "format", "int32");
    scalars("long Long AtomicLong OptionalLong BigInteger", "integer", "format", "int64");
    scalars("float Float double Double OptionalDouble BigDecimal Number", "number");
    scalars("byte[]", "string", "format", "byte");
    scalars("UUID", "string", "format", "uuid");
    scalars("URI URL", "string", "format", "uri");
    scalars("LocalDate", "string", "format", "date", "example", "2024-11-23");
    scalars(
        "Instant OffsetDateTime ZonedDateTime Date Timestamp Calendar GregorianCalendar"
            + " XMLGregorianCalendar",
        "string",
        "format",
        "date-time",
        "example",
        "2024-11-23T14:35:46Z");
    scalars("LocalDateTime", "string", "example", "2024-11-23T14:35:46");
    scalars("LocalTime", "string", "example", "14:35:46");
    scalars("YearMonth", "string", "example", "2024-11");
    scalars("Duration", "string", "example", "PT1093S");
    scalars("Period", "string", "example", "P1093D");
    scalars("Locale", "string", "example", "en");
    scalars("Currency", "string", "example", "EUR");
    scalars("ZoneId TimeZone", "string", "example", "UTC");
  }

  private final Naming naming;
  private final Deque<Class<?>> open = new ArrayDeque<>();
  private int properties;

  public Schemas(Naming naming) {
    this.naming = naming;
  }

  private static void scalars(String names, String... keywords) {
    for (String name : names.split(" ")) {
      SCALARS.put(name, keywords);
    }
  }

  public Map<String, Object> of(Generic type) {
    return of(type, new Notes());
  }

  /** {@code notes} are those of the place where the type is used. */
  public Map<String, Object> of(Generic type, Notes notes) {
    try {
      Map<String, Object> schema = describe(type);
      Constraints.add(notes, schema);
      return schema;
    } catch (RuntimeException | LinkageError | StackOverflowError unreadable) {
      // A member has a type that is not on the class path, or that is defined by itself.
      Throwables.forget(unreadable);
      return Json.object();
    }
  }

  /** The schema of one property, titled with its key. Null if the bean has none of that name. */
  public Map<String, Object> property(Class<?> bean, String name) {
    try {
      for (Property property : Property.of(bean, naming)) {
        if (property.name.equals(name)) {
          Map<String, Object> schema = of(Generic.of(bean).resolve(property.type), property.notes);
          schema.put("title", property.key(namingOf(bean)));
          return schema;
        }
      }
    } catch (RuntimeException | LinkageError | StackOverflowError unreadable) {
      Throwables.forget(unreadable);
    }
    return null;
  }

  /** What a wrapper such as {@code Optional} or {@code ResponseEntity} holds. */
  public static Generic unwrap(Generic type) {
    return type.raw.getSimpleName().matches(WRAPPERS) ? unwrap(type.argument(0)) : type;
  }

  static boolean isJdk(Class<?> type) {
    return type.getClassLoader() == null || type.getName().startsWith("java.");
  }

  private Map<String, Object> describe(Generic wrapped) {
    Generic type = unwrap(wrapped);
    Class<?> raw = type.raw;
    String name = raw.getSimpleName();
    String[] scalar = isJdk(raw) ? SCALARS.get(name) : null;
    if (scalar != null) {
      Map<String, Object> schema = Json.object("type", scalar[0]);
      for (int i = 1; i < scalar.length; i += 2) {
        schema.put(scalar[i], scalar[i + 1]);
      }
      return schema;
    }
    if (name.matches("MultipartFile|FilePart|InputStream")) {
      return Json.object("type", "string", "format", "binary");
    }
    if (raw.getName().matches("(com\\.fasterxml|tools|com\\.google\\.gson|org\\.json)\\..*")) {
      return name.contains("Array") ? Json.object("type", "array") : Json.object();
    }
    if (Enum.class.isAssignableFrom(raw)) {
      // A constant with a body has a class of its own.
      Class<?> declaring = raw.isEnum() ? raw : raw.getSuperclass();
      List<Object> constants = constants(declaring);
      boolean areNumbers = !constants.isEmpty() && constants.get(0) instanceof Number;
      return Json.object("type", areNumbers ? "integer" : "string", "enum", constants);
    }
    if (raw.isArray() || name.equals("Flux")) {
      return Json.object("type", "array", "items", inner(type.argument(0)));
    }
    if (Map.class.isAssignableFrom(raw)) {
      Map<String, Object> values = inner(type.as(Map.class).argument(1));
      return Json.object("type", "object", "additionalProperties", values);
    }
    if (Iterable.class.isAssignableFrom(raw) && isJdk(raw)) {
      return Json.object("type", "array", "items", inner(type.as(Iterable.class).argument(0)));
    }
    return isJdk(raw) ? Json.object() : bean(type);
  }

  private Map<String, Object> inner(Generic type) {
    open.push(Object.class);
    try {
      return open.size() > 2 * DEEPEST ? Json.object() : describe(type);
    } finally {
      open.pop();
    }
  }

  private Map<String, Object> bean(Generic declared) {
    Map<String, Object> schema = Json.object("type", "object");
    // A class may hold itself once, which is enough to run the code for a child.
    if (Collections.frequency(open, declared.raw) > 1 || open.size() > DEEPEST) {
      return schema;
    }
    open.push(declared.raw);
    try {
      Subtypes subtypes = new Subtypes(declared.raw);
      if (naming.takesAllFields || subtypes.names.isEmpty()) {
        return concrete(declared);
      }
      List<Map<String, Object>> choices = new ArrayList<>();
      for (Class<?> subtype : subtypes.names.keySet()) {
        Generic type = subtype == declared.raw ? declared : Generic.of(subtype);
        choices.add(subtypes.named(subtype, concrete(type)));
      }
      return choices.size() == 1 ? choices.get(0) : Json.object("anyOf", choices);
    } finally {
      open.pop();
    }
  }

  private Map<String, Object> concrete(Generic type) {
    Type delegate = naming.takesAllFields ? null : delegate(type.raw);
    if (delegate != null) {
      return describe(type.resolve(delegate));
    }
    Map<String, Object> schema = Json.object("type", "object");
    Naming own = namingOf(type.raw);
    for (Property property : Property.of(type.raw, naming)) {
      if (++properties <= MOST_PROPERTIES || Constraints.isRequired(property.notes)) {
        addProperty(schema, property.key(own), type.resolve(property.type), property.notes);
      }
    }
    return schema;
  }

  @SuppressWarnings("unchecked")
  private void addProperty(Map<String, Object> bean, String key, Generic type, Notes notes) {
    Map<String, Object> schema = of(type, notes);
    if (naming.isXml()) {
      Xml.add(Json.under(bean, "properties"), key, schema, notes, naming == Naming.JAXB);
      return;
    }
    if (notes.has("JsonUnwrapped")) {
      Json.under(bean, "properties").putAll(Json.under(schema, "properties"));
      return;
    }
    Json.under(bean, "properties").putIfAbsent(key, schema);
    if (Constraints.isRequired(notes) || type.raw.isPrimitive()) {
      ((List<Object>) bean.computeIfAbsent("required", absent -> new ArrayList<>())).add(key);
    }
  }

  /** The one value that Jackson makes a class from, in place of its properties. Mostly null. */
  private static Type delegate(Class<?> bean) {
    List<Executable> members = new ArrayList<>(Arrays.asList(bean.getDeclaredConstructors()));
    Collections.addAll(members, bean.getDeclaredMethods());
    Type written = null;
    for (Field field : bean.getDeclaredFields()) {
      written = isValue(field) ? field.getGenericType() : written;
    }
    for (Method method : bean.getDeclaredMethods()) {
      written = isValue(method) ? method.getGenericReturnType() : written;
    }
    for (Executable member : members) {
      String mode = String.valueOf(new Notes(member).value("JsonCreator", "mode"));
      if (mode.matches("DELEGATING|DEFAULT") && member.getParameterCount() == 1) {
        Parameter only = member.getParameters()[0];
        boolean isNamed = new Notes(only).has("JsonProperty");
        for (Property property : Property.of(bean, Naming.PLAIN)) {
          isNamed |= written == null && property.name.equals(only.getName());
        }
        return mode.equals("DEFAULT") && isNamed ? null : only.getParameterizedType();
      }
      if (mode.matches("PROPERTIES|DEFAULT")) {
        return null;
      }
    }
    return written;
  }

  private static boolean isValue(AnnotatedElement member) {
    return Boolean.TRUE.equals(new Notes(member).value("JsonValue", "value"));
  }

  private Naming namingOf(Class<?> bean) {
    Object strategy = naming.takesAllFields ? null : new Notes(bean).value("JsonNaming", "value");
    return strategy instanceof Class ? Naming.named(((Class<?>) strategy).getName()) : naming;
  }

  private List<Object> constants(Class<?> type) {
    Field spelling = naming.takesAllFields ? null : spelling(type);
    List<Object> names = new ArrayList<>();
    for (Field field : type.getDeclaredFields()) {
      if (field.isEnumConstant()) {
        Notes notes = new Notes(field);
        String name = notes.text("JsonProperty", "value");
        name = name == null ? notes.text("SerializedName", "value") : name;
        name = name == null && naming.isXml() ? notes.text("XmlEnumValue", "value") : name;
        Object value = spelling == null ? name : Reflect.read(Reflect.read(null, field), spelling);
        value = value instanceof Number ? value : Seen.text(value);
        names.add(value == null ? field.getName() : value);
      }
    }
    return names;
  }

  /**
   * The field that spells an enum. A {@code @JsonValue} method is the app's code, so it is taken to
   * return the field of its type that it is named after, or else the first.
   */
  private static Field spelling(Class<?> type) {
    Method getter = null;
    for (Method method : type.getDeclaredMethods()) {
      getter = isValue(method) ? method : getter;
    }
    Field found = null;
    for (Field field : type.getDeclaredFields()) {
      boolean isPlain =
          field.getType().getSimpleName().matches("String|char|int|Integer|long|Long");
      if (isPlain && isValue(field)) {
        return field;
      }
      if (isPlain
          && getter != null
          && getter.getReturnType() == field.getType()
          && !Modifier.isStatic(field.getModifiers())) {
        boolean isNamed =
            getter.getName().replaceFirst("^get", "").equalsIgnoreCase(field.getName());
        found = isNamed || found == null ? field : found;
      }
    }
    return found;
  }
}
