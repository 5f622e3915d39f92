package org.demo.logic;

import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.locks.LockSupport;

/** Work that does not end with its reply. */
public final class Timing {
  private Timing() {}

  public static Object nothing(String text) {
    return "nothing";
  }

  public static Object late(String text) {
    return (Runnable)
        () -> {
          LockSupport.parkNanos(30_000_000);
          nothing("late"); // late
        };
  }

  public static Object endless(String text) {
    return (Runnable)
        () -> {
          while (true) {
            LockSupport.parkNanos(100_000); // endless
          }
        };
  }

  /** Starts a thread that waits for the named file, and then deletes it. */
  public static Object background(String file) {
    Runnable work =
        () -> {
          while (!Files.exists(Paths.get(file))) {
            LockSupport.parkNanos(1_000_000);
          }
          Paths.get(file).toFile().delete(); // background
        };
    new Thread(work).start();
    return "started";
  }

  public static Object die(String text) {
    Runtime.getRuntime().halt(3); // die
    return "dead";
  }
}
