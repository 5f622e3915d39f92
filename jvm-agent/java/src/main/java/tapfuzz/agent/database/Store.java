package tapfuzz.agent.database;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Our own way into one database. {@link Keeper} decides when it is read and written. */
interface Store {
  /** Reads the definitions again. */
  void survey() throws Exception;

  /** All contents, by the definitions that were last read. */
  Snapshot contents(Snapshot.Allowance allowance) throws Exception;

  default Snapshot read(Snapshot.Allowance allowance) throws Exception {
    survey();
    return contents(allowance);
  }

  /**
   * Whether nothing can be written this way, as on a replica. It fails if something can be written
   * and not put back.
   */
  boolean isReadOnly() throws Exception;

  /** Whether it calls something of the database's own that may write. Any thread may ask. */
  boolean callsRoutine(Change change);

  /** The tables that it may have written. Any thread may ask. */
  Set<String> reach(Change change);

  /** Whether it names something that the snapshot holds or counts on. Any thread may ask. */
  boolean names(Change change, Snapshot snapshot);

  /** How the definitions differ from the snapshot's beyond our mending, or null. */
  String misfit(Snapshot wanted, Snapshot now, Set<String> claims);

  /** Fails unless these contents, which it has now, could be written again. */
  void rehearse(Snapshot snapshot) throws Exception;

  /** Ends the transactions that the app has left open, and frees its locks. */
  void release() throws Exception;

  /** Undoes these changes, and looks at no table that they cannot have reached. */
  void undo(Snapshot baseline, Collection<Change> changes) throws Exception;

  /** Makes a dump equal to one taken with the snapshot. */
  void putBack(Snapshot wanted, Snapshot now, Set<String> claims) throws Exception;

  /** The tables that differ, of those that {@link #putBack} would write. */
  List<String> differences(Snapshot wanted, Snapshot now, Set<String> claims);

  /** Takes a table that a test has made into the baseline. */
  Snapshot.Rows adopt(Snapshot.Rows now);

  /** Each table, as {@code schema.rs} reads it. */
  List<Map<String, Object>> describe();

  /** The table that a row means by this name, or null. */
  String find(String name);

  /** What putting in such a row would change. {@code where} is null for an insert. */
  Change change(String table, Map<String, Object> set, Map<String, Object> where);

  void put(String table, Map<String, Object> set, Map<String, Object> where) throws Exception;

  List<List<String>> rows(String table, int limit) throws Exception;

  /** A row as the text of a JSON object. */
  String show(String table, List<String> row) throws Exception;
}
