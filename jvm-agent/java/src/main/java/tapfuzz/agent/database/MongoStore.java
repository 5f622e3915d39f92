package tapfuzz.agent.database;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.schema.Json;

/**
 * A MongoDB database, through the app's own client. A row is one document's bytes in base64, and a
 * collection's shape is its options and indexes.
 *
 * <p>All of the app's writes are seen, so a collection that it did not write is never touched.
 */
final class MongoStore implements Store {
  /** A command may take 16 MiB, and a document nearly as much. */
  private static final int BATCH_BYTES = 4 << 20;

  private static final int BATCH_ITEMS = 1000;
  private static final int REPLY_SECONDS = 60;

  /** The shape of a collection that is not there. */
  private static final String ABSENT = "";

  private final Bson bson;
  private final String name;
  private final Object database;
  private final Method runCommand;
  private final Set<Object> transactions = ConcurrentHashMap.newKeySet();
  private final Set<String> collections = Collections.synchronizedSet(new TreeSet<>());

  /** Our command in flight. A reactive driver sends it from a thread of its own. */
  private volatile List<String> running;

  MongoStore(Object client, String name) throws ReflectiveOperationException {
    this.name = name;
    bson = Bson.of(client);
    database = client.getClass().getMethod("getDatabase", String.class).invoke(client, name);
    Class<?> command = Class.forName("org.bson.conversions.Bson", false, bson.loader);
    runCommand = database.getClass().getMethod("runCommand", command, Class.class);
    runCommand.setAccessible(true);
  }

  boolean has(String collection) {
    return collections.contains(collection);
  }

  boolean isRunning(String database, String verb, String collection) {
    return Arrays.asList(database, verb, collection).equals(running);
  }

  void followTransaction(String verb, Map<String, Object> command) {
    if (command.containsKey("startTransaction")) {
      transactions.add(command.get("lsid"));
    } else if (verb.matches("(commit|abort)Transaction")) {
      transactions.remove(command.get("lsid"));
    }
  }

  private Map<String, Object> command(Object... pairs) throws ReflectiveOperationException {
    return bson.parse(Json.write(Json.object(pairs)));
  }

  private Object run(Map<String, Object> command) throws Exception {
    String verb = command.keySet().iterator().next();
    running = Arrays.asList(name, verb, Bson.text(command.get(verb)));
    try {
      Object reply = runCommand.invoke(database, command, bson.rawClass);
      reply = reply instanceof Map ? reply : await(reply);
      for (Object error : Reflect.items(Bson.at(reply, "writeErrors"))) {
        throw new IOException(Bson.text(Bson.at(error, "errmsg")));
      }
      return reply;
    } finally {
      running = null;
    }
  }

  private Object await(Object publisher) throws Exception {
    CompletableFuture<Object> reply = new CompletableFuture<>();
    Class<?> type = Class.forName("org.reactivestreams.Subscriber", false, bson.loader);
    Object subscriber =
        Proxy.newProxyInstance(
            bson.loader,
            new Class<?>[] {type},
            (proxy, method, arguments) -> {
              if (method.getDeclaringClass() == Object.class) {
                return method.invoke(reply, arguments);
              } else if (method.getName().equals("onSubscribe")) {
                Reflect.call(arguments[0], "request", 1L);
              } else if (method.getName().equals("onError")) {
                reply.completeExceptionally((Throwable) arguments[0]);
              } else {
                reply.complete(arguments == null ? null : arguments[0]);
              }
              return null;
            });
    Class.forName("org.reactivestreams.Publisher", false, bson.loader)
        .getMethod("subscribe", type)
        .invoke(publisher, subscriber);
    try {
      return reply.get(REPLY_SECONDS, TimeUnit.SECONDS);
    } catch (ExecutionException failure) {
      throw new IOException(failure.getCause().getMessage(), failure);
    }
  }

  private List<Object> firstBatch(Map<String, Object> command) throws Exception {
    return Reflect.items(Bson.at(run(command), "cursor", "firstBatch"));
  }

