package tapfuzz.agent;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What the agent is told, as pairs of {@code key=value}: by tapfuzz in a file that only its user
 * can read, or by a user who starts the app in the agent's options.
 */
final class Settings {
  private static final String VERSION = "1";
  private static final String TOKEN = "TAPFUZZ_AGENT_TOKEN";
  private static final List<String> OPTIONS =
      Arrays.asList("listen", "package", "off", "pass", "reset-db");

  final List<String> packages = new ArrayList<>();
  final List<String> off = new ArrayList<>();

  /** Hosts, each perhaps with a port, that the app may connect to. */
  final List<String> passed = new ArrayList<>();

  private final Map<String, String> values = new HashMap<>();
  private File directory;

  private Settings(List<String> pairs) {
    for (String line : pairs) {
      String[] pair = line.split("=", 2);
      if (pair.length == 2 && pair[0].equals("package")) {
        packages.add(pair[1]);
      } else if (pair.length == 2 && pair[0].equals("off")) {
        off.add(pair[1]);
      } else if (pair.length == 2 && pair[0].equals("pass")) {
        passed.add(pair[1]);
      } else if (pair.length == 2) {
        values.put(pair[0], pair[1]);
      }
    }
  }

  /** The path of tapfuzz's file has no equals sign. */
  static Settings of(String options) throws IOException {
    return options.contains("=") ? ofUser(options) : ofFile(new File(options));
  }

  private static Settings ofFile(File file) throws IOException {
    Settings settings = new Settings(Files.readAllLines(file.toPath()));
    if (!VERSION.equals(settings.values.get("version"))) {
      throw new IOException(file + " does not hold settings of version " + VERSION);
    }
    settings.directory = file.getAbsoluteFile().getParentFile();
    return settings;
  }

  private static Settings ofUser(String options) throws IOException {
    List<String> pairs = Arrays.asList(options.split(","));
    for (String pair : pairs) {
      String[] parts = pair.split("=", 2);
      if (parts.length < 2 || parts[1].isEmpty() || !OPTIONS.contains(parts[0])) {
        throw new IOException(pair + " is no option; each is KEY=VALUE with a key of " + OPTIONS);
      }
    }
    Settings settings = new Settings(pairs);
    if (settings.address() == null) {
      throw new IOException("its options need listen=PORT or listen=HOST:PORT");
    }
    String token = System.getenv(TOKEN);
    if (token == null || token.isEmpty()) {
      throw new IOException("set " + TOKEN + " to a secret, here and for tapfuzz");
    }
    settings.values.put("token", token);
    return settings;
  }

  /** Otherwise nobody wants feedback, and connections are only redirected. */
  boolean isForFuzzing() {
    return port() != 0 || address() != null;
  }

  /** Where tapfuzz listens for us. */
  int port() {
    return Integer.parseInt(values.getOrDefault("port", "0"));
  }

  /** Where we listen for tapfuzz, or null. */
  String address() {
    return values.get("listen");
  }

  String token() {
    return values.get("token");
  }

  /** Where the user wants databases saved, or null. */
  String savedDatabases() {
    return values.get("reset-db");
  }

  File databaseTerms() {
    return new File(directory, "databases");
  }

  /** Copies the native library out of our jar. */
  File nativeLibrary() throws IOException {
    File file = newFile(".library");
    try (InputStream in = Settings.class.getResourceAsStream("/tapfuzz/native-library")) {
      if (in != null) {
        Files.delete(file.toPath());
        Files.copy(in, file.toPath());
      }
    }
    return file;
  }

  /** Creates a file for this JVM. {@code createTempFile} would start the security providers. */
  File newFile(String suffix) throws IOException {
    if (directory == null) {
      Path own = Paths.get(System.getProperty("java.io.tmpdir"), "tapfuzz-" + System.nanoTime());
      Files.createDirectory(
          own, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
      directory = own.toFile();
      directory.deleteOnExit();
    }
    while (true) {
      File file = new File(directory, "jvm" + System.nanoTime() + suffix);
      if (file.createNewFile()) {
        file.deleteOnExit();
        return file;
      }
    }
  }
}
