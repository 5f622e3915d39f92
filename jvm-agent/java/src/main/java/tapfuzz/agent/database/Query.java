package tapfuzz.agent.database;

import java.util.List;

/** One statement or command of the app's. */
public final class Query {
  public static final long UNKNOWN = -1;

  public final Engine engine;

  /** SQL as it was prepared, or a whole MongoDB command as relaxed extended JSON. */
  public final String text;

  /** The app's own objects, one for each {@code ?}. A stream is null. */
  public final List<Object> values;

  /** Null for MongoDB. */
  public final Object connection;

  /** How many rows it changed. For one that reads, 0 if it gave none, and else at least 1. */
  public final long found;

  Query(Engine engine, String text, List<Object> values, Object connection, long found) {
    this.engine = engine;
    this.text = text;
    this.values = values;
    this.connection = connection;
    this.found = found;
  }

  Query finding(long count) {
    return new Query(engine, text, values, connection, count);
  }
}