  /**
   * A cursor belongs to a session, which a bare command does not keep, so each batch starts anew.
   */
  private List<List<String>> find(String collection, int limit, Snapshot.Allowance allowance)
      throws Exception {
    List<List<String>> rows = new ArrayList<>();
    while (rows.size() < limit) {
      int left = limit - rows.size();
      Map<String, Object> find =
          command("find", collection, "skip", rows.size(), "limit", left, "batchSize", left);
      Object cursor = Bson.at(run(find), "cursor");
      for (Object document : Reflect.items(Bson.at(cursor, "firstBatch"))) {
        byte[] raw = bson.bytes(document);
        List<String> row = Collections.singletonList(Base64.getEncoder().encodeToString(raw));
        rows.add(allowance == null ? row : allowance.take(row));
      }
      Object id = Bson.at(cursor, "id");
      if (Reflect.call(id, "longValue").equals(0L)) {
        break;
      }
      Map<String, Object> kill = command("killCursors", collection);
      kill.put("cursors", bson.array(Collections.singletonList(id)));
      run(kill);
    }
    return rows;
  }

  private Map<String, String> shapes(Map<String, Object> filter) throws Exception {
    Map<String, String> shapes = new TreeMap<>();
    Object all = Json.object("batchSize", Integer.MAX_VALUE);
    for (Object entry :
        firstBatch(command("listCollections", 1, "filter", filter, "cursor", all))) {
      String collection = Bson.text(Bson.at(entry, "name"));
      if (!collection.startsWith("system.")) {
        Map<String, Object> shape = command();
        shape.put("options", Bson.at(entry, "options"));
        boolean isView = Bson.at(entry, "options", "viewOn") != null;
        shape.put("indexes", bson.array(isView ? Collections.emptyList() : indexes(collection)));
        shapes.put(collection, bson.canonical(shape));
      }
    }
    return shapes;
  }

  private List<Object> indexes(String collection) throws Exception {
    return firstBatch(command("listIndexes", collection));
  }

  /** Null for a collection that is not there. */
  private String shape(String collection) throws Exception {
    return shapes(Json.object("name", collection)).get(collection);
  }

  private boolean hasOption(String shape, String option) throws ReflectiveOperationException {
    return !shape.equals(ABSENT) && Bson.at(bson.parse(shape), "options", option) != null;
  }

  @Override
  public void survey() throws Exception {
    collections.addAll(shapes(Json.object()).keySet());
  }

  @Override
  public Snapshot contents(Snapshot.Allowance allowance) throws Exception {
    Snapshot snapshot = new Snapshot();
    for (Map.Entry<String, String> shape : shapes(Json.object()).entrySet()) {
      int limit = hasOption(shape.getValue(), "viewOn") ? 0 : Integer.MAX_VALUE;
      List<List<String>> rows = find(shape.getKey(), limit, allowance);
      snapshot.tables.put(shape.getKey(), new Snapshot.Rows(shape.getValue(), rows));
    }
    collections.addAll(snapshot.tables.keySet());
    return snapshot;
  }

  @Override
  public boolean isReadOnly() throws Exception {
    Object about;
    try {
      about = Bson.at(run(command("connectionStatus", 1, "showPrivileges", true)), "authInfo");
    } catch (InvocationTargetException | IOException unknownCommand) {
      // If the server is out of reach, the next command says so.
      return false;
    }
    for (Object privilege : Reflect.items(Bson.at(about, "authenticatedUserPrivileges"))) {
      String place = Bson.text(Bson.at(privilege, "resource", "db"));
      if ((place == null || place.isEmpty() || place.equals(name))
          && Reflect.items(Bson.at(privilege, "actions")).stream()
              .anyMatch(
                  action -> Arrays.asList("remove", "anyAction").contains(Bson.text(action)))) {
        return false;
      }
    }
    return !Reflect.items(Bson.at(about, "authenticatedUsers")).isEmpty();
  }

  @Override
  public boolean callsRoutine(Change change) {
    return false;
  }

  @Override
  public Set<String> reach(Change change) {
    return change.names;
  }

