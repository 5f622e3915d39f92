package tapfuzz.agent.database;

import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import tapfuzz.runtime.Reflect;

/** The BSON library of the app's MongoDB driver. Its documents are maps, and its arrays lists. */
final class Bson {
  private static final ClassValue<Bson> OF =
      new ClassValue<Bson>() {
        @Override
        protected Bson computeValue(Class<?> type) {
          try {
            return new Bson(type.getClassLoader());
          } catch (ReflectiveOperationException failure) {
            throw new IllegalStateException("this MongoDB driver is too old", failure);
          }
        }
      };

  final ClassLoader loader;
  final Class<?> rawClass;
  private final Method parse;
  private final Constructor<?> fromBytes;
  private final Constructor<?> encoded;
  private final Constructor<?> array;
  private final Object codec;
  private final Object relaxed;
  private final Object canonical;

  /** For any object of the driver's. */
  static Bson of(Object part) {
    return OF.get(part.getClass());
  }

  private Bson(ClassLoader loader) throws ReflectiveOperationException {
    this.loader = loader;
    rawClass = type("RawBsonDocument");
    parse = type("BsonDocument").getMethod("parse", String.class);
    fromBytes = rawClass.getConstructor(byte[].class);
    encoded = rawClass.getConstructor(Object.class, type("codecs.Codec"));
    array = type("BsonArray").getConstructor(List.class);
    codec = type("codecs.BsonDocumentCodec").getConstructor().newInstance();
    relaxed = settings("RELAXED");
    canonical = settings("EXTENDED");
  }

  private Class<?> type(String name) throws ClassNotFoundException {
    return Class.forName("org.bson." + name, true, loader);
  }

  private Object settings(String mode) throws ReflectiveOperationException {
    Object builder = type("json.JsonWriterSettings").getMethod("builder").invoke(null);
    Object constant = type("json.JsonMode").getField(mode).get(null);
    return Reflect.call(Reflect.call(builder, "outputMode", constant), "build");
  }

  /** A document that can be changed, from extended JSON. */
  Map<String, Object> parse(String json) throws ReflectiveOperationException {
    return JsonReader.object(parse.invoke(null, json));
  }

  Map<String, Object> raw(byte[] bytes) throws ReflectiveOperationException {
    return JsonReader.object(fromBytes.newInstance((Object) bytes));
  }

  Object array(List<?> items) throws ReflectiveOperationException {
    return array.newInstance(items);
  }

  byte[] bytes(Object document) throws ReflectiveOperationException {
    Object raw = rawClass.isInstance(document) ? document : encoded.newInstance(document, codec);
    ByteBuffer buffer = (ByteBuffer) Reflect.chain(raw, "getByteBuffer", "asNIO");
    byte[] bytes = new byte[buffer.remaining()];
    buffer.get(bytes);
    return bytes;
  }

  String relaxed(Object document) {
    return (String) Reflect.call(document, "toJson", relaxed);
  }

  /** JSON that keeps every type. */
  String canonical(Object document) {
    return (String) Reflect.call(document, "toJson", canonical);
  }

  /** Null unless it is a string. */
  static String text(Object value) {
    Object text = Reflect.call(value, "getValue");
    return text instanceof String ? (String) text : null;
  }

  /** Null unless there are documents all the way. */
  static Object at(Object document, String... path) {
    for (String key : path) {
      document = document instanceof Map ? ((Map<?, ?>) document).get(key) : null;
    }
    return document;
  }
}
