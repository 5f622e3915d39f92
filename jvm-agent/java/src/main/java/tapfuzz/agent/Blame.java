package tapfuzz.agent;

import java.security.GeneralSecurityException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import tapfuzz.runtime.Ending;
import tapfuzz.runtime.Journal;
import tapfuzz.runtime.Throwables.Sighting;

/** Picks, from all that a call threw, the root cause that best explains its failure. */
final class Blame {
  /** A root cause as tapfuzz reports it. */
  static final class Fault {
    final String className;
    final String message;
    final String frame;

    Fault(Throwable root, String frame) {
      String text = root.getMessage();
      this.className = root.getClass().getName();
      this.message = text == null ? null : text.substring(0, Math.min(text.length(), LONGEST));
      this.frame = frame;
    }
  }

  /** How well a throwable explains a failure, from worst to best. The latest of the best wins. */
  private enum Evidence {
    NONE,
    /** It arose in a library, with no app code beneath it. */
    LIBRARY,
    /** It arose in a library that the app had called. */
    UNDER_APP,
    /** It escaped, or it was caught and wrapped, or the app's own code raised it. */
    STRONG
  }

  private static final int LONGEST = 1024;
  private static final int DEEPEST_CAUSE = 64;

  private final AppClasses app;

  Blame(AppClasses app) {
    this.app = app;
  }

  /** Null if nothing explains it. */
  Fault explain(List<Sighting> sightings) {
    Sighting best = best(sightings, true);
    if (best == null) {
      best = best(sightings, false);
    }
    if (best == null) {
      return null;
    }
    // A cause from another thread may have no app frame, while its wrapper has.
    Throwable root = best.thrown;
    String frame = frameOf(root);
    for (int depth = 0; depth < DEEPEST_CAUSE && root.getCause() != null; depth++) {
      root = root.getCause();
      String inner = frameOf(root);
      frame = inner == null ? frame : inner;
    }
    return new Fault(root, frame);
  }

  /** Notes why the JVM ends, where tapfuzz can read it afterwards. */
  void tellLastWords(Throwable cause) {
    Fault fault = new Fault(cause, frameOf(cause));
    Journal.lastWords(
        cause instanceof Ending.Exit ? "System.exit" : fault.className,
        fault.message == null ? "" : fault.message,
        fault.frame == null ? "" : fault.frame);
  }

  private Sighting best(List<Sighting> sightings, boolean inRequest) {
    Sighting best = null;
    Evidence most = Evidence.NONE;
    for (int i = sightings.size() - 1; i >= 0 && most != Evidence.STRONG; i--) {
      Sighting sighting = sightings.get(i);
      Evidence evidence =
          sighting.escaped || sighting.inRequest == inRequest ? weigh(sighting) : Evidence.NONE;
      if (evidence.compareTo(most) > 0) {
        best = sighting;
        most = evidence;
      }
    }
    return best;
  }

  private Evidence weigh(Sighting sighting) {
    if (sighting.escaped) {
      return Evidence.STRONG;
    }
    boolean wraps = sighting.thrown.getCause() != null;
    boolean throughLibrary = false;
    for (StackTraceElement frame : sighting.thrown.getStackTrace()) {
      // What is thrown and caught while classes load happens once, so it is no mark of a fault.
      if (frame.getMethodName().equals("<clinit>") || frame.getMethodName().equals("loadClass")) {
        return Evidence.NONE;
      }
      // The JDK's TLS catches these itself as a connection ends, which is after the real fault.
      if (frame.getClassName().startsWith("sun.security.ssl.")
          && (frame.getMethodName().equals("close")
              || sighting.thrown instanceof GeneralSecurityException)) {
        return Evidence.NONE;
      }
      if (app.includes(frame.getClassName())) {
        return wraps || !throughLibrary ? Evidence.STRONG : Evidence.UNDER_APP;
      }
      throughLibrary |= !Libraries.isJdk(frame.getClassName());
    }
    boolean isOwn = app.includes(sighting.thrown.getClass().getName());
    return wraps || isOwn ? Evidence.STRONG : Evidence.LIBRARY;
  }

  /** The innermost frame in the app, or null. */
  String frameOf(Throwable thrown) {
    // A stack overflows anywhere in its cycle of calls, so that is named by its first in order.
    boolean overflowed = thrown instanceof StackOverflowError;
    Set<String> seen = new HashSet<>();
    TreeSet<String> cycle = new TreeSet<>();
    String innermost = null;
    for (StackTraceElement frame : thrown.getStackTrace()) {
      if (app.includes(frame.getClassName())) {
        String text = describe(frame);
        if (!overflowed) {
          return text;
        }
        innermost = innermost == null ? text : innermost;
        if (!seen.add(text)) {
          cycle.add(text);
        }
      }
    }
    return cycle.isEmpty() ? innermost : cycle.first();
  }

  /** Unlike {@link StackTraceElement#toString}, this is the same on every JDK. */
  private static String describe(StackTraceElement frame) {
    String file = frame.getFileName() == null ? "Unknown Source" : frame.getFileName();
    String line = frame.getLineNumber() < 0 ? "" : ":" + frame.getLineNumber();
    return frame.getClassName() + "." + frame.getMethodName() + "(" + file + line + ")";
  }
}
