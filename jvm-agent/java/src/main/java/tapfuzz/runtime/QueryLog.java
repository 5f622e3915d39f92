package tapfuzz.runtime;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** The queries of the current call. Their reader is {@code records.rs}. */
public final class QueryLog {
  private static final int MOST = 64;

  /** A loop may run one statement for each row of another. */
  private static final int MOST_OF_ONE_TEXT = 4;

  private static final Map<String, Set<String>> SEEN = new HashMap<>();
  private static long logged;
  private static int count;

  private QueryLog() {}

  /** {@code values} gives those that are bound, as a JSON array. */
  public static synchronized void add(
      String text, boolean isSql, boolean found, Supplier<String> values) {
    long call = Log.call();
    if (call == Shared.IDLE || Requests.isLeftOver(call)) {
      return;
    }
    if (call != logged) {
      SEEN.clear();
      count = 0;
      logged = call;
    }
    Set<String> seen = count < MOST ? SEEN.computeIfAbsent(text, key -> new HashSet<>()) : null;
    if (seen != null && seen.size() < MOST_OF_ONE_TEXT) {
      String bound = values.get();
      if (seen.add(bound)) {
        count++;
        Log.note(call, Log.QUERY | (isSql ? 1 << 8 : 0) | (found ? 1 << 16 : 0), text, bound);
      }
    }
  }
}
