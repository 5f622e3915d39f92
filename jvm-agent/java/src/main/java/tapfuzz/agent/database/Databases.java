package tapfuzz.agent.database;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.nio.file.FileSystemException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.CopyOnWriteArrayList;
import tapfuzz.runtime.Journal;
import tapfuzz.runtime.Shared;
import tapfuzz.runtime.database.Taps;
import tapfuzz.runtime.schema.Json;

/** The databases that the app has connected to. It answers what {@code database/mod.rs} asks. */
public final class Databases {
  /** An app that answers already may still be seeding. It is done when it has paused this long. */
  private static final long QUIET_NANOS = 300_000_000L;

  private static final long SEEDING_NANOS = 20_000_000_000L;

  private static final Map<String, Keeper> keepers = new ConcurrentSkipListMap<>();
  private static final Set<String> otherDrivers = new ConcurrentSkipListSet<>();
  private static final List<Observer> observers = new CopyOnWriteArrayList<>();

  private static Terms terms;
  private static Thread main;

  /** How many databases tapfuzz has been told of. */
  private static int described;

  private static volatile boolean hasStarted;
  private static volatile boolean hasNewTables;
  private static volatile long lastWrite = System.nanoTime() - QUIET_NANOS;

  private Databases() {}

  /** Without terms, databases are only watched. */
  public static void install(Terms given) {
    main = Thread.currentThread();
    terms = given;
    Taps.connect(new Interceptor());
    // What the transformer uses cannot be left to load while it runs.
    DriverRewriter.concerns("Driver");
    if (terms != null && terms.reset) {
      // If tapfuzz is killed, the app is still asked to end.
      Runtime.getRuntime()
          .addShutdownHook(new Thread(Databases::putBackAtExit, "tapfuzz-put-back"));
    }
  }

  public static void observe(Observer observer) {
    observers.add(observer);
  }

  /** Runs work whose statements are not taken for the app's. */
  public static <T> T quietly(Callable<T> work) throws Exception {
    return Interceptor.quietly(work);
  }

  static boolean isObserved() {
    return !observers.isEmpty();
  }

  static void report(Query query) {
    for (Observer observer : observers) {
      try {
        observer.ran(query);
      } catch (RuntimeException | LinkageError | StackOverflowError failure) {
        // That costs guidance, and must not reach the app.
      }
    }
  }

  static Keeper keeper(String name, boolean isInMemory, Object way, Callable<Store> opener) {
    Keeper keeper = keepers.computeIfAbsent(name, n -> new Keeper(n, isInMemory, terms));
    keeper.open(way, opener);
    return keeper;
  }

  static void usesOther(String driver) {
    if (terms != null && otherDrivers.add(driver)) {
      Journal.notice(unrestorable(driver));
      Shared.countDatabaseWrite();
    }
  }

  private static String unrestorable(String driver) {
    return "the database behind "
        + driver
        + " is not restored; only H2, PostgreSQL, MariaDB and MySQL by JDBC, and MongoDB, are";
  }

  static boolean hasStarted() {
    return hasStarted;
  }

  static void noteWrite() {
    lastWrite = System.nanoTime();
    Shared.countDatabaseWrite();
  }

  static void noteNewTables() {
    hasNewTables = true;
  }

  /** One line of what went wrong. */
  static String words(Throwable thrown) {
    while (thrown instanceof InvocationTargetException) {
      thrown = thrown.getCause();
    }
    String message = thrown.getMessage();
    boolean isBare = message == null || thrown instanceof FileSystemException;
    return (isBare ? thrown.toString() : message).split("\\R|; SQL statement:", 2)[0];
  }

  public static String answer(String json) {
    Map<String, Object> answer = Json.object();
    try {
      quietly(() -> answer(JsonReader.object(JsonReader.read(json)), answer));
    } catch (Exception | LinkageError | VirtualMachineError failure) {
      answer.put("error", words(failure));
    }
    return Json.write(answer);
  }

  private static Void answer(Map<String, Object> question, Map<String, Object> answer)
      throws Exception {
    switch ((String) question.get("ask")) {
      case "save":
        start();
        break;
      case "baseline":
        for (Keeper keeper : keepers.values()) {
          keeper.rebase();
        }
        forget();
        break;
      case "restore":
        restore((Boolean) question.get("everything"), answer);
        break;
      case "apply":
        answer.put("refused", apply((List<?>) question.get("rows")));
        break;
      case "rows":
        answer.put("rows", rows(question));
        break;
      default:
        putBack();
    }
    requireSafety();
    describe(answer);
    return null;
  }

  private static void start() throws InterruptedException {
    long start = System.nanoTime();
    while (terms != null
        && (isSeeding() || isStarting())
        && System.nanoTime() - start < SEEDING_NANOS) {
      Thread.sleep(20);
    }
    keepers.values().forEach(Keeper::reconsider);
    hasStarted = true;
    hasNewTables = true;
    keepers.values().forEach(Keeper::start);
    if (terms != null && terms.reset && keepers.isEmpty() && otherDrivers.isEmpty()) {
      Journal.notice(
          "the app has not connected to a database yet; --reset-db saves H2, PostgreSQL, MariaDB,"
              + " MySQL or MongoDB when it does, and nothing else");
    }
  }

