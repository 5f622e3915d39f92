package tapfuzz.programs;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.gson.Gson;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.StringReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import javax.validation.Valid;
import javax.validation.Validation;
import javax.validation.Validator;
import javax.validation.constraints.Min;
import javax.validation.constraints.NotNull;
import javax.validation.constraints.Pattern;
import javax.validation.constraints.Size;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;
import org.hibernate.validator.messageinterpolation.ParameterMessageInterpolator;
import org.json.JSONArray;
import org.json.JSONObject;
import org.springframework.util.PatternMatchUtils;

/** Small programs that meet the hooks of libraries, those placed inside them too. */
public final class LibraryPrograms {
  private static final ObjectMapper JACKSON = new ObjectMapper();
  private static final Gson GSON = new Gson();
  private static final Validator VALIDATOR =
      Validation.byDefaultProvider()
          .configure()
          .messageInterpolator(new ParameterMessageInterpolator())
          .buildValidatorFactory()
          .getValidator();

  /** What JSON is read into. */
  public static final class Document {
    public List<Integer> a;

    @Override
    public String toString() {
      return String.valueOf(a);
    }
  }

  private static final class Form {
    @NotNull Object any;

    @Size(min = 1, max = 2)
    @Pattern(regexp = "[a-z]+")
    CharSequence text;

    @Size(max = 2)
    List<?> items;

    @Min(1)
    Long count;

    @Valid Form inner;
  }

  private LibraryPrograms() {}

  public static Object jacksonReads(String text, Integer way) throws Exception {
    switch (way) {
      case 0:
        return JACKSON.readValue(text, Document.class);
      case 1:
        return JACKSON.readValue(text.getBytes(StandardCharsets.UTF_8), Map.class);
      case 2:
        return JACKSON.readValue(new StringReader(text), List.class);
      case 3:
        return JACKSON.readerFor(Document.class).readValue(text);
      default:
        return JACKSON.treeToValue(JACKSON.readTree(text), Map.class);
    }
  }

  public static Object jacksonConverts(Object value, Boolean toText) {
    Class<?> type = toText == null ? Document.class : String.class;
    return JACKSON.convertValue(value, type);
  }

  public static Object jacksonPointers(String text, String pointer) throws Exception {
    JsonNode tree = JACKSON.readTree(text);
    return Arrays.asList(tree.findValue(pointer), tree.at("/" + pointer + "/0").asLong());
  }

  public static Object gsonReads(String text, Integer way) {
    if (way == 0) {
      return GSON.fromJson(new StringReader(text), Map.class);
    }
    if (way == 1) {
      JsonObject tree = JsonParser.parseString(text).getAsJsonObject();
      return GSON.fromJson(tree.getAsJsonArray("a"), List.class);
    }
    return GSON.fromJson(text, Document.class);
  }

  public static Object orgJsonObjects(String text, String key) {
    JSONObject object = new JSONObject(text);
    return Arrays.asList(object.has(key), object.optString(key), object.getJSONArray(key));
  }

  public static Object orgJsonArrays(String text, Integer index) {
    return new JSONArray(text).getJSONObject(index);
  }

  public static Object commonsRelations(CharSequence a, CharSequence b) {
    return Arrays.asList(
        StringUtils.equals(a, b),
        StringUtils.equalsAnyIgnoreCase(a, b, "a", null),
        StringUtils.startsWith(a, b),
        StringUtils.containsIgnoreCase(a, b),
        StringUtils.indexOf(a, b),
        StringUtils.isBlank(a),
        StringUtils.isNotEmpty(b),
        StringUtils.isNumeric(a));
  }

  public static Object commonsPieces(String a, String b) {
    return Arrays.asList(
        StringUtils.substringAfter(a, b),
        Arrays.toString(StringUtils.split(a, b)),
        NumberUtils.isCreatable(a));
  }

  public static Object springStrings(String a, String b) {
    return Arrays.asList(
        org.springframework.util.StringUtils.startsWithIgnoreCase(a, b),
        org.springframework.util.StringUtils.hasText(a),
        PatternMatchUtils.simpleMatch(a, b));
  }

  public static Object validation(Object value, Boolean isNested) {
    Form form = new Form();
    form.any = value;
    form.text = value instanceof CharSequence ? (CharSequence) value : null;
    form.items = value instanceof List ? (List<?>) value : null;
    form.count = value instanceof Long ? (Long) value : null;
    Form outer = new Form();
    outer.inner = form;
    TreeSet<String> violations = new TreeSet<>();
    VALIDATOR
        .validate(isNested == null ? form : outer)
        .forEach(one -> violations.add(one.getPropertyPath() + " " + one.getMessage()));
    return violations;
  }
}
