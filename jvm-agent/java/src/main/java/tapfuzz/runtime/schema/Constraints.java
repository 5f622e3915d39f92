package tapfuzz.runtime.schema;

import java.lang.annotation.Annotation;
import java.math.BigDecimal;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Collections;
import java.util.Locale;
import java.util.Map;
import tapfuzz.runtime.Feature;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.Throwables;
import tapfuzz.runtime.hooks.TimeHooks;

/** Turns the annotations of Bean Validation, and those that give a date's layout, into keywords. */
final class Constraints {
  private static final BigDecimal CENT = new BigDecimal("0.01");

  private final Map<String, Object> schema;

  private Constraints(Map<String, Object> schema) {
    this.schema = schema;
  }

  static void add(Notes notes, Map<String, Object> schema) {
    Constraints constraints = new Constraints(schema);
    for (Annotation annotation : notes.all()) {
      if (Feature.VALIDATION.isOn()) {
        constraints.add(annotation);
      }
    }
    constraints.addTime(notes);
  }

  static boolean isRequired(Notes notes) {
    return notes.has("NotNull", "NotEmpty", "NotBlank");
  }

  private void add(Annotation note) {
    String name = note.annotationType().getSimpleName();
    BigDecimal step = "number".equals(schema.get("type")) ? CENT : BigDecimal.ONE;
    BigDecimal margin = name.endsWith("OrZero") ? BigDecimal.ZERO : step;
    switch (name) {
      case "NotEmpty":
      case "NotBlank":
        schema.putIfAbsent("min" + measure(), BigDecimal.ONE);
        break;
      case "Size":
      case "Length":
        bound("min" + measure(), number(note, "min"));
        bound("max" + measure(), number(note, "max"));
        break;
      case "Range":
        bound("minimum", number(note, "min"));
        bound("maximum", number(note, "max"));
        break;
      case "Min":
      case "DecimalMin":
        bound("minimum", number(note, "value").add(isOpen(note) ? step : BigDecimal.ZERO));
        break;
      case "Max":
      case "DecimalMax":
        bound("maximum", number(note, "value").subtract(isOpen(note) ? step : BigDecimal.ZERO));
        break;
      case "Positive":
      case "PositiveOrZero":
        schema.putIfAbsent("minimum", margin);
        break;
      case "Negative":
      case "NegativeOrZero":
        schema.putIfAbsent("maximum", margin.negate());
        break;
      case "Digits":
        int digits = Math.min(number(note, "integer").intValue(), 30);
        schema.putIfAbsent("maximum", BigDecimal.TEN.pow(digits).subtract(BigDecimal.ONE));
        break;
      case "Pattern":
      case "Email":
      case "URL":
      case "UUID":
        addText(name, Reflect.call(note, "regexp"));
        break;
      case "AssertTrue":
      case "AssertFalse":
        schema.put("enum", Collections.singletonList(name.equals("AssertTrue")));
        break;
      case "Null":
        schema.put("enum", Collections.singletonList(null));
        break;
      default:
    }
  }

  private void addText(String name, Object pattern) {
    schema.putIfAbsent("type", "string");
    if (!name.equals("Pattern")) {
      schema.put("format", name.equals("URL") ? "uri" : name.toLowerCase(Locale.ROOT));
    }
    if (pattern != null && !pattern.equals(".*")) {
      schema.put("pattern", "^(?:" + pattern + ")$");
    }
  }

  /** The past and the future are fixed years, so that a saved test keeps its meaning. */
  private void addTime(Notes notes) {
    String layout = notes.text("JsonFormat", "pattern");
    layout = layout == null ? notes.text("DateTimeFormat", "pattern") : layout;
    boolean isPast = notes.has("Past", "PastOrPresent");
    boolean isBound = isPast || notes.has("Future", "FutureOrPresent");
    ZonedDateTime moment = TimeHooks.MOMENT.withYear(!isBound ? 2024 : isPast ? 1994 : 2094);
    Object example = schema.get("example");
    if (example == null || (layout == null && !isBound)) {
      return;
    }
    try {
      schema.put(
          "example",
          layout == null
              ? example.toString().replace("2024", Integer.toString(moment.getYear()))
              : DateTimeFormatter.ofPattern(layout, Locale.ROOT).format(moment));
      schema.remove("format");
    } catch (RuntimeException unknownLayout) {
      Throwables.forget(unknownLayout);
    }
  }

  private String measure() {
    Object type = schema.get("type");
    return "array".equals(type) ? "Items" : "object".equals(type) ? "Properties" : "Length";
  }

  /** The defaults of these attributes are the largest values of their types, and say nothing. */
  private void bound(String keyword, BigDecimal value) {
    long whole = value.longValue();
    if (whole != Integer.MAX_VALUE && whole != Long.MAX_VALUE) {
      schema.put(keyword, value);
    }
  }

  private static boolean isOpen(Annotation note) {
    return Boolean.FALSE.equals(Reflect.call(note, "inclusive"));
  }

  /** Another library's annotation of the same name may lack the attribute. */
  private static BigDecimal number(Annotation note, String attribute) {
    String text = String.valueOf(Reflect.call(note, attribute));
    return new BigDecimal(text.matches("-?\\d+(\\.\\d+)?") ? text : "" + Integer.MAX_VALUE);
  }
}
