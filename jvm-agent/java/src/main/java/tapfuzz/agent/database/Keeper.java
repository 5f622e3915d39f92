package tapfuzz.agent.database;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import tapfuzz.runtime.Journal;
import tapfuzz.runtime.Shared;

/** One of the app's databases through a run: its baseline, and what has been written since. */
final class Keeper {
  /** Past this many different changes, it is cheaper to compare everything. */
  private static final int MOST_CHANGES = 2000;

  private static final int SUSPECTED_TESTS = 32;
  private static final Change ANYTHING = new Change(Change.Kind.UNKNOWN, Collections.emptySet());

  final String name;
  private final boolean isInMemory;
  private final Terms terms;
  private final Set<Change> changes = new HashSet<>();

  /** The ways of connecting that have been tried, while none of them could write. */
  private final Map<Object, Callable<Store>> ways = new ConcurrentHashMap<>();

  private Callable<Store> opener;
  private volatile boolean isReadOnly;

  /** Null while the database is left alone. */
  private volatile Store store;

  /** What its tables are read through, whether or not we may change them. */
  private volatile Store reader;

  private volatile Safe safe;
  private volatile boolean isOpened;

  /** Why the user's data is not safe. The app may then write nothing. */
  private volatile String failure;

  private volatile boolean isSealed;
  private Snapshot baseline;

  /** For how many more tests everything is compared, since writes have passed us by. */
  private int suspicion;

  /** Whether {@link #failure} ends the run. */
  private volatile boolean matters;

  Keeper(String name, boolean isInMemory, Terms terms) {
    this.name = name;
    this.isInMemory = isInMemory;
    this.terms = terms;
    // An app may connect to a server with no database named, only to make its own.
    matters = !name.endsWith("/");
  }

  Store store() {
    return store;
  }

  Store reader() {
    return reader;
  }

  String failure() {
    return matters ? failure : null;
  }

  boolean isSaved() {
    return safe != null && safe.isOnDisk();
  }

  Set<String> claims() {
    return safe == null ? Collections.emptySet() : safe.claims();
  }

  synchronized boolean isRestored() {
    return baseline != null;
  }

  /**
   * Holds up every thread that connects until the database is as safe as it can be so far. An app
   * may have one data source that only reads and one that writes, which {@code way} tells apart. It
   * is null where we did not see how the app connected.
   */
  void open(Object way, Callable<Store> opener) {
    if (!isNew(way)) {
      return;
    }
    synchronized (this) {
      if (isNew(way)) {
        enter(opener);
        if (Databases.hasStarted()) {
          start();
          Databases.noteNewTables();
          Shared.countDatabaseWrite();
        }
        if (way != null) {
          ways.put(way, opener);
        }
        isOpened = true;
      }
    }
  }

  private boolean isNew(Object way) {
    return !isOpened || (isReadOnly && way != null && !ways.containsKey(way));
  }

  private void enter(Callable<Store> way) {
    opener = way;
    attempt(this::connect);
    isReadOnly = terms != null && terms.reset && !isInMemory && store == null && failure == null;
  }

  /** A user who had nothing to write when it connected may have made its tables since. */
  synchronized void reconsider() {
    for (Callable<Store> way : ways.values()) {
      if (isReadOnly) {
        enter(way);
      }
    }
  }

  private Void connect() throws Exception {
    if (terms == null) {
      return null;
    }
    if (!isInMemory && !terms.reset) {
      boolean isLeftOver = terms.directory != null && new SavedFile(terms.directory, name).exists();
      Journal.notice(
          name
              + (isLeftOver
                  ? " was not put back by a run that was killed; --reset-db recovers it"
                  : " keeps what the calls write. With --reset-db it is saved, restored after each"
                      + " test, given rows that reach more code, and put back at the end"));
      return null;
    }
    Store opened = opener.call();
    if (isInMemory || !opened.isReadOnly()) {
      store = opened;
      if (!isInMemory) {
        Safe fresh = new Safe(name, store, terms);
        fresh.open();
        safe = fresh;
        isSealed = terms.isEnding;
      }
    }
    return null;
  }

  /** The app has started, and no test or login has run. */
  synchronized void start() {
    if (store != null && failure == null && baseline == null) {
      attempt(
          () -> {
            takeChanges();
            Snapshot now = store.read(terms.allowance());
            if (safe != null) {
              safe.save(now);
            }
            return baseline = now;
          });
    }
    try {
      if (baseline != null) {
        reader = store;
      } else if (terms != null && failure == null && reader == null) {
        Store opened = store == null ? opener.call() : store;
        opened.survey();
        reader = opened;
      }
    } catch (Exception | LinkageError unreadable) {
      // That only costs the search some keys.
    }
  }

  private void attempt(Callable<?> work) {
    try {
      work.call();
    } catch (Exception | LinkageError | OutOfMemoryError thrown) {
      if (isInMemory) {
        Journal.notice(name + " is not restored between tests: " + Databases.words(thrown));
      } else {
        failure = "--reset-db cannot save " + name + ": " + Databases.words(thrown);
        Shared.countDatabaseWrite();
      }
    }
  }

