package tapfuzz.runtime.hooks;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import tapfuzz.runtime.Containers;
import tapfuzz.runtime.Feature;
import tapfuzz.runtime.Needs;
import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.Probes;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.Relation;
import tapfuzz.runtime.Seen;
import tapfuzz.runtime.TextRelation;
import tapfuzz.runtime.schema.Json;

/** Equality, judged by the classes that the operands turn out to have. */
public final class ObjectHooks {
  private static final String KOTLIN = "kotlin/jvm/internal/Intrinsics.areEqual";
  private static final int DEEPEST = 3;
  private static final int LONGEST_BYTES = 4096;

  private static final String PREDICATE = "java/util/function/Predicate.";
  private static final int MOST_PREDICATES = 64;

  /** By what they compare with, the targets of the latest predicates that the app has made. */
  private static final Map<Object, Integer> PREDICATES = new IdentityHashMap<>();

  private ObjectHooks() {}

  @Hook(
      kind = Hook.Kind.TEST,
      methods = "*.equals",
      functions = {
        KOTLIN,
        "java/util/Objects.{equals,deepEquals}",
        "java/util/Arrays.equals",
        "java/security/MessageDigest.isEqual",
        "com/google/common/base/Objects.equal",
        "org/springframework/util/ObjectUtils.nullSafeEquals"
      })
  public static void areEqual(boolean result, Object left, Object right, int id) {
    miss(Outcomes.decide(result, id), left, right, !result, DEEPEST);
  }

  @Hook(kind = Hook.Kind.TEST, functions = KOTLIN)
  public static void areEqualMixed(boolean result, Double left, double right, int id) {
    areEqual(result, left, right, id);
  }

  @Hook(kind = Hook.Kind.TEST, functions = KOTLIN)
  public static void areEqualMixed(boolean result, double left, Double right, int id) {
    areEqual(result, left, right, id);
  }

  @Hook(kind = Hook.Kind.TEST, functions = KOTLIN)
  public static void areEqualMixed(boolean result, Float left, float right, int id) {
    areEqual(result, left, right, id);
  }

  @Hook(kind = Hook.Kind.TEST, functions = KOTLIN)
  public static void areEqualMixed(boolean result, float left, Float right, int id) {
    areEqual(result, left, right, id);
  }

  /** Its outcomes are those of the predicate that is made, wherever that is then tested. */
  @Hook(kind = Hook.Kind.PARSE, functions = PREDICATE + "isEqual")
  public static void predicateMade(Object wanted, int id) {
    synchronized (PREDICATES) {
      if (PREDICATES.size() == MOST_PREDICATES) {
        PREDICATES.clear();
      }
      PREDICATES.put(wanted, id);
    }
  }

  @Hook(kind = Hook.Kind.LEAVE, functions = PREDICATE + "lambda$isEqual${0,1,2,3}")
  public static void predicateTested(boolean result, Object wanted, Object given) {
    Integer id;
    synchronized (PREDICATES) {
      id = PREDICATES.get(wanted);
    }
    if (id != null) {
      areEqual(result, given, wanted, id);
    }
  }

  private static void miss(int id, Object left, Object right, boolean wanted, int depth) {
    if (left instanceof String && right instanceof String) {
      StringHooks.miss(id, left, TextRelation.EQUALS, right, wanted);
    } else if (left == null || right == null || !Feature.COMPARISONS.isOn()) {
      Outcomes.miss(id, wanted ? Outcomes.FAR : 1);
      missAbsent(id, left == null ? right : left);
    } else if (isScalar(left) && isScalar(right) && left.getClass() != right.getClass()) {
      // As in Boolean.TRUE.equals(map.get("admin")). Either may be the one from the request.
      if (Feature.JSON.isOn() && Outcomes.affords(id, Needs.WORK)) {
        Needs.fits(id, Seen.of(left), only(right));
        Needs.fits(id, Seen.of(right), only(left));
      }
    } else if (!NumberHooks.miss(id, left, wanted ? Relation.EQUAL : Relation.NOT_EQUAL, right)) {
      missOther(id, left, right, wanted, depth);
    }
  }

  /** One operand is null, perhaps for a field that the request leaves out. */
  private static void missAbsent(int id, Object other) {
    Feature feature = other instanceof String ? Feature.STRINGS : Feature.COMPARISONS;
    if (feature.isOn() && isScalar(other) && Outcomes.wantsRareHint(id)) {
      Needs.fits(id, Seen.NULL, only(other));
    }
  }

  private static void missOther(int id, Object left, Object right, boolean wanted, int depth) {
    String first = text(left);
    String second = text(right);
    if (first != null && second != null) {
      Probes.missInCalendar(id, left, right);
      Outcomes.missTexts(id, first, TextRelation.EQUALS, second, wanted);
      return;
    }
    List<Object> own = wanted && depth > 0 && Outcomes.affords(id, 4096) ? parts(left) : null;
    List<Object> other = own == null ? null : parts(right);
    if (other == null) {
      Outcomes.miss(id, wanted ? Outcomes.FAR : 1);
      return;
    }
    missParts(id, own, other, depth);
  }

  /** A key's own {@code equals} runs only once the hashes agree, so its fields stand in for it. */
  static void missKey(int id, Object key, Object member) {
    if (key == null || member == null) {
      return;
    }
    if (key instanceof List || key.getClass().getClassLoader() == null) {
      miss(id, key, member, true, DEEPEST);
    } else if (key.getClass() == member.getClass()) {
      missParts(id, fields(key), fields(member), DEEPEST);
    }
  }

  private static void missParts(int id, List<Object> own, List<Object> other, int depth) {
    if (own.size() != other.size()) {
      Outcomes.missIntegers(id, own.size(), Relation.EQUAL, other.size());
    }
    for (int i = 0; i < Math.min(own.size(), other.size()); i++) {
      String seen = Seen.of(own.get(i));
      if (seen == null || !isScalar(own.get(i)) || !seen.equals(Seen.of(other.get(i)))) {
        miss(id, own.get(i), other.get(i), true, depth - 1);
      }
    }
  }

  /** What an optional, a list, an array or a record is compared by. */
  private static List<Object> parts(Object value) {
    if (value instanceof Optional) {
      return Collections.singletonList(((Optional<?>) value).orElse(null));
    }
    Class<?> above = value.getClass().getSuperclass();
    if (above == null || !above.getName().equals("java.lang.Record")) {
      boolean isOrdered = value instanceof List || value instanceof Object[];
      return isOrdered ? Containers.members(value) : null;
    }
    return fields(value);
  }

  private static List<Object> fields(Object value) {
    List<Object> components = new ArrayList<>();
    for (Field field : value.getClass().getDeclaredFields()) {
      if (!Modifier.isStatic(field.getModifiers())) {
        components.add(Reflect.read(value, field));
      }
    }
    return components;
  }

  private static String text(Object value) {
    if (value instanceof byte[]) {
      byte[] bytes = (byte[]) value;
      return new String(bytes, 0, Math.min(bytes.length, LONGEST_BYTES), StandardCharsets.UTF_8);
    }
    return Seen.text(value);
  }

  private static boolean isScalar(Object value) {
    return value instanceof String || value instanceof Boolean || Seen.isNumber(value);
  }

  private static String only(Object scalar) {
    return Json.write(Json.object("enum", Collections.singletonList(scalar)));
  }
}
