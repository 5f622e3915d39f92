package tapfuzz.runtime.hooks;

import java.util.Collection;
import java.util.Enumeration;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import tapfuzz.runtime.Needs;
import tapfuzz.runtime.Needs.Source;
import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.Target;

/** What is asked of a request by name: by the app, or by a library on its behalf. */
public final class InputHooks {
  private static final String SERVLET =
      "{javax,jakarta}/servlet/{ServletRequest,http/HttpServletRequest{,Wrapper}}.";
  private static final String SPRING = "org/springframework/web/";
  private static final String WEB_REQUEST = SPRING + "context/request/{,Native,Servlet}WebRequest.";
  private static final String FUNCTIONAL =
      SPRING + "{servlet/function,reactive/function/server}/ServerRequest";
  private static final String CONTAINERS =
      "{org/apache/catalina/connector/RequestFacade,org/eclipse/jetty/{server/Request,"
          + "{ee8,ee9}/nested/Request,{ee10,ee11}/servlet/ServletApiRequest},"
          + "io/undertow/servlet/spec/HttpServletRequestImpl}.";

  /** What servers and frameworks ask of every request, whatever the app does. */
  private static final Pattern ROUTINE =
      Pattern.compile(
          "_.*|(accept|access-control|content|if|sec|x-forwarded|x-b3|x-amzn|trace|ot-).*|b3|"
              + "authorization|baggage|cache-control|connection|cookie|expect|forwarded|host|"
              + "origin|pragma|range|referer|te|transfer-encoding|upgrade|user-agent|"
              + "x-requested-with|x-http-method.*|x-[cx]srf-token|jsp_.*");

  private static final Pattern LIBRARY =
      Pattern.compile(
          "org\\.(springframework|apache\\.catalina|eclipse\\.jetty)\\.|io\\.undertow\\.");

  // The forms of headers: an example, and a pattern.
  private static final String[] TAG = {"\"1093\"", "\\*|(W/)?\".*\""};
  private static final String[] DATE = {
    "Sat, 23 Nov 2024 14:35:46 GMT", "\\w{3}, \\d\\d \\w{3} \\d{4} [\\d:]{8} GMT"
  };
  private static final String[] NUMBER = {"1093", ParseHooks.INTEGER};
  private static final String[] RANGE = {"bytes=17-1093", "bytes=[-\\d, ]+"};
  private static final String[] ORIGIN = {"https://app.example.test", "\\w+://.+"};
  private static final String[] LANGUAGE = {"nb-NO", "[A-Za-z]{2,3}([-,;].*)?"};

  private static final int MOST_NAMES = 1024;
  private static final int IGNORED = -1;
  private static final Map<String, Integer> PARAMETERS = new ConcurrentHashMap<>();
  private static final Map<String, Integer> HEADERS = new ConcurrentHashMap<>();
  private static final Map<String, Integer> COOKIES = new ConcurrentHashMap<>();

  private InputHooks() {}

  @Hook(
      kind = Hook.Kind.TEST,
      methods = {
        SERVLET + "getParameter{,Values}",
        WEB_REQUEST + "getParameter{,Values}",
        FUNCTIONAL + ".{param,queryParam}"
      })
  public static void parameter(Object value, Object request, String name, int id) {
    asked(value, Source.QUERY, name, id);
  }

  @Hook(
      kind = Hook.Kind.TEST,
      methods = {
        SERVLET + "getHeader{,s}",
        WEB_REQUEST + "getHeader{,Values}",
        FUNCTIONAL + "$Headers.{header,firstHeader}",
        "{org/springframework/http/HttpHeaders,com/sun/net/httpserver/Headers}.{get,getFirst}",
        "{javax,jakarta}/ws/rs/{core/HttpHeaders,container/ContainerRequestContext}"
            + ".{getHeaderString,getRequestHeader}"
      })
  public static void header(Object value, Object request, Object name, int id) {
    asked(value, Source.HEADER, name instanceof String ? (String) name : null, id);
  }

