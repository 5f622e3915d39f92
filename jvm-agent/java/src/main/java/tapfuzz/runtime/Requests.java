package tapfuzz.runtime;

/** Counts the requests that are being handled. The entry points of servers call this. */
public final class Requests {
  private static final ThreadLocal<Requests> CURRENT = new ThreadLocal<>();

  /** Entry points nest, and only the outermost counts. */
  private int depth;

  private long call;

  private Requests() {}

  public static void enter() {
    Requests request = CURRENT.get();
    if (request == null) {
      request = new Requests();
      CURRENT.set(request);
    }
    if (request.depth++ == 0) {
      request.call = Log.call();
      Shared.memory.putInt(Shared.HAS_SERVED, 1);
      Log.countRequest(request.call, 1);
    }
  }

  public static void leave() {
    Requests request = CURRENT.get();
    if (request != null && --request.depth == 0 && request.call != Shared.IDLE) {
      Log.countRequest(request.call, -1);
    }
  }

  public static void fail(Throwable thrown) {
    Throwables.escaped(thrown);
    leave();
  }

  static boolean isHandling() {
    Requests request = CURRENT.get();
    return request != null && request.depth > 0;
  }

  /** Whether this thread is still busy with a request from before the given call. */
  static boolean isLeftOver(long call) {
    Requests request = CURRENT.get();
    return request != null && request.depth > 0 && request.call != call;
  }
}
