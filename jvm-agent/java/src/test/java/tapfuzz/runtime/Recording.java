package tapfuzz.runtime;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** Stands in for tapfuzz: begins a call, and reads what the runtime then writes. */
public final class Recording {
  private static long call = Shared.START_UP;

  static {
    try {
      File file = File.createTempFile("tapfuzz", ".map");
      file.deleteOnExit();
      Shared.open(file);
    } catch (IOException failed) {
      throw new UncheckedIOException(failed);
    }
  }

  private final int journalStart = Shared.memory.getInt(Shared.JOURNAL_LENGTH);

  public Recording() {
    Shared.memory.putLong(Shared.CALL, ++call);
  }

  public int records() {
    boolean logged = Shared.memory.getLong(Shared.LOGGED_CALL) == call;
    return logged ? Shared.memory.getInt(Shared.RECORD_COUNT) : 0;
  }

  /** How often a text has been written to the journal. */
  public int mentions(String text) {
    byte[] bytes = new byte[Shared.memory.getInt(Shared.JOURNAL_LENGTH) - journalStart];
    ByteBuffer memory = Shared.memory;
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = memory.get(Shared.JOURNAL + journalStart + i);
    }
    String journal = new String(bytes, StandardCharsets.ISO_8859_1);
    String wanted =
        new String(text.getBytes(StandardCharsets.UTF_16LE), StandardCharsets.ISO_8859_1);
    return (journal.length() - journal.replace(wanted, "").length()) / wanted.length();
  }
}
