package tapfuzz.agent.database;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;

/**
 * The definitions in an SQL database. A {@link Dialect} fills it in, and then only {@link #bar}
 * changes it.
 */
final class Catalog {
  /** A sequence, or what numbers an identity column. */
  static final class Counter {
    final String name;

    /** The query that gives its state as one text. */
    final String reading;

    /** The statement that rewinds it is its state between these two. */
    final String before;

    final String after;

    /** The app may be holding a block of its numbers, which a rewind would hand out again. */
    boolean givesBlocks;

    /** The same holds of the app's connections, where nothing can make them give theirs up. */
    boolean isCached;

    Counter(String name, String reading, String before, String after) {
      this.name = name;
      this.reading = reading;
      this.before = before;
      this.after = after;
    }
  }

  final Map<String, Table> tables = new LinkedHashMap<>();
  final Map<String, Counter> counters = new LinkedHashMap<>();

  /**
   * In lower case: the routines that may write, views and partitions, and the server's other
   * databases.
   */
  final Set<String> routines = new HashSet<>();

  final Set<String> views = new HashSet<>();
  final Set<String> neighbours = new HashSet<>();

  /** In lower case too: tables whose rows lie in another database. */
  final Set<String> foreign = new HashSet<>();

  /** And those that our user may not write, whether or not it may read them. */
  final Set<String> barred = ConcurrentHashMap.newKeySet();

  String home;

  private final Map<String, List<Table>> tablesByWord = new HashMap<>();
  private final Map<String, List<Counter>> countersByWord = new HashMap<>();
  private final Map<Table, Integer> ranks = new HashMap<>();
  private final UnaryOperator<String> quote;

  Catalog(UnaryOperator<String> quote) {
    this.quote = quote;
  }

  static String word(String name) {
    return name.toLowerCase(Locale.ROOT);
  }

  String name(String schema, String bareName) {
    return schema.equals(home) ? bareName : schema + "." + bareName;
  }

  String quoted(String schema, String bareName) {
    return quote.apply(schema) + "." + quote.apply(bareName);
  }

  Table addTable(String schema, String bareName) {
    Table table = new Table(name(schema, bareName), bareName, quoted(schema, bareName));
    tables.put(table.name, table);
    tablesByWord.computeIfAbsent(word(bareName), w -> new ArrayList<>()).add(table);
    return table;
  }

  void bar(Table table) {
    table.isWritable = false;
    barred.add(word(table.bareName));
  }

  /** For one that we do not keep, a table that leads nowhere. */
  Table table(String schema, String bareName) {
    Table table = tables.get(name(schema, bareName));
    return table == null ? new Table(null, bareName, null) : table;
  }

  /** {@code bareName} is what a statement calls it, or null. */
  Counter add(Counter counter, String bareName) {
    counters.put(counter.name, counter);
    if (bareName != null) {
      countersByWord.computeIfAbsent(word(bareName), w -> new ArrayList<>()).add(counter);
    }
    return counter;
  }

  /** Columns come in their order. */
  void addKey(Table table, String name, boolean isPrimary, String column) {
    (isPrimary ? table.key : table.unique.computeIfAbsent(name, n -> new ArrayList<>()))
        .add(column);
  }

  void addLink(Table table, String name, String column, Table parent, String to, boolean cascades) {
    if (table.name != null && parent.name != null) {
      Table.ForeignKey link =
          table.foreignKeys.computeIfAbsent(name, n -> new Table.ForeignKey(parent, cascades));
      link.columns.add(column);
      link.references.add(to);
      parent.children.add(table);
    }
  }

  void finish(Engine engine) {
    Set<Table> begun = new HashSet<>();
    for (Table table : tables.values()) {
      rank(table, begun);
      for (Column column : table.columns) {
        if (column.fallback != null) {
          Change draws = Sql.of("select " + column.fallback, engine).change;
          countersIn(draws.names).forEach(counter -> table.counters.add(counter.name));
        }
      }
    }
  }

  private void rank(Table table, Set<Table> begun) {
    if (begun.add(table)) {
      table.foreignKeys.values().forEach(link -> rank(link.parent, begun));
      ranks.put(table, ranks.size());
    }
  }

  /** As far as cycles allow. */
  List<Table> parentsFirst(Collection<Table> some) {
    List<Table> sorted = new ArrayList<>(some);
    sorted.sort((a, b) -> ranks.get(a) - ranks.get(b));
    return sorted;
  }

  Set<Table> tablesIn(Set<String> words) {
    return among(tablesByWord, words);
  }

  Set<Counter> countersIn(Set<String> words) {
    return among(countersByWord, words);
  }

  /** The tables that a change to the rows of these may change in turn. */
  Set<Table> cascade(Collection<Table> from) {
    Set<Table> reached = new LinkedHashSet<>();
    List<Table> waiting = new ArrayList<>(from);
    while (!waiting.isEmpty()) {
      Table parent = waiting.remove(waiting.size() - 1);
      for (Table child : parent.children) {
        if (child.foreignKeys.values().stream().anyMatch(l -> l.cascades && l.parent == parent)
            && reached.add(child)) {
          waiting.add(child);
        }
      }
    }
    return reached;
  }

  private static <T> Set<T> among(Map<String, List<T>> index, Set<String> words) {
    Set<T> found = new LinkedHashSet<>();
    words.forEach(word -> found.addAll(index.getOrDefault(word, Collections.emptyList())));
    return found;
  }
}
