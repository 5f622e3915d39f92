package api.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.restassured.path.json.JsonPath;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.util.Map;

/**
 * The {@code tapfuzz host} process, which starts the app, restores its database and answers for its
 * third parties. It ends the app when its input closes, as that does however this JVM ends.
 */
final class Tapfuzz {
  private static final int VERSION = 1;
  private static final File LOG = new File("target", "tapfuzz.log").getAbsoluteFile();

  private static Tapfuzz running;
  private static IllegalStateException failure;

  private final Process process;
  private final Writer orders;
  private final BufferedReader answers;

  private Tapfuzz(Process process) {
    this.process = process;
    orders = process.outputWriter(UTF_8);
    answers = process.inputReader(UTF_8);
  }

  static synchronized Tapfuzz get() {
    if (running == null && failure == null) {
      try {
        running = start();
      } catch (IOException e) {
        failure = new IllegalStateException("cannot start tapfuzz: " + e.getMessage(), e);
      } catch (IllegalStateException e) {
        failure = e;
      }
    }
    if (failure != null) {
      throw failure;
    }
    return running;
  }

  private static Tapfuzz start() throws IOException {
    String script = "exec \"$0\" host \"$@\" " + Settings.get("tapfuzz.options");
    if (Settings.isHosted() && !Settings.get("app.command").isEmpty()) {
      script += " " + Settings.get("tapfuzz.appOptions") + " -- " + Settings.get("app.command");
    }
    ProcessBuilder builder = new ProcessBuilder("sh", "-c", script, Settings.require("tapfuzz"));
    Map<String, String> environment = builder.environment();
    Settings.secrets().forEach(environment::putIfAbsent);
    addOption(builder, "--target", Settings.url());
    addOption(builder, "--log", new File(LOG.getParent(), "app.log").getPath());
    addOption(builder, "--auth", Settings.get("tapfuzz.auth"));
    addOption(builder, "--header-command", environment.getOrDefault(Settings.HEADER_COMMAND, ""));
    if (!Settings.get("app.javaOptions").isEmpty()) {
      environment.merge("JAVA_TOOL_OPTIONS", Settings.get("app.javaOptions"), "%s %s"::formatted);
    }
    LOG.getParentFile().mkdirs();
    builder.directory(new File(Settings.require("app.directory"))).redirectError(LOG);
    Tapfuzz tapfuzz = new Tapfuzz(builder.start());
    Runtime.getRuntime().addShutdownHook(new Thread(tapfuzz::stop));
    String usual = Text.json(Text.resource("usual-replies.json"));
    tapfuzz.ask("{\"start\":{\"version\":" + VERSION + ",\"replies\":" + usual + "}}");
    return tapfuzz;
  }

  private static void addOption(ProcessBuilder builder, String name, String value) {
    if (!value.isEmpty()) {
      builder.command().add(name + "=" + value);
    }
  }

  /** Gives the credentials of users, by the names of their variables. */
  Map<String, String> beginTest() {
    return JsonPath.from(ask("\"test\"")).getMap("credentials");
  }

  /** Takes a JSON object with the rows and replies of the request that is about to be sent. */
  void beginCall(String setUp) {
    ask("{\"call\":" + setUp + "}");
  }

  void endCall() {
    ask("\"done\"");
  }

  private String ask(String order) {
    String answer;
    try {
      orders.write(order + "\n");
      orders.flush();
      answer = answers.readLine();
    } catch (IOException e) {
      answer = null;
    }
    if (answer == null) {
      throw new IllegalStateException("tapfuzz has ended: " + lastWords());
    }
    if (answer.startsWith("{\"error\"")) {
      throw new IllegalStateException(JsonPath.from(answer).getString("error"));
    }
    return answer;
  }

  private String lastWords() {
    stop();
    try {
      return new String(Files.readAllBytes(LOG.toPath()), UTF_8).strip();
    } catch (IOException e) {
      return "see " + LOG;
    }
  }

  /** Waits, so that the app's port is free and its coverage is written when Maven goes on. */
  private void stop() {
    try {
      process.getOutputStream().close();
    } catch (IOException e) {
      // It has ended already.
    }
    process.onExit().join();
  }
}
