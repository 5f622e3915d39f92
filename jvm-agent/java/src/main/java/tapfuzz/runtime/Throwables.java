package tapfuzz.runtime;

import java.lang.reflect.InvocationTargetException;
import java.security.PrivilegedActionException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.MissingResourceException;

/** Keeps the latest throwables of the current call. They are only judged if tapfuzz asks. */
public final class Throwables {
  /** A throwable, and how it came to our notice. */
  public static final class Sighting {
    public final Throwable thrown;

    /** It reached a server or a framework's error handling, and was not merely constructed. */
    public final boolean escaped;

    /** Its thread was handling a request. */
    public final boolean inRequest;

    Sighting(Throwable thrown, boolean escaped, boolean inRequest) {
      this.thrown = thrown;
      this.escaped = escaped;
      this.inRequest = inRequest;
    }
  }

  private static final int MOST = 64;

  /** Loaded up front: loading a class can itself construct a throwable. */
  private static final Class<?>[] LOOK_UP_FAILURES = {
    ReflectiveOperationException.class,
    LinkageError.class,
    MissingResourceException.class,
    PrivilegedActionException.class
  };

  private static final Class<?> STOPPED = Runaway.Stopped.class;
  private static final Class<?> REFLECTED = InvocationTargetException.class;
  private static final ArrayDeque<Sighting> sightings = new ArrayDeque<>();
  private static long sighted;

  private Throwables() {}

  /** Called at the end of each constructor of {@link Throwable}. */
  public static void constructed(Throwable thrown) {
    if (Log.call() > Shared.START_UP && !isNoise(thrown)) {
      add(thrown, false);
    }
  }

  /** Called when a throwable leaves the app. The first counts: error pages can fail in turn. */
  public static void escaped(Throwable thrown) {
    add(thrown, true);
    Ending.ifOutOfMemory(thrown);
  }

  /** Drops a throwable that a hook caused. */
  public static synchronized void forget(Throwable thrown) {
    while (!sightings.isEmpty() && sightings.getLast().thrown == thrown) {
      sightings.removeLast();
    }
  }

  /** What the given call threw, oldest first. */
  public static synchronized List<Sighting> of(long call) {
    return call == sighted ? new ArrayList<>(sightings) : new ArrayList<>();
  }

  /** A failed look-up, or a logger's way to its caller. One that matters is wrapped or escapes. */
  private static boolean isNoise(Throwable thrown) {
    for (Class<?> failure : LOOK_UP_FAILURES) {
      if (failure.isInstance(thrown)) {
        return !REFLECTED.isInstance(thrown);
      }
    }
    return thrown.getClass() == Throwable.class || STOPPED.isInstance(thrown);
  }

  private static void add(Throwable thrown, boolean escaped) {
    long call = Log.call();
    if (call != Shared.IDLE && !Requests.isLeftOver(call)) {
      add(call, new Sighting(thrown, escaped, Requests.isHandling()));
    }
  }

  private static synchronized void add(long call, Sighting sighting) {
    if (call < sighted) {
      return;
    }
    if (call > sighted) {
      sightings.clear();
      sighted = call;
    }
    if (!sightings.isEmpty() && sightings.getLast().escaped) {
      return;
    }
    // One constructor may call another.
    forget(sighting.thrown);
    if (sightings.size() == MOST) {
      sightings.removeFirst();
    }
    sightings.addLast(sighting);
  }
}