  /** These are named after their headers, and give nothing for one of the wrong form. */
  @Hook(
      kind = Hook.Kind.PARSE,
      methods =
          "org/springframework/http/HttpHeaders.get{If{,None}Match,If{M,Unm}odifiedSince,Range,Origin,AcceptLanguage{,AsLocales}}")
  public static void typedHeader(Object headers, int id) {
    String words = Target.of(id).method.replaceAll("^get|AsLocales$", "");
    String name = words.replaceAll("(?<=.)(?=\\p{Lu})", "-");
    String[] form =
        name.endsWith("Match")
            ? TAG
            : name.endsWith("Since")
                ? DATE
                : name.equals("Range") ? RANGE : name.equals("Origin") ? ORIGIN : LANGUAGE;
    askedInForm(headers, "getFirst", name, form, id);
  }

  @Hook(kind = Hook.Kind.PARSE, methods = SERVLET + "get{Date,Int}Header")
  public static void parsedHeader(Object request, String name, int id) {
    askedInForm(
        request, "getHeader", name, Target.of(id).method.contains("Date") ? DATE : NUMBER, id);
  }

  @Hook(
      kind = Hook.Kind.PARSE,
      methods = {SERVLET + "getLocale{,s}", WEB_REQUEST + "getLocale"})
  public static void locale(Object request, int id) {
    askedInForm(request, "getHeader", "Accept-Language", LANGUAGE, id);
  }

  @Hook(kind = Hook.Kind.TEST, methods = SERVLET + "get{InputStream,Reader}")
  public static void body(Object stream, Object request, int id) {
    Object length = Reflect.call(request, "getContentLength");
    asked(length instanceof Integer && (Integer) length > 0 ? stream : null, Source.BODY, "", id);
  }

  @Hook(kind = Hook.Kind.LEAVE, methods = CONTAINERS + "getParameter{,Values}")
  public static void anyParameter(Object value, Object request, String name) {
    askedByAny(value, Source.QUERY, name, PARAMETERS);
  }

  @Hook(kind = Hook.Kind.LEAVE, methods = CONTAINERS + "getHeader{,s}")
  public static void anyHeader(Object value, Object request, String name) {
    askedByAny(value, Source.HEADER, name, HEADERS);
  }

  @Hook(kind = Hook.Kind.LEAVE, functions = SPRING + "util/WebUtils.getCookie")
  public static void anyCookie(Object cookie, Object request, String name) {
    askedByAny(cookie, Source.COOKIE, name, COOKIES);
  }

  private static void askedByAny(Object value, Source from, String name, Map<String, Integer> ids) {
    Integer id = name == null ? null : ids.get(name);
    if (id == null && name != null && ids.size() < MOST_NAMES && Outcomes.call() != 0) {
      // A framework that binds all that was sent would give a target to each name that we make up.
      boolean isRoutine = ROUTINE.matcher(name.toLowerCase(Locale.ROOT)).matches();
      if (isRoutine || !isPresent(value)) {
        id = isRoutine ? IGNORED : Target.announce("request", from + " " + name, 2);
        ids.put(name, id);
      }
    }
    if (id != null && id != IGNORED) {
      asked(value, from, name, id);
    }
  }

  private static void asked(Object value, Source source, String name, int id) {
    if (Outcomes.decide(isPresent(value), id) == id && name != null) {
      Needs.input(id, source, name);
    }
  }

  private static void askedInForm(
      Object holder, String getter, String name, String[] form, int id) {
    // A wrapper may be the app's.
    if (holder == null
        || name == null
        || !LIBRARY.matcher(holder.getClass().getName()).lookingAt()) {
      return;
    }
    Object value = Reflect.call(holder, getter, name);
    if (value instanceof String) {
      String text = (String) value;
      ParseHooks.parse(text, () -> text.matches(form[1]) ? text : null, form[0], form[1], id);
    } else {
      asked(null, Source.HEADER, name, id);
    }
  }

  private static boolean isPresent(Object value) {
    if (value instanceof Optional) {
      return ((Optional<?>) value).isPresent();
    }
    if (value instanceof Enumeration) {
      return ((Enumeration<?>) value).hasMoreElements();
    }
    return value instanceof Collection ? !((Collection<?>) value).isEmpty() : value != null;
  }
}
