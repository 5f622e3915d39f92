package tapfuzz.agent;

import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;

/** What the name of a class says about who wrote it. Names here are dotted. */
final class Libraries {
  private static final String[] JDK = {"java.", "javax.", "jdk.", "sun.", "com.sun."};

  /** Packages of widely used libraries. A jar that bundles a server has one of these in it. */
  private static final String[] COMMON =
      ("jakarta. kotlin. kotlinx. scala. groovy. clojure. akka. reactor. okhttp3. okio. spark. "
              + "ch.qos. com.fasterxml. com.google. com.zaxxer. fi.iki.elonen. io.dropwizard. "
              + "io.grpc. io.helidon. io.javalin. io.ktor. io.micronaut. io.netty. io.quarkus. "
              + "io.swagger. io.undertow. io.vertx. net.bytebuddy. org.apache. org.eclipse. "
              + "org.glassfish. org.h2. org.hibernate. org.jacoco. org.jboss. org.json. "
              + "org.slf4j. org.springframework. tools.jackson.")
          .split(" ");

  /** Main classes that start somebody else's app. */
  private static final String[] LAUNCHERS =
      ("org.springframework.boot. org.apache.catalina. org.apache.tomcat. org.eclipse.jetty. "
              + "org.jboss. org.wildfly. io.quarkus. io.vertx.core. io.vertx.launcher. "
              + "io.ktor.server. io.helidon.microprofile. play.core. webapp.runner. fish.payara.")
          .split(" ");

  /** Parts of package names that many unrelated authors share. */
  private static final Set<String> SHARED =
      new HashSet<>(
          Arrays.asList(
              ("com org net edu gov dev info biz github gitlab bitbucket sourceforge alibaba "
                      + "amazonaws microsoft oracle ibm netflix codehaus jetbrains")
                  .split(" ")));

  private static final String[] RELOCATED = {".shaded.", ".shadow.", ".repackaged."};

  private Libraries() {}

  static boolean isJdk(String name) {
    return startsWithAny(name, JDK);
  }

  /**
   * Whether a class is a common library's. An app may live in a library's package, as samples do.
   */
  static boolean isForeign(String name, String mainClass) {
    for (String library : COMMON) {
      if (name.startsWith(library) && !mainClass.startsWith(library)) {
        return true;
      }
    }
    return isLauncher(name);
  }

  static boolean isLauncher(String name) {
    return isJdk(name) || startsWithAny(name, LAUNCHERS);
  }

  static boolean isRelocated(String name) {
    for (String mark : RELOCATED) {
      if (name.contains(mark)) {
        return true;
      }
    }
    return false;
  }

  /**
   * The widest package that is likely to belong to the author of a class, with a final dot: {@code
   * org.shop.} for {@code org.shop.web.Main}. Null if none is, as for {@code org.Main}.
   */
  static String rootPackage(String name) {
    String[] parts = name.split("\\.");
    String root = "";
    for (int i = 0; i < parts.length - 1; i++) {
      root += parts[i] + ".";
      boolean isShared = parts[i].length() <= 2 || SHARED.contains(parts[i]);
      if (!isShared && !Arrays.asList(COMMON).contains(root)) {
        return root;
      }
    }
    return null;
  }

  static boolean startsWithAny(String name, String... prefixes) {
    for (String prefix : prefixes) {
      if (name.startsWith(prefix)) {
        return true;
      }
    }
    return false;
  }
}
