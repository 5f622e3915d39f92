package api.support;

import io.restassured.specification.RequestSpecification;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Makes the app ready for each test, and gives it requests, set-up and credentials. */
@Execution(ExecutionMode.SAME_THREAD)
public abstract class ApiTest {
  private final Wire wire = new Wire();
  private Map<String, String> credentials = Map.of();

  @BeforeEach
  final void prepareApp() {
    credentials = Settings.isHosted() ? Tapfuzz.get().beginTest() : Map.of();
  }

  /** A request to the app. Nothing in it is encoded for you: see {@link Text#path}. */
  protected final RequestSpecification given() {
    return wire.request(Settings.url());
  }

  /** A request to the issuer that a step of the login goes to. */
  protected final RequestSpecification givenIssuer() {
    return wire.request(Settings.require("app.issuer"));
  }

  /** Puts these rows, a JSON array, into the app's database before the next request. */
  protected final void rows(String json) {
    wire.setUp("rows", json);
  }

  /** Has third parties give these replies, a JSON object, during the next request. */
  protected final void replies(String json) {
    wire.setUp("replies", json);
  }

  /** The value that the app has given a cookie since the login, or else the first. */
  protected final String latestCookie(String name, String first) {
    return wire.renewedCookie(name, first);
  }

  /** The environment variable of this name, or else what tapfuzz has for it. */
  protected final String credential(String name) {
    String value = Settings.secrets().get(name);
    if (value == null && name.startsWith("TAPFUZZ_USER") && Settings.canLogIn()) {
      credentials = credentials.isEmpty() ? Tapfuzz.get().beginTest() : credentials;
      value = credentials.get(name);
    }
    if (value == null) {
      throw new IllegalStateException("this test needs the environment variable " + name);
    }
    return value;
  }
}
