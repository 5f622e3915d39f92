package tapfuzz.runtime;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;

/**
 * Stops app code that runs on after its call. The stop is an error thrown at the end of a loop's
 * body, so {@code finally} blocks run, and a pool loses only the task.
 */
public final class Runaway {
  /** What ends the code. It is no fault of the app's. */
  static final class Stopped extends Error {
    private static final long serialVersionUID = 1;

    Stopped() {
      super("tapfuzz stopped this code, which ran on after its call");
    }
  }

  /** How long a handler may outlive its call. */
  private static final long GRACE_NANOS = 1_000_000_000L;

  /** How much processor time any other thread may use without once waiting. */
  private static final long SPIN_NANOS = 2_000_000_000L;

  private static final long SAMPLE_NANOS = 250_000_000L;
  private static final ThreadLocal<Runaway> CURRENT = new ThreadLocal<>();

  /** Shared without a lock: a lost count only delays a check. */
  private static int turns;

  private long sampled = System.nanoTime();
  private boolean isFromStartUp = Log.call() == Shared.START_UP;
  private long waits = -1;
  private long spinStart;
  private long call;

  private Runaway() {}

  /** Called before each backward jump, and before a method calls itself. */
  public static void turn() {
    if ((++turns & 0xff) == 0) {
      check();
    }
  }

  /**
   * Called as a lambda begins. An event loop runs those of one request after another, and never
   * waits in a way that shows, so only a thread that is known to be at one task is checked.
   */
  public static void callback() {
    if ((++turns & 0xff) == 0 && (Requests.isHandling() || Tasks.isInPool())) {
      check();
    }
  }

  /**
   * This thread takes up a new request or task, so what it has computed so far was no endless loop.
   */
  public static void startAfresh() {
    CURRENT.set(null);
  }

  static void check() {
    if (Requests.isHandling()
        ? Requests.nanosLeftOver() > GRACE_NANOS
        : Tasks.isInTheWay() || isSpinning()) {
      throw new Stopped();
    }
  }

  private static boolean isSpinning() {
    Runaway own = CURRENT.get();
    if (own == null) {
      own = new Runaway();
      CURRENT.set(own);
    }
    long now = System.nanoTime();
    if (now - own.sampled < SAMPLE_NANOS) {
      return false;
    }
    own.sampled = now;
    try {
      return own.sample();
    } catch (LinkageError | UnsupportedOperationException unmanaged) {
      return false;
    }
  }

  // The successor of getId is newer than the Java that the agent is compiled for.
  @SuppressWarnings("deprecation")
  private boolean sample() {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    ThreadInfo info = threads.getThreadInfo(Thread.currentThread().getId());
    if (info == null) {
      return false;
    }
    long used = threads.getCurrentThreadUserTime();
    boolean isAwaited = call != Shared.IDLE && call == Log.call();
    call = Log.call();
    if (info.getWaitedCount() != waits) {
      // Work that began at start-up is the app's own business for as long as it takes.
      isFromStartUp = Log.call() == Shared.START_UP || (isFromStartUp && waits < 0);
      waits = info.getWaitedCount();
      spinStart = used;
    }
    // A pool's thread may be doing the work of a request that is still waited for.
    if (isFromStartUp || isAwaited || used - spinStart < SPIN_NANOS) {
      return false;
    }
    spinStart = used;
    return true;
  }
}
