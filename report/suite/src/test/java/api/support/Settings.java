package api.support;

import io.restassured.path.json.JsonPath;
import java.io.IOException;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;

/** What {@code app.properties} says, unless a system property says otherwise. */
final class Settings {
  static final String HEADER_COMMAND = "TAPFUZZ_HEADER_COMMAND";

  private static final Properties FILE = new Properties();
  private static final Map<String, String> SECRETS = new HashMap<>();

  static {
    try {
      FILE.load(new StringReader(Text.resource("app.properties")));
      // It is there for as long as the tests stay in the directory of their run.
      Path corpus = Path.of("..", "corpus", "credentials.json");
      if (Files.isReadable(corpus)) {
        SECRETS.putAll(JsonPath.from(Files.readString(corpus)).getMap("values"));
      }
      SECRETS.putAll(System.getenv());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Settings() {}

  static String get(String name) {
    return System.getProperty(name, FILE.getProperty(name, ""));
  }

  static String require(String name) {
    if (get(name).isEmpty()) {
      throw new IllegalStateException("set " + name + " in app.properties, or by -D" + name);
    }
    return get(name);
  }

  /** Whether tapfuzz prepares the app for each test. It does not if Maven is given a URL alone. */
  static boolean isHosted() {
    boolean isRunning =
        System.getProperty("app.url") != null && System.getProperty("app.command") == null;
    return !isRunning && (!get("app.command").isEmpty() || get("tapfuzz.resets").equals("true"));
  }

  static String url() {
    return require("app.url");
  }

  /** Whether tapfuzz has a way to get the credentials of users. */
  static boolean canLogIn() {
    return !get("tapfuzz.auth").isEmpty() || SECRETS.containsKey(HEADER_COMMAND);
  }

  static Map<String, String> secrets() {
    return SECRETS;
  }
}
