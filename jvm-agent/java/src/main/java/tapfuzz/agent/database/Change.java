package tapfuzz.agent.database;

import java.util.HashSet;
import java.util.Objects;
import java.util.Set;

/** What a statement or command may do to a database, as far as its words tell. */
final class Change {
  enum Kind {
    NONE,
    /** It only draws from sequences, or takes locks. */
    COUNT,
    INSERT,
    /** Any other change to the rows of the tables that it names. */
    WRITE,
    /** It may write anywhere. */
    UNKNOWN,
    /** It makes a table, or something else that takes nothing away. */
    CREATE,
    /** It changes the definition of the tables that it names. */
    ALTER,
    /** It changes definitions that we do not save. */
    DESTROY
  }

  final Kind kind;

  /** All names in it. Those of SQL are in lower case. */
  final Set<String> names;

  /** Tables or collections that we can only put back if we know that the app wrote them. */
  final Set<String> claims;

  /** If it changes only the rows where this column has this value. Else both are null. */
  final String column;

  final Long value;

  Change(Kind kind, Set<String> names, Set<String> claims, String column, Long value) {
    this.kind = kind;
    this.names = names;
    this.claims = claims;
    this.column = column;
    this.value = value;
  }

  Change(Kind kind, Set<String> names) {
    this(kind, names, new HashSet<>(), null, null);
  }

  boolean defines() {
    return kind.compareTo(Kind.CREATE) >= 0;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Change
        && kind == ((Change) other).kind
        && Objects.equals(column, ((Change) other).column)
        && Objects.equals(value, ((Change) other).value)
        && names.equals(((Change) other).names);
  }

  @Override
  public int hashCode() {
    return Objects.hash(kind, names, value);
  }
}
