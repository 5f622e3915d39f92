package tapfuzz.runtime.hooks;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.Year;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoField;
import java.util.Date;
import java.util.GregorianCalendar;
import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.Relation;
import tapfuzz.runtime.Seen;
import tapfuzz.runtime.Target;

/** Comparisons of numbers and times that are made by a call and not by an instruction. */
public final class NumberHooks {
  /** The relation that each outcome of an order needs. */
  private static final int[] ORDERS = {Relation.LESS, Relation.EQUAL, Relation.GREATER};

  private static final String KOTLIN = "kotlin/jvm/internal/Intrinsics.compare";
  private static final String VALIDATE = "org/apache/commons/lang3/Validate.inclusiveBetween";

  private NumberHooks() {}

  @Hook(
      kind = Hook.Kind.ORDER,
      functions = {"java/lang/Integer.compare", KOTLIN})
  public static void compareInts(int order, int left, int right, int id) {
    compareLongs(order, left, right, id);
  }

  @Hook(
      kind = Hook.Kind.ORDER,
      functions = {"java/lang/Long.compare", KOTLIN})
  public static void compareLongs(int order, long left, long right, int id) {
    int taken = cover(order, id);
    for (int i = 0; i < ORDERS.length; i++) {
      if (i != taken) {
        Outcomes.missIntegers(id + i, left, ORDERS[i], right);
      }
    }
  }

  @Hook(kind = Hook.Kind.ORDER, functions = "java/lang/Float.compare")
  public static void compareFloats(int order, float left, float right, int id) {
    compareTo(order, left, right, id);
  }

  @Hook(kind = Hook.Kind.ORDER, functions = "java/lang/Double.compare")
  public static void compareDoubles(int order, double left, double right, int id) {
    compareTo(order, left, right, id);
  }

  @Hook(kind = Hook.Kind.ORDER, methods = "*.compareTo")
  public static void compareTo(int order, Object left, Object right, int id) {
    int taken = cover(order, id);
    for (int i = 0; i < ORDERS.length; i++) {
      if (i != taken && !miss(id + i, left, ORDERS[i], right)) {
        Outcomes.miss(id + i, 1);
      }
    }
  }

  @Hook(
      kind = Hook.Kind.TEST,
      methods = {
        "java/time/{Instant,LocalDate,LocalDateTime,LocalTime,OffsetDateTime,ZonedDateTime,Year,"
            + "YearMonth,chrono/Chrono{LocalDate,LocalDateTime,ZonedDateTime}}"
            + ".is{Before,After,Equal}",
        "java/{util/Date,util/Calendar,util/GregorianCalendar,sql/Date,sql/Timestamp}"
            + ".{before,after}"
      })
  public static void compareTimes(boolean result, Object left, Object right, int id) {
    String method = Target.of(id).method;
    int relation =
        method.endsWith("efore")
            ? Relation.LESS
            : method.endsWith("fter") ? Relation.GREATER : Relation.EQUAL;
    int missed = Outcomes.decide(result, id);
    if (!miss(missed, left, result ? Relation.negate(relation) : relation, right)) {
      Outcomes.miss(missed, 1);
    }
  }

  @Hook(
      kind = Hook.Kind.TEST,
      methods =
          "{org/apache/commons/lang3/{,Number,Integer,Long,Double},com/google/common/collect/}Range.contains")
  public static void inRange(boolean result, Object range, Object value, int id) {
    int missed = Outcomes.decide(result, id);
    if (Outcomes.affords(missed, 1024)) {
      Object least = Reflect.first(range, "getMinimum", "lowerEndpoint");
      Object most = Reflect.first(range, "getMaximum", "upperEndpoint");
      if (!(result
          ? miss(missed, value, Relation.LESS, least)
          : missBetween(missed, value, least, most))) {
        Outcomes.miss(missed, 1);
      }
    }
  }

  @Hook(kind = Hook.Kind.PARSE, more = true, functions = VALIDATE)
  public static void validateLongs(long least, long most, long value, int id) {
    if (Outcomes.decide(least <= value && value <= most, id) == id) {
      missBetween(id, value, least, most);
    }
  }

