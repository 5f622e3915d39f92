package tapfuzz.runtime.hooks;

import java.util.concurrent.ThreadPoolExecutor;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.Runaway;
import tapfuzz.runtime.Tasks;

/** The places in the JDK where work passes to a pool, which most libraries' executors wrap. */
public final class TaskHooks {
  private static final String POOL = "java/util/concurrent/ThreadPoolExecutor.";

  private TaskHooks() {}

  @Hook(
      kind = Hook.Kind.ENTER,
      methods = {
        POOL + "execute",
        "java/util/concurrent/ScheduledThreadPoolExecutor.delayedExecute"
      })
  public static void queued(Object pool, Object job) {
    Tasks.hand(job);
  }

  @Hook(
      kind = Hook.Kind.ENTER,
      more = true,
      functions = "java/util/concurrent/CompletableFuture.{supply,run}Async")
  public static void forked() {
    Tasks.hand(null);
  }

  /** An event loop comes here between its tasks, and the JVM counts that as no wait. */
  @Hook(kind = Hook.Kind.ENTER, more = true, methods = "sun/nio/ch/SelectorImpl.lockAndDoSelect")
  public static void selecting(Object selector) {
    Runaway.startAfresh();
  }

  @Hook(kind = Hook.Kind.ENTER, methods = POOL + "runWorker")
  public static void first(ThreadPoolExecutor pool, Object worker) {
    Tasks.begin(pool, Reflect.field(worker, "firstTask"));
  }

  @Hook(kind = Hook.Kind.LEAVE, methods = POOL + "getTask")
  public static void next(Object job, ThreadPoolExecutor pool) {
    Tasks.begin(pool, job);
  }
}
