package tapfuzz.runtime;

import java.util.Collections;
import java.util.List;

/** Misses that a value of another form would mend. Their reader is {@code records.rs}. */
public final class Needs {
  /** In the order of {@code Source} on the Rust side. */
  public enum Source {
    QUERY,
    HEADER,
    COOKIE,
    BODY
  }

  /** Each of these may be reported 16 times for one target in one call. */
  public static final int WORK = 1 << 16;

  private Needs() {}

  /** A parser refused {@code text}. It takes {@code example}, and only what fits the pattern. */
  public static void parses(int id, String text, String example, String pattern) {
    if (Outcomes.affords(id, WORK)) {
      miss(id, Regular.distance(pattern, text), Log.PARSES, text, example);
    }
  }

  /** Matching the whole of {@code text} against the pattern did not give {@code wanted}. */
  public static void matches(int id, String text, String pattern, boolean wanted) {
    if (Outcomes.affords(id, WORK)) {
      int distance = wanted ? Regular.distance(pattern, text) : 1;
      miss(id, distance, Log.MATCHES | (wanted ? 1 << 16 : 0), text, pattern);
    }
  }

  /** {@code key} is none of {@code members}. The caller has asked whether it can afford this. */
  public static void member(int id, String key, List<String> members) {
    double least = Outcomes.FAR;
    for (String member : members) {
      least = Math.min(least, TextRelation.EQUALS.distance(key, member));
    }
    miss(id, Math.max(1, least), Log.MEMBER, key, join(members));
  }

  /** A value, as {@link Seen} describes it, has to fit a JSON Schema. */
  public static void fits(int id, String seen, String schema) {
    if (seen != null) {
      miss(id, 1, Log.FITS, seen, schema);
    }
  }

  /** The request lacks what the app asked it for. */
  public static void input(int id, Source source, String name) {
    miss(id, 1, Log.INPUT | source.ordinal() << 8, name, "");
  }

  /** In order, since that of a hash table may differ between runs. */
  static String join(List<String> texts) {
    Collections.sort(texts);
    StringBuilder joined = new StringBuilder();
    for (String text : texts) {
      if (text.length() <= Log.LONGEST_TEXT) {
        joined.append(text).append('\0');
      }
    }
    return joined.toString();
  }

  private static void miss(int id, double distance, int tag, String left, String right) {
    Log.miss(Target.of(id), Log.call(), distance, tag, left, right);
  }
}
