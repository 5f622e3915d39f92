package tapfuzz.agent.rewrite;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.ResultSet;
import java.util.Collections;
import java.util.Properties;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tapfuzz.runtime.Recording;

/** Whole libraries, from two compilers, as the JVM's own verifier sees them once rewritten. */
class VerifierTest {
  @ParameterizedTest
  @CsvSource({
    "org.h2., org.h2.Driver, 800",
    "kotlin., kotlin.Unit, 500",
    "com.fasterxml.jackson.databind., com.fasterxml.jackson.databind.JsonNode, 500"
  })
  void everyClassPasses(String prefix, Class<?> member, int least) throws Exception {
    new Recording();
    RewritingLoader loader = new RewritingLoader(prefix);
    File file = new File(member.getProtectionDomain().getCodeSource().getLocation().toURI());
    int verified = 0;
    try (ZipFile jar = new ZipFile(file)) {
      for (ZipEntry entry : Collections.list(jar.entries())) {
        String name = entry.getName().replace('/', '.');
        if (name.startsWith(prefix) && name.endsWith(".class")) {
          verified += verify(name.substring(0, name.length() - ".class".length()), loader) ? 1 : 0;
        }
      }
    }
    assertTrue(verified >= least && loader.rewritten >= least, verified + ", " + loader.rewritten);
  }

  @Test
  void aRewrittenDatabaseStillAnswers() throws Exception {
    Recording recording = new Recording();
    Class<?> h2 = new RewritingLoader("org.h2.").loadClass("org.h2.Driver");
    Driver driver = (Driver) h2.getConstructor().newInstance();
    String query = "SELECT SUM(x) FROM SYSTEM_RANGE(1, 100) WHERE x || '' LIKE '%7'";
    try (Connection connection = driver.connect("jdbc:h2:mem:", new Properties());
        ResultSet rows = connection.createStatement().executeQuery(query)) {
      assertTrue(rows.next());
      assertEquals(520, rows.getInt(1));
    }
    assertTrue(recording.records() > 1000);
  }

  /** Reflection links a class, and so verifies it. False if it needs an optional library. */
  private static boolean verify(String name, ClassLoader loader) throws ClassNotFoundException {
    try {
      loader.loadClass(name).getDeclaredMethods();
      return true;
    } catch (NoClassDefFoundError optional) {
      return false;
    }
  }
}
