package tapfuzz.agent.database;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Map;

/** What we may do with databases. {@code database/mod.rs} writes it, and says what each part is. */
final class Terms {
  final boolean reset;
  final boolean isEnding;
  final String run;

  /** Null for a user with no home, who then cannot have asked for a reset. */
  final Path directory;

  private final long largest;

  Terms(File file) throws IOException {
    String text = new String(Files.readAllBytes(file.toPath()), StandardCharsets.UTF_8);
    Map<String, Object> terms = JsonReader.object(JsonReader.read(text));
    reset = (Boolean) terms.get("reset");
    isEnding = (Boolean) terms.get("is_ending");
    run = (String) terms.get("run");
    directory = terms.get("directory") == null ? null : Paths.get((String) terms.get("directory"));
    largest = ((Number) terms.get("largest")).longValue();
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
