package tapfuzz.runtime.hooks;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import tapfuzz.runtime.Sleeps;

/** The ways to sleep. A sleep that the agent has taken over is left with no time. */
public final class SleepHooks {
  private static final Duration LONGEST = Duration.ofNanos(Long.MAX_VALUE);

  private SleepHooks() {}

  @Hook(kind = Hook.Kind.ADJUST, functions = "java/lang/Thread.sleep", more = true)
  public static long millis(long millis) {
    return inUnit(TimeUnit.MILLISECONDS, millis);
  }

  @Hook(
      kind = Hook.Kind.ADJUST,
      functions = {
        "java/lang/Thread.sleep",
        "org/apache/commons/lang3/ThreadUtils.sleep{,Quietly}",
        "com/google/common/util/concurrent/Uninterruptibles.sleepUninterruptibly"
      })
  public static Duration duration(Duration time) {
    if (time == null || time.isNegative()) {
      return time;
    }
    long nanos = time.compareTo(LONGEST) < 0 ? time.toNanos() : Long.MAX_VALUE;
    return Sleeps.takeOver(nanos) ? Duration.ZERO : time;
  }

  @Hook(kind = Hook.Kind.ADJUST, methods = "java/util/concurrent/TimeUnit.sleep")
  public static long inUnit(TimeUnit unit, long time) {
    return unit != null && Sleeps.takeOver(unit.toNanos(time)) ? 0 : time;
  }
}
