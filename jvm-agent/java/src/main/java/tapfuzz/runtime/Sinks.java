package tapfuzz.runtime;

import java.net.InetAddress;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * The statements, paths and hosts that the current call has used. Their reader is {@code
 * records.rs}, and all judging is done in tapfuzz.
 */
public final class Sinks {
  /** What a text was used as. {@code feedback.rs} has them in the same order. */
  public enum Use {
    SQL,
    MYSQL,
    POSTGRESQL,
    JPQL,
    LOOK,
    READ,
    LIST,
    WRITE,
    DELETE,
    MOVE,
    CONNECT
  }

  /** Each marker has this in it. Only a text that does is worth a stack trace. */
  static final String TAG = "tfzq";

  private static final String UPPER_TAG = "TFZQ";
  private static final String CAPITAL_TAG = "Tfzq";

  /** How many texts of one use a call reports, and how many more if they have a marker. */
  private static final int MOST = 32;

  private static final int NO_BACKSLASH_ESCAPES = 512;
  static final Use[] USES = Use.values();

  private static final List<Set<String>> SEEN = new ArrayList<>();
  private static long logged;
  private static volatile Function<Throwable, String> frames;

  static {
    while (SEEN.size() < USES.length) {
      SEEN.add(new HashSet<>());
    }
  }

  private Sinks() {}

  /** {@code innermost} gives a stack's innermost frame in the app, or null. */
  public static void watch(Function<Throwable, String> innermost) {
    frames = innermost;
  }

  /** A driver's connection or statement, or an entity manager, is given a text. */
  public static void statement(Object receiver, String text, int use) {
    if (text != null && isInCall()) {
      boolean isStandard = USES[use] == Use.MYSQL && isMarked(text) && !hasEscapes(receiver);
      note(isStandard ? Use.SQL : USES[use], text);
    }
  }

  /** A marker's name counts only with the loopback address that it was given. */
  static void connecting(String host, InetAddress address) {
    if (Feature.SINKS.isOn() && isInCall() && (!isMarked(host) || address.isLoopbackAddress())) {
      note(Use.CONNECT, host);
    }
  }

  static boolean isInCall() {
    return Shared.memory != null && Log.call() > Shared.START_UP;
  }

  static boolean isMarked(String text) {
    return text.contains(TAG) || text.contains(UPPER_TAG) || text.contains(CAPITAL_TAG);
  }

  static void note(Use use, String text) {
    long call = Log.call();
    boolean isMarked = isMarked(text);
    if (!Requests.isLeftOver(call) && isNew(call, use, text, isMarked ? 2 * MOST : MOST)) {
      String frame = isMarked ? frames.apply(new Throwable()) : null;
      Log.note(call, Log.SINK | use.ordinal() << 8, text, frame == null ? "" : frame);
    }
  }

  private static synchronized boolean isNew(long call, Use use, String text, int most) {
    if (call != logged) {
      for (Set<String> seen : SEEN) {
        seen.clear();
      }
      logged = call;
    }
    Set<String> seen = SEEN.get(use.ordinal());
    return seen.size() < most && seen.add(text);
  }

  /** Whether a backslash escapes in the session of a driver for MySQL or MariaDB. */
  private static boolean hasEscapes(Object receiver) {
    Object owner = Reflect.call(receiver, "getConnection");
    Object connection = owner == null ? receiver : owner;
    Object status = Reflect.chain(connection, "getContext", "getServerStatus");
    if (status instanceof Integer) {
      return ((Integer) status & NO_BACKSLASH_ESCAPES) == 0;
    }
    Object session = Reflect.chain(connection, "getSession", "getServerSession");
    Object source = session != null ? session : Reflect.call(connection, "getProtocol");
    String[] names = {"isNoBackslashEscapesSet", "noBackslashEscapes"};
    return !Boolean.TRUE.equals(Reflect.first(source != null ? source : connection, names));
  }
}
