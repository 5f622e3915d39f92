package tapfuzz.agent.database;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import tapfuzz.runtime.Requests;

/** One of the app's JDBC connections, and what it may hold that would be in a restore's way. */
final class Session {
  /** How long work that a test has set off in the background gets to finish. */
  private static final int PATIENCE_MILLIS = 250;

  private static final int CANCEL_MILLIS = 5000;

  final Engine engine;
  final Keeper keeper;

  /** Null while it holds nothing, so that a connection which the app drops can be collected. */
  private volatile Connection connection;

  private volatile Statement running;
  private volatile boolean isInTransaction;
  private volatile boolean isOfRequest;
  private volatile String user;

  /** The statements that free the locks which outlive a transaction. */
  private final Set<String> unlocks = ConcurrentHashMap.newKeySet();

  Session(Engine engine, Keeper keeper) {
    this.engine = engine;
    this.keeper = keeper;
  }

  void begin(Connection own, Statement statement, Sql sql) throws SQLException {
    if (!(keeper.store() instanceof SqlStore)) {
      return;
    }
    boolean isManual = !own.getAutoCommit();
    synchronized (this) {
      isOfRequest = Requests.isHandling();
      isInTransaction =
          !sql.endsTransaction && (isInTransaction || sql.beginsTransaction || isManual);
      // A lock that is taken at start-up, as by a leader, is meant to last.
      if (sql.unlock != null && isOfRequest) {
        unlocks.add(sql.unlock);
      }
      running = statement;
      connection = own;
      ((SqlStore) keeper.store()).busy.add(this);
    }
  }

  /** Refuses a write to what lies beside the saved tables. */
  void admit(Connection own, Sql sql) throws SQLException {
    Store store = keeper.store();
    if (store instanceof SqlStore && keeper.isSaved() && sql.change.kind != Change.Kind.COUNT) {
      user = user == null ? own.getMetaData().getUserName() : user;
      String unsaved = ((SqlStore) store).unsaved(own, user, sql, keeper.claims());
      if (unsaved != null) {
        throw keeper.refuse("a write to " + unsaved);
      }
    }
  }

  synchronized void end() {
    running = null;
    settle();
  }

  synchronized void endTransaction() {
    isInTransaction = false;
    settle();
  }

  private void settle() {
    if (connection != null && running == null && !isInTransaction && unlocks.isEmpty()) {
      connection = null;
      ((SqlStore) keeper.store()).busy.remove(this);
    }
  }

  /** Ends what the app has left open. A request's handler has had its time already. */
  void release() throws SQLException, InterruptedException {
    if (!isOfRequest) {
      await(() -> connection == null, PATIENCE_MILLIS);
    }
    Statement stuck = await(() -> running == null, PATIENCE_MILLIS) ? null : running;
    if (stuck != null) {
      stuck.cancel();
      if (!await(() -> running != stuck, CANCEL_MILLIS)) {
        throw new SQLException("a statement of the app's does not end");
      }
    }
    Connection own = connection;
    List<String> ends = new ArrayList<>(unlocks);
    unlocks.clear();
    if (isInTransaction) {
      ends.add(0, "ROLLBACK");
    }
    try {
      for (String end : ends) {
        if (own != null && !own.isClosed()) {
          SqlStore.execute(own, end);
        }
      }
      if (own != null && !ends.isEmpty() && !own.isClosed() && !own.getAutoCommit()) {
        own.rollback();
      }
    } finally {
      endTransaction();
    }
  }

  private static boolean await(BooleanSupplier done, int millis) throws InterruptedException {
    for (int waited = 0; waited < millis && !done.getAsBoolean(); waited++) {
      Thread.sleep(1);
    }
    return done.getAsBoolean();
  }
}
