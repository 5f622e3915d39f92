package tapfuzz.agent.database;

import java.io.Reader;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import tapfuzz.agent.database.Catalog.Counter;
import tapfuzz.runtime.Reflect;

/** PostgreSQL 12 and later. Every value travels in the server's own text form. */
final class PostgresDialect extends Dialect {
  private static final String OWN = "n.nspname !~ '^(pg_|information_schema$|_timescaledb)'";
  private static final String SCHEMA = " JOIN pg_namespace n ON n.oid = c.relnamespace";
  private static final String NAMED = "SELECT n.nspname AS s, c.relname AS t, ";

  private static final String RELATIONS =
      NAMED
          + "c.relkind, c.relispartition, has_schema_privilege(n.oid, 'USAGE') AS sees,"
          + " has_table_privilege(c.oid, 'DELETE, TRUNCATE')"
          + " OR has_any_column_privilege(c.oid, 'INSERT, UPDATE') AS writes,"
          + " has_table_privilege(c.oid, 'SELECT') AS reads, has_table_privilege(c.oid, 'INSERT')"
          + " AND has_table_privilege(c.oid, 'DELETE') AS mends"
          + (" FROM pg_class c" + SCHEMA + " WHERE c.relkind IN ('r', 'p', 'v', 'f') AND " + OWN)
          + " ORDER BY 1, 2";

  private static final String COLUMNS =
      NAMED
          + "a.attname, a.attnotnull OR y.typnotnull AS required, a.attidentity, a.attgenerated,"
          + " CASE WHEN y.typtype = 'd' THEN format_type(y.typbasetype, y.typtypmod)"
          + " ELSE format_type(a.atttypid, a.atttypmod) END AS type,"
          + " pg_get_expr(d.adbin, d.adrelid) AS fallback,"
          + " (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum"
          + " WHERE enumtypid IN (y.oid, y.typbasetype)) AS labels"
          + (" FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid" + SCHEMA)
          + " JOIN pg_type y ON y.oid = a.atttypid"
          + " LEFT JOIN pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum"
          + (" WHERE c.relkind IN ('r', 'p') AND a.attnum > 0 AND NOT a.attisdropped AND " + OWN)
          + " ORDER BY a.attnum";

  private static final String KEYS =
      NAMED
          + "i.indexrelid, i.indisprimary, a.attname"
          + (" FROM pg_index i JOIN pg_class c ON c.oid = i.indrelid" + SCHEMA)
          + " CROSS JOIN unnest(i.indkey::int2[]) WITH ORDINALITY k(number, place)"
          + " JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = k.number"
          + (" WHERE i.indisunique AND i.indexprs IS NULL AND k.place <= i.indnkeyatts AND " + OWN)
          + " ORDER BY i.indexrelid, k.place";

  private static final String LINKS =
      NAMED
          + "f.conname, f.convalidated, f.condeferrable, a.attname AS own, m.nspname AS ps,"
          + " p.relname AS pt, b.attname AS other, f.confupdtype NOT IN ('a', 'r') OR f.confdeltype"
          + " NOT IN ('a', 'r') AS cascades"
          + (" FROM pg_constraint f JOIN pg_class c ON c.oid = f.conrelid" + SCHEMA)
          + " JOIN pg_class p ON p.oid = f.confrelid JOIN pg_namespace m ON m.oid = p.relnamespace"
          + " CROSS JOIN unnest(f.conkey, f.confkey) WITH ORDINALITY k(own, other, place)"
          + " JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = k.own"
          + " JOIN pg_attribute b ON b.attrelid = p.oid AND b.attnum = k.other"
          + " WHERE f.contype = 'f' ORDER BY f.conname, k.place";

  private static final String CHECKS =
      NAMED
          + "k.conname, k.convalidated, pg_get_expr(k.conbin, k.conrelid) AS clause"
          + (" FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid" + SCHEMA)
          + " WHERE k.contype = 'c' ORDER BY k.conname";

  /**
   * A rule or an heir makes a write land elsewhere too, as a trigger may. They have no name here.
   */
  private static final String TRIGGERS =
      NAMED
          + "CASE WHEN pg_has_role(c.relowner, 'USAGE') THEN g.name ELSE '' END AS name FROM"
          + " (SELECT tgrelid, CASE WHEN tgenabled = 'O' THEN tgname::text ELSE '' END"
          + " FROM pg_trigger WHERE NOT tgisinternal AND tgenabled <> 'D'"
          + " UNION SELECT ev_class, '' FROM pg_rewrite"
          + " UNION SELECT inhparent, '' FROM pg_inherits JOIN pg_class h ON h.oid = inhrelid"
          + " WHERE NOT h.relispartition) g(owner, name)"
          + (" JOIN pg_class c ON c.oid = g.owner" + SCHEMA + " WHERE " + OWN);

