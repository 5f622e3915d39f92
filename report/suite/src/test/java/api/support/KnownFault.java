package api.support;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.net.ConnectException;
import java.net.SocketException;
import org.apache.http.ConnectionClosedException;
import org.apache.http.MalformedChunkCodingException;
import org.apache.http.NoHttpResponseException;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;
import org.opentest4j.TestAbortedException;

/**
 * A test that fails for as long as the app has a fault. It runs, and its failure counts as a skip
 * unless {@code -Dfaults=fail} is given. Take the mark off once the fault is mended.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
@ExtendWith(KnownFault.Handler.class)
public @interface KnownFault {
  /** What the fault is. */
  String value();

  /** Turns the failure into a skip. */
  final class Handler implements TestExecutionExceptionHandler {
    @Override
    public void handleTestExecutionException(ExtensionContext context, Throwable failure)
        throws Throwable {
      boolean isOfApp =
          failure instanceof AssertionError
              || failure instanceof NoHttpResponseException
              || failure instanceof ConnectionClosedException
              || failure instanceof MalformedChunkCodingException
              || (failure instanceof SocketException && !(failure instanceof ConnectException));
      if (!isOfApp || Settings.get("faults").equals("fail")) {
        throw failure;
      }
      String fault = context.getRequiredTestMethod().getAnnotation(KnownFault.class).value();
      throw new TestAbortedException("known fault: " + fault, failure);
    }
  }
}
