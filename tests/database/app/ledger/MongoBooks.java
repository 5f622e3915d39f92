package ledger;

import com.mongodb.ConnectionString;
import com.mongodb.client.MongoClients;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.UnaryOperator;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.json.JsonMode;
import org.bson.json.JsonWriterSettings;
import reactor.core.publisher.Mono;

/** With {@code appName=reactive} in the URL, it uses the reactive driver. */
final class MongoBooks implements Books {
  private static final JsonWriterSettings EXACT =
      JsonWriterSettings.builder().outputMode(JsonMode.EXTENDED).build();

  private final UnaryOperator<BsonDocument> runner;

  MongoBooks(String url) {
    String name = new ConnectionString(url).getDatabase();
    if (url.contains("appName=reactive")) {
      com.mongodb.reactivestreams.client.MongoDatabase database =
          com.mongodb.reactivestreams.client.MongoClients.create(url).getDatabase(name);
      runner = command -> Mono.from(database.runCommand(command, BsonDocument.class)).block();
    } else {
      com.mongodb.client.MongoDatabase database = MongoClients.create(url).getDatabase(name);
      runner = command -> database.runCommand(command, BsonDocument.class);
    }
  }

  @Override
  public void run(String statement) {
    runner.apply(BsonDocument.parse(statement));
  }

  @Override
  public void leak(String statement) {
    throw new UnsupportedOperationException("a single server has no transactions");
  }

  @Override
  public String contents() {
    List<String> lines = new ArrayList<>();
    for (BsonValue collection : collections()) {
      BsonString name = collection.asDocument().getString("name");
      batch(new BsonDocument("find", name)).forEach(row -> lines.add(name.getValue() + json(row)));
    }
    Collections.sort(lines);
    return String.join("\n", lines);
  }

  @Override
  public String dump() {
    List<String> parts = new ArrayList<>();
    for (BsonValue collection : collections()) {
      BsonString name = collection.asDocument().getString("name");
      List<String> lines = new ArrayList<>();
      if (!collection.asDocument().getString("type").getValue().equals("view")) {
        batch(new BsonDocument("listIndexes", name)).forEach(index -> lines.add(json(index)));
      }
      Collections.sort(lines);
      lines.add(0, name.getValue() + json(collection.asDocument().get("options")));
      batch(new BsonDocument("find", name)).forEach(row -> lines.add(json(row)));
      parts.add(String.join("\n", lines));
    }
    Collections.sort(parts);
    return String.join("\n", parts);
  }

  private List<BsonValue> collections() {
    return batch(BsonDocument.parse("{listCollections: 1, filter: {name: {$not: /^system/}}}"));
  }

  private List<BsonValue> batch(BsonDocument command) {
    return runner.apply(command).getDocument("cursor").getArray("firstBatch");
  }

  private static String json(BsonValue document) {
    return document.asDocument().toJson(EXACT);
  }
}
