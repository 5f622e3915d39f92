package tapfuzz.runtime;

import java.util.IdentityHashMap;
import java.util.Map;
import java.util.concurrent.Delayed;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Follows the work of a request from its handler into pools and new threads. */
public final class Tasks {
  /** A handler's run, or what a request has given to another thread. */
  static final class Task {
    final long call;
    final long created = System.nanoTime();
    ThreadPoolExecutor pool;

    /** It has given work to another thread in turn, and so may be waiting for that. */
    boolean hasHandedOver;

    int shortSleeps;
    long nanosCut;

    Task(long call) {
      this.call = call;
    }

    boolean isAwaited() {
      return call > Shared.START_UP && call == Log.call();
    }
  }

  /** How long a pool may keep a task waiting for those of calls that are over. */
  private static final long PATIENCE_NANOS = 2_000_000_000L;

  /** Tasks that are refused or removed never leave the table. */
  private static final int MOST_QUEUED = 1 << 14;

  private static final Map<Object, Task> QUEUED = new IdentityHashMap<>();
  private static volatile boolean isAnyQueued;

  private static final ThreadLocal<Task> CURRENT =
      new InheritableThreadLocal<Task>() {
        @Override
        protected Task childValue(Task parent) {
          return handOver(parent);
        }
      };

  private Tasks() {}

  /** Whether this thread works for a request that is not over. */
  public static boolean isForRequest() {
    Task task = CURRENT.get();
    return Requests.isHandling() || (task != null && task.isAwaited());
  }

  /** This thread gives work to another. {@code job} is null unless a pool will begin it. */
  public static void hand(Object job) {
    Task task = handOver(CURRENT.get());
    if (task != null && job != null) {
      synchronized (QUEUED) {
        if (QUEUED.size() == MOST_QUEUED) {
          QUEUED.clear();
        }
        QUEUED.put(job, task);
        isAnyQueued = true;
      }
    }
  }

  /** This thread of a pool begins a job, or with null has none. */
  public static void begin(ThreadPoolExecutor pool, Object job) {
    Task task = null;
    if (isAnyQueued) {
      synchronized (QUEUED) {
        task = QUEUED.remove(job);
        isAnyQueued = !QUEUED.isEmpty();
      }
    }
    if (task != null) {
      task.pool = pool;
      Runaway.startAfresh();
    }
    CURRENT.set(task);
  }

  static void beginHandler(long call) {
    CURRENT.set(new Task(call));
  }

  static void endHandler() {
    CURRENT.set(null);
  }

  /** Null on a thread that does the app's own business. */
  static Task current() {
    return CURRENT.get();
  }

  static boolean isInPool() {
    Task task = CURRENT.get();
    return task != null && task.pool != null;
  }

  /**
   * Whether this thread's task has outlived its call and keeps others from the pool. One that holds
   * nothing up may be a worker that the app starts on first use, and needs.
   */
  static boolean isInTheWay() {
    Task task = CURRENT.get();
    if (task == null || task.pool == null || task.isAwaited()) {
      return false;
    }
    long now = System.nanoTime();
    Object next = now - task.created > PATIENCE_NANOS ? task.pool.getQueue().peek() : null;
    if (next instanceof Delayed) {
      return ((Delayed) next).getDelay(TimeUnit.NANOSECONDS) < -PATIENCE_NANOS;
    }
    synchronized (QUEUED) {
      Task waiting = QUEUED.get(next);
      return waiting != null && now - waiting.created > PATIENCE_NANOS;
    }
  }

  private static Task handOver(Task from) {
    if (from == null) {
      return null;
    }
    from.hasHandedOver = true;
    return from.isAwaited() ? new Task(from.call) : null;
  }
}