  boolean isWrite(Change change) {
    return change.kind != Change.Kind.NONE || (store != null && store.callsRoutine(change));
  }

  /** Called before each write, on the app's thread. */
  void writing(Change change) {
    if (isSealed) {
      throw new Refusal("the run is over, and the database has been put back");
    }
    // What the app writes as it starts, it would write without us.
    if (failure != null && Databases.hasStarted()) {
      matters = true;
      Shared.countDatabaseWrite();
      throw new Refusal(failure);
    }
    // A call of a routine is let through, since a replica answers it too.
    boolean isSure =
        change.kind.compareTo(Change.Kind.INSERT) >= 0 && change.kind != Change.Kind.UNKNOWN;
    if (isReadOnly && isSure && Databases.hasStarted()) {
      throw refuse("a write, which --reset-db could not undo over a connection that only reads");
    }
    String objection = safe == null ? null : safe.objection(change);
    if (objection != null) {
      throw refuse(objection);
    }
    wrote(change);
  }

  Refusal refuse(String what) {
    Journal.notice("refused the app " + what + " (" + name + ")");
    return new Refusal(what);
  }

  void wrote(Change change) {
    if (store != null) {
      synchronized (changes) {
        changes.add(changes.size() < MOST_CHANGES || change.defines() ? change : ANYTHING);
      }
    }
    Databases.noteWrite();
  }

  private List<Change> takeChanges() {
    synchronized (changes) {
      List<Change> taken = new ArrayList<>(changes);
      changes.clear();
      return taken;
    }
  }

  /** Makes what the login has written part of the baseline. */
  synchronized void rebase() throws Exception {
    if (baseline != null && !takeChanges().isEmpty()) {
      baseline = store.read(terms.noLimit());
    }
  }

  /** Tells whether there was anything to undo. */
  synchronized boolean restore(boolean isAuditDue) throws Exception {
    boolean everything = isAuditDue || suspicion > 0;
    if (baseline == null || isSealed) {
      return false;
    }
    synchronized (changes) {
      if (changes.isEmpty() && !everything) {
        return false;
      }
    }
    store.release();
    List<Change> taken = takeChanges();
    if (taken.stream().anyMatch(Change::defines)) {
      followSchema();
    }
    store.undo(baseline, taken);
    boolean hasUnseen = everything && audit();
    suspicion = hasUnseen ? SUSPECTED_TESTS : Math.max(suspicion - 1, 0);
    if (suspicion > 0) {
      // So that we are asked again after the next test, whatever it is seen to do.
      Shared.countDatabaseWrite();
    }
    return hasUnseen || !taken.isEmpty();
  }

  /** A table that a test has made stays, as the app may count on it from then on. */
  private void followSchema() throws Exception {
    Snapshot now = store.read(terms.noLimit());
    now.tables.forEach(
        (table, rows) -> {
          if (baseline.tables.putIfAbsent(table, store.adopt(rows)) == null) {
            Databases.noteNewTables();
          }
        });
    now.counters.forEach(baseline.counters::putIfAbsent);
    String misfit = store.misfit(baseline, now, Collections.emptySet());
    if (misfit != null) {
      throw new IllegalStateException(misfit);
    }
  }

  /** Looks for writes that came by another road, as from a program that the app runs. */
  private boolean audit() throws Exception {
    Snapshot now = store.contents(terms.noLimit());
    List<String> differing = store.differences(baseline, now, claims());
    synchronized (changes) {
      // The app may have written in the background just now.
      changes.forEach(change -> differing.removeAll(store.reach(change)));
    }
    if (differing.isEmpty()) {
      return false;
    }
    Change unseen = new Change(Change.Kind.UNKNOWN, new HashSet<>(differing));
    if (safe != null) {
      safe.keepUnseen(differing, now);
    }
    store.undo(baseline, Collections.singleton(unseen));
    return true;
  }

  synchronized void put(String table, Map<String, Object> set, Map<String, Object> where)
      throws Exception {
    writing(store.change(table, set, where));
    store.put(table, set, where);
  }

  synchronized List<String> show(String table, boolean isOfBaseline, int limit) throws Exception {
    List<List<String>> rows;
    if (isOfBaseline && baseline != null) {
      Snapshot.Rows kept = baseline.tables.get(table);
      rows = kept == null ? Collections.emptyList() : kept.all;
    } else {
      rows = reader.rows(table, limit);
    }
    List<String> shown = new ArrayList<>();
    for (List<String> row : rows.subList(0, Math.min(limit, rows.size()))) {
      shown.add(reader.show(table, row));
    }
    return shown;
  }

  void putBack() throws Exception {
    if (safe != null) {
      isSealed |= safe.isOnDisk();
      synchronized (this) {
        safe.putBack();
      }
    }
  }
}
