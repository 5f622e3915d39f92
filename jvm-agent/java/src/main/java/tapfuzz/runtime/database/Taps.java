package tapfuzz.runtime.database;

/**
 * What the rewritten classes of database drivers call. The work is done elsewhere, since from JDK 9
 * on the bootstrap class path cannot see {@code java.sql}.
 */
public final class Taps {
  /** It is told on the thread concerned. */
  public interface Sink {
    /** What this throws reaches the app, and no {@link #leave} follows. */
    void enter(int event, Object receiver, String method, Object[] arguments) throws Exception;

    /** The latest method that was entered has ended. */
    void leave(Object result, boolean failed);
  }

  private static volatile Sink sink;

  private Taps() {}

  public static void connect(Sink to) {
    sink = to;
  }

  public static void enter(int event, Object receiver, String method, Object[] arguments)
      throws Exception {
    sink.enter(event, receiver, method, arguments);
  }

  public static void leave(Object result) {
    sink.leave(result, false);
  }

  public static void fail() {
    sink.leave(null, true);
  }
}
