package tapfuzz.agent.database;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The contents of a database. Each value is a text from which the database makes it again. */
final class Snapshot {
  /** One table's, in the order in which the database gave them. They never change. */
  static final class Rows {
    /** The definition that they were read under. */
    final String shape;

    final List<List<String>> all;

    Rows(String shape, List<List<String>> all) {
      this.shape = shape;
      this.all = all;
    }
  }

  /** Stops a read before it fills the app's heap. */
  static final class Allowance {
    private static final int PER_VALUE = 48;

    private final long limit;
    private long used;

    Allowance(long limit) {
      this.limit = limit;
    }

    List<String> take(List<String> row) {
      for (String value : row) {
        used += PER_VALUE + (value == null ? 0 : value.length());
      }
      if (used > limit) {
        throw new IllegalStateException(
            "a copy takes more than "
                + limit
                + " bytes; use a smaller database, or raise agent.max_database and the app's -Xmx");
      }
      return row;
    }
  }

  final Map<String, Rows> tables = new LinkedHashMap<>();

  /** Where each sequence and identity column stands. */
  final Map<String, String> counters = new LinkedHashMap<>();

  /** The rows of {@code these} that are left when each of {@code those} has taken one away. */
  static List<List<String>> minus(List<List<String>> these, List<List<String>> those) {
    List<List<String>> left = new ArrayList<>();
    if (!these.equals(those)) {
      Map<List<String>, Integer> counts = new HashMap<>();
      those.forEach(row -> counts.merge(row, 1, Integer::sum));
      for (List<String> row : these) {
        if (counts.merge(row, -1, Integer::sum) < 0) {
          left.add(row);
        }
      }
    }
    return left;
  }

  /** The tables of ours whose rows the other lacks or has more of. */
  List<String> differences(Snapshot other) {
    List<String> names = new ArrayList<>();
    tables.forEach(
        (name, own) -> {
          Rows rows = other.tables.get(name);
          if (rows == null
              || rows.all.size() != own.all.size()
              || !minus(own.all, rows.all).isEmpty()) {
            names.add(name);
          }
        });
    return names;
  }
}
