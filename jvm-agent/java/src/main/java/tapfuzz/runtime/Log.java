package tapfuzz.runtime;

import java.nio.ByteBuffer;

/**
 * The records of the current call. A record is a target, a tag, a distance and two operands.
 *
 * <p>A target takes the lock only for the few records that it adds in a call. After those it costs
 * a comparison, or three stores when it has come nearer.
 */
final class Log {
  // The low byte of a tag. The next byte is the relation, and the third the wanted outcome.
  static final int COVERED = 0;
  static final int MISSED = 1;
  static final int INTEGERS = 2;
  static final int DOUBLES = 3;
  static final int FLOATS = 4;
  static final int TEXTS = 5;
  static final int PARSES = 6;
  static final int MATCHES = 7;
  static final int MEMBER = 8;
  static final int FITS = 9;
  static final int INPUT = 10;
  static final int QUERY = 20;
  static final int SINK = 30;

  static final int LONGEST_TEXT = 1024;
  static final int RECORD_SIZE = 32;

  /** Of a pattern, a schema or a list of keys. */
  private static final int LONGEST_FORM = 0xffff;

  private static final int NUMBER_SAMPLES = 3;
  private static final int TEXT_SAMPLES = 8;
  private static final int NONE = -1;

  private static final ByteBuffer MEMORY = Shared.memory;

  private static long logged;
  private static int records;
  private static int textBytes;
  private static int openRequests;

  private Log() {}

  /** The number of the call in flight. Each call has a larger one than the last. */
  static long call() {
    return MEMORY.getLong(Shared.CALL);
  }

  static synchronized int textBytes() {
    return textBytes;
  }

  static void cover(Target target, long call) {
    if (target.covered < call && !Requests.isLeftOver(call)) {
      addCovered(target, call);
    }
  }

  /** Notes a miss whose operands, if it has any, are numbers. */
  static void miss(Target target, long call, double distance, int tag, long left, long right) {
    long sample = left * 0x9E3779B97F4A7C15L + right;
    if (target.missed == call && target.nearestRecord != NONE) {
      if (distance < target.nearest) {
        target.nearest = distance;
        write(target.nearestRecord, tag, distance, left, right);
      }
    } else if (isNews(target, call, distance, sample, NUMBER_SAMPLES)) {
      addMiss(target, call, distance, sample, NUMBER_SAMPLES, tag, left, right);
    }
  }

  /** Notes a miss whose operands are texts. */
  static void miss(Target target, long call, double distance, int tag, String left, String right) {
    long sample = (long) left.hashCode() << 32 ^ right.hashCode();
    if (isNews(target, call, distance, sample, TEXT_SAMPLES)) {
      addTexts(target, call, distance, sample, tag, left, right);
    }
  }

  /** Adds a record of two texts that belongs to no target. */
  static synchronized void note(long call, int tag, String left, String right) {
    if (turnTo(call) && textBytes <= Shared.REGION / 2) {
      append(0, tag, 0, store(left, LONGEST_FORM), store(right, LONGEST_FORM));
    }
  }

  /** Counts a request into or out of the given call, unless a later call has begun. */
  static synchronized void countRequest(long call, int change) {
    if (change > 0 ? turnTo(call) : call == logged) {
      openRequests += change;
      Shared.fence();
      MEMORY.putInt(Shared.OPEN_REQUESTS, openRequests);
    }
  }

  private static boolean isNews(Target target, long call, double distance, long sample, int most) {
    if (call == Shared.IDLE) {
      return false;
    }
    if (target.missed == call && distance >= target.nearest) {
      if (target.sampleCount >= most) {
        return false;
      }
      for (int i = 0; i < target.sampleCount; i++) {
        if (target.samples[i] == sample) {
          return false;
        }
      }
    }
    return !Requests.isLeftOver(call);
  }

  private static synchronized void addCovered(Target target, long call) {
    if (turnTo(call)) {
      append(target.id, COVERED, 0, 0, 0);
      target.covered = call;
    }
  }

  private static synchronized void addTexts(
      Target target, long call, double distance, long sample, int tag, String left, String right) {
    if (turnTo(call)) {
      boolean fits = textBytes <= Shared.REGION - 4 * LONGEST_FORM;
      int kind = tag & 0xff;
      long first = fits ? store(left, kind == FITS ? LONGEST_FORM : LONGEST_TEXT) : 0;
      long second = fits ? store(right, kind == TEXTS ? LONGEST_TEXT : LONGEST_FORM) : 0;
      addMiss(target, call, distance, sample, TEXT_SAMPLES, fits ? tag : MISSED, first, second);
    }
  }

  /**
   * The first distinct misses get a record each. One more record follows the nearest after that.
   */
  private static synchronized void addMiss(
      Target target,
      long call,
      double distance,
      long sample,
      int most,
      int tag,
      long left,
      long right) {
    if (!turnTo(call)) {
      return;
    }
    if (target.missed != call) {
      if (target.samples == null) {
        target.samples = new long[TEXT_SAMPLES];
      }
      target.sampleCount = 0;
      target.nearest = Double.POSITIVE_INFINITY;
      target.nearestRecord = NONE;
      target.missed = call;
    }
    if (target.sampleCount < most) {
      target.samples[target.sampleCount++] = sample;
      append(target.id, tag, distance, left, right);
    } else if (target.nearestRecord == NONE) {
      target.nearestRecord = append(target.id, tag, distance, left, right);
    } else if (distance < target.nearest) {
      write(target.nearestRecord, tag, distance, left, right);
    }
    target.nearest = Math.min(target.nearest, distance);
  }

  /** Empties the log when a call first writes to it. False if that call is over. */
  private static boolean turnTo(long call) {
    if (call == Shared.IDLE || call != call()) {
      return false;
    }
    if (call != logged) {
      records = 0;
      textBytes = 0;
      openRequests = 0;
      MEMORY.putInt(Shared.RECORD_COUNT, 0).putInt(Shared.OPEN_REQUESTS, 0);
      Shared.fence();
      MEMORY.putLong(Shared.LOGGED_CALL, call);
      logged = call;
    }
    return true;
  }

  private static int append(int target, int tag, double distance, long left, long right) {
    if (records == Shared.REGION / RECORD_SIZE) {
      return NONE;
    }
    int record = Shared.RECORDS + records * RECORD_SIZE;
    MEMORY.putInt(record, target);
    write(record, tag, distance, left, right);
    Shared.fence();
    MEMORY.putInt(Shared.RECORD_COUNT, ++records);
    return record;
  }

  private static void write(int record, int tag, double distance, long left, long right) {
    if (record != NONE) {
      MEMORY.putInt(record + 4, tag).putDouble(record + 8, distance);
      MEMORY.putLong(record + 16, left).putLong(record + 24, right);
    }
  }

  /** Copies a text to the text region, and gives its offset and length as one operand. */
  private static long store(String text, int longest) {
    int length = Math.min(text.length(), longest);
    int start = textBytes;
    for (int i = 0; i < length; i++) {
      MEMORY.putChar(Shared.TEXTS + start + 2 * i, text.charAt(i));
    }
    textBytes += 2 * length;
    return (long) start << 32 | length;
  }
}
