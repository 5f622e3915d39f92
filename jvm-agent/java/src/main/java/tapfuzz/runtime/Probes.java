package tapfuzz.runtime;

import java.time.DayOfWeek;
import java.time.Month;
import java.util.Arrays;
import java.util.List;
import tapfuzz.runtime.schema.Json;

/**
 * What rewritten code calls just before a jump or a switch, with a copy of its operands. For a
 * jump, {@code id} is the target for jumping and the next one for falling through. For a switch,
 * the cases come in order and then the default.
 */
public final class Probes {
  private Probes() {}

  public static void line(int id) {
    Outcomes.cover(id);
  }

  public static void ints(int left, int right, int id) {
    longs(left, right, id);
  }

  public static void longs(long left, long right, int id) {
    int relation = Target.of(id).relation;
    if (Relation.holds(relation, Long.compare(left, right))) {
      Outcomes.cover(id);
      Outcomes.missIntegers(id + 1, left, Relation.negate(relation), right);
    } else {
      Outcomes.cover(id + 1);
      Outcomes.missIntegers(id, left, relation, right);
    }
  }

  /** {@code unordered} is what the instruction gives for NaN. */
  public static void floats(float left, float right, int unordered, int id) {
    reals(left, right, unordered, id, true);
  }

  public static void doubles(double left, double right, int unordered, int id) {
    reals(left, right, unordered, id, false);
  }

  /** A jump on ints that stand for something else, such as booleans. */
  public static void tokens(int left, int right, int id) {
    jump(Integer.compare(left, right), id);
  }

  public static void references(Object left, Object right, int id) {
    if (left instanceof Enum && right instanceof Enum && Feature.COMPARISONS.isOn()) {
      boolean jumps = Relation.holds(Target.of(id).relation, left == right ? 0 : 1);
      int missed = Outcomes.decide(jumps, id);
      missInCalendar(missed, left, right);
      Outcomes.missTexts(
          missed, Seen.text(left), TextRelation.EQUALS, Seen.text(right), left != right);
    } else {
      jump(left == right ? 0 : 1, id);
    }
  }

  /** A weekday or a month may be computed from a date, which only a distance can lead there. */
  public static void missInCalendar(int id, Object left, Object right) {
    if ((left instanceof DayOfWeek || left instanceof Month)
        && right != null
        && left.getClass() == right.getClass()) {
      int relation = left == right ? Relation.NOT_EQUAL : Relation.EQUAL;
      Outcomes.missIntegers(
          id, ((Enum<?>) left).ordinal() + 1, relation, ((Enum<?>) right).ordinal() + 1);
    }
  }

  /** A test for null, whose label is the name of the property that it tests, if that is known. */
  public static void nullness(Object value, int id) {
    Target test = Target.of(id);
    int missed = Outcomes.decide((value == null) == (test.relation == Relation.EQUAL), id);
    Outcomes.miss(missed, 1);
    if (!Outcomes.wantsRareHint(missed) || !Feature.COMPARISONS.isOn()) {
      return;
    }
    String title = test.labels == null ? "" : "\"title\":" + Json.write(test.labels);
    String seen = value == null ? null : Seen.scalarOf(value);
    if (value == null && test.labels != null) {
      Needs.fits(missed, Seen.NULL, "{" + title + "}");
    } else if (seen != null || test.labels != null) {
      String schema = "{" + title + (title.isEmpty() ? "" : ",") + "\"enum\":[null]}";
      Needs.fits(missed, seen == null ? Seen.NULL : seen, schema);
    }
  }

  public static void intSwitch(int value, int id) {
    int[] labels = (int[]) Target.of(id).labels;
    int taken = indexOf(labels, value);
    Outcomes.cover(id + taken);
    if (Outcomes.affords(id, 32L * labels.length)) {
      for (int i = 0; i < labels.length; i++) {
        if (i != taken) {
          Outcomes.missIntegers(id + i, value, Relation.EQUAL, labels[i]);
        }
      }
      if (taken < labels.length) {
        Outcomes.missIntegers(id + labels.length, value, Relation.NOT_EQUAL, value);
      }
    }
  }

