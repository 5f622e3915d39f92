package tapfuzz.agent;

import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.security.CodeSource;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.objectweb.asm.ClassReader;

/** Tells the app's own classes from those of its libraries. */
final class AppClasses {
  private static final String[] OWN_FOLDERS = {"BOOT-INF/classes", "WEB-INF/classes"};
  private static final String[] AGENT = {"tapfuzz.agent.", "tapfuzz.runtime."};
  private static final int CONSTANT_CLASS = 7;

  private final Launch launch;
  private final boolean named;

  /** Packages whose classes are the app's wherever they lie, each with a final dot. */
  private final List<String> packages = new ArrayList<>();

  /** Further classes of the jar that holds the main class. */
  private final Set<String> beside = new HashSet<>();

  private final Set<String> measured = ConcurrentHashMap.newKeySet();

  /** {@code namedPackages} are the user's, and replace all that would be found otherwise. */
  AppClasses(Launch launch, List<String> namedPackages) {
    this.launch = launch;
    named = !namedPackages.isEmpty();
    for (String name : namedPackages) {
      packages.add(name + ".");
    }
    if (!named && !Libraries.isLauncher(launch.mainClass)) {
      addRoot(launch.mainClass);
      String mainFile = launch.mainClass.replace('.', '/') + ".class";
      for (File entry : launch.classPath) {
        if (readMainJar(entry, mainFile)) {
          break;
        }
      }
    }
  }

  /** Whether a class that is being loaded, named with slashes, is the app's. */
  boolean owns(String internalName, ProtectionDomain domain) {
    String name = internalName.replace('/', '.');
    if (Libraries.startsWithAny(name, AGENT)) {
      return false;
    }
    if (isInPackages(name)) {
      return named || !Libraries.isRelocated(name);
    }
    return !named && (beside.contains(name) || isInOwnPlace(name, domain));
  }

  void measured(String internalName) {
    measured.add(internalName.replace('/', '.'));
  }

  /** Whether a loaded class, named with dots, is the app's and was not generated. */
  boolean includes(String name) {
    return measured.contains(name);
  }

  /** Whether the class path has classes in the packages that the user named. */
  boolean namedPackagesExist() {
    for (File entry : named ? launch.classPath : Collections.<File>emptyList()) {
      for (String name : packages) {
        if (new File(entry, name.replace('.', '/')).isDirectory()) {
          return true;
        }
      }
      try (ZipFile jar = new ZipFile(entry)) {
        for (String name : classesOf(jar)) {
          if (isInPackages(name.replaceFirst("^(BOOT|WEB)-INF\\.classes\\.", ""))) {
            return true;
          }
        }
      } catch (IOException notAJar) {
        // The JVM skips such an entry too.
      }
    }
    return false;
  }

  private boolean isInPackages(String name) {
    for (String prefix : packages) {
      if (name.startsWith(prefix)) {
        return true;
      }
    }
    return false;
  }

  /** Libraries come in jars. A build's output folder, or a source file, holds the app. */
  private boolean isInOwnPlace(String name, ProtectionDomain domain) {
    CodeSource source = domain == null ? null : domain.getCodeSource();
    URL location = source == null ? null : source.getLocation();
    if (location == null) {
      return false;
    }
    String path = location.getPath();
    for (String folder : OWN_FOLDERS) {
      if (path.contains(folder)) {
        return true;
      }
    }
    boolean isLoose = path.endsWith("/") || path.endsWith(".java");
    return isLoose && location.getProtocol().equals("file") && !isForeign(name);
  }

  private boolean isForeign(String name) {
    return Libraries.isForeign(name, launch.mainClass);
  }

  private static String packageOf(String name) {
    return name.substring(0, name.lastIndexOf('.') + 1);
  }

  private void addRoot(String className) {
    String root = Libraries.rootPackage(className);
    if (root != null && !packages.contains(root)) {
      packages.add(root);
    }
  }

  /** Takes all classes of the main class's jar, unless it bundles libraries. False if not it. */
  private boolean readMainJar(File entry, String mainFile) {
    try (ZipFile jar = new ZipFile(entry)) {
      ZipEntry main = jar.getEntry(mainFile);
      if (main == null) {
        return false;
      }
      List<String> classes = classesOf(jar);
      boolean bundles = false;
      for (String name : classes) {
        bundles |= isForeign(name) && !isInPackages(name);
      }
      for (String name : classes) {
        if (!bundles || packageOf(name).equals(packageOf(launch.mainClass))) {
          beside.add(name);
        }
      }
      if (bundles && packages.isEmpty()) {
        addRootsUsedBy(new ClassReader(jar.getInputStream(main)));
      }
      return true;
    } catch (IOException | IllegalArgumentException unreadable) {
      return false;
    }
  }

  /** A main class in the default package has no package to go by, but it calls the app's code. */
  private void addRootsUsedBy(ClassReader main) {
    char[] buffer = new char[main.getMaxStringLength()];
    for (int i = 1; i < main.getItemCount(); i++) {
      int offset = main.getItem(i);
      if (offset > 0 && main.readByte(offset - 1) == CONSTANT_CLASS) {
        String name = main.readUTF8(offset, buffer).replace('/', '.');
        if (!name.startsWith("[") && !isForeign(name)) {
          addRoot(name);
        }
      }
    }
  }

  /** The classes in a jar, but for the loader that Spring Boot 1 put among the app's. */
  private static List<String> classesOf(ZipFile jar) {
    List<String> classes = new ArrayList<>();
    for (ZipEntry entry : Collections.list(jar.entries())) {
      String file = entry.getName();
      if (file.endsWith(".class") && !file.startsWith("org/springframework/boot/loader/")) {
        classes.add(file.substring(0, file.length() - ".class".length()).replace('/', '.'));
      }
    }
    return classes;
  }
}
