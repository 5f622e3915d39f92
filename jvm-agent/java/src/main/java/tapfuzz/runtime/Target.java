package tapfuzz.runtime;

import java.util.Arrays;

/**
 * Something that a call can cover, and how near the current call has come. The outcomes of one
 * instruction have consecutive ids, and its probe is given the first.
 */
public final class Target {
  /** In the order of {@code TargetKind} on the Rust side. */
  public enum Kind {
    LINE,
    BRANCH,
    CHECK
  }

  private static Target[] all = new Target[4096];
  private static int count;

  public final int id;
  public final Kind kind;
  public final int line;

  /** Tells it from the others of its class, kind and line, alike in every run. */
  public final String name;

  /** On the first outcome of a comparison: the {@link Relation} under which it jumps. */
  public int relation;

  /** On the first outcome of a switch: its labels. On that of a cast: the schema of its type. */
  public Object labels;

  /** On the first outcome of a switch on patterns: what each of its cases takes. */
  public Object[] patterns;

  /** On the first outcome of a hook: the class, with slashes, and the method that was called. */
  public String owner;

  public String method;

  /** The last call that covered it. */
  long covered;

  /** The last call that missed it, which the remaining fields describe. */
  long missed;

  double nearest;
  long[] samples;
  int sampleCount;
  int nearestRecord;

  /** The last call that spent work on measuring it, and how much. */
  long charged;

  long work;

  private Target(int id, Kind kind, int line, String name) {
    this.id = id;
    this.kind = kind;
    this.line = line;
    this.name = name;
  }

  /** Creates targets with consecutive ids, one for each name. */
  public static synchronized Target[] create(Kind kind, int line, String... names) {
    if (count + names.length > all.length) {
      all = Arrays.copyOf(all, 2 * (count + names.length));
    }
    for (String name : names) {
      all[count] = new Target(count, kind, line, name);
      count++;
    }
    return Arrays.copyOfRange(all, count - names.length, count);
  }

  /** Creates the outcomes of a check that a library makes for a class, and gives the first id. */
  public static int announce(String className, String check, int outcomes) {
    String[] names = new String[outcomes];
    for (int i = 0; i < outcomes; i++) {
      names[i] = check + "." + i;
    }
    Target[] created = create(Kind.CHECK, 0, names);
    Journal.targets(className, Arrays.asList(created));
    return created[0].id;
  }

  public static Target of(int id) {
    return all[id];
  }
}