  /** Tables whose rows lie where we do not look, as those of a TimescaleDB hypertable do. */
  private static final String SCATTERED =
      "SELECT m.nspname AS s, p.relname AS t FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid"
          + SCHEMA
          + " JOIN pg_class p ON p.oid = inhparent JOIN pg_namespace m ON m.oid = p.relnamespace"
          + (" WHERE p.relkind = 'r' AND NOT " + OWN);

  private static final String ROUTINES =
      "SELECT p.proname FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace"
          + (" JOIN pg_language l ON l.oid = p.prolang WHERE p.provolatile = 'v' AND " + OWN)
          + " AND l.lanname NOT IN ('c', 'internal')";

  private static final String SEQUENCES =
      NAMED
          + "c.oid, q.seqincrement, q.seqcache, m.nspname AS ps, p.relname AS pt"
          + (" FROM pg_sequence q JOIN pg_class c ON c.oid = q.seqrelid" + SCHEMA)
          + " LEFT JOIN pg_depend d ON d.classid = 'pg_class'::regclass AND d.objid = c.oid"
          + " AND d.deptype = 'i' LEFT JOIN pg_class p ON p.oid = d.refobjid"
          + " LEFT JOIN pg_namespace m ON m.oid = p.relnamespace"
          + (" WHERE " + OWN + " AND has_schema_privilege(n.oid, 'USAGE')")
          + " AND has_sequence_privilege(q.seqrelid, 'SELECT')"
          + " AND has_sequence_privilege(q.seqrelid, 'UPDATE') ORDER BY 1, 2";

  private boolean isSuperuser;
  private boolean firesTriggers;
  private final List<String> enablings = new ArrayList<>();

  PostgresDialect() {
    super(Engine.POSTGRESQL);
  }

  @Override
  String name(String url) {
    return serverName("postgresql", url, 5432);
  }

  @Override
  void prepare(Connection connection) throws SQLException {
    // With row security off, a table of which we would see only a part is an error.
    SqlStore.execute(
        connection,
        "SET row_security = off; SET TimeZone = 'UTC'; SET extra_float_digits = 3;"
            + " SET bytea_output = hex; SET lock_timeout = '10s'; SET statement_timeout = 0;"
            + " SET synchronize_seqscans = off; SET max_parallel_workers_per_gather = 0");
    connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
    isSuperuser = value(connection, "SHOW is_superuser").equals("on");
  }

  @Override
  boolean isReadOnly(Connection connection) throws SQLException {
    return isYes(value(connection, "SELECT current_setting('transaction_read_only')::bool"));
  }

  @Override
  void survey(Connection connection, Catalog catalog) throws SQLException {
    catalog.home = value(connection, "SELECT current_schema()");
    for (Map<String, String> row : query(connection, RELATIONS)) {
      String name = row.get("t");
      boolean isReadable = isYes(row.get("sees")) && isYes(row.get("reads"));
      if (row.get("relkind").equals("f")) {
        catalog.foreign.add(Catalog.word(name));
      } else if (row.get("relkind").equals("v") || isYes(row.get("relispartition"))) {
        catalog.views.add(Catalog.word(name));
      } else if (isReadable) {
        Table table = catalog.addTable(row.get("s"), name);
        table.source = (row.get("relkind").equals("r") ? "ONLY " : "") + table.quoted;
        if (!isYes(row.get("mends"))) {
          catalog.bar(table);
        }
      } else {
        catalog.barred.add(Catalog.word(name));
      }
    }
    for (Map<String, String> row : query(connection, COLUMNS)) {
      catalog.table(row.get("s"), row.get("t")).add(column(row));
    }
    for (Map<String, String> row : query(connection, KEYS)) {
      Table table = catalog.table(row.get("s"), row.get("t"));
      catalog.addKey(
          table, row.get("indexrelid"), isYes(row.get("indisprimary")), row.get("attname"));
    }
    for (Map<String, String> row : query(connection, LINKS)) {
      Table table = catalog.table(row.get("s"), row.get("t"));
      Table parent = catalog.table(row.get("ps"), row.get("pt"));
      boolean cascades = isYes(row.get("cascades"));
      catalog.addLink(
          table, row.get("conname"), row.get("own"), parent, row.get("other"), cascades);
    }
    for (Map<String, String> row : query(connection, CHECKS)) {
      catalog.table(row.get("s"), row.get("t")).checks.add(row.get("clause"));
    }
    for (Map<String, String> row : query(connection, TRIGGERS)) {
      catalog.table(row.get("s"), row.get("t")).triggers.add(row.get("name"));
    }
    query(connection, ROUTINES)
        .forEach(row -> catalog.routines.add(Catalog.word(row.get("proname"))));
    query(connection, SEQUENCES).forEach(row -> addSequence(catalog, row));
    addLargeObjects(catalog);
  }

