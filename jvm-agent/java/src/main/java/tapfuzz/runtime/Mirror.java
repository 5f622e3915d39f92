package tapfuzz.runtime;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.concurrent.locks.LockSupport;

/** Works the shared file for a tapfuzz that cannot map it, and keeps a copy instead. */
public final class Mirror {
  private static final int HEADER = Shared.DATABASE_WRITES + 4;
  private static final long NAP_NANOS = 50_000;

  private static volatile long latestCall = Shared.START_UP;

  private Mirror() {}

  /** A later run has to go on from this number. */
  public static long latestCall() {
    return latestCall;
  }

  public static void idle() {
    turnTo(Shared.IDLE);
  }

  /**
   * Waits for the handlers of {@code call}, and makes {@code next} the call in flight. Gives the
   * header, the records and texts of {@code call}, and the rest of the journal.
   */
  public static byte[][] turn(long call, int waitMillis, long next, int journalFrom) {
    ByteBuffer memory = Shared.memory;
    long start = System.nanoTime();
    while (memory.getLong(Shared.LOGGED_CALL) == call
        && memory.getInt(Shared.OPEN_REQUESTS) != 0
        && System.nanoTime() - start < waitMillis * 1_000_000L) {
      LockSupport.parkNanos(NAP_NANOS);
    }
    turnTo(next);
    byte[][] parts = {null, new byte[0], new byte[0], null};
    synchronized (Log.class) {
      parts[0] = copy(0, HEADER);
      if (memory.getLong(Shared.LOGGED_CALL) == call) {
        parts[1] = copy(Shared.RECORDS, memory.getInt(Shared.RECORD_COUNT) * Log.RECORD_SIZE);
        parts[2] = copy(Shared.TEXTS, Log.textBytes());
      }
    }
    int length = ByteBuffer.wrap(parts[0]).order(memory.order()).getInt(Shared.JOURNAL_LENGTH);
    parts[3] = copy(Shared.JOURNAL + journalFrom, length - journalFrom);
    return parts;
  }

  private static void turnTo(long call) {
    Shared.memory.putLong(Shared.CALL, call);
    latestCall = Math.max(latestCall, call);
  }

  private static byte[] copy(int start, int length) {
    ByteBuffer view = Shared.memory.duplicate();
    // Java 8 has this method on Buffer alone.
    Buffer plain = view;
    plain.position(start);
    byte[] bytes = new byte[length];
    view.get(bytes);
    return bytes;
  }
}