  @Override
  public boolean names(Change change, Snapshot snapshot) {
    return !Collections.disjoint(change.names, snapshot.tables.keySet());
  }

  @Override
  public String misfit(Snapshot wanted, Snapshot now, Set<String> claims) {
    return null;
  }

  @Override
  public void rehearse(Snapshot snapshot) {}

  @Override
  public void release() throws Exception {
    List<Object> open = new ArrayList<>(transactions);
    if (!open.isEmpty()) {
      transactions.removeAll(open);
      Map<String, Object> kill = command();
      kill.put("killSessions", bson.array(open));
      run(kill);
    }
  }

  @Override
  public void undo(Snapshot baseline, Collection<Change> changes) throws Exception {
    Map<String, Boolean> isRedefined = new TreeMap<>();
    for (Change change : changes) {
      change.names.forEach(name -> isRedefined.merge(name, change.defines(), Boolean::logicalOr));
    }
    for (String collection : isRedefined.keySet()) {
      Snapshot.Rows rows = baseline.tables.getOrDefault(collection, adopt(null));
      if (isRedefined.get(collection) && !rows.shape.equals(ABSENT)) {
        rebuild(collection, rows, false);
      } else {
        mend(collection, rows, false);
      }
      if (collections.add(collection)) {
        Databases.noteNewTables();
      }
    }
  }

  /** One collection that cannot be put back does not cost the others their documents. */
  @Override
  public void putBack(Snapshot wanted, Snapshot now, Set<String> claims) throws Exception {
    Exception first = null;
    for (String collection : claims) {
      try {
        if (wanted.tables.containsKey(collection)) {
          rebuild(collection, wanted.tables.get(collection), true);
        } else if (now.tables.containsKey(collection)) {
          run(command("drop", collection));
        }
      } catch (Exception failure) {
        first =
            first == null ? new IOException(collection + ": " + Databases.words(failure)) : first;
      }
    }
    if (first != null) {
      throw first;
    }
  }

  /**
   * Gives a collection its options, documents and indexes. Unless it is to be {@code exact}, an
   * index that was only added stays, as the app may count on it from then on.
   */
  private void rebuild(String collection, Snapshot.Rows rows, boolean exact) throws Exception {
    Map<String, Object> wanted = bson.parse(rows.shape);
    String present = shape(collection);
    if (present == null || !wanted.get("options").equals(bson.parse(present).get("options"))) {
      remake(collection, rows.shape);
    }
    if (hasOption(rows.shape, "viewOn")) {
      return;
    }
    List<Object> old = Reflect.items(wanted.get("indexes"));
    List<Object> there = indexes(collection);
    // An index that is new may forbid the old documents, and an old one the new.
    if (exact || !without(old, there).isEmpty()) {
      for (Object index : without(there, old)) {
        run(command("dropIndexes", collection, "index", Bson.text(Bson.at(index, "name"))));
      }
    }
    mend(collection, rows, exact);
    addIndexes(collection, rows.shape);
  }

  private void remake(String collection, String shape) throws Exception {
    if (shape(collection) != null) {
      run(command("drop", collection));
    }
    Map<String, Object> create = command("create", collection);
    create.putAll(JsonReader.object(bson.parse(shape).get("options")));
    run(create);
  }

  private void addIndexes(String collection, String shape) throws Exception {
    List<Object> old = Reflect.items(bson.parse(shape).get("indexes"));
    write(command("createIndexes", collection), "indexes", without(old, indexes(collection)));
  }

  private List<Object> without(List<Object> indexes, List<Object> others) {
    List<Object> left = new ArrayList<>(indexes);
    left.removeIf(
        index -> others.stream().anyMatch(o -> bson.relaxed(o).equals(bson.relaxed(index))));
    return left;
  }

