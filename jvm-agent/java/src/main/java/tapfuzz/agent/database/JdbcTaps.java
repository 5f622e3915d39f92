package tapfuzz.agent.database;

import java.io.InputStream;
import java.io.Reader;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.WeakHashMap;
import java.util.concurrent.Callable;
import tapfuzz.agent.database.Interceptor.Frame;
import tapfuzz.runtime.Reflect;

/** Follows the app's JDBC connections and statements. */
final class JdbcTaps {
  private static final class Prepared {
    final String text;
    final List<Object> values = new ArrayList<>();

    Prepared(String text) {
      this.text = text;
    }
  }

  /** A statement that is running. */
  private static final class Run {
    Session session;
    Query query;
    Change change;
  }

  private static final int MOST_VALUES = 1 << 16;
  private static final Map<Object, Prepared> prepared =
      Collections.synchronizedMap(new WeakHashMap<>());
  private static final Map<Object, Session> sessions =
      Collections.synchronizedMap(new WeakHashMap<>());

  private JdbcTaps() {}

  /** Keeps the arguments as they are now, to open a connection of our own with. */
  static void opening(Frame frame) {
    Object[] arguments = frame.arguments.clone();
    for (int i = 0; i < arguments.length; i++) {
      if (arguments[i] instanceof Properties) {
        arguments[i] = ((Properties) arguments[i]).clone();
      }
    }
    frame.note = arguments;
  }

  static void opened(Frame frame, Object result) throws Exception {
    if (result == null) {
      return;
    }
    Object[] arguments = (Object[]) frame.note;
    Engine engine = engineOf(result);
    if (engine == Engine.H2) {
      openedH2(frame.receiver, arguments);
    } else {
      Callable<Connection> opener = () -> (Connection) again(frame, arguments);
      keeper(
          engine,
          ((Connection) result).getMetaData().getURL(),
          Arrays.deepHashCode(arguments),
          opener);
    }
  }

  /** H2 runs the script of an {@code INIT} setting for each connection, so ours has none. */
  private static void openedH2(Object source, Object[] arguments) throws Exception {
    Properties settings = new Properties();
    String url;
    if (source instanceof Driver) {
      url = (String) arguments[0];
      settings.putAll(arguments[1] == null ? settings : (Properties) arguments[1]);
      settings.keySet().removeIf(key -> key.toString().equalsIgnoreCase("init"));
    } else {
      url = (String) Reflect.call(source, "getURL");
      boolean isGiven = arguments.length == 2;
      settings.put(
          "user", Objects.toString(isGiven ? arguments[0] : Reflect.call(source, "getUser"), ""));
      settings.put(
          "password",
          Objects.toString(isGiven ? arguments[1] : Reflect.call(source, "getPassword"), ""));
    }
    Class<?> type = Class.forName("org.h2.Driver", true, source.getClass().getClassLoader());
    String plain = url.replaceAll("(?i);\\s*INIT=(?:[^;\\\\]++|\\\\.)*+", "");
    keeper(
        Engine.H2,
        url,
        Objects.hash(url, settings),
        () -> ((Driver) type.getConstructor().newInstance()).connect(plain, settings));
  }

  private static Object again(Frame frame, Object[] arguments) throws Exception {
    if (frame.receiver instanceof Driver) {
      return ((Driver) frame.receiver).connect((String) arguments[0], (Properties) arguments[1]);
    }
    for (Method method : ((Class<?>) frame.receiver).getMethods()) {
      if (method.getName().equals(frame.method) && method.getParameterCount() == arguments.length) {
        return method.invoke(null, arguments);
      }
    }
    throw new NoSuchMethodException(frame.method);
  }

  private static Keeper keeper(Engine engine, String url, Object way, Callable<Connection> opener) {
    Dialect dialect = Dialect.of(engine);
    String name = dialect.name(url);
    return Databases.keeper(
        name, dialect.isInMemory(name), way, () -> new SqlStore(dialect, opener));
  }

  private static Engine engineOf(Object connection) {
    String name = connection.getClass().getName();
    if (name.startsWith("org.h2.")) {
      return Engine.H2;
    }
    return name.startsWith("org.postgresql.") ? Engine.POSTGRESQL : Engine.MARIADB;
  }

  static void prepared(Frame frame, Object statement) {
    prepared.put(statement, new Prepared((String) frame.arguments[0]));
  }

  static void bound(Frame frame) {
    Prepared statement = prepared.get(frame.receiver);
    int index = (Integer) frame.arguments[0] - 1;
    if (statement != null && index >= 0 && index < MOST_VALUES) {
      while (statement.values.size() <= index) {
        statement.values.add(null);
      }
      Object value = frame.arguments[1];
      boolean isStream = value instanceof InputStream || value instanceof Reader;
      statement.values.set(index, isStream || frame.method.equals("setNull") ? null : value);
    }
  }

  static void executing(Frame frame) throws SQLException {
    Statement statement = (Statement) frame.receiver;
    Prepared known =
        frame.arguments.length > 0
            ? new Prepared((String) frame.arguments[0])
            : prepared.get(statement);
    if (known == null || known.text == null) {
      // A batch of texts, each of which was noted as it was added.
      return;
    }
    Connection connection = statement.getConnection();
    Run run = new Run();
    run.session = session(connection);
    Sql sql = Sql.of(known.text, run.session.engine);
    boolean isBatch = frame.method.endsWith("Batch");
    List<Object> values = isBatch ? Collections.emptyList() : new ArrayList<>(known.values);
    run.query = new Query(run.session.engine, known.text, values, connection, Query.UNKNOWN);
    Keeper keeper = run.session.keeper;
    run.change = keeper.isWrite(sql.change) ? sql.change(values) : null;
    run.session.begin(connection, statement, sql);
    try {
      if (run.change != null) {
        run.session.admit(connection, sql);
        keeper.writing(run.change);
      }
    } catch (Refusal refusal) {
      run.session.end();
      throw refusal;
    }
    frame.note = run;
  }

  static void executed(Frame frame, Object result, boolean failed) {
    Run run = (Run) frame.note;
    if (run == null) {
      return;
    }
    if (run.change != null) {
      // A restore may have come and gone while it ran.
      run.session.keeper.wrote(run.change);
    }
    run.session.end();
    Interceptor.await(run.query);
    if (result instanceof Number) {
      Interceptor.found(((Number) result).longValue());
    } else if (Boolean.FALSE.equals(result)) {
      Object count = Reflect.call(frame.receiver, "getUpdateCount");
      Interceptor.found(count == null ? Query.UNKNOWN : (Integer) count);
    } else if (failed || frame.method.endsWith("Batch")) {
      Interceptor.found(Query.UNKNOWN);
    }
  }

  static void ended(Frame frame) {
    Session session = sessions.get(frame.receiver);
    if (session != null && (frame.arguments.length == 0 || (Boolean) frame.arguments[0])) {
      session.endTransaction();
    }
  }

  static Exception refuse(Refusal refusal) {
    return new SQLException(refusal.getMessage(), "42501");
  }

  private static Session session(Connection connection) throws SQLException {
    Session session = sessions.get(connection);
    if (session == null) {
      Engine engine = engineOf(connection);
      Callable<Connection> unknown =
          () -> {
            throw new SQLException("the agent did not see how the app connected");
          };
      session =
          new Session(engine, keeper(engine, connection.getMetaData().getURL(), null, unknown));
      sessions.put(connection, session);
    }
    return session;
  }
}
