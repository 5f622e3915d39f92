package tapfuzz.agent;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import tapfuzz.agent.database.Databases;
import tapfuzz.agent.queries.Entities;
import tapfuzz.agent.routes.Routes;
import tapfuzz.runtime.Ending;
import tapfuzz.runtime.Throwables;

/**
 * The socket to tapfuzz, whose other end is {@code jvm.rs}. The JVM ends when it closes.
 *
 * <p>We send frames: a length, then texts that each have a length, of which -1 stands for null.
 */
final class Link implements Runnable {
  private static final int THROWN = 1;
  private static final int ROUTES = 2;
  private static final int DATABASES = 6;
  private static final int ENTITIES = 9;
  private static final int CONNECT_MILLIS = 10_000;
  private static final int SHUTDOWN_MILLIS = 3_000;

  private final DataInputStream in;
  private final DataOutputStream out;
  private final Blame blame;
  private final Routes routes;
  private final Entities entities;

  private Link(Socket socket, Blame blame, Routes routes, Entities entities) throws IOException {
    this.in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
    this.out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
    this.blame = blame;
    this.routes = routes;
    this.entities = entities;
  }

  /** Connects and says who we are. It waits for no answer: tapfuzz accepts once the app is up. */
  static void open(
      Settings settings, String sharedFile, Blame blame, Routes routes, Entities entities)
      throws IOException {
    Socket socket = new Socket(Proxy.NO_PROXY);
    InetAddress loopback = InetAddress.getByAddress(new byte[] {127, 0, 0, 1});
    socket.connect(new InetSocketAddress(loopback, settings.port), CONNECT_MILLIS);
    socket.setTcpNoDelay(true);
    Link link = new Link(socket, blame, routes, entities);
    link.send(settings.token, sharedFile);
    startDaemon(link, "tapfuzz-link");
  }

  @Override
  public void run() {
    try {
      for (int question = in.read(); question >= 0; question = in.read()) {
        long call = in.readLong();
        if (question == THROWN) {
          answerThrown(call);
        } else if (question == ENTITIES) {
          send(Long.toString(call), entities.describe());
        } else if (question == ROUTES) {
          send(Long.toString(call), routes.document());
        } else if (question == DATABASES) {
          byte[] json = new byte[in.readInt()];
          in.readFully(json);
          send(Long.toString(call), Databases.answer(new String(json, StandardCharsets.UTF_8)));
        }
      }
    } catch (IOException closed) {
      // The same as the end of the stream: tapfuzz is gone.
    } finally {
      exit();
    }
  }

  private void answerThrown(long call) throws IOException {
    String[] answer = {Long.toString(call)};
    try {
      Blame.Fault fault = blame.explain(Throwables.of(call));
      if (fault != null) {
        answer = new String[] {answer[0], fault.className, fault.message, fault.frame};
      }
    } catch (RuntimeException | VirtualMachineError | LinkageError failure) {
      // The app's overrides of Throwable can fail, and its heap can be full. We then do not know.
    }
    send(answer);
  }

  private void send(String... texts) throws IOException {
    byte[][] encoded = new byte[texts.length][];
    int size = 0;
    for (int i = 0; i < texts.length; i++) {
      encoded[i] = texts[i] == null ? new byte[0] : texts[i].getBytes(StandardCharsets.UTF_8);
      size += 4 + encoded[i].length;
    }
    out.writeInt(size);
    for (int i = 0; i < texts.length; i++) {
      out.writeInt(texts[i] == null ? -1 : encoded[i].length);
      out.write(encoded[i]);
    }
    out.flush();
  }

  /** Gives shutdown hooks a moment to save their data, but does not depend on them. */
  private static void exit() {
    try {
      startDaemon(() -> System.exit(1), "tapfuzz-exit");
    } finally {
      Ending.haltAfter(SHUTDOWN_MILLIS, 1);
    }
  }

  private static void startDaemon(Runnable work, String name) {
    Thread thread = new Thread(work, name);
    thread.setDaemon(true);
    thread.start();
  }
}
