package tapfuzz.agent.database;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Map;

/** What we may do with databases. {@code database/mod.rs} writes it, and says what each part is. */
public final class Terms {
  private static final long LARGEST = 256 << 20;

  final boolean reset;
  final boolean isEnding;
  final String run;

  /** Null for a user with no home, who then cannot have asked for a reset. */
  final Path directory;

  private final long largest;

  private Terms(boolean reset, boolean isEnding, String run, String directory, long largest) {
    this.reset = reset;
    this.isEnding = isEnding;
    this.run = run;
    this.directory = directory == null ? null : Paths.get(directory).toAbsolutePath();
    this.largest = largest;
  }

  /** Null if there is no such file. */
  public static Terms read(File file) throws IOException {
    if (!file.exists()) {
      return null;
    }
    String text = new String(Files.readAllBytes(file.toPath()), StandardCharsets.UTF_8);
    Map<String, Object> terms = JsonReader.object(JsonReader.read(text));
    return new Terms(
        (Boolean) terms.get("reset"),
        (Boolean) terms.get("is_ending"),
        (String) terms.get("run"),
        (String) terms.get("directory"),
        ((Number) terms.get("largest")).longValue());
  }

  /** For an app that the user has started. With no directory, only memory is restored. */
  public static Terms ofUser(String directory) {
    String run = Long.toHexString(System.currentTimeMillis()) + Long.toHexString(System.nanoTime());
    return new Terms(directory != null, false, run, directory, LARGEST);
  }

  /** Three copies may be held at once. */
  Snapshot.Allowance allowance() {
    return new Snapshot.Allowance(Math.min(largest, Runtime.getRuntime().maxMemory() / 6));
  }

  /** For what tests may have added to a database that was within its allowance. */
  Snapshot.Allowance noLimit() {
    return new Snapshot.Allowance(Long.MAX_VALUE);
  }
}
