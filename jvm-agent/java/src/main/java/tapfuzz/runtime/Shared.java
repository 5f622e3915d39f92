package tapfuzz.runtime;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;

/**
 * The file that this JVM and tapfuzz both map. Its reader is {@code shared.rs}.
 *
 * <p>tapfuzz writes one word, the number of the call in flight. All the rest is written here as it
 * happens, so it can be read after this JVM has died.
 */
public final class Shared {
  /** The call number between calls, when nothing is recorded. */
  static final long IDLE = 0;

  static final long START_UP = 1;

  static final int CALL = 0;
  static final int LOGGED_CALL = 64;
  static final int RECORD_COUNT = 72;
  static final int OPEN_REQUESTS = 76;
  static final int JOURNAL_LENGTH = 80;
  static final int HAS_SERVED = 84;
  static final int DATABASE_WRITES = 128;

  static final int REGION = 32 << 20;
  static final int RECORDS = 4096;
  static final int TEXTS = RECORDS + REGION;
  static final int JOURNAL = TEXTS + REGION;
  static final int SIZE = JOURNAL + REGION;

  static ByteBuffer memory;

  private static volatile int barrier;

  private Shared() {}

  /** Creates the file. This comes before any other use of the runtime. */
  public static void open(File file) throws IOException {
    try (RandomAccessFile access = new RandomAccessFile(file, "rw")) {
      access.setLength(SIZE);
      memory = access.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, SIZE);
    }
    memory.order(ByteOrder.LITTLE_ENDIAN).putLong(CALL, START_UP);
  }

  public static synchronized void countDatabaseWrite() {
    memory.putInt(DATABASE_WRITES, memory.getInt(DATABASE_WRITES) + 1);
  }

  /** Keeps earlier writes ahead of later ones. Java 8 has no public fence. */
  static int fence() {
    barrier = 0;
    return barrier;
  }
}
