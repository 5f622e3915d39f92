package tapfuzz.agent;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.jar.JarFile;
import java.util.jar.Manifest;

/** How this JVM was started. */
final class Launch {
  private static final String[] BUILD_TOOLS = {
    "org.codehaus.plexus.classworlds.",
    "org.apache.maven.wrapper.",
    "org.mvndaemon.",
    "org.gradle.",
    "worker.org.gradle.",
    "org.jetbrains.kotlin.daemon."
  };

  final List<File> classPath = new ArrayList<>();

  /** The class whose main method the app's author wrote, or else the launcher. May be empty. */
  final String mainClass;

  /** The JVM joins its command with spaces, so a jar's path is known only from the class path. */
  Launch(String command, String path) {
    String[] entries = path.split(File.pathSeparator);
    for (String entry : entries) {
      classPath.add(new File(entry.isEmpty() ? "." : entry));
    }
    String first = entries.length == 0 ? "" : entries[0];
    String main;
    if ((command + " ").startsWith(first + " ") && new File(first).isFile()) {
      main = attribute(new File(first), "Main-Class");
    } else {
      main = command.split(" ", 2)[0];
      main = main.substring(main.indexOf('/') + 1);
    }
    for (File entry : classPath) {
      if (main.startsWith("org.springframework.boot.loader.")) {
        String start = attribute(entry, "Start-Class");
        main = start.isEmpty() ? main : start;
      }
    }
    mainClass = main.replace('/', '.');
  }

  static Launch current() {
    String command = System.getProperty("sun.java.command", "");
    String path = System.getProperty("java.class.path", "");
    // A module that names its own main class leaves only its name in the command.
    String module = System.getProperty("jdk.module.main");
    if (module != null && (command + " ").startsWith(module + " ")) {
      command = module + "/" + mainClassOf(module);
    }
    return new Launch(command, path);
  }

  static boolean isBuildTool() {
    return Libraries.startsWithAny(current().mainClass, BUILD_TOOLS);
  }

  /** By reflection, since modules are newer than the Java that the agent is compiled for. */
  private static String mainClassOf(String name) {
    try {
      Class<?> layer = Class.forName("java.lang.ModuleLayer");
      Object boot = layer.getMethod("boot").invoke(null);
      Object found = layer.getMethod("findModule", String.class).invoke(boot, name);
      Object main = found;
      for (String step : new String[] {"get", "getDescriptor", "mainClass", "get"}) {
        main = main.getClass().getMethod(step).invoke(main);
      }
      return (String) main;
    } catch (ReflectiveOperationException noMainClass) {
      return "";
    }
  }

  /** A main attribute of the manifest of a jar or directory, or else the empty string. */
  private static String attribute(File entry, String name) {
    try {
      Manifest manifest;
      if (entry.isDirectory()) {
        try (InputStream in = Files.newInputStream(entry.toPath().resolve(JarFile.MANIFEST_NAME))) {
          manifest = new Manifest(in);
        }
      } else {
        try (JarFile jar = new JarFile(entry, false)) {
          manifest = jar.getManifest();
        }
      }
      String value = manifest == null ? null : manifest.getMainAttributes().getValue(name);
      return value == null ? "" : value.trim();
    } catch (IOException unreadable) {
      return "";
    }
  }
}
