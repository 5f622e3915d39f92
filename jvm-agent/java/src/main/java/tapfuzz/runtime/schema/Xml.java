package tapfuzz.runtime.schema;

import java.util.Collections;
import java.util.Map;

/**
 * The schemas of XML documents, in the tree that tapfuzz holds one as: {@code @name} is an
 * attribute and {@code #text} the text. The keyword {@code xml} names the root, or is empty if any
 * will do.
 */
public final class Xml {
  private Xml() {}

  /** The document that is read into a type, given the schema of the root's content. */
  public static Map<String, Object> document(Class<?> type, Map<String, Object> content) {
    Map<String, Object> root = isArray(content) ? holding("item", content) : content;
    Notes own = new Notes(type);
    Notes shared = type.getPackage() == null ? new Notes() : new Notes(type.getPackage());
    String name = given(own, "XmlRootElement", "name");
    if (name == null) {
      name = own.has("XmlRootElement") ? decapitalised(type.getSimpleName()) : "";
    }
    String space = given(own, "XmlRootElement", "namespace");
    space = space == null ? given(shared, "XmlSchema", "namespace") : space;
    if (space != null && !name.isEmpty()) {
      Object form = shared.value("XmlSchema", "elementFormDefault");
      boolean holdsChildren = String.valueOf(form).equals("QUALIFIED");
      name = holdsChildren ? name : "ns:" + name;
      Json.under(root, "properties")
          .put(
              holdsChildren ? "@xmlns" : "@xmlns:ns",
              Json.object("enum", Collections.singletonList(space)));
    }
    root.putIfAbsent("type", "object");
    root.put("xml", name);
    return root;
  }

  /** Puts a property of a bean where JAXB, or else Jackson, looks for it. */
  static void add(
      Map<String, Object> properties,
      String key,
      Map<String, Object> schema,
      Notes notes,
      boolean isJaxb) {
    String name = given(notes, "JacksonXmlProperty", "localName");
    name = name == null ? given(notes, "XmlElement", "name") : name;
    name = name == null ? given(notes, "XmlAttribute", "name") : name;
    name = name == null ? key : name;
    boolean isWrapped =
        notes.has("XmlElementWrapper")
            || !(isJaxb
                || Boolean.FALSE.equals(notes.value("JacksonXmlElementWrapper", "useWrapping")));
    if (notes.has("XmlValue", "JacksonXmlText")) {
      properties.put("#text", schema);
    } else if (notes.has("XmlAttribute")
        || Boolean.TRUE.equals(notes.value("JacksonXmlProperty", "isAttribute"))) {
      properties.put("@" + name, schema);
    } else if (isArray(schema) && isWrapped) {
      String wrapper = given(notes, "JacksonXmlElementWrapper", "localName");
      wrapper = wrapper == null ? given(notes, "XmlElementWrapper", "name") : wrapper;
      properties.put(wrapper != null ? wrapper : isJaxb ? key : name, holding(name, schema));
    } else if (!notes.has("XmlTransient")) {
      properties.put(name, schema);
    }
  }

  public static Map<String, Object> holding(String key, Map<String, Object> schema) {
    return Json.object("type", "object", "properties", Json.object(key, schema));
  }

  private static boolean isArray(Map<String, Object> schema) {
    return "array".equals(schema.get("type"));
  }

  private static String given(Notes notes, String annotation, String attribute) {
    String text = notes.text(annotation, attribute);
    return "##default".equals(text) ? null : text;
  }

  /**
   * Of leading capitals, one that starts the next word stays: {@code URLList} is {@code urlList}.
   */
  private static String decapitalised(String name) {
    char[] letters = name.toCharArray();
    for (int i = 0; i < letters.length && Character.isUpperCase(letters[i]); i++) {
      if (i == 0 || i + 1 == letters.length || !Character.isLowerCase(letters[i + 1])) {
        letters[i] = Character.toLowerCase(letters[i]);
      }
    }
    return new String(letters);
  }
}
