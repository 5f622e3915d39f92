package tapfuzz.runtime;

import java.util.function.Consumer;

/** Ends a JVM that is past serving, after noting why, so that tapfuzz starts another. */
public final class Ending {
  /** Stands for a call that ends the JVM, and holds the frames that led to it. */
  public static final class Exit extends Throwable {
    private static final long serialVersionUID = 1;

    Exit(int status) {
      super("status " + status);
    }
  }

  private static final int SHUTDOWN_MILLIS = 1000;
  private static final int DEEPEST_CAUSE = 64;

  /** The JVM's own status for {@code -XX:+ExitOnOutOfMemoryError}. */
  private static final int OUT_OF_MEMORY = 3;

  private static volatile Consumer<Throwable> witness;

  /** Given up when the heap is full, to make room for the last words. */
  private static byte[] reserve = new byte[1 << 19];

  private Ending() {}

  /** From now on, the cause of an end is given to {@code witness}. */
  public static void watch(Consumer<Throwable> witness) {
    Ending.witness = witness;
  }

  /** The app is ending the JVM, with or without its shutdown hooks. */
  public static void exiting(int status, boolean runsHooks) {
    if (witness != null && Outcomes.call() != 0) {
      Consumer<Throwable> once = witness;
      witness = null;
      once.accept(new Exit(status));
      // A server that shuts down gracefully would wait for the very request that is exiting.
      if (runsHooks) {
        Thread halting = new Thread(() -> haltAfter(SHUTDOWN_MILLIS, status), "tapfuzz-halt");
        halting.setDaemon(true);
        halting.start();
      }
    }
  }

  /** Any thread may have lost its work when the heap ran out, so the app is not to be trusted. */
  public static void ifOutOfMemory(Throwable thrown) {
    Consumer<Throwable> once = witness;
    for (int depth = 0; once != null && thrown != null && depth < DEEPEST_CAUSE; depth++) {
      if (thrown instanceof OutOfMemoryError && Log.call() != Shared.START_UP) {
        reserve = null;
        witness = null;
        try {
          once.accept(thrown);
          thrown.printStackTrace();
        } finally {
          Runtime.getRuntime().halt(OUT_OF_MEMORY);
        }
      }
      // The app's own getCause is not ours to call.
      thrown = isWrapper(thrown) ? thrown.getCause() : null;
    }
  }

  private static boolean isWrapper(Throwable thrown) {
    Class<?> type = thrown.getClass();
    return type.getClassLoader() == null
        || type.getName().endsWith("ServletException")
        || type.getName().startsWith("org.glassfish.jersey.");
  }

  /** Ends the JVM, whatever its shutdown hooks are doing by then. */
  public static void haltAfter(int millis, int status) {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
    } finally {
      Runtime.getRuntime().halt(status);
    }
  }
}
