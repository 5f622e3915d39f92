package api.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.restassured.path.json.JsonPath;
import io.restassured.path.json.config.JsonPathConfig;
import io.restassured.response.Response;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.parsers.ParserConfigurationException;
import org.w3c.dom.Element;
import org.w3c.dom.Node;
import org.xml.sax.SAXException;

/** Taking a value from a reply, for a later request. Each method fails if the value is missing. */
public final class Links {
  private static final Pattern TAG =
      Pattern.compile("(?i)<(input|meta|form)\\s((?:[^>\"']++|\"[^\"]*+\"|'[^']*+')*+)>");
  private static final Pattern ATTRIBUTE =
      Pattern.compile("([^\\s=/]+)\\s*=\\s*(\"[^\"]*\"|'[^']*'|[^\\s\"']+)");
  private static final Pattern ASSIGNMENT =
      Pattern.compile("(?i)([cx]srf[\\w-]*)[\"']?\\s*[:=]\\s*[\"']([^\"'\\s<>]{8,})[\"']");
  private static final Pattern ENTITY = Pattern.compile("&(#x[0-9a-fA-F]{1,5}|#[0-9]{1,5});");

  private Links() {}

  /** Of a JSON, XML or form body, by names and positions. In XML, "@id" is an attribute. */
  public static String field(Response reply, Object... way) {
    Object at = body(reply);
    for (Object step : way) {
      if (at instanceof Map<?, ?> fields) {
        at = fields.get(step);
      } else if (at instanceof List<?> items && step instanceof Integer index) {
        at = index < items.size() ? items.get(index) : null;
      } else {
        at = null;
      }
    }
    return found(at instanceof Map || at instanceof List ? null : at, "field " + List.of(way));
  }

  public static String header(Response reply, String name) {
    return header(reply, name, 0);
  }

  public static String header(Response reply, String name, int index) {
    List<String> values = reply.headers().getValues(name);
    return found(index < values.size() ? values.get(index) : null, "header " + name);
  }

  public static String cookie(Response reply, String name) {
    return found(cookies(reply).get(name), "cookie " + name);
  }

  /** The last segment of Location, or the id in one like /orders/7/edit. */
  public static String locatedId(Response reply) {
    String path = header(reply, "Location").replaceAll("[?#].*", "").replaceAll("/+$", "");
    Matcher view = Pattern.compile("(?<!/)/([^/]*[0-9][^/]*)/[a-z]+$").matcher(path);
    boolean isView = view.find() && !view.group(1).matches("v[0-9.]+");
    return isView ? decoded(view.group(1)) : lastSegment(path);
  }

  /**
   * Of the query or fragment of Location, in the first of the replies that has it. A second value
   * of one name is "name#2".
   */
  public static String redirectParameter(Response reply, String name, Response... others) {
    return found(
        Stream.concat(Stream.of(reply), Stream.of(others))
            .map(one -> numbered(parameters(String.valueOf(one.header("Location"))), name))
            .filter(Objects::nonNull)
            .findFirst()
            .orElse(null),
        "parameter " + name + " in its Location");
  }

  /** What a page holds for its forms and scripts to send back, such as a CSRF token. */
  public static String pageValue(Response reply, String name) {
    List<Map.Entry<String, String>> pairs = new ArrayList<>();
    for (Matcher tag = TAG.matcher(reply.asString()); tag.find(); ) {
      Map<String, String> has = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
      for (Matcher one = ATTRIBUTE.matcher(tag.group(2)); one.find(); ) {
        has.putIfAbsent(one.group(1), unescape(one.group(2).replaceAll("^[\"']|[\"']$", "")));
      }
      String own = has.getOrDefault("name", has.get("id"));
      String value = has.get(tag.group(1).equalsIgnoreCase("meta") ? "content" : "value");
      if (tag.group(1).equalsIgnoreCase("form")) {
        pairs.addAll(parameters(has.getOrDefault("action", "")));
      } else if (own != null
          && value != null
          && (has.containsKey("content") || "hidden".equalsIgnoreCase(has.get("type")))) {
        pairs.add(Map.entry(own, value));
      }
    }
    for (Matcher one = ASSIGNMENT.matcher(reply.asString()); one.find(); ) {
      pairs.add(Map.entry(one.group(1), one.group(2)));
    }
    return found(numbered(pairs, name), "value " + name + " in its page");
  }

  public static String lastSegment(String url) {
    String path = url.replaceAll("[?#{].*", "").replaceAll("/+$", "");
    return decoded(path.substring(path.lastIndexOf('/') + 1));
  }

  /** Without its percent-encoding. */
  public static String decoded(String text) {
    return fromForm(text.replace("+", "%2B"));
  }

