package tapfuzz.runtime.hooks;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Marks a public static method that observes other methods.
 *
 * <p>Its parameters are: the result, if its kind runs afterwards; the receiver, if there is one;
 * the arguments; and the id of the first outcome, if its kind has any. It applies to the overloads
 * that fit them, where {@code Object} stands for any reference type. A hook never throws, and never
 * calls the app's code.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface Hook {
  /** Where a hook runs, and which outcomes it reports. */
  enum Kind {
    /** After the app's call: true or found, false or missing. */
    TEST(false, true, 2),
    /** After the app's call: less, equal, greater. */
    ORDER(false, true, 3),
    /** Before the app's call, which may refuse its input: returns, throws. */
    PARSE(false, false, 2),
    /** Before the app's call. What it returns replaces the last argument that it takes. */
    ADJUST(false, false, 0),
    /** Inside a library's method, at its start, whoever called it. */
    ENTER(true, false, 0),
    /** Inside a library's method, as it returns. */
    LEAVE(true, true, 0),
    /** In place of the body of a library's method, which returns nothing. */
    REPLACE(true, false, 0);

    public final boolean isInside;
    public final boolean runsAfter;
    public final int outcomes;

    Kind(boolean isInside, boolean runsAfter, int outcomes) {
      this.isInside = isInside;
      this.runsAfter = runsAfter;
      this.outcomes = outcomes;
    }
  }

  Kind kind();

  /**
   * Instance methods, as in {@code java/util/{List,Set}.contains}. Braces list alternatives, and
   * the class {@code *} is any that no other hook names.
   */
  String[] methods() default {};

  /** Static methods and constructors, which give the hook no receiver. */
  String[] functions() default {};

  /** Whether overloads fit too that have further arguments after those which the hook takes. */
  boolean more() default false;
}