  @Override
  void vet(Connection connection, Catalog catalog) throws SQLException {
    for (Map<String, String> row : query(connection, RELATIONS)) {
      boolean isTable = row.get("relkind").matches("[rp]") && !isYes(row.get("relispartition"));
      if (isTable && isYes(row.get("sees")) && isYes(row.get("writes")) && !isKept(catalog, row)) {
        throw new SQLException(
            "its user may write to " + row.get("t") + ", but lacks SELECT, INSERT or DELETE on it");
      }
    }
    for (Map<String, String> row : query(connection, SCATTERED)) {
      if (isKept(catalog, row)) {
        throw new SQLException("the rows of " + row.get("t") + " are in an extension's own tables");
      }
    }
    for (Map<String, String> row : query(connection, CHECKS)) {
      requireValid(connection, catalog, row, "NOT (" + row.get("clause") + ")");
    }
    for (Map<String, String> row : query(connection, LINKS)) {
      Table table = catalog.table(row.get("s"), row.get("t"));
      Table parent = catalog.table(row.get("ps"), row.get("pt"));
      boolean isHidden = table.name == null && catalog.barred.contains(Catalog.word(row.get("t")));
      if (isHidden && isYes(row.get("cascades")) && parent.name != null && parent.isWritable) {
        throw Rights.cascades(parent.name, row.get("t"));
      }
      Table.ForeignKey link = table.foreignKeys.get(row.get("conname"));
      if (link != null && !isSuperuser) {
        String own = "(" + quoted(link.columns) + ")";
        String theirs = "(SELECT " + quoted(link.references) + " FROM " + link.parent.source + ")";
        requireValid(
            connection,
            catalog,
            row,
            own + " IS NOT NULL AND (" + own + " IN " + theirs + ") IS NOT TRUE");
      }
    }
  }

  private static boolean isKept(Catalog catalog, Map<String, String> row) {
    Table table = catalog.table(row.get("s"), row.get("t"));
    return table.name != null && table.isWritable;
  }

  /** Rows that are older than a constraint may break it, and could then not be inserted again. */
  private static void requireValid(
      Connection connection, Catalog catalog, Map<String, String> constraint, String breach)
      throws SQLException {
    if (!isYes(constraint.get("convalidated")) && isKept(catalog, constraint)) {
      Table table = catalog.table(constraint.get("s"), constraint.get("t"));
      if (value(connection, "SELECT 1 FROM " + table.source + " WHERE " + breach + " LIMIT 1")
          != null) {
        throw new SQLException(
            ("rows of " + table.name + " break its NOT VALID constraint ")
                + (constraint.get("conname") + ", and could not be put back"));
      }
    }
  }

  private String quoted(List<String> names) {
    return names.stream().map(this::quote).collect(Collectors.joining(", "));
  }

  private static Column column(Map<String, String> row) {
    Column column = new Column(row.get("attname"), row.get("type"));
    column.isNullable = !isYes(row.get("required"));
    column.isIdentity = row.get("attidentity").matches("[ad]");
    column.isComputed = row.get("attgenerated").matches("[sv]");
    column.fallback = row.get("fallback");
    if (row.get("labels") != null) {
      column.kind = Column.Kind.TEXT;
      ((List<?>) JsonReader.read(row.get("labels"))).forEach(v -> column.values.add((String) v));
    }
    return column;
  }

  private static void addSequence(Catalog catalog, Map<String, String> row) {
    String schema = row.get("s");
    String reading =
        "SELECT last_value || ', ' || is_called FROM " + catalog.quoted(schema, row.get("t"));
    String before = "SELECT setval(" + row.get("oid") + "::oid::regclass, ";
    Counter counter = new Counter(catalog.name(schema, row.get("t")), reading, before, ")");
    catalog.add(counter, row.get("t")).givesBlocks = isBlock(row.get("seqincrement"));
    counter.isCached = isBlock(row.get("seqcache"));
    if (row.get("pt") != null) {
      catalog.table(row.get("ps"), row.get("pt")).counters.add(counter.name);
    }
  }

  /** Hibernate keeps a {@code @Lob} in one. */
  private static void addLargeObjects(Catalog catalog) {
    Table table = catalog.addTable("pg_catalog", "pg_largeobject");
    table.source =
        "(SELECT oid, lo_get(oid) AS data FROM pg_largeobject_metadata"
            + " WHERE pg_has_role(lomowner, 'USAGE') ORDER BY oid) objects";
    table.add(new Column("oid", "oid"));
    table.add(new Column("data", "bytea"));
    table.key.add("oid");
    table.adding = "SELECT lo_from_bytea(?, ?)";
    table.taking = "SELECT lo_unlink(?)";
  }