  /** For a value that the reply does not always have. */
  public static String orElse(Supplier<String> link, String otherwise) {
    try {
      return link.get();
    } catch (AssertionError missing) {
      return otherwise;
    }
  }

  static Map<String, String> cookies(Response reply) {
    Map<String, String> cookies = new LinkedHashMap<>();
    for (String header : reply.headers().getValues("Set-Cookie")) {
      String[] pair = header.split(";", -1)[0].split("=", 2);
      if (pair.length == 2) {
        cookies.put(pair[0].strip(), pair[1].strip());
      }
    }
    return cookies;
  }

  private static String found(Object value, String what) {
    if (value == null) {
      throw new AssertionError("the reply has no " + what);
    }
    return value.toString();
  }

  private static Object body(Response reply) {
    String type = String.valueOf(reply.header("Content-Type"));
    String text = new String(reply.asByteArray(), UTF_8);
    try {
      if (type.contains("json") || text.matches("(?s)\\s*[\\[{].*")) {
        var exact = new JsonPathConfig(JsonPathConfig.NumberReturnType.BIG_DECIMAL);
        return JsonPath.from("[" + text + "]").using(exact).<List<?>>get().get(0);
      } else if (type.contains("xml") || text.startsWith("<?xml")) {
        DocumentBuilderFactory parsers = DocumentBuilderFactory.newInstance();
        parsers.setFeature("http://apache.org/xml/features/disallow-doctype-decl", true);
        return tree(
            parsers.newDocumentBuilder().parse(new ByteArrayInputStream(reply.asByteArray())));
      }
    } catch (IOException | ParserConfigurationException | SAXException | RuntimeException e) {
      return text;
    }
    Map<String, String> form = new LinkedHashMap<>();
    parameters("?" + text).forEach(pair -> form.putIfAbsent(pair.getKey(), pair.getValue()));
    return type.contains("form-urlencoded") ? form : text;
  }

  /** Neighbours of one name are a list, and a name that comes back after others is numbered. */
  private static Object tree(Node node) {
    Map<String, Object> fields = new LinkedHashMap<>();
    for (int i = 0; node.hasAttributes() && i < node.getAttributes().getLength(); i++) {
      Node attribute = node.getAttributes().item(i);
      fields.put("@" + attribute.getNodeName(), attribute.getNodeValue());
    }
    String previous = null;
    String key = null;
    List<Object> neighbours = new ArrayList<>();
    for (Node child = node.getFirstChild(); child != null; child = child.getNextSibling()) {
      if (child instanceof Element element) {
        if (!element.getTagName().equals(previous)) {
          previous = element.getTagName();
          key = previous;
          for (int number = 2; fields.containsKey(key); number++) {
            key = previous + "#" + number;
          }
          neighbours = new ArrayList<>();
        }
        neighbours.add(tree(element));
        fields.put(key, neighbours.size() == 1 ? neighbours.get(0) : neighbours);
      }
    }
    if (fields.isEmpty()) {
      return node.getTextContent();
    }
    if (previous == null) {
      fields.put("#text", node.getTextContent());
    }
    return fields;
  }

  private static List<Map.Entry<String, String>> parameters(String url) {
    List<Map.Entry<String, String>> pairs = new ArrayList<>();
    for (String pair : url.replaceFirst("^[^?#]*", "").split("[?#&]")) {
      String[] halves = (pair + (pair.contains("=") ? "" : "=")).split("=", 2);
      pairs.add(Map.entry(fromForm(halves[0]), fromForm(halves[1])));
    }
    return pairs;
  }

  private static String numbered(List<Map.Entry<String, String>> pairs, String key) {
    Matcher later = Pattern.compile("(.*)#([0-9]+)").matcher(key);
    String name = later.matches() ? later.group(1) : key;
    return pairs.stream()
        .filter(pair -> pair.getKey().equals(name))
        .map(Map.Entry::getValue)
        .distinct()
        .skip(later.matches() ? Integer.parseInt(later.group(2)) - 1 : 0)
        .findFirst()
        .orElse(null);
  }

  private static String fromForm(String text) {
    return URLDecoder.decode(text.replaceAll("%(?![0-9a-fA-F]{2})", "%25"), UTF_8);
  }

  private static String unescape(String html) {
    return ENTITY
        .matcher(html)
        .replaceAll(
            entity -> {
              String number = entity.group(1).replace("#x", "0x").replaceFirst("^#0*(?=.)", "");
              return Matcher.quoteReplacement(Character.toString(Integer.decode(number)));
            })
        .replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&quot;", "\"")
        .replace("&apos;", "'")
        .replace("&amp;", "&");
  }
}
