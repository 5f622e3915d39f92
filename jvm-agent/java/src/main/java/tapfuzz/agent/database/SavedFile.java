package tapfuzz.agent.database;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.BufferedReader;
import java.io.BufferedWriter;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import tapfuzz.runtime.schema.Json;

/**
 * A database's contents on disk, as lines of JSON: a header, each table followed by its rows, the
 * counters, and then each {@link Change#claims claim} as it is made. The file is there for exactly
 * as long as the database has to be put back.
 */
final class SavedFile {
  private static final String VERSION = "1";

  static final class Contents {
    final Snapshot snapshot = new Snapshot();
    final Set<String> claims = new HashSet<>();
    String run;
  }

  final Path path;
  private final String database;
  private FileChannel lock;

  SavedFile(Path directory, String database) {
    this.database = database;
    String hint = database.replaceAll(".*[/:]", "").replaceAll("[^\\w-]", "_");
    hint = hint.substring(0, Math.min(hint.length(), 40));
    path =
        directory.resolve(hint + "-" + UUID.nameUUIDFromBytes(database.getBytes(UTF_8)) + ".saved");
  }

  boolean exists() {
    return Files.exists(path);
  }

  /** Keeps other runs out until {@link #unlock}, or until this JVM ends. */
  void lock() throws IOException {
    Files.createDirectories(
        path.getParent(),
        PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    lock = FileChannel.open(sibling("lock"), CREATE, WRITE);
    if (lock.tryLock() == null) {
      unlock();
      throw new IOException("another run with --reset-db is using it");
    }
  }

  void unlock() throws IOException {
    lock.close();
  }

  void write(String run, Snapshot snapshot, Collection<String> claims) throws IOException {
    write(path, run, snapshot, claims);
  }

  /** Keeps contents that are about to be overwritten. Nothing ever deletes such a file. */
  Path writeAside(Snapshot snapshot) throws IOException {
    Path aside = sibling(System.currentTimeMillis() + ".replaced");
    write(aside, "", snapshot, snapshot.tables.keySet());
    return aside;
  }

  void claim(String name) throws IOException {
    // The line before may have been cut short.
    Files.write(path, ("\n" + line(Json.object("claim", name))).getBytes(UTF_8), APPEND);
    sync(path);
  }

  void delete() throws IOException {
    Files.delete(path);
    sync(path.getParent());
  }

  Contents read() throws IOException {
    Contents contents = new Contents();
    try (BufferedReader in = Files.newBufferedReader(path)) {
      Map<String, Object> header = next(in);
      if (!VERSION.equals(header.get("version").toString())) {
        throw new IOException(
            path + " is of version " + header.get("version") + ", not " + VERSION);
      }
      contents.run = (String) header.get("run");
      Map<String, Object> entry = next(in);
      for (; entry.containsKey("table"); entry = next(in)) {
        List<List<String>> rows = new ArrayList<>();
        for (int left = ((Number) entry.get("rows")).intValue(); left > 0; left--) {
          List<String> row = new ArrayList<>();
          ((List<?>) JsonReader.read(in.readLine())).forEach(value -> row.add((String) value));
          rows.add(row);
        }
        Snapshot.Rows table = new Snapshot.Rows((String) entry.get("shape"), rows);
        contents.snapshot.tables.put((String) entry.get("table"), table);
      }
      JsonReader.object(entry.get("counters"))
          .forEach((name, state) -> contents.snapshot.counters.put(name, (String) state));
      for (String line = in.readLine(); line != null; line = in.readLine()) {
        // A claim that is not whole was never acted on.
        if (line.endsWith("\"}")) {
          contents.claims.add((String) JsonReader.object(JsonReader.read(line)).get("claim"));
        }
      }
    } catch (RuntimeException malformed) {
      throw new IOException(path + " is damaged; move it away to go on without it");
    }
    return contents;
  }

  private static Map<String, Object> next(BufferedReader in) throws IOException {
    return JsonReader.object(JsonReader.read(in.readLine()));
  }

  private void write(Path to, String run, Snapshot snapshot, Collection<String> claims)
      throws IOException {
    Path draft = sibling("draft");
    try (FileOutputStream file = new FileOutputStream(draft.toFile())) {
      Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("rw-------"));
      Writer out = new BufferedWriter(new OutputStreamWriter(file, UTF_8));
      Integer version = Integer.valueOf(VERSION);
      out.write(line(Json.object("version", version, "database", database, "run", run)));
      for (Map.Entry<String, Snapshot.Rows> table : snapshot.tables.entrySet()) {
        Snapshot.Rows rows = table.getValue();
        out.write(
            line(
                Json.object(
                    "table", table.getKey(), "shape", rows.shape, "rows", rows.all.size())));
        for (List<String> row : rows.all) {
          out.write(line(row));
        }
      }
      out.write(line(Json.object("counters", snapshot.counters)));
      for (String name : claims) {
        out.write(line(Json.object("claim", name)));
      }
      out.flush();
      file.getFD().sync();
    }
    Files.move(draft, to, StandardCopyOption.ATOMIC_MOVE);
    sync(to.getParent());
  }

  /** H2 can hold half of a surrogate pair, and UTF-8 cannot. */
  private static String line(Object value) {
    StringBuilder line = new StringBuilder();
    for (char c : Json.write(value).toCharArray()) {
      if (Character.isSurrogate(c)) {
        line.append("\\u").append(Integer.toHexString(c));
      } else {
        line.append(c);
      }
    }
    return line.append('\n').toString();
  }

  private Path sibling(String ending) {
    return path.resolveSibling(path.getFileName().toString().replaceAll("saved$", ending));
  }

  private static void sync(Path file) throws IOException {
    try (FileChannel channel = FileChannel.open(file, READ)) {
      channel.force(true);
    }
  }
}
