package tapfuzz.runtime;

import java.io.File;
import java.nio.file.AccessDeniedException;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import tapfuzz.runtime.Sinks.Use;

/**
 * What the JDK's file classes call. A path is a string, a {@code File} or a {@code Path}.
 *
 * <p>A marker that may leave its folder names something inside {@link #OUTSIDE}. That folder is
 * never made, so whatever is done to the marker fails by itself.
 */
public final class FileSinks {
  // What the app can ask about a path.
  public static final int EXISTS = 0;
  public static final int IS_MISSING = 1;
  public static final int IS_FILE = 2;
  public static final int IS_FOLDER = 3;

  private static final String OUTSIDE = "-" + Sinks.TAG + "-out";

  /** Markers that are said to exist, for an app that looks before it opens. */
  private static final String FILE = "/" + Sinks.TAG + "-file";

  private static final String FOLDER = "/" + Sinks.TAG + "-folder";

  /** In the mode of a {@code RandomAccessFile}. */
  private static final int READ_WRITE = 2;

  private FileSinks() {}

  public static void use(Object path, int use) {
    if (Sinks.isInCall()) {
      note(Sinks.USES[use], textOf(path));
    }
  }

  public static void open(Object path, int mode) {
    use(path, ((mode & READ_WRITE) == 0 ? Use.READ : Use.WRITE).ordinal());
  }

  public static void open(Object path, Set<?> options) {
    boolean writes =
        options != null
            && options.getClass().getClassLoader() == null
            && (options.contains(StandardOpenOption.WRITE)
                || options.contains(StandardOpenOption.APPEND));
    use(path, (writes ? Use.WRITE : Use.READ).ordinal());
  }

  /** A stored marker may be used at any time, so this holds between calls too. */
  public static boolean refusesFolder(Object path) {
    use(path, Use.WRITE.ordinal());
    return textOf(path).contains(OUTSIDE);
  }

  public static void makeFolder(Object path) throws AccessDeniedException {
    if (refusesFolder(path)) {
      throw new AccessDeniedException(textOf(path), null, "refused by tapfuzz");
    }
  }

  /** Gives the answer that the app is to get in place of the true one. */
  public static boolean answer(boolean truth, Object path, int question) {
    if (!Sinks.isInCall()) {
      return truth;
    }
    String text = textOf(path);
    note(Use.LOOK, text);
    if (!text.contains(OUTSIDE) || !(text.contains(FILE) || text.contains(FOLDER))) {
      return truth;
    }
    return question == EXISTS || question == (text.contains(FILE) ? IS_FILE : IS_FOLDER);
  }

  private static void note(Use use, String text) {
    if (Sinks.isMarked(text)) {
      Sinks.note(use, new File(text).getAbsolutePath());
    } else if (!text.isEmpty() && !text.endsWith(".class") && !text.endsWith(".jar")) {
      Sinks.note(use, text);
    }
  }

  /** Empty for what is not the JDK's own, or not on the default file system. */
  private static String textOf(Object path) {
    boolean isKnown =
        path instanceof String
            || (path != null
                && (path.getClass() == File.class
                    || path.getClass().getName().equals("sun.nio.fs.UnixPath")));
    return isKnown ? path.toString() : "";
  }
}
