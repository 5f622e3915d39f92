package org.demo.logic;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.Selector;
import java.util.concurrent.CompletableFuture;

/** Ways to fail. Returning 500 makes that the status, as a catch-all handler would. */
public final class Faults {
  private static volatile String loopEnd = "running";

  private enum Size {
    SMALL,
    LARGE;

    final int seats;

    Size() {
      switch (ordinal()) {
        case 0:
          seats = 2;
          break;
        default:
          seats = 8;
      }
    }
  }

  private Faults() {}

  public static Object seats(String text) {
    return Size.LARGE.seats;
  }

  /** Starts a thread that does three seconds of short tasks, as an event loop would. */
  public static Object eventLoop(String text) {
    new Thread(Faults::serveEvents).start();
    return "started";
  }

  public static Object loopEnd(String text) {
    return loopEnd;
  }

  private static void serveEvents() {
    try (Selector selector = Selector.open()) {
      for (int task = 0; task < 300; task++) {
        selector.selectNow();
        long end = System.nanoTime() + 10_000_000;
        while (System.nanoTime() < end) {
          Thread.currentThread();
        }
      }
      loopEnd = "done";
    } catch (IOException | Error stopped) {
      loopEnd = stopped.toString();
    }
  }

  public static Object nullPointer(String text) {
    return length(text);
  }

  public static Object hot(String text) {
    RuntimeException last = null;
    for (int i = 0; i < 50_000; i++) {
      try {
        length(text);
      } catch (NullPointerException thrown) {
        last = thrown;
      }
    }
    throw last;
  }

  private static int length(String text) {
    return text.length(); // null pointer
  }

  public static Object wrapped(String text) {
    IOException cause = new IOException("disk " + text); // wrapped
    throw new IllegalStateException("outer", new UncheckedIOException(cause));
  }

  public static Object handled(String text) {
    try {
      Integer.parseInt("swallowed");
    } catch (NumberFormatException ignored) {
      // An exception that has nothing to do with the failure.
    }
    try {
      return Long.parseLong(text); // handled
    } catch (RuntimeException failure) {
      noise(text);
      return 500;
    }
  }

  public static Object noise(String text) {
    new Throwable().getStackTrace();
    try {
      return Class.forName("org.demo.Absent");
    } catch (ClassNotFoundException expected) {
      return 500;
    }
  }

  public static Object elsewhere(String text) {
    return CompletableFuture.supplyAsync(() -> text.charAt(99)).join(); // elsewhere
  }

  public static Object ping(String text) {
    try {
      return pong(text); // ping
    } finally {
      length("ping");
    }
  }

  private static Object pong(String text) {
    return ping(text);
  }
}
