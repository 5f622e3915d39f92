package api.support;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;

/** A test that is skipped against an app which tapfuzz has not started. */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
@ExtendWith(NeedsTapfuzz.Condition.class)
public @interface NeedsTapfuzz {
  /** What it needs tapfuzz for. */
  String value();

  /** Does the skipping. */
  final class Condition implements ExecutionCondition {
    @Override
    public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
      String need = context.getRequiredTestMethod().getAnnotation(NeedsTapfuzz.class).value();
      return Settings.isHosted()
          ? ConditionEvaluationResult.enabled("tapfuzz starts the app")
          : ConditionEvaluationResult.disabled("it needs tapfuzz for " + need);
    }
  }
}
