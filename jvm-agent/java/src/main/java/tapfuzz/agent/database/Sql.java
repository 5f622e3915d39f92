package tapfuzz.agent.database;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tapfuzz.agent.database.Change.Kind;

/**
 * What a text of SQL may write, told from its words alone. It errs towards too much, so no dialect
 * has to be parsed, and a statement that we do not understand only makes a restore slower.
 */
final class Sql {
  private static final Set<String> READS =
      set("select with values table show explain describe desc");
  private static final Set<String> CONTROLS =
      set(
          "set reset begin start commit end rollback abort savepoint release use lock unlock listen"
              + " unlisten notify discard deallocate declare fetch close analyze checkpoint");
  private static final Set<String> WRITES = set("insert update delete merge replace truncate");
  static final Set<String> ADDS = set("insert merge replace truncate");
  private static final Set<String> DEFINES = set("create alter drop rename comment grant revoke");
  private static final Set<String> COUNTS = set("nextval setval");
  private static final Set<String> ADVISORY_LOCKS =
      set(
          "pg_advisory_lock pg_try_advisory_lock pg_advisory_lock_shared"
              + " pg_try_advisory_lock_shared");

  private static final Pattern NEW_TABLE =
      Pattern.compile(
          "create (?:\\w+ ){0,3}?table (?:if not exists )?(?:\\S+ \\. )*(\\S+)(?: .*)?",
          Pattern.DOTALL);

  /** An update or delete whose condition begins with an equality that nothing widens. */
  private static final Pattern ONE_ROW =
      Pattern.compile(
          "((?:update|delete) .*? where (?:\\S+ \\. ){0,2}(\\S+) = )(\\?|\\d{1,18})(?: and .*)?");

  /** The words between a verb that writes and its table. */
  private static final Set<String> LEADS =
      set("into from table only ignore low_priority high_priority delayed quick");

  /** After one of these, such a verb has no table of its own. */
  private static final Set<String> CLAUSES = set("for key do then on or .");

  private static final Set<String> WIDENS = set("or xor | select join using case");
  private static final int MOST_KNOWN = 4096;
  private static final int LONGEST_KNOWN = 16 << 10;
  private static final Map<String, Sql> known = new ConcurrentHashMap<>();

  /** Whatever values are bound. */
  final Change change;

  /** The names that stand before a dot. */
  final Set<String> qualifiers = new HashSet<>();

  /** The tables that it is sure to write, without their schemas. */
  final Set<String> targets = new HashSet<>();

  boolean beginsTransaction;
  boolean endsTransaction;

  /** What frees the lock that it takes for the life of the connection, if it takes one. */
  String unlock;

  private String keyColumn;
  private Long keyLiteral;
  private int keyParameter = -1;

  static Sql of(String text, Engine engine) {
    if (text.length() > LONGEST_KNOWN) {
      return new Sql(text, engine);
    }
    if (known.size() > MOST_KNOWN) {
      known.clear();
    }
    return known.computeIfAbsent(engine.ordinal() + text, key -> new Sql(text, engine));
  }

  private Sql(String text, Engine engine) {
    Words words = new Words(text, engine);
    Set<String> names = new HashSet<>();
    Set<String> claims = new HashSet<>();
    Set<Kind> kinds = new HashSet<>();
    for (List<String> statement : words.statements) {
      names.addAll(statement);
      Kind kind = kind(statement, claims);
      kinds.add(kind);
      if (kind == Kind.INSERT || kind == Kind.WRITE || statement.get(0).equals("truncate")) {
        noteTargets(statement);
      }
      noteControl(statement, engine);
      for (int i = 1; i < statement.size(); i++) {
        if (statement.get(i).equals(".")) {
          qualifiers.add(statement.get(i - 1));
        }
      }
    }
    if (!Collections.disjoint(names, COUNTS)) {
      // PostgreSQL names a sequence in a string.
      for (String literal : words.literals) {
        new Words(literal, engine).statements.forEach(names::addAll);
      }
    }
    kinds.add(unlock == null ? Kind.NONE : Kind.COUNT);
    Kind kind = Collections.max(kinds);
    change = new Change(kind, names, claims, null, null);
    if (kind == Kind.WRITE && words.statements.size() == 1) {
      noteKey(words.statements.get(0));
    }
  }

  /** With these values bound. A batch has none. */
  Change change(List<Object> values) {
    Object key =
        keyParameter >= 0 && keyParameter < values.size() ? values.get(keyParameter) : null;
    boolean isWhole = key instanceof Long || key instanceof Integer || key instanceof Short;
    Long value = isWhole ? Long.valueOf(((Number) key).longValue()) : keyLiteral;
    return value == null
        ? change
        : new Change(change.kind, change.names, change.claims, keyColumn, value);
  }

