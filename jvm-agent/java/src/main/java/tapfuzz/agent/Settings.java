package tapfuzz.agent;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What tapfuzz tells the agent: lines of {@code key=value}, in a file only its user can read. */
final class Settings {
  private static final String VERSION = "1";

  private final File directory;
  final int port;
  final String token;
  final List<String> packages = new ArrayList<>();
  final List<String> off = new ArrayList<>();

  Settings(File file) throws IOException {
    Map<String, String> values = new HashMap<>();
    for (String line : Files.readAllLines(file.toPath())) {
      String[] pair = line.split("=", 2);
      if (pair.length == 2 && pair[0].equals("package")) {
        packages.add(pair[1]);
      } else if (pair.length == 2 && pair[0].equals("off")) {
        off.add(pair[1]);
      } else if (pair.length == 2) {
        values.put(pair[0], pair[1]);
      }
    }
    if (!VERSION.equals(values.get("version"))) {
      throw new IOException(file + " does not hold settings of version " + VERSION);
    }
    directory = file.getAbsoluteFile().getParentFile();
    port = Integer.parseInt(values.getOrDefault("port", "0"));
    token = values.get("token");
  }

  /** Otherwise nobody listens for feedback, and connections are only redirected. */
  boolean isForFuzzing() {
    return port != 0;
  }

  File databaseTerms() {
    return new File(directory, "databases");
  }

  File nativeLibrary() {
    return new File(directory, "native-library");
  }

  /** Creates a file for this JVM. {@code createTempFile} would start the security providers. */
  File newFile(String suffix) throws IOException {
    while (true) {
      File file = new File(directory, "jvm" + System.nanoTime() + suffix);
      if (file.createNewFile()) {
        return file;
      }
    }
  }
}
