package tapfuzz.runtime.hooks;

import java.util.HashMap;
import java.util.Map;
import tapfuzz.runtime.Needs;
import tapfuzz.runtime.Network;
import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.Seen;
import tapfuzz.runtime.schema.Json;
import tapfuzz.runtime.schema.Naming;
import tapfuzz.runtime.schema.Notes;
import tapfuzz.runtime.schema.Xml;

/** What JAXB reads a document into, and what the app asks of a DOM. */
public final class XmlHooks {
  private static final String JAXB =
      "{org/glassfish/jaxb/runtime,com/sun/xml/{,internal/}bind}/v2/runtime/unmarshaller/"
          + "UnmarshallerImpl.unmarshal0";
  private static final String BUILDER =
      "{com/sun/org/apache/xerces/internal,org/apache/xerces}/jaxp/DocumentBuilderImpl.parse";
  private static final String DOM = "org/w3c/dom/{Document,Element}.";
  private static final int DEEPEST = 16;

  private XmlHooks() {}

  @Hook(kind = Hook.Kind.ENTER, methods = JAXB)
  public static void unmarshal(Object unmarshaller, Object reader, Object expected) {
    if (Network.hasCalledOut()) {
      Object type = expected == null ? rootOf(unmarshaller) : Reflect.field(expected, "jaxbType");
      JsonReadHooks.begin(Naming.JAXB, Seen.STREAM, type);
    }
  }

  @Hook(kind = Hook.Kind.ENTER, methods = JAXB)
  public static void unmarshalSource(
      Object unmarshaller, Object reader, Object source, Object expected) {
    unmarshal(unmarshaller, reader, expected);
  }

  @Hook(kind = Hook.Kind.ENTER, methods = BUILDER)
  public static void parse(Object builder, Object source) {
    if (Network.hasCalledOut()) {
      JsonReadHooks.begin(Naming.JAXB, Seen.STREAM, Object.class);
    }
  }

  @Hook(
      kind = Hook.Kind.LEAVE,
      more = true,
      methods = {JAXB, BUILDER})
  public static void returned(Object value, Object parser) {
    if (Network.hasCalledOut()) {
      JsonReadHooks.returned(value, parser);
    }
  }

  @Hook(kind = Hook.Kind.TEST, methods = DOM + "getElementsByTagName")
  public static void elements(Object found, Object node, String name, int id) {
    look(Reflect.call(found, "item", 0) != null, node, name, id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = DOM + "getAttribute")
  public static void attribute(String value, Object node, String name, int id) {
    look(value != null && !value.isEmpty(), node, "@" + name, id);
  }

  private static void look(boolean isFound, Object node, String key, int id) {
    Outcomes.decide(isFound, id);
    if (isFound || "*".equals(key) || !Outcomes.affords(id, Needs.WORK)) {
      return;
    }
    Object root = Reflect.call(node, "getDocumentElement");
    Object element = root == null ? node : root;
    Map<String, Object> schema = Xml.holding(key, Json.object());
    Map<Object, Object> document = new HashMap<>();
    for (int depth = 0; depth < DEEPEST; depth++) {
      Object name = Reflect.call(element, "getTagName");
      if (name == null) {
        Needs.fits(id, Seen.of(document), Json.write(schema));
        return;
      }
      schema = Xml.holding((String) name, schema);
      document.clear();
      document.put(name, "");
      element = Reflect.call(element, "getParentNode");
    }
  }

  /** The first class that the context was made for and that can be a whole document. */
  private static Object rootOf(Object unmarshaller) {
    Object context = Reflect.field(unmarshaller, "context");
    for (Object type : Reflect.items(context == null ? null : Reflect.field(context, "classes"))) {
      if (type instanceof Class && new Notes((Class<?>) type).has("XmlRootElement")) {
        return type;
      }
    }
    return null;
  }
}
