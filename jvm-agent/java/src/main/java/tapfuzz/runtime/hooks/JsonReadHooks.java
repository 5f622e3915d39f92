package tapfuzz.runtime.hooks;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import tapfuzz.runtime.Containers;
import tapfuzz.runtime.Needs;
import tapfuzz.runtime.Network;
import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.Seen;
import tapfuzz.runtime.Target;
import tapfuzz.runtime.Trees;
import tapfuzz.runtime.schema.Generic;
import tapfuzz.runtime.schema.Json;
import tapfuzz.runtime.schema.Naming;
import tapfuzz.runtime.schema.Schemas;
import tapfuzz.runtime.schema.Xml;

/**
 * The types that JSON is read into. These hooks sit inside Jackson and Gson, where they also see a
 * framework read a body. Each type is a target, which a read that returns covers.
 */
public final class JsonReadHooks {
  private static final String JACKSON = "{com/fasterxml,tools}/jackson/databind/";
  private static final String MAPPER = JACKSON + "ObjectMapper.readValue";
  private static final String CONVERTER = JACKSON + "ObjectMapper.{convertValue,treeToValue}";
  private static final String READER = JACKSON + "ObjectReader.readValue";
  private static final String GSON = "com/google/gson/Gson.fromJson";

  private static final class Read {
    final int id;
    final String schema;

    /** The last call in which its source was known. An inner overload no longer knows it. */
    long traced;

    Read(Generic type, Naming naming) {
      id = Target.announce(type.raw.getName(), "read " + type + " " + naming, 1);
      Map<String, Object> content = new Schemas(naming).of(type);
      schema = Json.write(naming.isXml() ? Xml.document(type.raw, content) : content);
    }
  }

  private static final int MOST_TYPES = 1024;
  private static final int LONGEST_BYTES = 4096;
  private static final Map<List<Object>, Read> READS = new ConcurrentHashMap<>();
  private static final ThreadLocal<Read> LATEST = new ThreadLocal<>();

  private JsonReadHooks() {}

  @Hook(
      kind = Hook.Kind.ENTER,
      methods = {MAPPER, GSON})
  public static void read(Object mapper, Object source, Object type) {
    readWith(mapper, Network.readingCall() == 0 ? null : describe(source), type);
  }

  @Hook(kind = Hook.Kind.ENTER, methods = CONVERTER)
  public static void convert(Object mapper, Object value, Object type) {
    readWith(mapper, Network.readingCall() == 0 || value == null ? null : Seen.of(value), type);
  }

  private static void readWith(Object mapper, String seen, Object type) {
    Naming naming = seen == null ? null : Naming.of(mapper);
    boolean isKnown =
        naming != null
            && (naming.isXml()
                ? Network.hasCalledOut()
                : !mapper.getClass().getName().contains(".dataformat."));
    begin(naming, seen, isKnown ? type : null);
  }

  /** This thread starts to read what {@code seen} describes. A type that is null is passed over. */
  static void begin(Naming naming, String seen, Object type) {
    LATEST.set(null);
    long call = Network.readingCall();
    Generic target = call == 0 || type == null ? null : Generic.of(type);
    if (target == null) {
      return;
    }
    List<Object> key = Arrays.asList(target.toString(), naming);
    Read read = READS.get(key);
    if (read == null && READS.size() < MOST_TYPES) {
      read = new Read(target, naming);
      READS.put(key, read);
    }
    LATEST.set(read);
    if (read != null && !seen.equals(Seen.STREAM)) {
      read.traced = call;
      Needs.fits(read.id, seen, read.schema);
    } else if (read != null && read.traced != call) {
      Needs.fits(read.id, seen, read.schema);
    }
  }

  @Hook(kind = Hook.Kind.ENTER, methods = READER)
  public static void readAsSet(Object reader, Object source) {
    read(reader, source, Reflect.call(reader, "getValueType"));
  }

  @Hook(
      kind = Hook.Kind.ENTER,
      methods = {JACKSON + "Object{Mapper,Reader}.readTree"})
  public static void readTree(Object mapper, Object source) {
    read(mapper, source, Object.class);
  }

  @Hook(
      kind = Hook.Kind.LEAVE,
      more = true,
      methods = {MAPPER, CONVERTER, READER, GSON, JACKSON + "Object{Mapper,Reader}.readTree"})
  public static void returned(Object value, Object mapper) {
    Read read = LATEST.get();
    if (read != null) {
      Outcomes.cover(read.id);
    }
  }

  /** These parsers take no type, and are hooked where the app calls them. */
  @Hook(
      kind = Hook.Kind.PARSE,
      functions = {
        "org/json/JSON{Object,Array}.<init>",
        "com/google/gson/JsonParser.parse{String,Reader}"
      })
  public static void parse(Object source, int id) {
    boolean isArray = Target.of(id).owner.endsWith("Array");
    String seen = describe(source);
    if (seen != null && Outcomes.affords(id, Needs.WORK)) {
      Outcomes.decide(seen.equals(Seen.STREAM) || seen.startsWith(isArray ? "d[" : "d{"), id);
      Needs.fits(id, seen, isArray ? "{\"type\":\"array\"}" : "{}");
    }
  }

  @Hook(kind = Hook.Kind.PARSE, methods = "com/google/gson/JsonParser.parse")
  public static void parse(Object parser, Object source, int id) {
    parse(source, id);
  }

  /** Null for a file, or for an object of the app's that is being turned into something else. */
  private static String describe(Object source) {
    if (source instanceof String) {
      return Seen.document((String) source);
    }
    if (source instanceof byte[]) {
      int length = Math.min(((byte[]) source).length, LONGEST_BYTES);
      return Seen.document(new String((byte[]) source, 0, length, StandardCharsets.UTF_8));
    }
    if (Containers.isReadable(source) || Trees.node(source) != null) {
      return Seen.of(source);
    }
    boolean isTokener = source != null && source.getClass().getName().endsWith(".JSONTokener");
    return source instanceof AutoCloseable || isTokener ? Seen.STREAM : null;
  }
}
