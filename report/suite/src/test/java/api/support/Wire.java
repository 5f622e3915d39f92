package api.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.restassured.RestAssured;
import io.restassured.config.DecoderConfig;
import io.restassured.config.EncoderConfig;
import io.restassured.config.HttpClientConfig;
import io.restassured.config.RedirectConfig;
import io.restassured.config.RestAssuredConfig;
import io.restassured.config.SSLConfig;
import io.restassured.filter.Filter;
import io.restassured.filter.FilterContext;
import io.restassured.http.Header;
import io.restassured.response.Response;
import io.restassured.specification.FilterableRequestSpecification;
import io.restassured.specification.FilterableResponseSpecification;
import io.restassured.specification.RequestSpecification;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.http.HttpRequest;
import org.apache.http.client.HttpClient;
import org.apache.http.impl.client.DefaultHttpRequestRetryHandler;

/**
 * Sends what a test has written and nothing else. Left alone, REST Assured would encode paths
 * again, add headers and character sets, follow redirects and refuse some bodies.
 */
final class Wire implements Filter {
  private static final Set<String> OF_CONNECTION =
      Set.of("host", "content-length", "transfer-encoding");
  private static final int TIMEOUT_MILLIS = 30_000;

  /** Keeps REST Assured from putting in a default, and is never sent. */
  private static final String UNSET = "application/x-unset";

  private final Map<String, String> setUp = new LinkedHashMap<>();
  private final Map<String, String> renewedCookies = new HashMap<>();
  private final List<Header> headers = new ArrayList<>();

  RequestSpecification request(String url) {
    HttpClientConfig client =
        HttpClientConfig.httpClientConfig()
            .httpClientFactory(this::client)
            .setParam("http.protocol.element-charset", "UTF-8")
            .setParam("http.socket.timeout", TIMEOUT_MILLIS);
    RestAssuredConfig config =
        RestAssuredConfig.config()
            .httpClient(client)
            .redirect(RedirectConfig.redirectConfig().followRedirects(false))
            .decoderConfig(DecoderConfig.decoderConfig().defaultContentCharset(UTF_8))
            .encoderConfig(
                EncoderConfig.encoderConfig()
                    .appendDefaultContentCharsetToContentTypeIfUndefined(false))
            .sslConfig(trust());
    URI uri = URI.create(url);
    boolean isSecure = uri.getScheme().equals("https");
    return RestAssured.given()
        .config(config)
        .baseUri(uri.getScheme() + "://" + uri.getHost())
        .port(uri.getPort() >= 0 ? uri.getPort() : isSecure ? 443 : 80)
        .urlEncodingEnabled(false)
        .accept(UNSET)
        .contentType(UNSET)
        .filter(this);
  }

  void setUp(String part, String json) {
    if (!Settings.isHosted()) {
      throw new IllegalStateException("a test with " + part + " has to be marked @NeedsTapfuzz");
    }
    setUp.put(part, Text.json(json));
  }

  /** A cookie is followed from the first asking on, and so not through the login itself. */
  String renewedCookie(String name, String first) {
    renewedCookies.putIfAbsent(name, "");
    return renewedCookies.get(name).isEmpty() ? first : renewedCookies.get(name);
  }

  @Override
  public Response filter(
      FilterableRequestSpecification request,
      FilterableResponseSpecification expected,
      FilterContext context) {
    headers.clear();
    request.getHeaders().forEach(headers::add);
    headers.removeIf(header -> header.getValue().equals(UNSET));
    if (!request.getCookies().asList().isEmpty()) {
      String cookies =
          request.getCookies().asList().stream()
              .map(cookie -> cookie.getName() + "=" + cookie.getValue())
              .collect(joining("; "));
      headers.add(new Header("Cookie", cookies));
    }
    Object body = request.getBody();
    if (body != null) {
      request.body(body instanceof byte[] bytes ? bytes : body.toString().getBytes(UTF_8));
    }
    request.removeHeader("Content-Type").contentType("application/octet-stream");
    if (Settings.isHosted()) {
      Tapfuzz.get()
          .beginCall(
              setUp.entrySet().stream()
                  .map(part -> "\"" + part.getKey() + "\":" + part.getValue())
                  .collect(joining(",", "{", "}")));
      setUp.clear();
    }
    try {
      Response reply = context.next(request, expected);
      reply.asByteArray();
      followCookies(reply);
      return reply;
    } finally {
      if (Settings.isHosted()) {
        Tapfuzz.get().endCall();
      }
    }
  }

  private void followCookies(Response reply) {
    if (Set.of(401, 403, 419).contains(reply.statusCode())) {
      return;
    }
    for (Header header : headers) {
      if (header.getName().equalsIgnoreCase("Cookie")) {
        Links.cookies(reply)
            .forEach(
                (name, value) -> {
                  if (!value.isEmpty() && ("; " + header.getValue()).contains("; " + name + "=")) {
                    renewedCookies.replace(name, value);
                  }
                });
      }
    }
  }

  // REST Assured takes no other class of client.
  @SuppressWarnings("deprecation")
  private HttpClient client() {
    var client = new org.apache.http.impl.client.DefaultHttpClient();
    client.setHttpRequestRetryHandler(new DefaultHttpRequestRetryHandler(0, false));
    client.addRequestInterceptor((request, context) -> restoreHeaders(request));
    return client;
  }

  private void restoreHeaders(HttpRequest request) {
    for (org.apache.http.Header added : request.getAllHeaders()) {
      if (!OF_CONNECTION.contains(added.getName().toLowerCase(Locale.ROOT))) {
        request.removeHeader(added);
      }
    }
    headers.forEach(header -> request.addHeader(header.getName(), header.getValue()));
    request.addHeader("Connection", "close");
  }

  private static SSLConfig trust() {
    if (Settings.get("app.trust").isEmpty()) {
      return SSLConfig.sslConfig();
    }
    try {
      KeyStore roots = KeyStore.getInstance(KeyStore.getDefaultType());
      roots.load(null, null);
      for (String file : Settings.get("app.trust").split(":")) {
        try (InputStream pem =
            Files.newInputStream(Path.of(Settings.get("app.directory")).resolve(file))) {
          for (var root : CertificateFactory.getInstance("X.509").generateCertificates(pem)) {
            roots.setCertificateEntry("root" + roots.size(), root);
          }
        }
      }
      return SSLConfig.sslConfig().trustStore(roots);
    } catch (IOException | GeneralSecurityException e) {
      throw new IllegalStateException("cannot read app.trust: " + e.getMessage(), e);
    }
  }
}
