package tapfuzz.agent;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import tapfuzz.agent.database.Databases;
import tapfuzz.runtime.Mirror;

/**
 * Lets tapfuzz in, one run at a time, to an app that the user has started. The other end is {@code
 * Jvm::dial}, which sends its version of the protocol, the token, and whether it has {@code
 * --reset-db}. Our answer is a refusal, or none and the number of the latest call.
 */
final class Porter {
  private static final String PROTOCOL = "1";
  private static final int PATIENCE_MILLIS = 3_000;
  private static final int LONGEST_WORD = 4096;

  private final Settings settings;
  private final Link.Answers answers;
  private final Semaphore turn = new Semaphore(1);

  private Porter(Settings settings, Link.Answers answers) {
    this.settings = settings;
    this.answers = answers;
  }

  static void listen(Settings settings, Link.Answers answers) throws IOException {
    String address = settings.address();
    int colon = address.lastIndexOf(':');
    ServerSocket server = new ServerSocket();
    try {
      String host = colon < 0 ? "127.0.0.1" : address.substring(0, colon);
      server.bind(new InetSocketAddress(host, Integer.parseInt(address.substring(colon + 1))));
    } catch (IOException | IllegalArgumentException failure) {
      throw new IOException("cannot listen on " + address + ": " + failure.getMessage(), failure);
    }
    Porter porter = new Porter(settings, answers);
    Link.startDaemon(() -> porter.accept(server), "tapfuzz-porter");
  }

  private void accept(ServerSocket server) {
    try {
      while (true) {
        Socket socket = server.accept();
        Link.startDaemon(() -> receive(socket), "tapfuzz-link");
      }
    } catch (IOException failure) {
      System.err.println("error: the tapfuzz agent no longer listens: " + failure);
    }
  }

  private void receive(Socket accepted) {
    try (Socket socket = accepted) {
      socket.setSoTimeout(PATIENCE_MILLIS);
      socket.setKeepAlive(true);
      Link link = new Link(socket, answers);
      String refusal = refusal(link);
      if (refusal != null) {
        link.send(refusal);
      } else if (turn.tryAcquire(PATIENCE_MILLIS, TimeUnit.MILLISECONDS)) {
        socket.setSoTimeout(0);
        serve(link);
      } else {
        link.send("another tapfuzz is using it");
      }
    } catch (IOException | InterruptedException gone) {
      // A caller that says nothing, or hangs up, needs no answer.
    }
  }

  private String refusal(Link link) throws IOException {
    String protocol = link.receive(LONGEST_WORD);
    byte[] token = link.receive(LONGEST_WORD).getBytes(StandardCharsets.UTF_8);
    boolean resets = Boolean.parseBoolean(link.receive(LONGEST_WORD));
    if (!MessageDigest.isEqual(token, settings.token().getBytes(StandardCharsets.UTF_8))) {
      return "TAPFUZZ_AGENT_TOKEN is not the one that the app was started with";
    }
    if (!protocol.equals(PROTOCOL)) {
      return "its jar is of another tapfuzz; write it again with `tapfuzz agent`";
    }
    if (resets == (settings.savedDatabases() != null)) {
      return null;
    }
    return resets
        ? "--reset-db needs the option reset-db=DIR of the agent"
        : "it has the option reset-db, so pass --reset-db too";
  }

  private void serve(Link link) throws IOException {
    try {
      link.send(null, Long.toString(Mirror.latestCall()));
      link.serve();
    } finally {
      // A database that has been put back takes no more writes.
      if (settings.savedDatabases() != null) {
        Link.exit();
      }
      Mirror.idle();
      Databases.answer("{\"ask\":\"restore\",\"everything\":false}");
      turn.release();
    }
  }
}
