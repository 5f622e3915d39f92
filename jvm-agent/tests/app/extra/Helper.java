package extra;

/** Code of the app that shares no package with its main class. */
public final class Helper {
  private Helper() {}

  public static Object help(String text) {
    return "helped " + text; // help
  }
}
