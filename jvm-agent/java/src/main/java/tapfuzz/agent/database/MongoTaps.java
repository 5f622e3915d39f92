package tapfuzz.agent.database;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import tapfuzz.agent.database.Change.Kind;
import tapfuzz.runtime.Reflect;

/** Follows the app's MongoDB commands as they are encoded, which all versions and APIs do alike. */
final class MongoTaps {
  private static final int OP_QUERY = 2004;
  private static final int OP_MSG = 2013;
  private static final String SERVERS_OWN = "admin|local|config";

  private static final Pattern WRITES = Pattern.compile("(?i)insert|update|delete|findAndModify");
  private static final Pattern DEFINES = Pattern.compile("create|drop|(create|drop|delete)Indexes");
  private static final Pattern DESTROYS =
      Pattern.compile("(?i)dropDatabase|renameCollection|collMod|convertToCapped|applyOps");
  private static final Pattern QUERIES =
      Pattern.compile("(?i)find|aggregate|count|distinct|insert|update|delete|findAndModify");

  /** The names of the databases that each client has been asked for. */
  private static final Map<Object, Set<String>> opened =
      Collections.synchronizedMap(new WeakHashMap<>());

  /** By the name of the database, since a command does not say which server it is for. */
  private static final Map<String, Set<Keeper>> keepers = new ConcurrentHashMap<>();

  private MongoTaps() {}

  static void opened(Object client, String database) {
    if (database.matches(SERVERS_OWN)) {
      return;
    }
    Set<String> known = opened.computeIfAbsent(client, c -> ConcurrentHashMap.newKeySet());
    String hosts = known.contains(database) ? null : hosts(client);
    if (hosts != null) {
      String name = "mongodb://" + hosts + "/" + database;
      Keeper keeper =
          Databases.keeper(
              name, false, System.identityHashCode(client), () -> new MongoStore(client, database));
      keepers.computeIfAbsent(database, d -> ConcurrentHashMap.newKeySet()).add(keeper);
      known.add(database);
    }
  }

  /** The hosts that a client was given. Versions differ in where they keep them. */
  private static String hosts(Object client) {
    Object settings = Reflect.call(Reflect.field(client, "cluster"), "getSettings");
    if (settings == null) {
      settings = Reflect.chain(client, "getClusterDescription", "getClusterSettings");
    }
    Object hosts = Reflect.first(settings, "getSrvHost", "getHosts");
    if (hosts == null) {
      Object delegate = Reflect.field(client, "delegate");
      return delegate == null ? null : hosts(delegate);
    }
    return hosts.toString().replaceAll("[\\[\\] ]", "").replace("localhost", "127.0.0.1");
  }

  static void sending(Object message, Object output) throws ReflectiveOperationException {
    ByteBuffer wire = ByteBuffer.wrap((byte[]) Reflect.call(output, "toByteArray"));
    int code = wire.order(ByteOrder.LITTLE_ENDIAN).getInt(12);
    if (code != OP_MSG && code != OP_QUERY) {
      return;
    }
    Bson bson = Bson.of(message);
    Map<String, Object> command = new LinkedHashMap<>();
    int at = 20;
    String database = null;
    if (code == OP_QUERY) {
      database = string(wire, at).split("\\.")[0];
      Map<String, Object> query = document(bson, wire, end(wire, at) + 8);
      command.putAll(JsonReader.object(query.getOrDefault("$query", query)));
      at = wire.limit();
    }
    // One section is the command, and each other a long array of it.
    for (; at + 5 < wire.limit(); at += 1 + wire.getInt(at + 1)) {
      if (wire.get(at) == 0) {
        command.putAll(document(bson, wire, at + 1));
        continue;
      }
      List<Object> items = new ArrayList<>();
      int stop = at + 1 + wire.getInt(at + 1);
      for (int item = end(wire, at + 5); item < stop; item += wire.getInt(item)) {
        items.add(document(bson, wire, item));
      }
      command.put(string(wire, at + 5), bson.array(items));
    }
    follow(bson, database == null ? Bson.text(command.get("$db")) : database, command);
  }

