package tapfuzz.agent;

import java.io.BufferedOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.util.Collections;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Where the JVM starts the agent. Nothing here may load a class of the runtime. */
public final class Premain {
  /** A launcher may pass the option on while the environment still holds it. */
  private static boolean started;

  private Premain() {}

  /** Without {@code options}, which give the {@link Settings}, nothing happens. */
  public static void premain(String options, Instrumentation instrumentation) {
    if (options == null || options.isEmpty() || started || isOverruled(options)) {
      return;
    }
    started = true;
    try {
      Settings settings = Settings.of(options);
      if (settings.isForFuzzing() && Launch.isBuildTool()) {
        return;
      }
      File runtime = settings.newFile(".jar");
      extractRuntime(runtime);
      instrumentation.appendToBootstrapClassLoaderSearch(new JarFile(runtime));
      if (settings.isForFuzzing()) {
        Installer.install(settings, instrumentation);
      } else {
        Redirection.install(instrumentation);
      }
    } catch (Exception | LinkageError failure) {
      // To carry on would be to run the app with its outbound connections unguarded.
      Object cause = failure.getClass() == IOException.class ? failure.getMessage() : failure;
      System.err.println("error: the tapfuzz agent could not start: " + cause);
      Runtime.getRuntime().halt(1);
    }
  }

  /** Where one tapfuzz runs another, the inner one comes last, and has the JVM. */
  private static boolean isOverruled(String options) {
    String all = String.valueOf(System.getenv("JAVA_TOOL_OPTIONS"));
    return all.contains(options)
        && all.lastIndexOf("tapfuzz-agent.jar=") > all.lastIndexOf(options);
  }

  /** Copies the classes that rewritten code calls, so that every class loader can be given them. */
  private static void extractRuntime(File to) throws Exception {
    File own = new File(Premain.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    try (JarFile jar = new JarFile(own);
        ZipOutputStream out =
            new ZipOutputStream(new BufferedOutputStream(Files.newOutputStream(to.toPath())))) {
      for (JarEntry entry : Collections.list(jar.entries())) {
        if (entry.getName().startsWith("tapfuzz/runtime/")) {
          out.putNextEntry(new ZipEntry(entry.getName()));
          copy(jar.getInputStream(entry), out);
        }
      }
    }
  }

  private static void copy(InputStream in, ZipOutputStream out) throws IOException {
    byte[] buffer = new byte[8192];
    for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
      out.write(buffer, 0, count);
    }
  }
}
