package tapfuzz.runtime.capture;

import static java.nio.charset.StandardCharsets.UTF_8;
import static tapfuzz.runtime.Reflect.call;
import static tapfuzz.runtime.Reflect.items;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.outbound.Switchboard;

/** Tells the recorder of a call that Spring's MockMvc made, as a client would have sent it. */
public final class MockMvc {
  private static final String FORM = "application/x-www-form-urlencoded";
  private static final String BOUNDARY = "tapfuzz-7c1f4e9b2d6a8350";

  private final Object request;
  private final String method;
  private String query;
  private String type;
  private byte[] body;

  private MockMvc(Object request) {
    this.request = request;
    method = (String) call(request, "getMethod");
    query = (String) call(request, "getQueryString");
    type = (String) call(request, "getContentType");
    // Before Spring 5 there is no method for it.
    byte[] content = (byte[]) Reflect.field(request, "content");
    body = content == null ? new byte[0] : content;
  }

  /** {@code actions} is what {@code perform} returns. */
  public static void performed(Object actions) {
    Object result = call(actions, "andReturn");
    Object request = call(result, "getRequest");
    // An asynchronous call gets its reply when the test dispatches it, by a second `perform`.
    if (request != null && !Boolean.TRUE.equals(call(request, "isAsyncStarted"))) {
      try {
        new MockMvc(request).tell(call(result, "getResponse"));
      } catch (IOException | RuntimeException unreadable) {
        System.err.println("warning: tapfuzz cannot record a call of MockMvc: " + unreadable);
      }
    }
  }

  private void tell(Object response) throws IOException {
    encodeParameters();
    String target = call(request, "getRequestURI") + (query == null ? "" : "?" + query);
    Switchboard.ask(
        String.join(
            " ",
            "served",
            word(method),
            word(target),
            word(requestHeaders()),
            word(body),
            String.valueOf(call(response, "getStatus")),
            word(String.join("\n", headersOf(response))),
            word((byte[]) call(response, "getContentAsByteArray"))));
  }

  /** A test gives parameters and files as objects, and they have to go somewhere on the wire. */
  private void encodeParameters() throws IOException {
    boolean isForm = type != null && type.startsWith(FORM);
    List<String[]> loose = new ArrayList<>();
    for (Map.Entry<?, ?> entry : ((Map<?, ?>) call(request, "getParameterMap")).entrySet()) {
      for (String value : (String[]) entry.getValue()) {
        loose.add(new String[] {(String) entry.getKey(), value == null ? "" : value});
      }
    }
    removeEncoded(loose, query);
    removeEncoded(loose, isForm ? new String(body, UTF_8) : null);
    if (body.length == 0 && type != null && type.startsWith("multipart/")) {
      encodeParts(loose);
      return;
    }
    List<String> pairs = new ArrayList<>();
    for (String[] pair : loose) {
      pairs.add(URLEncoder.encode(pair[0], "UTF-8") + "=" + URLEncoder.encode(pair[1], "UTF-8"));
    }
    String more = String.join("&", pairs);
    if (more.isEmpty()) {
      return;
    }
    // Servlet containers read a form for POST alone.
    if (body.length == 0 && (isForm || (type == null && method.equals("POST")))) {
      body = more.getBytes(UTF_8);
      type = isForm ? type : FORM;
    } else {
      query = query == null ? more : query + "&" + more;
    }
  }

  /** MockMvc decodes a query as a URI, where a plus is itself, and a form as a form. */
  private static void removeEncoded(List<String[]> parameters, String encoded) throws IOException {
    for (String pair : encoded == null ? new String[0] : encoded.split("&")) {
      String name = pair.split("=", 2)[0];
      try {
        if (!removeFirst(parameters, URLDecoder.decode(name, "UTF-8"))) {
          removeFirst(parameters, URLDecoder.decode(name.replace("+", "%2B"), "UTF-8"));
        }
      } catch (IllegalArgumentException malformed) {
        removeFirst(parameters, name);
      }
    }
  }

  private static boolean removeFirst(List<String[]> parameters, String name) {
    for (String[] parameter : parameters) {
      if (parameter[0].equals(name)) {
        return parameters.remove(parameter);
      }
    }
    return false;
  }

  private void encodeParts(List<String[]> loose) throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    Map<?, ?> files = (Map<?, ?>) call(request, "getMultiFileMap");
    files = files == null ? Collections.emptyMap() : files;
    for (Object sameName : files.values()) {
      for (Object file : items(sameName)) {
        part(out, file, call(file, "getOriginalFilename"));
      }
    }
    // Spring offers each of these as a file or a parameter too.
    for (Object part : items(call(request, "getParts"))) {
      String name = (String) call(part, "getName");
      if (!files.containsKey(name)) {
        part(out, part, call(part, "getSubmittedFileName"));
        removeFirst(loose, name);
      }
    }
    for (String[] field : loose) {
      out.write((partHead(field[0], null, null) + field[1] + "\r\n").getBytes(UTF_8));
    }
    out.write(("--" + BOUNDARY + "--\r\n").getBytes(UTF_8));
    body = out.toByteArray();
    type = type.split(";")[0] + "; boundary=" + BOUNDARY;
  }

  private static void part(ByteArrayOutputStream out, Object part, Object fileName)
      throws IOException {
    String head = partHead(call(part, "getName"), fileName, call(part, "getContentType"));
    out.write(head.getBytes(UTF_8));
    InputStream content = (InputStream) call(part, "getInputStream");
    for (int next = content.read(); next >= 0; next = content.read()) {
      out.write(next);
    }
    out.write("\r\n".getBytes(UTF_8));
  }

  private static String partHead(Object name, Object fileName, Object type) {
    return ("--" + BOUNDARY + "\r\nContent-Disposition: form-data; name=" + quoted(name))
        + (fileName == null ? "" : "; filename=" + quoted(fileName))
        + (type == null ? "" : "\r\nContent-Type: " + type)
        + "\r\n\r\n";
  }

  private static String quoted(Object name) {
    return '"' + name.toString().replace("\"", "%22").replaceAll("[\r\n]", " ") + '"';
  }

  private String requestHeaders() {
    List<String> lines = headersOf(request);
    List<String> ours = Arrays.asList("content-type", "content-length");
    lines.removeIf(line -> ours.contains(line.split(":")[0]));
    if (type != null) {
      lines.add("content-type:" + type);
    }
    List<String> cookies = new ArrayList<>();
    for (Object cookie : items(call(request, "getCookies"))) {
      cookies.add(call(cookie, "getName") + "=" + call(cookie, "getValue"));
    }
    if (!cookies.isEmpty() && call(request, "getHeader", "Cookie") == null) {
      lines.add("cookie:" + String.join("; ", cookies));
    }
    return String.join("\n", lines);
  }

  private static List<String> headersOf(Object message) {
    List<String> lines = new ArrayList<>();
    for (Object name : listed(call(message, "getHeaderNames"))) {
      for (Object value : listed(call(message, "getHeaders", name))) {
        lines.add((name.toString().toLowerCase(Locale.ROOT) + ":" + value).replace('\n', ' '));
      }
    }
    return lines;
  }

  private static List<?> listed(Object some) {
    return some instanceof Enumeration ? Collections.list((Enumeration<?>) some) : items(some);
  }

  private static String word(String text) {
    return word(text.getBytes(UTF_8));
  }

  private static String word(byte[] bytes) {
    return Base64.getEncoder().encodeToString(bytes);
  }
}
