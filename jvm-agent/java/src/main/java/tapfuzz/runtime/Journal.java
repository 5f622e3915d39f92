package tapfuzz.runtime;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** What holds for the life of the JVM, appended as it becomes known. Read by {@code journal.rs}. */
public final class Journal {
  private static final int TARGETS = 1;
  private static final int NOTICE = 2;
  private static final int LISTENS = 3;
  private static final int AWAITS_CLASSES = 4;
  private static final int LAST_WORDS = 5;

  private static final int MOST_NOTICES = 200;
  private static final Set<String> notices = new HashSet<>();
  private static int length;

  private Journal() {}

  /** Describes the targets of a class, before any of its code runs. */
  public static void targets(String className, List<Target> targets) {
    int size = 8 + sizeOf(className);
    for (Target target : targets) {
      size += 12 + sizeOf(target.name);
    }
    ByteBuffer entry = entry(TARGETS, size);
    putText(entry, className).putInt(targets.size());
    for (Target target : targets) {
      entry.putInt(target.id).putInt(target.kind.ordinal()).putInt(target.line);
      putText(entry, target.name);
    }
    append(entry);
  }

  /** Warns the user, once for each text. */
  public static synchronized void notice(String text) {
    if (notices.size() < MOST_NOTICES && notices.add(text)) {
      append(putText(entry(NOTICE, sizeOf(text)), text));
    }
  }

  static void listens(int port) {
    append(entry(LISTENS, 4).putInt(port));
  }

  /** Says that the app's classes exist, though none may have been loaded yet. */
  public static void awaitsClasses() {
    append(entry(AWAITS_CLASSES, 0));
  }

  /** Says why this JVM is about to end. An empty message or frame stands for none. */
  public static void lastWords(String className, String message, String frame) {
    ByteBuffer entry = entry(LAST_WORDS, sizeOf(className) + sizeOf(message) + sizeOf(frame));
    append(putText(putText(putText(entry, className), message), frame));
  }

  private static ByteBuffer entry(int type, int size) {
    return ByteBuffer.allocate(4 + size).order(ByteOrder.LITTLE_ENDIAN).putInt(type);
  }

  private static int sizeOf(String text) {
    return 4 + 2 * text.length();
  }

  private static ByteBuffer putText(ByteBuffer entry, String text) {
    entry.putInt(text.length());
    for (int i = 0; i < text.length(); i++) {
      entry.putChar(text.charAt(i));
    }
    return entry;
  }

  private static synchronized void append(ByteBuffer entry) {
    int size = entry.position();
    if (size > Shared.REGION - length) {
      return;
    }
    for (int i = 0; i < size; i++) {
      Shared.memory.put(Shared.JOURNAL + length + i, entry.get(i));
    }
    length += size;
    Shared.fence();
    Shared.memory.putInt(Shared.JOURNAL_LENGTH, length);
  }
}
