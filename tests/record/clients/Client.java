import java.io.InputStream;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.charset.StandardCharsets;
import javax.net.SocketFactory;
import javax.net.ssl.SSLSocketFactory;

/** Asks each origin in every way that the JDK offers, and prints the replies. */
public final class Client {
  private Client() {}

  public static void main(String[] origins) throws Exception {
    for (String origin : origins) {
      System.out.println(text(URI.create(origin + "/connection").toURL().openStream()));
      HttpRequest request = HttpRequest.newBuilder(URI.create(origin + "/client")).build();
      System.out.println(HttpClient.newHttpClient().send(request, BodyHandlers.ofString()).body());
      System.out.println(overSocket(URI.create(origin + "/socket")));
    }
  }

  /** As a library does that pays no heed to the HTTP proxy settings. */
  private static String overSocket(URI uri) throws Exception {
    boolean secure = uri.getScheme().equals("https");
    SocketFactory factory = secure ? SSLSocketFactory.getDefault() : SocketFactory.getDefault();
    try (Socket socket = factory.createSocket(uri.getHost(), uri.getPort())) {
      String head =
          "GET " + uri.getPath() + " HTTP/1.0\r\nHost: " + uri.getAuthority() + "\r\n\r\n";
      socket.getOutputStream().write(head.getBytes(StandardCharsets.UTF_8));
      return text(socket.getInputStream()).split("\r\n\r\n")[1];
    }
  }

  private static String text(InputStream input) throws Exception {
    return new String(input.readAllBytes(), StandardCharsets.UTF_8);
  }
}
