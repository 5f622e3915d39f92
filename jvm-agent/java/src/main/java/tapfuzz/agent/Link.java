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
import tapfuzz.runtime.Mirror;
import tapfuzz.runtime.Throwables;

/**
 * The socket to tapfuzz, whose other end is {@code jvm.rs}.
 *
 * <p>We send frames: a length, then pieces that each have a length, of which -1 stands for null.
 */
final class Link {
  /** Those who know what tapfuzz asks. */
  static final class Answers {
    final Blame blame;
    final Routes routes;
    final Entities entities;

    Answers(Blame blame, Routes routes, Entities entities) {
      this.blame = blame;
      this.routes = routes;
      this.entities = entities;
    }
  }

  private static final int THROWN = 1;
  private static final int ROUTES = 2;
  private static final int MIRROR = 3;
  private static final int DATABASES = 6;
  private static final int ENTITIES = 9;
  private static final int CONNECT_MILLIS = 10_000;
  private static final int SHUTDOWN_MILLIS = 3_000;

  private final DataInputStream in;
  private final DataOutputStream out;
  private final Answers answers;

  Link(Socket socket, Answers answers) throws IOException {
    socket.setTcpNoDelay(true);
    this.in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
    this.out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
    this.answers = answers;
  }

  /**
   * Connects to the tapfuzz that has started us, and says who we are. It waits for no answer:
   * tapfuzz accepts once the app is up. The JVM ends when the socket closes.
   */
  static void open(Settings settings, String sharedFile, Answers answers) throws IOException {
    Socket socket = new Socket(Proxy.NO_PROXY);
    InetAddress loopback = InetAddress.getByAddress(new byte[] {127, 0, 0, 1});
    socket.connect(new InetSocketAddress(loopback, settings.port()), CONNECT_MILLIS);
    Link link = new Link(socket, answers);
    link.send(settings.token(), sharedFile);
    startDaemon(link::serveAndExit, "tapfuzz-link");
  }

  private void serveAndExit() {
    try {
      serve();
    } catch (IOException closed) {
      // The same as the end of the stream: tapfuzz is gone.
    } finally {
      exit();
    }
  }

  /** Answers until tapfuzz hangs up. */
  void serve() throws IOException {
    for (int question = in.read(); question >= 0; question = in.read()) {
      long call = in.readLong();
      if (question == MIRROR) {
        sendPieces(Mirror.turn(call, in.readInt(), in.readLong(), in.readInt()));
      } else if (question == THROWN) {
        answerThrown(call);
      } else if (question == ENTITIES) {
        send(Long.toString(call), answers.entities.describe());
      } else if (question == ROUTES) {
        send(Long.toString(call), answers.routes.document());
      } else if (question == DATABASES) {
        send(Long.toString(call), Databases.answer(receive(Integer.MAX_VALUE)));
      }
    }
  }

  String receive(int longest) throws IOException {
    int length = in.readInt();
    if (length < 0 || length > longest) {
      throw new IOException("a text of " + length + " bytes");
    }
    byte[] text = new byte[length];
    in.readFully(text);
    return new String(text, StandardCharsets.UTF_8);
  }

  private void answerThrown(long call) throws IOException {
    String[] answer = {Long.toString(call)};
    try {
      Blame.Fault fault = answers.blame.explain(Throwables.of(call));
      if (fault != null) {
        answer = new String[] {answer[0], fault.className, fault.message, fault.frame};
      }
    } catch (RuntimeException | VirtualMachineError | LinkageError failure) {
      // The app's overrides of Throwable can fail, and its heap can be full. We then do not know.
    }
    send(answer);
  }

  void send(String... texts) throws IOException {
    byte[][] pieces = new byte[texts.length][];
    for (int i = 0; i < texts.length; i++) {
      pieces[i] = texts[i] == null ? null : texts[i].getBytes(StandardCharsets.UTF_8);
    }
    sendPieces(pieces);
  }

  private void sendPieces(byte[][] pieces) throws IOException {
    int size = 0;
    for (byte[] piece : pieces) {
      size += 4 + (piece == null ? 0 : piece.length);
    }
    out.writeInt(size);
    for (byte[] piece : pieces) {
      out.writeInt(piece == null ? -1 : piece.length);
      if (piece != null) {
        out.write(piece);
      }
    }
    out.flush();
  }

  /** Gives shutdown hooks a moment to save their data, but does not depend on them. */
  static void exit() {
    try {
      startDaemon(() -> System.exit(1), "tapfuzz-exit");
    } finally {
      Ending.haltAfter(SHUTDOWN_MILLIS, 1);
    }
  }

  static void startDaemon(Runnable work, String name) {
    Thread thread = new Thread(work, name);
    thread.setDaemon(true);
    thread.start();
  }
}
