package tapfuzz.runtime.hooks;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import tapfuzz.runtime.Feature;
import tapfuzz.runtime.Requests;
import tapfuzz.runtime.Runaway;

/** Shortens the sleeps of a request's handler. A background loop would spin without its own. */
public final class SleepHooks {
  private static final Duration LONGEST = Duration.ofMillis(10);

  private SleepHooks() {}

  @Hook(kind = Hook.Kind.ADJUST, functions = "java/lang/Thread.sleep", more = true)
  public static long millis(long millis) {
    return inUnit(TimeUnit.MILLISECONDS, millis);
  }

  @Hook(kind = Hook.Kind.ADJUST, functions = "java/lang/Thread.sleep")
  public static Duration duration(Duration time) {
    return time != null && time.compareTo(LONGEST) > 0 && isCapped() ? LONGEST : time;
  }

  /** In a unit that is too coarse for the cap, the sleep is skipped. */
  @Hook(kind = Hook.Kind.ADJUST, methods = "java/util/concurrent/TimeUnit.sleep")
  public static long inUnit(TimeUnit unit, long time) {
    boolean isCapped = unit != null && isCapped();
    return isCapped ? Math.min(time, unit.convert(LONGEST.toNanos(), TimeUnit.NANOSECONDS)) : time;
  }

  /** A loop that sleeps turns too slowly for the count of its turns to stop it in time. */
  private static boolean isCapped() {
    boolean isHandling = Requests.isHandling();
    if (isHandling && Feature.RUNAWAY.isOn()) {
      Runaway.check();
    }
    return isHandling;
  }
}