  private static Kind kind(List<String> statement, Set<String> claims) {
    String verb = verb(statement);
    if (DEFINES.contains(verb)) {
      return definition(verb, statement, claims);
    }
    // In MariaDB these may wrap a write: SET STATEMENT, ANALYZE and BEGIN NOT ATOMIC.
    if (CONTROLS.contains(verb) && Collections.disjoint(statement, WRITES)) {
      return Kind.NONE;
    }
    boolean reads = READS.contains(verb) || verb.equals("declare");
    Set<String> writes = new HashSet<>();
    boolean counts = false;
    for (int i = 0; i < statement.size(); i++) {
      String word = statement.get(i);
      String before = i == 0 ? "" : statement.get(i - 1);
      boolean isCall = i + 1 < statement.size() && statement.get(i + 1).equals("(");
      boolean isLock = before.equals("for") ? !verb.equals("set") : before.equals("key") && reads;
      if (WRITES.contains(word) && !isLock && !isCall) {
        writes.add(word);
      }
      counts |=
          (isLock && word.matches("update|share"))
              || COUNTS.contains(word)
              || (before.equals("next") && word.equals("value"));
    }
    if (writes.contains("truncate") && statement.contains("cascade")) {
      return Kind.UNKNOWN;
    } else if (!writes.isEmpty()) {
      return writes.equals(Collections.singleton("insert")) ? Kind.INSERT : Kind.WRITE;
    } else if (counts && (reads || verb.equals("call"))) {
      return Kind.COUNT;
    }
    return reads || CONTROLS.contains(verb) ? Kind.NONE : Kind.UNKNOWN;
  }

  private static Kind definition(String verb, List<String> statement, Set<String> claims) {
    List<String> start = statement.subList(0, Math.min(statement.size(), 12));
    String head = String.join(" ", start);
    if (head.startsWith("alter sequence ") && statement.contains("restart")) {
      return Kind.COUNT;
    }
    if (verb.equals("create") && !head.startsWith("create or replace")) {
      Matcher table = NEW_TABLE.matcher(head);
      if (table.matches()) {
        claims.add(table.group(1));
        return Kind.CREATE;
      }
      return head.contains(" if not exists ") ? Kind.CREATE : Kind.ALTER;
    }
    return head.matches("(?s)\\w+ (or replace )?(temporary )?tables? .*")
        ? Kind.ALTER
        : Kind.DESTROY;
  }

  private static String verb(List<String> statement) {
    for (String word : statement) {
      if (Character.isLetter(word.charAt(0))) {
        return word;
      }
    }
    return "select";
  }

  private void noteControl(List<String> statement, Engine engine) {
    String verb = verb(statement);
    if (verb.equals("begin") || verb.equals("start")) {
      beginsTransaction = true;
      endsTransaction = false;
    } else if (verb.matches("commit|end|abort|rollback") && !statement.contains("to")) {
      endsTransaction = true;
    } else if (verb.equals("lock") && engine == Engine.MARIADB) {
      unlock = "UNLOCK TABLES";
    } else if (statement.contains("get_lock")) {
      unlock = "DO RELEASE_ALL_LOCKS()";
    } else if (!Collections.disjoint(statement, ADVISORY_LOCKS)) {
      unlock = "SELECT pg_advisory_unlock_all()";
    }
  }

  private void noteTargets(List<String> statement) {
    for (int verb = 0; verb < statement.size(); verb++) {
      if (!WRITES.contains(statement.get(verb))
          || (verb > 0 && CLAUSES.contains(statement.get(verb - 1)))) {
        continue;
      }
      int at = verb + 1;
      while (at < statement.size() && LEADS.contains(statement.get(at))) {
        at++;
      }
      // What MariaDB names right after DELETE is an alias.
      boolean isAlias =
          statement.get(verb).equals("delete") && !statement.get(at - 1).matches("from|only");
      while (at + 2 < statement.size() && statement.get(at + 1).equals(".")) {
        at += 2;
      }
      if (at < statement.size() && !isAlias && !statement.get(at).equals("(")) {
        targets.add(statement.get(at));
      }
    }
  }

  private void noteKey(List<String> statement) {
    Matcher matcher = ONE_ROW.matcher(String.join(" ", statement));
    if (matcher.matches()
        && Collections.disjoint(statement, WIDENS)
        && Collections.frequency(statement, matcher.group(2)) == 1) {
      keyColumn = matcher.group(2);
      if (matcher.group(3).equals("?")) {
        List<String> before = new ArrayList<>(Arrays.asList(matcher.group(1).split(" ")));
        keyParameter = Collections.frequency(before, "?");
      } else {
        keyLiteral = Long.valueOf(matcher.group(3));
      }
    }
  }

  private static Set<String> set(String words) {
    return new HashSet<>(Arrays.asList(words.split(" ")));
  }
}
