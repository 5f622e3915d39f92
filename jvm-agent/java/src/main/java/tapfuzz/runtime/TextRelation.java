package tapfuzz.runtime;

/** Relations between texts, and how far two texts are from each. */
public enum TextRelation {
  EQUALS(0),
  EQUALS_IGNORING_CASE(0),
  STARTS_WITH(1),
  ENDS_WITH(2),
  CONTAINS(3);

  /** The cost of a missing or surplus character, which is more than that of any wrong one. */
  public static final int GAP = 1 << 16;

  /** The relation that hints name. */
  final int code;

  TextRelation(int code) {
    this.code = code;
  }

  /** About how many steps {@link #distance} takes. */
  long work(String subject, String argument) {
    long shorter = Math.min(subject.length(), argument.length());
    return this == CONTAINS ? shorter * placements(subject, argument) : shorter;
  }

  /** The sum of the differences between characters that have to match. */
  long distance(String subject, String argument) {
    int surplus = subject.length() - argument.length();
    if (this == EQUALS || this == EQUALS_IGNORING_CASE || surplus < 0) {
      return (long) GAP * Math.abs(surplus) + differences(subject, 0, argument, Long.MAX_VALUE);
    }
    if (this != CONTAINS) {
      return differences(subject, this == ENDS_WITH ? surplus : 0, argument, Long.MAX_VALUE);
    }
    long least = Long.MAX_VALUE;
    for (int start = placements(subject, argument) - 1; start >= 0; start--) {
      least = Math.min(least, differences(subject, start, argument, least));
    }
    return least;
  }

  private static int placements(String subject, String argument) {
    return Math.max(1, Math.min(subject.length() - argument.length() + 1, Log.LONGEST_TEXT));
  }

  private long differences(String subject, int start, String argument, long enough) {
    int length = Math.min(subject.length() - start, argument.length());
    long sum = 0;
    for (int i = 0; i < length && sum < enough; i++) {
      sum += Math.abs(fold(subject.charAt(start + i)) - fold(argument.charAt(i)));
    }
    return sum;
  }

  private char fold(char c) {
    return this == EQUALS_IGNORING_CASE ? Character.toLowerCase(Character.toUpperCase(c)) : c;
  }
}