  @Override
  boolean suspend(Connection connection, Collection<Table> tables) throws SQLException {
    firesTriggers = tables.stream().anyMatch(table -> table.triggers.contains(""));
    if (isSuperuser) {
      SqlStore.execute(connection, "SET LOCAL session_replication_role = replica");
      return true;
    }
    for (Table table : tables) {
      for (String trigger : table.triggers) {
        if (!trigger.isEmpty()) {
          String alter = "ALTER TABLE " + table.source;
          SqlStore.execute(connection, alter + " DISABLE TRIGGER " + quote(trigger));
          enablings.add(alter + " ENABLE TRIGGER " + quote(trigger));
        }
      }
    }
    SqlStore.execute(connection, "SET CONSTRAINTS ALL DEFERRED");
    return false;
  }

  @Override
  boolean firesTriggers() {
    return firesTriggers;
  }

  @Override
  void beforeCommit(Connection connection) throws SQLException {
    if (!enablings.isEmpty()) {
      SqlStore.execute(
          connection, "SET CONSTRAINTS ALL IMMEDIATE; " + String.join("; ", enablings));
    }
  }

  @Override
  void resume(Connection connection) {
    enablings.clear();
  }

  @Override
  String selection(Column column) {
    return quote(column.name) + "::text";
  }

  @Override
  String overriding(Table table) {
    return " OVERRIDING SYSTEM VALUE";
  }

  @Override
  String read(ResultSet rows, int position, Column column) throws SQLException {
    String text = rows.getString(position);
    return text != null && isBinary(column) ? text.substring("\\x".length()) : text;
  }

  @Override
  boolean isBinary(Column column) {
    return column.type.equals("bytea");
  }

  @Override
  void bind(PreparedStatement statement, int position, Column column, String text)
      throws SQLException {
    statement.setObject(position, written(column, text), Types.OTHER);
  }

  private String written(Column column, String text) {
    return text != null && isBinary(column) ? "\\x" + text : text;
  }

  /** Only a copy into a table that was just truncated is sure to keep the rows in order. */
  @Override
  void refill(Mender mender, List<Table> tables, Snapshot wanted) throws Exception {
    Set<Table> all = new LinkedHashSet<>(tables);
    all.removeIf(table -> table.adding != null);
    for (int known = 0; known != all.size(); ) {
      known = all.size();
      new ArrayList<>(all).forEach(table -> all.addAll(table.children));
    }
    if (all.isEmpty() || all.stream().anyMatch(table -> !wanted.tables.containsKey(table.name))) {
      return;
    }
    Connection connection = mender.connection;
    String names = all.stream().map(table -> table.source).collect(Collectors.joining(", "));
    SqlStore.execute(connection, "TRUNCATE " + names);
    if (!mender.isUnchecked()) {
      deferCircles(connection, mender.catalog, all);
    }
    Object copier = Reflect.call(connection, "getCopyAPI");
    for (Table table : mender.catalog.parentsFirst(all)) {
      StringBuilder text = new StringBuilder();
      for (List<String> row : wanted.tables.get(table.name).all) {
        for (int i = 0; i < row.size(); i++) {
          text.append(i == 0 ? "" : "\t").append(escaped(written(table.stored.get(i), row.get(i))));
        }
        text.append('\n');
      }
      String copy = "COPY " + table.quoted + " (" + list(table.stored) + ") FROM STDIN";
      copier
          .getClass()
          .getMethod("copyIn", String.class, Reader.class)
          .invoke(copier, copy, new StringReader(text.toString()));
    }
  }

  /** Lets a table be filled before one that it refers to, until the commit. It takes the owner. */
  private void deferCircles(Connection connection, Catalog catalog, Set<Table> tables)
      throws SQLException {
    List<Table> order = catalog.parentsFirst(tables);
    for (Map<String, String> row : query(connection, LINKS)) {
      Table table = catalog.table(row.get("s"), row.get("t"));
      Table parent = catalog.table(row.get("ps"), row.get("pt"));
      if (tables.contains(table)
          && order.indexOf(parent) > order.indexOf(table)
          && !isYes(row.get("condeferrable"))) {
        String alter =
            "ALTER TABLE " + table.quoted + " ALTER CONSTRAINT " + quote(row.get("conname"));
        SqlStore.execute(connection, alter + " DEFERRABLE INITIALLY DEFERRED");
        enablings.add(alter + " NOT DEFERRABLE");
      }
    }
  }

  private static String escaped(String text) {
    return text == null
        ? "\\N"
        : text.replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n").replace("\r", "\\r");
  }
}
