package tapfuzz.runtime.schema;

import java.util.Locale;
import java.util.Objects;
import tapfuzz.runtime.Reflect;

/** How a JSON library finds the properties of a class, and spells their names. */
public final class Naming {
  public static final Naming PLAIN = new Naming("", false);
  public static final Naming FIELDS = new Naming("", true);
  public static final Naming JAXB = new Naming("", false, "JAXB");

  /** The name of a strategy of Jackson's or Gson's, in capitals and without underscores. */
  private final String strategy;

  /** Gson takes every field. Jackson takes those that are exposed in some way. */
  final boolean takesAllFields;

  /** The library that binds XML, or null for JSON. */
  private final String binder;

  private Naming(String strategy, boolean takesAllFields) {
    this(strategy, takesAllFields, null);
  }

  private Naming(String strategy, boolean takesAllFields, String binder) {
    this.binder = binder;
    this.strategy = strategy.toUpperCase(Locale.ROOT).replace("_", "");
    this.takesAllFields = takesAllFields;
  }

  /** That of a mapper or reader of Jackson's, or of a Gson. */
  public static Naming of(Object mapper) {
    if (mapper.getClass().getName().startsWith("com.google.gson.")) {
      Object policy = Reflect.call(mapper, "fieldNamingStrategy");
      return new Naming(policy instanceof Enum ? ((Enum<?>) policy).name() : "", true);
    }
    Object config =
        Reflect.first(mapper, "getDeserializationConfig", "deserializationConfig", "getConfig");
    Object strategy = Reflect.call(config, "getPropertyNamingStrategy");
    Naming naming = strategy == null ? PLAIN : named(strategy.getClass().getName());
    Object factory = Reflect.first(mapper, "getFactory", "tokenStreamFactory", "parserFactory");
    boolean isXml = factory != null && factory.getClass().getName().contains(".dataformat.xml.");
    return isXml ? new Naming(naming.strategy, false, "XmlMapper") : naming;
  }

  public boolean isXml() {
    return binder != null;
  }

  /** From the name of a strategy's class or constant. */
  public static Naming named(String strategy) {
    int start = Math.max(strategy.lastIndexOf('$'), strategy.lastIndexOf('.')) + 1;
    return new Naming(strategy.substring(start), false);
  }

  String spell(String name) {
    String separator =
        is("SNAKE") || is("UNDERSCORES") ? "_" : is("KEBAB") || is("DASHES") ? "-" : "";
    separator = is("DOT") ? "." : is("SPACES") ? " " : separator;
    // Gson starts a word at each capital, and Jackson at each run of them.
    String start = takesAllFields ? "(?<=.)(?=\\p{Lu})" : "(?<=[^\\p{Lu}_])(?=\\p{Lu})";
    String words = name.replaceAll(start, separator);
    if (is("UPPERCAMEL") || is("PASCAL")) {
      return words.substring(0, 1).toUpperCase(Locale.ROOT) + words.substring(1);
    }
    if (is("UPPER")) {
      return words.toUpperCase(Locale.ROOT);
    }
    return separator.isEmpty() && !is("LOWERCASE") ? name : words.toLowerCase(Locale.ROOT);
  }

  private boolean is(String word) {
    return strategy.contains(word);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Naming && toString().equals(other.toString());
  }

  @Override
  public int hashCode() {
    return Objects.hash(strategy, takesAllFields, binder);
  }

  @Override
  public String toString() {
    return (isXml() ? binder : takesAllFields ? "Gson" : "Jackson") + strategy;
  }
}
