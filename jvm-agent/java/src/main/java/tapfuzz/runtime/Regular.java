package tapfuzz.runtime;

import java.io.File;

/** The distance from a text to the language of a pattern, which the native library measures. */
public final class Regular {
  private static File library;
  private static boolean isLoaded;

  private Regular() {}

  /** Names the library, which is loaded when it is first needed. */
  public static synchronized void use(File file) {
    library = file;
  }

  /** For a text that does not match. It is 1 where the pattern hides the reason. */
  static int distance(String pattern, String text) {
    return load() && text.length() <= Log.LONGEST_TEXT ? 1 + measure(pattern, text) : 1;
  }

  // Newer JDKs call loading restricted, and print a warning into the app's log.
  @SuppressWarnings("restricted")
  private static synchronized boolean load() {
    if (library != null) {
      try {
        System.load(library.getAbsolutePath());
        isLoaded = true;
      } catch (LinkageError | RuntimeException failure) {
        Throwables.forget(failure);
        Journal.notice(
            "the agent's native library did not load, so patterns and parsing are scored only as"
                + " hit or miss: "
                + failure.getMessage());
      }
      library = null;
    }
    return isLoaded;
  }

  private static native int measure(String pattern, String text);
}
