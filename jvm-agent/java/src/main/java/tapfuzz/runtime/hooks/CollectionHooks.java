package tapfuzz.runtime.hooks;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import tapfuzz.runtime.Containers;
import tapfuzz.runtime.Feature;
import tapfuzz.runtime.Needs;
import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.Probes;
import tapfuzz.runtime.Relation;
import tapfuzz.runtime.Seen;

/** Look-ups in collections and maps. Either the key or the container may be from the request. */
public final class CollectionHooks {
  private static final String LISTS =
      "java/util/{List,ArrayList,LinkedList,Vector,concurrent/CopyOnWriteArrayList}";
  private static final String COLLECTIONS =
      "{"
          + LISTS
          + ",java/util/{Collection,Set,HashSet,LinkedHashSet,TreeSet,SortedSet,NavigableSet,"
          + "EnumSet,Queue,Deque,ArrayDeque},com/google/common/collect/Immutable{List,Set}}.";
  private static final String MULTI_MAPS =
      "{org/springframework/util/{,Linked}MultiValueMap,{javax,jakarta}/ws/rs/core/MultivaluedMap}";
  private static final String MAPS =
      "{"
          + MULTI_MAPS
          + ",java/util/{Map,HashMap,LinkedHashMap,TreeMap,SortedMap,NavigableMap,EnumMap,"
          + "Hashtable,Properties,concurrent/Concurrent{,Hash}Map},"
          + "com/google/common/collect/ImmutableMap,com/google/gson/internal/LinkedTreeMap}.";

  /** An index beyond this is more likely the request's own than the length that it should have. */
  private static final int LONGEST_LEARNED = 64;

  private static final int MOST_COMPARED = 8;

  private CollectionHooks() {}

  @Hook(
      kind = Hook.Kind.TEST,
      methods = {COLLECTIONS + "{contains,remove}", MAPS + "containsKey"},
      functions = {
        "kotlin/collections/{CollectionsKt,ArraysKt}.contains",
        "org/apache/commons/{lang,lang3}/ArrayUtils.contains"
      })
  public static void contains(boolean result, Object container, Object key, int id) {
    if (Outcomes.decide(result, id) != id) {
      Outcomes.miss(id + 1, 1);
    } else if (Outcomes.affords(id, Needs.WORK)) {
      miss(id, key, Containers.members(container));
    }
  }

  @Hook(
      kind = Hook.Kind.TEST,
      methods = {MAPS + "{get,remove}", MULTI_MAPS + ".getFirst"})
  public static void get(Object value, Object map, Object key, int id) {
    contains(value != null, map, key, id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = MAPS + "getOrDefault")
  public static void getOrDefault(Object value, Object map, Object key, Object otherwise, int id) {
    contains(value != otherwise, map, key, id);
  }

  @Hook(kind = Hook.Kind.PARSE, functions = "kotlin/collections/MapsKt.getValue")
  public static void getValue(Object map, Object key, int id) {
    List<Object> keys = key instanceof String ? Containers.members(map) : null;
    if (keys != null) {
      contains(Containers.texts(keys).contains(key), map, key, id);
    }
  }

  @Hook(kind = Hook.Kind.TEST, methods = LISTS + ".{indexOf,lastIndexOf}")
  public static void indexOf(int index, Object list, Object item, int id) {
    contains(index >= 0, list, item, id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = MAPS + "containsValue")
  public static void containsValue(boolean result, Object map, Object value, int id) {
    contains(result, Containers.isReadable(map) ? ((Map<?, ?>) map).values() : null, value, id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = COLLECTIONS + "{containsAll,removeAll}")
  public static void containsAll(boolean result, Object container, Object wanted, int id) {
    if (Outcomes.decide(result, id) != id) {
      Outcomes.miss(id + 1, 1);
    } else {
      missEach(id, container, wanted);
    }
  }

  @Hook(kind = Hook.Kind.TEST, functions = "java/util/Collections.disjoint")
  public static void disjoint(boolean result, Object first, Object second, int id) {
    containsAny(!result, first, second, id);
  }

  @Hook(
      kind = Hook.Kind.TEST,
      functions =
          "org/{springframework/util,apache/commons/collections{,4}}/CollectionUtils.containsAny")
  public static void containsAny(boolean result, Object first, Object second, int id) {
    containsAll(result, second, first, id);
  }

  @Hook(
      kind = Hook.Kind.TEST,
      methods = {COLLECTIONS + "isEmpty", MAPS + "isEmpty"})
  public static void isEmpty(boolean result, Object container, int id) {
    int missed = Outcomes.decide(result, id);
    if (result) {
      Outcomes.missIntegers(missed, 0, Relation.GREATER, 0);
    } else {
      Outcomes.miss(missed, 1);
    }
  }

  @Hook(kind = Hook.Kind.PARSE, methods = LISTS + ".get")
  public static void item(Object list, int index, int id) {
    if (Containers.isReadable(list)) {
      int size = ((Collection<?>) list).size();
      if (Outcomes.decide(index >= 0 && index < size, id) == id && index >= 0) {
        missItem(id, Seen.of(list), index);
        Outcomes.missIntegers(id, index, Relation.LESS, size);
      }
    }
  }

  /** What {@code seen} describes is no array, or too short for the index. */
  static void missItem(int id, String seen, int index) {
    if (Feature.JSON.isOn() && index < LONGEST_LEARNED) {
      Needs.fits(id, seen, "{\"type\":\"array\",\"minItems\":" + (index + 1) + "}");
    }
  }

  private static void missEach(int id, Object container, Object wanted) {
    List<Object> members = Outcomes.affords(id, Needs.WORK) ? Containers.members(container) : null;
    List<Object> keys = members == null ? null : Containers.members(wanted);
    for (int i = 0; keys != null && i < Math.min(keys.size(), MOST_COMPARED); i++) {
      miss(id, keys.get(i), members);
    }
  }

  private static void miss(int id, Object key, List<Object> members) {
    String text = Seen.text(key);
    Number number = NumberHooks.quantity(key);
    if (members != null && text != null) {
      List<String> texts = Containers.texts(members);
      if (!texts.contains(text)) {
        members.forEach(member -> Probes.missInCalendar(id, key, member));
        Needs.member(id, text, texts);
        return;
      }
    } else if (members != null && number != null) {
      for (Object member : members) {
        if (!number.equals(NumberHooks.quantity(member))) {
          NumberHooks.miss(id, key, Relation.EQUAL, member);
        }
      }
    } else if (members != null) {
      members.stream().limit(MOST_COMPARED).forEach(member -> ObjectHooks.missKey(id, key, member));
    }
    Outcomes.miss(id, Outcomes.FAR);
  }
}
