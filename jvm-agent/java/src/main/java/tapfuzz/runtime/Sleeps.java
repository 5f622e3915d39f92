package tapfuzz.runtime;

import java.util.concurrent.TimeUnit;
import tapfuzz.runtime.Tasks.Task;

/**
 * Sleeps in place of the threads that work for a request. A sleep that may be a wait for something
 * is kept whole, since cutting it would make the app give up, and fail as it never does alone.
 */
public final class Sleeps {
  private static final long CUT_NANOS = 10_000_000L;

  /** A handler that takes more than a few sleeps shorter than this is polling. */
  private static final long SHORT_NANOS = 1_000_000_000L;

  private static final int FEW = 3;

  /** A call that lasts through this much of a task's sleep is taken to wait for the task. */
  private static final long SLICE_NANOS = 500_000_000L;

  private Sleeps() {}

  /** False if the app is still to sleep as it asked. */
  public static boolean takeOver(long nanos) {
    Task task = Tasks.current();
    if (task == null || nanos <= 0) {
      return false;
    }
    boolean isHandler = Requests.isHandling();
    long left = isHandler && !task.hasHandedOver ? shortened(task, nanos) : nanos;
    try {
      while (left > 0) {
        // A loop that sleeps turns too slowly for the count of its turns to stop it in time.
        if (Feature.RUNAWAY.isOn()) {
          Runaway.check();
        }
        TimeUnit.NANOSECONDS.sleep(Math.min(left, SLICE_NANOS));
        left = !isHandler && !task.hasHandedOver && task.isAwaited() ? 0 : left - SLICE_NANOS;
      }
      return true;
    } catch (InterruptedException interrupted) {
      // The app's own sleep is to throw it.
      Throwables.forget(interrupted);
      Thread.currentThread().interrupt();
      return false;
    }
  }

  /** A handler that turns out to be polling gets back the time that it has lost. */
  private static long shortened(Task task, long nanos) {
    long cut = Math.min(nanos, CUT_NANOS);
    if (nanos >= SHORT_NANOS) {
      return cut;
    }
    if (++task.shortSleeps <= FEW) {
      task.nanosCut += nanos - cut;
      return cut;
    }
    long owed = task.nanosCut;
    task.nanosCut = 0;
    return nanos + owed;
  }
}
