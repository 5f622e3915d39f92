package org.suite;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.asyncDispatch;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.get;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.multipart;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.post;

import jakarta.servlet.http.Cookie;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.concurrent.Executors;
import org.junit.Assert;
import org.junit.Test;
import org.springframework.mock.web.MockMultipartFile;
import org.springframework.test.web.servlet.MockMvc;
import org.springframework.test.web.servlet.setup.MockMvcBuilders;

/** A suite that knows nothing of tapfuzz. It is one test, so that its calls have an order. */
public final class SuiteTest {
  @Test
  public void callsTheApp() throws Exception {
    MockMvc mvc = MockMvcBuilders.standaloneSetup(new Notes()).build();
    mvc.perform(get("/notes?a={a}", "1 &").param("b", "2 &").cookie(new Cookie("s", "t")));
    mvc.perform(post("/notes").contentType("application/json").content("{}").param("c", "3"));
    mvc.perform(post("/notes").param("d", "4"));
    byte[] text = "text".getBytes(UTF_8);
    mvc.perform(
        multipart("/notes")
            .file(new MockMultipartFile("file", "a.txt", "text/plain", text))
            .param("e", "5"));
    mvc.perform(asyncDispatch(mvc.perform(get("/later")).andReturn()));

    for (int run = 0; run < 2; run++) {
      URI prices = URI.create("http://127.0.0.1:" + Prices.start(stub()) + "/prices");
      Assert.assertEquals("7", new String(prices.toURL().openStream().readAllBytes(), UTF_8));
    }
  }

  /** A third party that takes one connection, and no more. */
  private static URI stub() throws Exception {
    ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
    URI url = URI.create("http://127.0.0.1:" + server.getLocalPort() + "/rates");
    Executors.newSingleThreadExecutor()
        .submit(
            () -> {
              try (server;
                  Socket client = server.accept()) {
                BufferedReader in =
                    new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8));
                while (!in.readLine().isEmpty()) {}
                client.getOutputStream().write("HTTP/1.0 200 OK\r\n\r\n7".getBytes(UTF_8));
              }
              return null;
            });
    return url;
  }
}
