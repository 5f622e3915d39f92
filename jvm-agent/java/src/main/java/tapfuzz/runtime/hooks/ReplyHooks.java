package tapfuzz.runtime.hooks;

/** The headers that the app asks of a third party's reply. */
public final class ReplyHooks {
  private static final String APACHE =
      "org/apache/{http/{HttpMessage,HttpResponse,client/methods/CloseableHttpResponse},"
          + "hc/core5/http/{HttpMessage,HttpResponse,ClassicHttpResponse},"
          + "hc/client5/http/{impl/classic/CloseableHttpResponse,async/methods/SimpleHttpResponse}}";
  private static final String JAX_RS = "{javax,jakarta}/ws/rs/core/Response";
  private static final String SPRING = "org/springframework/http/HttpHeaders";

  private ReplyHooks() {}

  @Hook(
      kind = Hook.Kind.TEST,
      methods = {
        "{java/net/{,Http},javax/net/ssl/Https}URLConnection.getHeaderField",
        "java/net/http/HttpHeaders.{firstValue,allValues}",
        "{okhttp3,com/squareup/okhttp}/{Response.{header,headers},Headers.{get,values}}",
        APACHE + ".get{First,Last,}Header",
        JAX_RS + ".getHeaderString",
        "io/netty/handler/codec/http/HttpHeaders.{get,getAll}"
      })
  public static void header(Object value, Object reply, Object name, int id) {
    InputHooks.header(value, reply, name, id);
  }

  @Hook(
      kind = Hook.Kind.TEST,
      methods = {JAX_RS + ".getLocation", SPRING + ".getLocation"})
  public static void location(Object value, Object reply, int id) {
    InputHooks.header(value, reply, "location", id);
  }
}
