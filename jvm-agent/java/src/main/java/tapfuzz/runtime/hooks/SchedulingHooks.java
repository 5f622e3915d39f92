package tapfuzz.runtime.hooks;

import tapfuzz.runtime.Journal;
import tapfuzz.runtime.Tasks;

/**
 * Keeps recurring jobs from running, since they change the app's state at times of their own. A job
 * that a request creates is left alone: the reply may depend on it.
 */
public final class SchedulingHooks {
  private static final long CENTURY_MILLIS = 100L * 365 * 24 * 60 * 60 * 1000;
  private static final String RECURRING = ".schedule{AtFixedRate,WithFixedDelay}";

  private SchedulingHooks() {}

  @Hook(
      kind = Hook.Kind.REPLACE,
      more = true,
      methods = {
        "org/springframework/scheduling/annotation/ScheduledAnnotationBeanPostProcessor"
            + ".processScheduled",
        "org/quartz/core/QuartzScheduler.start"
      })
  public static void skip(Object scheduler) {
    tell();
  }

  @Hook(
      kind = Hook.Kind.ADJUST,
      more = true,
      methods = {
        "java/util/concurrent/Scheduled{ExecutorService,ThreadPoolExecutor}" + RECURRING,
        "org/springframework/scheduling/{,concurrent/ThreadPool}TaskScheduler" + RECURRING
      })
  public static Runnable idle(Object scheduler, Runnable job) {
    if (Tasks.isForRequest()) {
      return job;
    }
    tell();
    return job == null ? null : () -> {};
  }

  /** A timer's job is of a class that we cannot stand in for, so it runs once. */
  @Hook(kind = Hook.Kind.ADJUST, methods = "java/util/Timer.schedule{,AtFixedRate}")
  public static long postpone(Object timer, Object job, long delay, long period) {
    if (Tasks.isForRequest()) {
      return period;
    }
    tell();
    return period > 0 ? CENTURY_MILLIS : period;
  }

  @Hook(kind = Hook.Kind.ADJUST, methods = "java/util/Timer.schedule{,AtFixedRate}")
  public static long postponeFrom(Object timer, Object job, Object date, long period) {
    return postpone(timer, job, 0, period);
  }

  private static void tell() {
    Journal.notice(
        "the app's scheduled jobs are switched off, so a request that waits for one will fail;"
            + " to run them, add \"scheduling\" to `off` under [agent] in tapfuzz.toml");
  }
}
