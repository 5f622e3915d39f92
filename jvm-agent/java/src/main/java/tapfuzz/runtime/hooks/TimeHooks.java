package tapfuzz.runtime.hooks;

import java.text.DateFormat;
import java.text.ParsePosition;
import java.text.SimpleDateFormat;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.MonthDay;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.Period;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Date;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import tapfuzz.runtime.Needs;
import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.Seen;
import tapfuzz.runtime.Target;
import tapfuzz.runtime.Throwables;

/** Parsing of dates and times. What would parse is one fixed moment, in the app's own format. */
public final class TimeHooks {
  private static final String TYPES =
      "java/time/{LocalDate,LocalDateTime,LocalTime,OffsetDateTime,OffsetTime,ZonedDateTime,"
          + "YearMonth,MonthDay";

  /** Its day is no month, so the order of its fields can be read from any spelling. */
  public static final ZonedDateTime MOMENT =
      ZonedDateTime.of(2024, 11, 23, 14, 35, 46, 0, ZoneOffset.UTC);

  private static final int MOST_LAYOUTS = 256;
  private static final Map<String, Integer> LAYOUTS = new ConcurrentHashMap<>();

  private TimeHooks() {}

  @Hook(kind = Hook.Kind.PARSE, functions = TYPES + ",Instant,Duration,Period}.parse")
  public static void iso(Object text, int id) {
    switch (Target.of(id).owner.substring("java/time/".length())) {
      case "LocalDate":
        parse(text, LocalDate::parse, MOMENT::toLocalDate, id);
        break;
      case "LocalDateTime":
        parse(text, LocalDateTime::parse, MOMENT::toLocalDateTime, id);
        break;
      case "LocalTime":
        parse(text, LocalTime::parse, MOMENT::toLocalTime, id);
        break;
      case "OffsetDateTime":
        parse(text, OffsetDateTime::parse, MOMENT::toInstant, id);
        break;
      case "OffsetTime":
        parse(text, OffsetTime::parse, () -> OffsetTime.from(MOMENT), id);
        break;
      case "ZonedDateTime":
        parse(text, ZonedDateTime::parse, MOMENT::toInstant, id);
        break;
      case "YearMonth":
        parse(text, YearMonth::parse, () -> YearMonth.from(MOMENT), id);
        break;
      case "MonthDay":
        parse(text, MonthDay::parse, () -> MonthDay.from(MOMENT), id);
        break;
      case "Instant":
        parse(text, Instant::parse, MOMENT::toInstant, id);
        break;
      case "Duration":
        parse(text, Duration::parse, () -> "PT1093S", id);
        break;
      default:
        parse(text, Period::parse, () -> "P1093D", id);
    }
  }

  @Hook(kind = Hook.Kind.PARSE, functions = TYPES + "}.parse")
  public static void formatted(Object text, DateTimeFormatter format, int id) {
    if (format != null) {
      parse(text, format::parse, () -> format.format(MOMENT), id);
    }
  }

  @Hook(kind = Hook.Kind.PARSE, methods = "java/time/format/DateTimeFormatter.parse", more = true)
  public static void formatter(DateTimeFormatter format, Object text, int id) {
    formatted(text, format, id);
  }

  /** These formats change as they work, so a copy does ours. */
  @Hook(kind = Hook.Kind.PARSE, methods = "java/text/{DateFormat,SimpleDateFormat}.parse")
  public static void dateFormat(DateFormat format, String text, int id) {
    if (format != null && format.getClass() == SimpleDateFormat.class && text != null) {
      DateFormat copy = (DateFormat) format.clone();
      report(text, () -> copy.parse(text), () -> copy.format(Date.from(MOMENT.toInstant())), id);
    }
  }

  /** A mapper parses a request's dates before any of the app's code sees them. */
  @Hook(kind = Hook.Kind.LEAVE, methods = "java/text/SimpleDateFormat.parse")
  public static void parsed(Date date, SimpleDateFormat format, String text, ParsePosition end) {
    if (Outcomes.call() != 0 && format.getClass() == SimpleDateFormat.class) {
      Callable<?> example =
          () -> ((DateFormat) format.clone()).format(Date.from(MOMENT.toInstant()));
      within(format.toPattern(), date != null, text, example);
    }
  }

  @Hook(kind = Hook.Kind.LEAVE, methods = "java/time/format/DateTimeFormatter.parseUnresolved0")
  public static void parsed(
      Object fields, DateTimeFormatter format, Object text, ParsePosition end) {
    if (Outcomes.call() != 0 && text instanceof String) {
      boolean isWhole = fields != null && end.getIndex() == ((String) text).length();
      if (!isWhole || !LAYOUTS.isEmpty()) {
        within(format.toString(), isWhole, (String) text, () -> format.format(MOMENT));
      }
    }
  }

  /** Libraries parse dates of their own too, so a layout is a target only once it has failed. */
  private static void within(String layout, boolean fits, String text, Callable<?> example) {
    Integer id = LAYOUTS.get(layout);
    if (id == null && !fits && LAYOUTS.size() < MOST_LAYOUTS) {
      id = LAYOUTS.computeIfAbsent(layout, name -> Target.announce("date", name, 1));
    }
    if (id != null && fits) {
      Outcomes.cover(id);
    } else if (id != null) {
      hint(text, example, id);
    }
  }

  /** By their patterns, since {@code java.sql} is out of the bootstrap loader's sight. */
  @Hook(kind = Hook.Kind.PARSE, functions = "java/sql/{Date,Timestamp}.valueOf")
  public static void sql(String text, int id) {
    boolean isDate = Target.of(id).owner.endsWith("Date");
    String date = "\\d{4}-(0?[1-9]|1[0-2])-(0?[1-9]|[12]\\d|3[01])";
    String pattern = isDate ? date : date + " \\d+:\\d+:\\d+(\\.\\d{1,9})?";
    String example = isDate ? "2024-11-23" : "2024-11-23 14:35:46";
    ParseHooks.parse(text, () -> text.matches(pattern) ? text : null, example, pattern, id);
  }

  private static void parse(Object given, Function<String, ?> parser, Callable<?> example, int id) {
    String text = Seen.text(given);
    if (text != null) {
      report(text, () -> parser.apply(text), example, id);
    }
  }

  private static void report(String text, Callable<?> parser, Callable<?> example, int id) {
    if (Outcomes.decide(ParseHooks.accepts(text, parser), id) != id) {
      Outcomes.miss(id + 1, 1);
    } else {
      hint(text, example, id);
    }
  }

  private static void hint(String text, Callable<?> example, int id) {
    try {
      String valid = example.call().toString();
      String pattern = valid.replaceAll("[^\\w ]", "\\\\$0").replaceAll("[0-9]", "\\\\d");
      Needs.parses(id, text, valid, pattern);
    } catch (Exception unprintable) {
      Throwables.forget(unprintable);
    }
  }
}