  private void mend(String collection, Snapshot.Rows rows, boolean keepsOrder) throws Exception {
    List<List<String>> wanted = rows.all;
    List<List<String>> now = find(collection, Integer.MAX_VALUE, null);
    if (now.equals(wanted) || hasOption(rows.shape, "viewOn")) {
      return;
    }
    if (hasOption(rows.shape, "timeseries")) {
      // Its ids need not be unique, and not every server deletes by them.
      remake(collection, rows.shape);
      addIndexes(collection, rows.shape);
      now.clear();
    }
    List<List<String>> extra = Snapshot.minus(now, wanted);
    List<List<String>> missing = Snapshot.minus(wanted, now);
    if (keepsOrder || hasOption(rows.shape, "capped")) {
      // Documents are added at the end, so all after the first that is out of place are added anew.
      List<List<String>> kept = Snapshot.minus(now, extra);
      int same = 0;
      while (same < kept.size() && kept.get(same).equals(wanted.get(same))) {
        same++;
      }
      extra.addAll(kept.subList(same, kept.size()));
      missing = wanted.subList(same, wanted.size());
    }
    List<Object> deletes = new ArrayList<>();
    for (List<String> row : extra) {
      Map<String, Object> delete = command("q", Json.object("_id", Json.object()), "limit", 0);
      JsonReader.object(Bson.at(delete, "q", "_id")).put("$eq", document(row).get("_id"));
      deletes.add(delete);
    }
    write(command("delete", collection), "deletes", deletes);
    List<Object> documents = new ArrayList<>();
    for (List<String> row : missing) {
      documents.add(document(row));
    }
    // A document may be older than its collection's validator. Not every user may say so.
    boolean isValidated = hasOption(rows.shape, "validator");
    write(
        command("insert", collection, "bypassDocumentValidation", isValidated),
        "documents",
        documents);
  }

  private void write(Map<String, Object> command, String key, List<Object> items) throws Exception {
    for (int start = 0, end = 0; start < items.size(); start = end) {
      long bytes = bson.bytes(items.get(end++)).length;
      while (end < items.size()
          && end - start < BATCH_ITEMS
          && (bytes += bson.bytes(items.get(end)).length) < BATCH_BYTES) {
        end++;
      }
      command.put(key, bson.array(items.subList(start, end)));
      run(command);
    }
  }

  private Map<String, Object> document(List<String> row) throws ReflectiveOperationException {
    return bson.raw(Base64.getDecoder().decode(row.get(0)));
  }

  @Override
  public List<String> differences(Snapshot wanted, Snapshot now, Set<String> claims) {
    List<String> names = wanted.differences(now);
    now.tables.forEach(
        (collection, rows) -> {
          if (!wanted.tables.containsKey(collection) && !rows.all.isEmpty()) {
            names.add(collection);
          }
        });
    names.retainAll(claims);
    return names;
  }

  @Override
  public Snapshot.Rows adopt(Snapshot.Rows now) {
    return new Snapshot.Rows(ABSENT, Collections.emptyList());
  }

  @Override
  public List<Map<String, Object>> describe() {
    List<Map<String, Object>> all = new ArrayList<>();
    for (String collection : new ArrayList<>(collections)) {
      Table table = new Table(collection, collection, null);
      table.key.add("_id");
      all.add(table.describe(Engine.MONGODB));
    }
    return all;
  }

  @Override
  public String find(String collection) {
    return collection.isEmpty() || collection.startsWith("system.") ? null : collection;
  }

  @Override
  public Change change(String collection, Map<String, Object> set, Map<String, Object> where) {
    Set<String> names = Collections.singleton(collection);
    return new Change(Change.Kind.WRITE, names, names, null, null);
  }

  @Override
  public void put(String collection, Map<String, Object> set, Map<String, Object> where)
      throws Exception {
    if (where == null) {
      run(command("insert", collection, "documents", Collections.singleton(set)));
    } else {
      Object update = Json.object("q", where, "u", Json.object("$set", set), "multi", true);
      run(command("update", collection, "updates", Collections.singleton(update)));
    }
  }

  @Override
  public List<List<String>> rows(String collection, int limit) throws Exception {
    return find(collection, limit, null);
  }

  @Override
  public String show(String collection, List<String> row) throws Exception {
    return bson.relaxed(document(row));
  }
}
