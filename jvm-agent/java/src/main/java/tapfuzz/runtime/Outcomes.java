package tapfuzz.runtime;

/** How probes and hooks report an outcome that was taken, and how far off the others were. */
public final class Outcomes {
  /** The distance when the operands are not even of the right kind, such as null for a text. */
  public static final double FAR = 1e18;

  /** The steps that one target may spend on distances in one call. */
  private static final long WORK = 1 << 20;

  private static final int LEAST_WORK = 32;

  private Outcomes() {}

  public static void cover(int id) {
    Log.cover(Target.of(id), Log.call());
  }

  /** A miss that offers no hint. */
  public static void miss(int id, double distance) {
    Log.miss(Target.of(id), Log.call(), distance, Log.MISSED, 0, 0);
  }

  /** A miss because {@code left relation right} is false. */
  public static void missIntegers(int id, long left, int relation, long right) {
    long gap = left > right ? left - right : right - left;
    double size = gap >= 0 ? gap : gap + 0x1p64;
    // Times are cut to whole seconds, so two that differ may look the same.
    double distance = Math.max(Relation.isStrict(relation) ? size + 1 : size, 0.5);
    Log.miss(Target.of(id), Log.call(), distance, Log.INTEGERS | relation << 8, left, right);
  }

  /** The same for real numbers, of which {@code single} says that they were floats. */
  public static void missReals(int id, double left, int relation, double right, boolean single) {
    double gap = left == right ? 0 : Math.abs(left - right);
    double distance = gap < Double.MAX_VALUE ? Math.max(gap, Double.MIN_NORMAL) : Double.MAX_VALUE;
    int tag = (single ? Log.FLOATS : Log.DOUBLES) | relation << 8;
    long first = Double.doubleToRawLongBits(left);
    Log.miss(Target.of(id), Log.call(), distance, tag, first, Double.doubleToRawLongBits(right));
  }

  /** A miss because {@code subject.relation(argument)} did not give {@code wanted}. */
  public static void missTexts(
      int id, String subject, TextRelation relation, String argument, boolean wanted) {
    if (affords(id, relation.work(subject, argument))) {
      double distance = wanted ? Math.max(1, relation.distance(subject, argument)) : 1;
      int tag = Log.TEXTS | relation.code << 8 | (wanted ? 1 << 16 : 0);
      Log.miss(Target.of(id), Log.call(), distance, tag, subject, argument);
    }
  }

  /** Covers the first of two outcomes or else the second, and gives the id of the other. */
  public static int decide(boolean isFirst, int id) {
    cover(isFirst ? id : id + 1);
    return isFirst ? id + 1 : id;
  }

  /** The number of the call that this thread works for, or 0 if there is none. */
  public static long call() {
    long call = Log.call();
    return call <= Shared.START_UP || Requests.isLeftOver(call) ? 0 : call;
  }

  /**
   * Some hints could come at every turn, so they are given only until the target is first covered.
   */
  public static boolean wantsRareHint(int id) {
    return Target.of(id).covered == 0 && affords(id, Needs.WORK);
  }

  /** Whether the current call has reported a miss of the target. */
  public static boolean isMissed(int id) {
    return Target.of(id).missed == Log.call();
  }

  /** Whether the target may spend more work in this call. This keeps hot loops cheap. */
  public static boolean affords(int id, long work) {
    Target target = Target.of(id);
    long call = Log.call();
    if (call == Shared.IDLE) {
      return false;
    }
    if (target.charged != call) {
      target.charged = call;
      target.work = 0;
    }
    if (target.work >= WORK || Requests.isLeftOver(call)) {
      return false;
    }
    target.work += Math.max(work, LEAST_WORK);
    return true;
  }
}
