package tapfuzz.runtime.hooks;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Marks a public static void method that observes calls which the app makes.
 *
 * <p>Its parameters are: the call's result, if its kind runs after the call; the receiver, if there
 * is one; the call's arguments; and the id of the first outcome. {@code Object} may stand for any
 * reference type. A hook never throws, and never calls the app's code.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface Hook {
  /** When a hook runs, and which outcomes it reports. */
  enum Kind {
    /** After a call that gives a boolean: true, false. */
    TEST(true, 2),
    /** After a call that gives an order: less, equal, greater. */
    ORDER(true, 3),
    /** Before a call that may refuse its input: returns, throws. */
    PARSE(false, 2);

    public final boolean runsAfter;
    public final int outcomes;

    Kind(boolean runsAfter, int outcomes) {
      this.runsAfter = runsAfter;
      this.outcomes = outcomes;
    }
  }

  Kind kind();

  /** Instance methods, as in {@code java/lang/String.isEmpty()Z}. */
  String[] methods() default {};

  /** Static methods and constructors, which give the hook no receiver. */
  String[] functions() default {};
}
