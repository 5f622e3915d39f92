package tapfuzz.agent.database;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import tapfuzz.runtime.Journal;

/**
 * The user's data in a database that outlives the app: on disk before the first test, and put back
 * at the end or by the next run. Whatever we overwrite and did not see the app write is kept too.
 */
final class Safe {
  /** The tables in which migration tools note what they have done. */
  private static final Pattern MIGRATIONS =
      Pattern.compile("(?i)flyway|migration|schema_?(version|history)|change_?log$|evolutions");

  private final String name;
  private final Store store;
  private final Terms terms;
  private final SavedFile file;
  private final Set<String> claims = ConcurrentHashMap.newKeySet();

  /** The tables that the app may have written since {@code original} was read. */
  private final Set<String> written = ConcurrentHashMap.newKeySet();

  private volatile Snapshot original;
  private volatile boolean isOnDisk;

  Safe(String name, Store store, Terms terms) {
    this.name = name;
    this.store = store;
    this.terms = terms;
    this.file = new SavedFile(terms.directory, name);
  }

  boolean isOnDisk() {
    return isOnDisk;
  }

  /** Comes before the app's first statement, so that it starts on the user's own data. */
  void open() throws Exception {
    file.lock();
    try {
      if (file.exists()) {
        recover();
      }
      original = store.read(terms.allowance());
    } finally {
      // Another JVM of the command may be the app.
      file.unlock();
    }
  }

  private void recover() throws Exception {
    SavedFile.Contents saved = file.read();
    Snapshot now = store.read(terms.noLimit());
    String misfit = store.misfit(saved.snapshot, now, saved.claims);
    if (misfit != null) {
      throw stuck("since then " + misfit);
    }
    String news = "recovered " + name + " from a run that was killed";
    boolean isOurs = saved.run.equals(terms.run);
    boolean differs =
        !saved.snapshot.tables.keySet().containsAll(now.tables.keySet())
            || !store.differences(saved.snapshot, now, saved.claims).isEmpty();
    if (!isOurs && differs) {
      news += "; what it held until now is in " + file.writeAside(now);
    }
    try {
      store.putBack(saved.snapshot, now, saved.claims);
    } catch (Exception failure) {
      if (!isOurs && differs) {
        Journal.notice("partly " + news);
      }
      throw stuck("it does not go back whole (" + Databases.words(failure) + ")");
    }
    file.delete();
    if (!isOurs) {
      Journal.notice(news);
    }
  }

  private IOException stuck(String cause) {
    return new IOException(
        ("an earlier run saved it in " + file.path + ", but " + cause)
            + "; move that file away to keep the database as it is now");
  }

  /** {@code now} is the database after start-up. A migration is the app's business, and stays. */
  void save(Snapshot now) throws Exception {
    file.lock();
    if (file.exists()) {
      throw new IOException("another run with --reset-db has begun to use it");
    }
    boolean hasMigrated = store.misfit(original, now, ConcurrentHashMap.newKeySet()) != null;
    for (String table : store.differences(original, now, claims)) {
      hasMigrated |= MIGRATIONS.matcher(table).find();
    }
    if (hasMigrated) {
      original = new Snapshot();
      original.tables.putAll(now.tables);
      original.counters.putAll(now.counters);
      claims.clear();
    }
    synchronized (claims) {
      file.write(terms.run, original, claims);
      isOnDisk = true;
    }
    store.rehearse(now);
  }

  /** Called before each write, on the app's thread. Gives the reason to refuse it, if any. */
  String objection(Change change) {
    boolean alters = change.kind == Change.Kind.ALTER && store.names(change, original);
    if (isOnDisk && (alters || change.kind == Change.Kind.DESTROY)) {
      return "a change to the schema, which --reset-db could not undo";
    }
    written.addAll(store.reach(change));
    synchronized (claims) {
      for (String claim : change.claims) {
        try {
          if (isOnDisk && !claims.contains(claim)) {
            file.claim(claim);
          }
          claims.add(claim);
        } catch (IOException failure) {
          return "a write, since " + file.path + " cannot be written";
        }
      }
    }
    return null;
  }

  /** Keeps a copy if tables differ that the app was not seen to write. They count as seen then. */
  void keepUnseen(List<String> differing, Snapshot now) throws IOException {
    differing.removeAll(written);
    if (!differing.isEmpty()) {
      Path aside = file.writeAside(now);
      Journal.notice(
          String.join(", ", differing)
              + " of "
              + name
              + " changed by no statement that the agent saw, and that is undone too; "
              + "the changed contents are in "
              + aside);
      written.addAll(differing);
    }
  }

  Set<String> claims() {
    return claims;
  }

  void putBack() throws Exception {
    if (!isOnDisk) {
      return;
    }
    store.release();
    Snapshot now = store.read(terms.noLimit());
    keepUnseen(store.differences(original, now, claims), now);
    store.putBack(original, now, claims);
    file.delete();
    isOnDisk = false;
    file.unlock();
  }
}