  private static void follow(Bson bson, String database, Map<String, Object> command)
      throws ReflectiveOperationException {
    String verb = command.keySet().iterator().next();
    String collection = Bson.text(command.get(verb));
    for (Set<Keeper> alike : keepers.values()) {
      for (Keeper keeper : alike) {
        MongoStore store = (MongoStore) keeper.store();
        if (store != null && store.isRunning(database, verb, collection)) {
          return;
        } else if (store != null) {
          store.followTransaction(verb, command);
        }
      }
    }
    if (WRITES.matcher(verb).matches()) {
      write(Kind.WRITE, database, collection);
    } else if (DEFINES.matcher(verb).matches()) {
      write(Kind.CREATE, database, collection);
    } else if (DESTROYS.matcher(verb).matches()) {
      boolean isQualified = verb.equals("renameCollection") && collection != null;
      write(Kind.DESTROY, isQualified ? collection.split("\\.")[0] : database, null);
    } else if (verb.equals("bulkWrite")) {
      for (Object space : Reflect.items(command.get("nsInfo"))) {
        String[] name = Bson.text(Bson.at(space, "ns")).split("\\.", 2);
        write(Kind.WRITE, name[0], name[1]);
      }
    } else if (verb.equals("aggregate")) {
      for (Object stage : Reflect.items(command.get("pipeline"))) {
        Object merge = Bson.at(stage, "$merge", "into");
        output(database, Bson.at(stage, "$out"));
        output(database, merge == null ? Bson.at(stage, "$merge") : merge);
      }
    } else if (verb.equalsIgnoreCase("mapReduce")) {
      output(database, command.get("out"));
    }
    if (Databases.isObserved() && QUERIES.matcher(verb).matches()) {
      Map<String, Object> shown = bson.parse("{}");
      shown.putAll(command);
      for (String routine : "$db lsid $clusterTime $readPreference txnNumber".split(" ")) {
        shown.remove(routine);
      }
      String text = bson.relaxed(shown);
      Interceptor.await(
          new Query(Engine.MONGODB, text, Collections.emptyList(), null, Query.UNKNOWN));
      if (!Interceptor.isWithin(Event.MONGO_ANSWER)) {
        Interceptor.found(Query.UNKNOWN);
      }
    }
  }

  /** Where a pipeline ends: a name, or a document with one. */
  private static void output(String database, Object place) {
    String other = Bson.text(Bson.at(place, "db"));
    String collection = Bson.text(place);
    for (String key : new String[] {"coll", "replace", "merge", "reduce"}) {
      collection = collection == null ? Bson.text(Bson.at(place, key)) : collection;
    }
    if (collection != null) {
      write(Kind.WRITE, other == null ? database : other, collection);
    }
  }

  private static void write(Kind kind, String database, String collection) {
    Set<String> names = new HashSet<>(Collections.singleton(collection));
    names.remove(null);
    Change change = new Change(kind, names, names, null, null);
    if (!keepers.containsKey(database)) {
      Callable<Store> unknown =
          () -> {
            throw new IOException("the agent did not see how the app connected");
          };
      Databases.keeper("mongodb:///" + database, false, null, unknown).writing(change);
    }
    for (Keeper keeper : keepers.getOrDefault(database, Collections.emptySet())) {
      keeper.writing(change);
    }
  }

  /** How much a reply has found. */
  static long count(Object reply) {
    Object batch = Bson.at(reply, "cursor", "firstBatch");
    batch = batch == null ? Bson.at(reply, "values") : batch;
    if (batch != null) {
      // The driver's own array of results refuses to be a list.
      Object results = Reflect.call(batch, "getWrappedArray");
      return ((List<?>) (results == null ? batch : results)).size();
    }
    Object number = Bson.at(reply, "n");
    number =
        Reflect.call(number == null ? Bson.at(reply, "lastErrorObject", "n") : number, "longValue");
    return number == null ? Query.UNKNOWN : (Long) number;
  }

  private static Map<String, Object> document(Bson bson, ByteBuffer wire, int at)
      throws ReflectiveOperationException {
    return bson.raw(Arrays.copyOfRange(wire.array(), at, at + wire.getInt(at)));
  }

  private static String string(ByteBuffer wire, int at) {
    return new String(wire.array(), at, end(wire, at) - 1 - at, StandardCharsets.UTF_8);
  }

  /** The place after the zero that ends a string. */
  private static int end(ByteBuffer wire, int at) {
    while (wire.get(at) != 0) {
      at++;
    }
    return at + 1;
  }
}
