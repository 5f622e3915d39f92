package tapfuzz.runtime.capture;

import java.net.URL;

/** Tells the servers with which tests play third parties from those of the app. */
final class Stubs {
  private static final String[] LIBRARIES = {
    "wiremock", "mockwebserver", "mockserver", "com.xebialabs.restito.", "net.jadler."
  };

  private static final String[] BETWEEN = {
    "java.", "javax.", "jdk.", "sun.", "com.sun.", "tapfuzz."
  };

  /** Where Maven, Gradle and IntelliJ put the classes of tests. */
  private static final String TEST_CLASSES =
      ".*/(test-classes|classes/\\w+/\\w*[tT]est\\w*|out/test)/.*";

  private Stubs() {}

  /** Whether this thread binds a port for a stub library, or for a server that a test made. */
  static boolean isStartingOne() {
    // Netty binds on a thread of its own, which only its name ties to the library.
    if (Thread.currentThread().getName().startsWith("MockServer")) {
      return true;
    }
    String caller = null;
    for (StackTraceElement frame : new Throwable().getStackTrace()) {
      String name = frame.getClassName();
      for (String library : LIBRARIES) {
        if (name.contains(library) && !isTest(name)) {
          return true;
        }
      }
      caller = caller != null || isBetween(name) ? caller : name;
    }
    return caller != null && isTest(caller);
  }

  private static boolean isBetween(String name) {
    for (String prefix : BETWEEN) {
      if (name.startsWith(prefix)) {
        return true;
      }
    }
    return false;
  }

  private static boolean isTest(String className) {
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    String file = className.replace('.', '/') + ".class";
    URL place = loader == null ? null : loader.getResource(file);
    return place != null && place.getPath().matches(TEST_CLASSES);
  }
}
