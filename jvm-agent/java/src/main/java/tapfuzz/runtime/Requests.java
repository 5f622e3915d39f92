package tapfuzz.runtime;

/** Counts the requests that are being handled. The entry points of servers call this. */
public final class Requests {
  private static final ThreadLocal<Requests> CURRENT = new ThreadLocal<>();

  /** Entry points nest, and only the outermost counts. */
  private int depth;

  private long call;

  /** When it was first seen to have outlived its call, or 0. */
  private long leftSince;

  private Requests() {}

  public static void enter() {
    Requests request = CURRENT.get();
    if (request == null) {
      request = new Requests();
      CURRENT.set(request);
    }
    if (request.depth++ == 0) {
      request.call = Log.call();
      request.leftSince = 0;
      Tasks.beginHandler(request.call);
      Runaway.startAfresh();
      Shared.memory.putInt(Shared.HAS_SERVED, 1);
      Log.countRequest(request.call, 1);
    }
  }

  public static void leave() {
    Requests request = CURRENT.get();
    if (request != null && --request.depth == 0) {
      Tasks.endHandler();
      if (request.call != Shared.IDLE) {
        Log.countRequest(request.call, -1);
      }
    }
  }

  public static void fail(Throwable thrown) {
    Throwables.escaped(thrown);
    leave();
  }

  public static boolean isHandling() {
    Requests request = CURRENT.get();
    return request != null && request.depth > 0;
  }

  /** For how long this thread's request is known to have outlived its call. */
  static long nanosLeftOver() {
    Requests request = CURRENT.get();
    if (request.call <= Shared.START_UP || request.call == Log.call()) {
      return 0;
    }
    if (request.leftSince == 0) {
      request.leftSince = System.nanoTime();
    }
    return System.nanoTime() - request.leftSince;
  }

  /** Whether this thread is still busy with a request from before the given call. */
  static boolean isLeftOver(long call) {
    Requests request = CURRENT.get();
    return request != null && request.depth > 0 && request.call != call;
  }
}
