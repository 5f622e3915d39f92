package tapfuzz.runtime;

/** Relations between numbers, in the order of the JVM's conditional jumps. */
public final class Relation {
  public static final int EQUAL = 0;
  public static final int NOT_EQUAL = 1;
  public static final int LESS = 2;
  public static final int GREATER_OR_EQUAL = 3;
  public static final int GREATER = 4;
  public static final int LESS_OR_EQUAL = 5;

  private Relation() {}

  public static int negate(int relation) {
    return relation ^ 1;
  }

  /** Whether it holds between operands whose comparison gave {@code order}. */
  static boolean holds(int relation, int order) {
    boolean base = relation < LESS ? order == 0 : relation < GREATER ? order < 0 : order > 0;
    return base == ((relation & 1) == 0);
  }

  static boolean isStrict(int relation) {
    return relation == LESS || relation == GREATER || relation == NOT_EQUAL;
  }
}
