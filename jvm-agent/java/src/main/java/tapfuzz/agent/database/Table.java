package tapfuzz.agent.database;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import tapfuzz.runtime.schema.Json;

/** An SQL table. A {@link Dialect} fills it in. */
final class Table {
  static final class ForeignKey {
    final List<String> columns = new ArrayList<>();
    final List<String> references = new ArrayList<>();
    final Table parent;

    /** A change to the parent changes this table. */
    final boolean cascades;

    ForeignKey(Table parent, boolean cascades) {
      this.parent = parent;
      this.cascades = cascades;
    }
  }

  /** As tapfuzz knows it. */
  final String name;

  /** Without its schema. */
  final String bareName;

  /** As SQL names it. */
  final String quoted;

  final List<Column> columns = new ArrayList<>();

  /** The columns of a row, which are those that are not computed. */
  final List<Column> stored = new ArrayList<>();

  final List<String> key = new ArrayList<>();
  final Map<String, List<String>> unique = new LinkedHashMap<>();
  final Map<String, ForeignKey> foreignKeys = new LinkedHashMap<>();
  final List<String> checks = new ArrayList<>();
  final List<String> triggers = new ArrayList<>();

  /** Those that an insert draws from. */
  final Set<String> counters = new HashSet<>();

  /** The tables that have a foreign key to this one. */
  final Set<Table> children = new HashSet<>();

  /** What stands after {@code FROM} to mean this table's own rows. */
  String source;

  boolean hasTransactions = true;

  /** Whether our user may change its rows. If not, it is only read. */
  boolean isWritable = true;

  /** For what only we see as a table: the statements that add a row, and take one by its key. */
  String adding;

  String taking;

  Table(String name, String bareName, String quoted) {
    this.name = name;
    this.bareName = bareName;
    this.quoted = quoted;
    this.source = quoted;
  }

  void add(Column column) {
    columns.add(column);
    if (!column.isComputed) {
      stored.add(column);
    }
  }

  /** By its exact name, or else in any case. Null if there is none. */
  Column column(String wanted) {
    Column near = null;
    for (Column column : columns) {
      if (column.name.equals(wanted)) {
        return column;
      }
      near = column.name.equalsIgnoreCase(wanted) ? column : near;
    }
    return near;
  }

  /** Where a row has its key. Empty unless it has all of one. */
  List<Integer> keyPositions() {
    List<Integer> positions = new ArrayList<>();
    key.forEach(column -> positions.add(stored.indexOf(column(column))));
    return positions.contains(-1) ? new ArrayList<>() : positions;
  }

  /** The key, if that is one column of whole numbers. */
  Column number() {
    Column column = keyPositions().size() == 1 ? column(key.get(0)) : null;
    return column != null && column.kind == Column.Kind.INTEGER ? column : null;
  }

  String shape() {
    return stored.stream().map(c -> c.name + " " + c.type).collect(Collectors.joining(", "));
  }

  Map<String, Object> describe(Engine engine) {
    List<Object> links = new ArrayList<>();
    for (ForeignKey link : foreignKeys.values()) {
      links.add(
          Json.object(
              "columns", link.columns, "table", link.parent.name, "references", link.references));
    }
    Map<String, Object> description = Json.object("name", name, "engine", engine.name());
    description.put("columns", columns.stream().map(Column::describe).collect(Collectors.toList()));
    description.put("primary_key", key);
    description.put("unique", unique.values());
    description.put("foreign_keys", links);
    description.put("checks", checks);
    return description;
  }
}