  private static boolean isSeeding() {
    return System.nanoTime() - lastWrite < QUIET_NANOS
        && keepers.values().stream().anyMatch(keeper -> keeper.store() != null);
  }

  /** Spring Boot opens its port before it calls the runners that seed a database. */
  private static boolean isStarting() {
    StackTraceElement[] stack = main.getStackTrace();
    boolean computes = stack.length > 0 && !stack[0].isNativeMethod();
    return main.getState() != Thread.State.WAITING
        && (computes
            || Arrays.stream(stack)
                .anyMatch(f -> f.getClassName().endsWith(".boot.SpringApplication")));
  }

  private static void requireSafety() throws IOException {
    for (Keeper keeper : keepers.values()) {
      if (keeper.failure() != null) {
        throw new IOException(keeper.failure());
      }
    }
    if (terms != null && terms.reset && keepers.isEmpty() && !otherDrivers.isEmpty()) {
      throw new IOException(
          "--reset-db is of no use: " + unrestorable(otherDrivers.iterator().next()));
    }
  }

  private static void restore(boolean everything, Map<String, Object> answer) throws Exception {
    boolean hasUndone = false;
    for (Keeper keeper : keepers.values()) {
      try {
        hasUndone |= keeper.restore(everything);
      } catch (Exception failure) {
        answer.put("drift", keeper.name + " could not be restored (" + words(failure) + ")");
      }
    }
    if (hasUndone) {
      forget();
    }
  }

  private static void forget() throws IllegalAccessException {
    if (!restored().isEmpty()) {
      Memories.forgetIds();
      Memories.forgetRows();
    }
  }

  private static List<Object> apply(List<?> rows) {
    List<Object> refused = new ArrayList<>();
    for (int i = 0; i < rows.size(); i++) {
      try {
        put(rows.get(i));
      } catch (Exception failure) {
        refused.add(Arrays.asList(i, words(failure)));
      }
    }
    Memories.forgetRows();
    return refused;
  }

  private static void put(Object given) throws Exception {
    Map<String, Object> row = given instanceof Map ? JsonReader.object(given) : Json.object();
    Object where = row.get("where");
    if (!(row.get("table") instanceof String && row.get("set") instanceof Map)
        || !(where == null || where instanceof Map)) {
      throw new IllegalArgumentException(
          "a row needs a text as \"table\" and an object as \"set\"");
    }
    String name = (String) row.get("table");
    Keeper keeper = keeperOf(name, restored());
    if (keeper == null) {
      throw new IllegalArgumentException("no database that may be changed has a table " + name);
    }
    keeper.put(
        keeper.store().find(name), JsonReader.object(row.get("set")), JsonReader.object(where));
  }

  private static List<String> rows(Map<String, Object> question) throws Exception {
    String name = (String) question.get("table");
    Keeper keeper = keeperOf(name, readable());
    int limit = (int) Math.min(((Number) question.get("limit")).doubleValue(), Integer.MAX_VALUE);
    return keeper == null || limit == 0
        ? new ArrayList<>()
        : keeper.show(keeper.reader().find(name), question.get("when").equals("baseline"), limit);
  }

  /** MongoDB takes any name, so it comes last, and there a database that has the name first. */
  private static Keeper keeperOf(String table, List<Keeper> among) {
    Keeper fallback = null;
    for (Keeper keeper : among) {
      Store store = keeper.reader();
      if (store.find(table) != null) {
        if (!(store instanceof MongoStore) || ((MongoStore) store).has(table)) {
          return keeper;
        }
        fallback = fallback == null ? keeper : fallback;
      }
    }
    return fallback;
  }

  private static List<Keeper> restored() {
    List<Keeper> restored = new ArrayList<>(keepers.values());
    restored.removeIf(keeper -> !keeper.isRestored());
    return restored;
  }

  /** Those that are restored come first. */
  private static List<Keeper> readable() {
    List<Keeper> readable = new ArrayList<>(keepers.values());
    readable.removeIf(keeper -> keeper.reader() == null);
    readable.sort(Comparator.comparing(keeper -> !keeper.isRestored()));
    return readable;
  }

  private static void describe(Map<String, Object> answer) {
    List<Keeper> readable = readable();
    if (hasNewTables || readable.size() != described) {
      hasNewTables = false;
      described = readable.size();
      List<Object> tables = new ArrayList<>();
      for (Keeper keeper : readable) {
        for (Map<String, Object> table : keeper.reader().describe()) {
          table.put("is_writable", keeper.isRestored());
          tables.add(table);
        }
      }
      answer.put("tables", tables);
      answer.put("restores", !restored().isEmpty());
    }
  }

  /** One failure does not keep the others from being put back. */
  private static Void putBack() throws Exception {
    Exception first = null;
    for (Keeper keeper : keepers.values()) {
      try {
        keeper.putBack();
      } catch (Exception failure) {
        first = first == null ? failure : first;
      }
    }
    if (first != null) {
      throw first;
    }
    return null;
  }

  private static void putBackAtExit() {
    try {
      quietly(Databases::putBack);
    } catch (Exception failure) {
      System.err.println("tapfuzz: the database stays saved for now: " + words(failure));
    }
  }
}
