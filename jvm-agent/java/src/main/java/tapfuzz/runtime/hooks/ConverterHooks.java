package tapfuzz.runtime.hooks;

import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.Seen;
import tapfuzz.runtime.schema.Naming;

/** Retrofit reads with adapters of Gson and Moshi, which do not know their own types. */
public final class ConverterHooks {
  private static final String CONVERT =
      "retrofit2/converter/{gson/Gson,moshi/Moshi}ResponseBodyConverter.convert";
  private static final Map<Object, Object> TYPES = Collections.synchronizedMap(new WeakHashMap<>());

  private ConverterHooks() {}

  @Hook(
      kind = Hook.Kind.LEAVE,
      more = true,
      methods = "retrofit2/Retrofit.nextResponseBodyConverter")
  public static void made(Object converter, Object retrofit, Object skipped, Object type) {
    if (converter != null && converter.getClass().getName().startsWith("retrofit2.converter.")) {
      TYPES.put(converter, type);
    }
  }

  @Hook(kind = Hook.Kind.ENTER, methods = CONVERT)
  public static void convert(Object converter, Object body) {
    Object gson = Reflect.field(converter, "gson");
    Naming naming = gson == null ? Naming.FIELDS : Naming.of(gson);
    JsonReadHooks.begin(naming, Seen.STREAM, TYPES.get(converter));
  }

  @Hook(kind = Hook.Kind.LEAVE, more = true, methods = CONVERT)
  public static void returned(Object value, Object converter) {
    JsonReadHooks.returned(value, converter);
  }
}