  @Hook(kind = Hook.Kind.PARSE, more = true, functions = VALIDATE)
  public static void validateDoubles(double least, double most, double value, int id) {
    if (Outcomes.decide(least <= value && value <= most, id) == id) {
      missBetween(id, value, least, most);
    }
  }

  /** The value is outside a range, either end of which may be open, or null for none. */
  private static boolean missBetween(int id, Object value, Object least, Object most) {
    Number own = quantity(value);
    Number low = quantity(least);
    Number high = quantity(most);
    if (own != null && low != null && own.doubleValue() <= low.doubleValue()) {
      boolean isAtEnd = own.doubleValue() == low.doubleValue();
      return miss(id, value, isAtEnd ? Relation.GREATER : Relation.GREATER_OR_EQUAL, least);
    }
    boolean isAtEnd = own != null && high != null && own.doubleValue() == high.doubleValue();
    return miss(id, value, isAtEnd ? Relation.LESS : Relation.LESS_OR_EQUAL, most);
  }

  /** Reports a miss if both are numbers or times, and tells whether they were. */
  static boolean miss(int id, Object left, int relation, Object right) {
    Number first = quantity(left);
    Number second = first == null ? null : quantity(right);
    if (second == null) {
      return false;
    }
    boolean big = left instanceof BigDecimal || left instanceof BigInteger;
    if (big && !Outcomes.affords(id, 256)) {
      return true;
    }
    if (isLong(first) && isLong(second)) {
      Outcomes.missIntegers(id, first.longValue(), relation, second.longValue());
    } else {
      boolean single = left instanceof Float;
      Outcomes.missReals(id, first.doubleValue(), relation, second.doubleValue(), single);
    }
    return true;
  }

  /** A date counts days and a time seconds, both from 1970, as the solver's knobs do. */
  static Number quantity(Object value) {
    if (Seen.isNumber(value)) {
      return (Number) value;
    } else if (value == null || !value.getClass().getName().startsWith("java.")) {
      return null;
    } else if (value instanceof LocalDate) {
      return ((LocalDate) value).toEpochDay();
    } else if (value instanceof LocalDateTime) {
      return ((LocalDateTime) value).toEpochSecond(ZoneOffset.UTC);
    } else if (value instanceof OffsetDateTime) {
      return ((OffsetDateTime) value).toEpochSecond();
    } else if (value instanceof ZonedDateTime) {
      return ((ZonedDateTime) value).toEpochSecond();
    } else if (value instanceof Instant) {
      return ((Instant) value).getEpochSecond();
    } else if (value instanceof LocalTime) {
      return ((LocalTime) value).toSecondOfDay();
    } else if (value instanceof Duration) {
      return ((Duration) value).getSeconds();
    } else if (value instanceof YearMonth) {
      return ((YearMonth) value).getLong(ChronoField.PROLEPTIC_MONTH);
    } else if (value instanceof Year) {
      return ((Year) value).getValue();
    } else if (value instanceof Date) {
      return Math.floorDiv(((Date) value).getTime(), 1000L);
    } else if (value instanceof GregorianCalendar) {
      // Asking a calendar makes it settle its fields, so a copy is asked.
      GregorianCalendar copy = (GregorianCalendar) ((GregorianCalendar) value).clone();
      copy.setLenient(true);
      return Math.floorDiv(copy.getTimeInMillis(), 1000L);
    }
    return null;
  }

  private static int cover(int order, int id) {
    int taken = 1 + Integer.signum(order);
    Outcomes.cover(id + taken);
    return taken;
  }

  private static boolean isLong(Number value) {
    if (value instanceof BigDecimal) {
      BigDecimal decimal = (BigDecimal) value;
      return decimal.scale() == 0 && isLong(decimal.unscaledValue());
    }
    if (value instanceof BigInteger) {
      return ((BigInteger) value).bitLength() < Long.SIZE;
    }
    return !(value instanceof Double || value instanceof Float);
  }
}
