package tapfuzz;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.platform.engine.discovery.ClassNameFilter.excludeClassNamePatterns;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectPackage;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.util.Arrays;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.platform.launcher.LauncherDiscoveryRequest;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs all other tests again on each JDK home that {@code TAPFUZZ_TEST_JDKS} lists. */
class OtherJdksTest {
  @TestFactory
  Stream<DynamicTest> listedJdks() {
    return Arrays.stream(System.getenv().getOrDefault("TAPFUZZ_TEST_JDKS", "").split(":"))
        .filter(home -> !home.isEmpty())
        .map(home -> DynamicTest.dynamicTest(home, () -> runOn(home)));
  }

  private static void runOn(String home) throws Exception {
    String classPath = System.getProperty("java.class.path");
    ProcessBuilder java =
        new ProcessBuilder(
            home + "/bin/java",
            "-XX:TieredStopAtLevel=1",
            "-cp",
            classPath,
            OtherJdksTest.class.getName());
    Process process = java.redirectErrorStream(true).start();
    try (BufferedReader out = new BufferedReader(new InputStreamReader(process.getInputStream()))) {
      String report = out.lines().collect(Collectors.joining("\n"));
      assertEquals(0, process.waitFor(), report);
    }
  }

  public static void main(String[] args) {
    LauncherDiscoveryRequest request =
        LauncherDiscoveryRequestBuilder.request()
            .selectors(selectPackage("tapfuzz"))
            .filters(excludeClassNamePatterns(OtherJdksTest.class.getName()))
            .build();
    SummaryGeneratingListener listener = new SummaryGeneratingListener();
    LauncherFactory.create().execute(request, listener);
    TestExecutionSummary summary = listener.getSummary();
    summary.printFailuresTo(new PrintWriter(System.out, true));
    System.exit(
        summary.getTotalFailureCount() == 0 && summary.getTestsSucceededCount() > 0 ? 0 : 1);
  }
}
