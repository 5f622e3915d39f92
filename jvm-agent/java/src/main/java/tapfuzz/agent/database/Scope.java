package tapfuzz.agent.database;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.WeakHashMap;

/** The rows of one table that a test may have changed, so that a large one need not be read. */
final class Scope {
  private static final int MOST_KEYS = 16;

  private static final Map<Snapshot.Rows, NavigableMap<BigInteger, List<String>>> indexes =
      Collections.synchronizedMap(new WeakHashMap<>());

  private final Table table;
  private final Snapshot.Rows wanted;
  private final Set<Long> keys = new TreeSet<>();
  private boolean isWhole;
  private boolean hasGrown;

  Scope(Table table, Snapshot.Rows wanted) {
    this.table = table;
    this.wanted = wanted;
    isWhole = table.number() == null || wanted.all.isEmpty();
  }

  Scope widen() {
    isWhole = true;
    return this;
  }

  /** Takes in a change to this table alone. */
  void add(Change change) {
    if (change.kind == Change.Kind.INSERT) {
      hasGrown = true;
    } else if (!isWhole && table.number().name.equalsIgnoreCase(change.column)) {
      keys.add(change.value);
      isWhole = keys.size() > MOST_KEYS;
    } else {
      isWhole = true;
    }
  }

  /** A new row may have a key between two old ones, and only the count of rows then shows it. */
  boolean needsCount() {
    return !isWhole && hasGrown;
  }

  int count() {
    return wanted.all.size();
  }

  /** What to select, where no row comes twice. H2 would use no index if they were joined by OR. */
  List<String> conditions(Dialect dialect) {
    if (isWhole) {
      return Collections.singletonList("");
    }
    List<String> conditions = new ArrayList<>();
    String key = " WHERE " + dialect.quote(table.number().name);
    BigInteger last = index().lastKey();
    for (long value : keys) {
      if (!hasGrown || BigInteger.valueOf(value).compareTo(last) <= 0) {
        conditions.add(key + " = " + value);
      }
    }
    if (hasGrown) {
      conditions.add(key + " > " + last);
    }
    return conditions;
  }

  /** What the baseline has under the conditions. */
  List<List<String>> rows() {
    if (isWhole) {
      return wanted.all;
    }
    List<List<String>> rows = new ArrayList<>();
    keys.forEach(key -> rows.add(index().get(BigInteger.valueOf(key))));
    rows.removeIf(row -> row == null);
    return rows;
  }

  private NavigableMap<BigInteger, List<String>> index() {
    return indexes.computeIfAbsent(
        wanted,
        rows -> {
          int position = table.keyPositions().get(0);
          NavigableMap<BigInteger, List<String>> index = new TreeMap<>();
          rows.all.forEach(row -> index.put(new BigInteger(row.get(position)), row));
          return index;
        });
  }
}
