package tapfuzz.runtime.hooks;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import tapfuzz.runtime.Containers;
import tapfuzz.runtime.Needs;
import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.Target;
import tapfuzz.runtime.Throwables;
import tapfuzz.runtime.Trees;

/**
 * The keys that a library's own deserializer asks of a JSON tree. An SDK that reads its replies so
 * has classes that do not tell what those hold. Each key is a target, which finding it covers.
 */
public final class DeserializerHooks {
  private static final String NODE = "{com/fasterxml,tools}/jackson/databind/node/ObjectNode";
  private static final String GSON = "com/google/gson/JsonObject";
  private static final int MOST_KEYS = 1024;
  private static final int NEAREST_FRAMES = 10;
  private static final int IGNORED = -1;
  private static final Map<String, Integer> KEYS = new ConcurrentHashMap<>();

  private DeserializerHooks() {}

  @Hook(
      kind = Hook.Kind.LEAVE,
      methods = {NODE + ".{get,path}", GSON + ".get"})
  public static void got(Object value, Object tree, String key) {
    has(value != null && !value.getClass().getName().endsWith(".MissingNode"), tree, key);
  }

  @Hook(kind = Hook.Kind.LEAVE, methods = GSON + ".has")
  public static void has(boolean isPresent, Object tree, String key) {
    if (key == null || Outcomes.call() == 0) {
      return;
    }
    Integer id = KEYS.get(key);
    if (id == null && !isPresent && KEYS.size() < MOST_KEYS) {
      id = isAskedByLibrary() ? Target.announce("deserializer", key, 1) : IGNORED;
      KEYS.put(key, id);
    }
    if (id == null || id == IGNORED) {
      return;
    }
    if (isPresent) {
      Outcomes.cover(id);
      return;
    }
    Trees.Node node = Outcomes.affords(id, Needs.WORK) ? Trees.node(tree) : null;
    if (node != null && node.keys != null) {
      Needs.member(id, key, Containers.texts(node.keys));
    }
  }

  /** Where the app asks, {@link JsonTreeHooks} has looked first. */
  private static boolean isAskedByLibrary() {
    Throwable here = new Throwable();
    Throwables.forget(here);
    StackTraceElement[] frames = here.getStackTrace();
    for (int i = 0; i < Math.min(frames.length, NEAREST_FRAMES); i++) {
      if (frames[i].getClassName().equals(Trees.class.getName())) {
        return false;
      }
      if (frames[i].getMethodName().equals("deserialize")) {
        return !frames[i].getClassName().contains(".jackson.databind.");
      }
    }
    return false;
  }
}
