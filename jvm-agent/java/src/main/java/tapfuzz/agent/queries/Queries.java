package tapfuzz.agent.queries;

import java.sql.Array;
import java.sql.Time;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.Temporal;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import java.util.regex.Pattern;
import tapfuzz.agent.database.Engine;
import tapfuzz.agent.database.Query;
import tapfuzz.runtime.QueryLog;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.Throwables;
import tapfuzz.runtime.schema.Json;

/** Tells tapfuzz what the app asks its database. All reading of the statements is done there. */
public final class Queries {
  private static final int LONGEST_VALUE = 1024;
  private static final int MOST_VALUES = 512;

  private static final Pattern INSERT = Pattern.compile("(?is)\\s*(/\\*.*?\\*/\\s*)?insert\\b");

  private Queries() {}

  public static void report(Query query) {
    if (query.found >= 0 && !INSERT.matcher(query.text).lookingAt()) {
      boolean isSql = query.engine != Engine.MONGODB;
      QueryLog.add(query.text, isSql, query.found > 0, () -> Json.write(plain(query.values)));
    }
  }

  private static List<Object> plain(List<?> values) {
    List<Object> plain = new ArrayList<>();
    for (int i = 0; values != null && i < Math.min(values.size(), MOST_VALUES); i++) {
      plain.add(plain(values.get(i)));
    }
    return plain;
  }

  /** A value as a row of a test would spell it, or else null. No code of the app's is called. */
  private static Object plain(Object value) {
    if (value instanceof Enum) {
      return ((Enum<?>) value).name();
    }
    if (value instanceof Object[]) {
      return plain(Reflect.items(value));
    }
    if (value instanceof Array) {
      return items((Array) value);
    }
    if (value instanceof byte[]) {
      return hex((byte[]) value);
    }
    if (value != null && value.getClass().getName().equals("org.postgresql.util.PGobject")) {
      return Reflect.call(value, "getValue");
    }
    if (value == null || !value.getClass().getName().startsWith("java.")) {
      return null;
    }
    if (value instanceof Number || value instanceof Boolean) {
      return value.toString().matches("NaN|-?Infinity") ? null : value;
    }
    String text = moment(value).toString();
    return text.length() > LONGEST_VALUE ? null : text;
  }

  private static Object moment(Object value) {
    if (value instanceof Timestamp) {
      return moment(((Timestamp) value).toLocalDateTime());
    }
    if (value instanceof Date && !(value instanceof java.sql.Date || value instanceof Time)) {
      return moment(new Timestamp(((Date) value).getTime()));
    }
    if (value instanceof OffsetDateTime || value instanceof ZonedDateTime) {
      return Instant.from((Temporal) value);
    }
    return value instanceof LocalDateTime
        ? DateTimeFormatter.ISO_LOCAL_DATE_TIME.format((LocalDateTime) value)
        : value;
  }

  private static Object items(Array array) {
    try {
      return plain(array.getArray());
    } catch (Exception freed) {
      // To name SQLException here would load java.sql, which an app on MongoDB may lack.
      Throwables.forget(freed);
      return null;
    }
  }

  private static String hex(byte[] bytes) {
    if (bytes.length > LONGEST_VALUE) {
      return null;
    }
    StringBuilder digits = new StringBuilder();
    for (byte one : bytes) {
      digits.append(String.format("%02x", one));
    }
    return digits.toString();
  }
}
