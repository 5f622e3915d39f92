package tapfuzz.runtime.hooks;

import tapfuzz.runtime.Ending;

/** The ways in which the JVM comes to end. */
public final class ExitHooks {
  private ExitHooks() {}

  @Hook(kind = Hook.Kind.ENTER, methods = "java/lang/Runtime.exit")
  public static void exit(Object runtime, int status) {
    Ending.exiting(status, true);
  }

  @Hook(kind = Hook.Kind.ENTER, methods = "java/lang/Runtime.halt")
  public static void halt(Object runtime, int status) {
    Ending.exiting(status, false);
  }

  @Hook(kind = Hook.Kind.ENTER, methods = "java/lang/Thread.dispatchUncaughtException")
  public static void uncaught(Object thread, Throwable thrown) {
    Ending.ifOutOfMemory(thrown);
  }
}