  public static void tokenSwitch(int value, int id) {
    int[] labels = (int[]) Target.of(id).labels;
    int taken = indexOf(labels, value);
    Outcomes.cover(id + taken);
    if (Outcomes.affords(id, 32L * labels.length)) {
      for (int i = 0; i <= labels.length; i++) {
        if (i != taken) {
          Outcomes.miss(id + i, 1);
        }
      }
    }
  }

  /** Which case stands for which constant is the compiler's secret, so each is offered all. */
  public static void enumSwitch(int value, Object constant, int id) {
    int[] labels = (int[]) Target.of(id).labels;
    int taken = indexOf(labels, value);
    Outcomes.cover(id + taken);
    if (constant instanceof Enum && Outcomes.affords(id, 4L * Needs.WORK)) {
      Object[] all = ((Enum<?>) constant).getDeclaringClass().getEnumConstants();
      // It has none yet while its own constructor runs.
      if (all == null) {
        return;
      }
      List<String> others = Containers.texts(Containers.members(all));
      others.remove(Seen.text(constant));
      for (int i = 0; i <= labels.length; i++) {
        if (i != taken) {
          Needs.member(id + i, Seen.text(constant), others);
        }
      }
    }
  }

  /**
   * Gives hints for a switch on patterns, whose outcomes {@link #tokenSwitch} reports. Each label
   * is a constant, a schema in an array of one, or null.
   */
  public static void patternSwitch(Object value, int id) {
    Object[] labels = Target.of(id).patterns;
    if (value == null || !Outcomes.affords(id, Needs.WORK)) {
      return;
    }
    for (int i = 0; i < labels.length; i++) {
      String text = Seen.text(value);
      if (labels[i] instanceof String[]) {
        Needs.fits(id + i, Seen.of(value), ((String[]) labels[i])[0]);
      } else if (labels[i] instanceof String && text != null && !text.equals(labels[i])) {
        Outcomes.missTexts(id + i, text, TextRelation.EQUALS, (String) labels[i], true);
      } else if (labels[i] instanceof Integer && value instanceof Integer) {
        Outcomes.missIntegers(id + i, (Integer) value, Relation.EQUAL, (Integer) labels[i]);
      }
    }
  }

  /** A cast to a type that JSON is parsed into, or a test for one. Its one outcome is a fit. */
  public static void cast(Object value, boolean fits, int id) {
    if (fits) {
      Outcomes.cover(id);
    } else if (value != null && Outcomes.affords(id, Needs.WORK)) {
      Needs.fits(id, Seen.of(value), (String) Target.of(id).labels);
    }
  }

  public static void stringSwitch(String value, int id) {
    if (value == null) {
      return;
    }
    String[] labels = (String[]) Target.of(id).labels;
    int found = Arrays.binarySearch(labels, value);
    Outcomes.cover(id + (found < 0 ? labels.length : found));
    if (Feature.SWITCHES.isOn() && Outcomes.affords(id + labels.length, 32L * labels.length)) {
      for (int i = 0; i < labels.length; i++) {
        int missed = i == found ? labels.length : i;
        Outcomes.missTexts(id + missed, value, TextRelation.EQUALS, labels[i], i != found);
      }
    }
  }

  private static int indexOf(int[] labels, int value) {
    int found = Arrays.binarySearch(labels, value);
    return found < 0 ? labels.length : found;
  }

  private static void reals(double left, double right, int unordered, int id, boolean single) {
    int relation = Target.of(id).relation;
    int order = left == right ? 0 : left < right ? -1 : left > right ? 1 : unordered;
    if (Relation.holds(relation, order)) {
      Outcomes.cover(id);
      Outcomes.missReals(id + 1, left, Relation.negate(relation), right, single);
    } else {
      Outcomes.cover(id + 1);
      Outcomes.missReals(id, left, relation, right, single);
    }
  }

  private static void jump(int order, int id) {
    boolean jumps = Relation.holds(Target.of(id).relation, order);
    Outcomes.cover(jumps ? id : id + 1);
    Outcomes.miss(jumps ? id + 1 : id, 1);
  }
}
