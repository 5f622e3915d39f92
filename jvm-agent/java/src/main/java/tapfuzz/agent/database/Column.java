package tapfuzz.agent.database;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tapfuzz.runtime.schema.Json;

/** A column of an SQL table. */
final class Column {
  /** {@code schema.rs} has the same names. The first whose pattern begins a type's name is its. */
  enum Kind {
    ARRAY(".*\\[\\]$|array$"),
    BOOLEAN("bool(ean)?$|tinyint\\(1\\)|bit\\(1\\)"),
    INTEGER("(tiny|small|medium|big)?int(eger)?\\b|year"),
    DECIMAL("decimal|numeric|decfloat"),
    FLOAT("float|double|real"),
    TIMESTAMP("timestamp|datetime"),
    DATE("date$"),
    TIME("time\\b"),
    UUID("uuid"),
    JSON("jsonb?$"),
    BINARY("(var)?binary|(tiny|medium|long)?blob|bytea|java_object|other$"),
    TEXT("(var)?char|(tiny|medium|long|ci)?text|clob|enum|set\\("),
    OTHER("");

    private final Pattern types;

    Kind(String types) {
      this.types = Pattern.compile(types);
    }
  }

  private static final Pattern SIZE = Pattern.compile("[^(]*\\((\\d{1,18})(?:, ?(\\d{1,4}))?\\).*");

  final String name;
  final String type;
  final List<String> values = new ArrayList<>();
  Kind kind = Kind.OTHER;
  boolean isNullable;
  boolean isIdentity;
  boolean isComputed;

  /** The expression, or null. */
  String fallback;

  /** {@code type} is as SQL writes it, with its size. */
  Column(String name, String type) {
    this.name = name;
    this.type = type;
    for (Kind candidate : Kind.values()) {
      if (candidate.types.matcher(type.toLowerCase(Locale.ROOT)).lookingAt()) {
        kind = candidate;
        break;
      }
    }
  }

  Map<String, Object> describe() {
    Matcher size = SIZE.matcher(type);
    boolean isSized = size.matches() && kind != Kind.ARRAY;
    Object length = isSized ? Long.valueOf(size.group(1)) : null;
    Map<String, Object> description = Json.object("name", name, "kind", kind.name());
    description.put("type_name", type);
    description.put("size", kind == Kind.INTEGER ? Integer.valueOf(bits()) : length);
    description.put("scale", isSized && size.group(2) != null ? Long.valueOf(size.group(2)) : null);
    description.put("nullable", isNullable);
    description.put("has_default", isIdentity || isComputed || fallback != null);
    description.put("is_computed", isComputed);
    description.put("values", values);
    return description;
  }

  private int bits() {
    String[] widths = {"tiny", "small", "medium", "int", "", "", "", "big"};
    for (int bytes = widths.length; bytes > 0; bytes--) {
      String width = widths[bytes - 1];
      if (!width.isEmpty() && type.toLowerCase(Locale.ROOT).startsWith(width)) {
        return 8 * bytes;
      }
    }
    return 16;
  }

  /** A stored text as a value of JSON. */
  Object show(String text) {
    if (text != null && kind == Kind.BOOLEAN) {
      return !text.matches("(?i)0|false");
    }
    boolean isNumeric = kind == Kind.INTEGER || kind == Kind.DECIMAL || kind == Kind.FLOAT;
    if (text != null && isNumeric && text.matches("-?\\d+(\\.\\d+)?([eE][-+]?\\d{1,4})?")) {
      return new BigDecimal(text);
    }
    return text;
  }

  /** A value of JSON as a text to store. */
  String text(Object value) {
    if (value instanceof Boolean && kind != Kind.TEXT && kind != Kind.JSON) {
      return (Boolean) value ? "1" : "0";
    }
    if (value instanceof Map || value instanceof List) {
      return Json.write(value);
    }
    if (value != null && kind == Kind.TIMESTAMP) {
      return value.toString().replaceFirst("(?<=\\d)T", " ").replaceFirst("Z$", "");
    }
    return value == null ? null : value.toString();
  }
}
