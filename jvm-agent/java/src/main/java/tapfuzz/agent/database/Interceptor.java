package tapfuzz.agent.database;

import java.util.ArrayDeque;
import java.util.concurrent.Callable;
import tapfuzz.runtime.Journal;
import tapfuzz.runtime.database.Taps;

/** Tells the app's calls of a driver from the driver's own and from ours, and hands them on. */
final class Interceptor implements Taps.Sink {
  /** A tapped method that is running. */
  static final class Frame {
    final Event event;
    final Object receiver;
    final String method;
    final Object[] arguments;

    /** Whatever its handler wants to have again when it ends. */
    Object note;

    Frame(Event event, Object receiver, String method, Object[] arguments) {
      this.event = event;
      this.receiver = receiver;
      this.method = method;
      this.arguments = arguments;
    }
  }

  private static final class Stack {
    final ArrayDeque<Frame> frames = new ArrayDeque<>();

    /** How many of the frames are JDBC's, whose drivers call their own public methods. */
    int jdbc;

    int quiet;

    /** The query whose result has yet to be looked at. */
    Query awaited;
  }

  private static final Event[] EVENTS = Event.values();
  private static final Frame IGNORED = new Frame(null, null, null, null);
  private static final ThreadLocal<Stack> STACK = ThreadLocal.withInitial(Stack::new);

  static <T> T quietly(Callable<T> work) throws Exception {
    Stack stack = STACK.get();
    stack.quiet++;
    try {
      return work.call();
    } finally {
      stack.quiet--;
    }
  }

  /** Has the query reported when its result is known. An earlier one's will never be. */
  static void await(Query query) {
    found(Query.UNKNOWN);
    STACK.get().awaited = query;
  }

  static boolean isWithin(Event event) {
    return STACK.get().frames.stream().anyMatch(frame -> frame.event == event);
  }

  static void found(long count) {
    Stack stack = STACK.get();
    Query query = stack.awaited;
    if (query != null) {
      stack.awaited = null;
      Databases.report(query.finding(count));
    }
  }

  @Override
  public void enter(int number, Object receiver, String method, Object[] arguments)
      throws Exception {
    Stack stack = STACK.get();
    Event event = EVENTS[number];
    if (stack.quiet > 0 || stack.jdbc > 0 || (event == Event.NEXT && stack.awaited == null)) {
      stack.frames.push(IGNORED);
      return;
    }
    Frame frame = new Frame(event, receiver, method, arguments);
    stack.quiet++;
    try {
      if (event == Event.EXECUTE) {
        JdbcTaps.executing(frame);
      } else if (event == Event.OPEN) {
        JdbcTaps.opening(frame);
      }
    } catch (Refusal refusal) {
      throw JdbcTaps.refuse(refusal);
    } catch (Exception | LinkageError failure) {
      complain(frame, failure);
    } finally {
      stack.quiet--;
    }
    stack.frames.push(frame);
    stack.jdbc += isJdbc(event) ? 1 : 0;
  }

  @Override
  public void leave(Object result, boolean failed) {
    Stack stack = STACK.get();
    Frame frame = stack.frames.poll();
    if (frame == IGNORED || frame == null) {
      return;
    }
    stack.jdbc -= isJdbc(frame.event) ? 1 : 0;
    stack.quiet++;
    try {
      if (frame.event == Event.EXECUTE) {
        JdbcTaps.executed(frame, result, failed);
      } else if (!failed) {
        returned(frame, result);
      }
    } catch (Refusal refusal) {
      // It lands in the method's own handler, which leaves once more.
      stack.frames.push(IGNORED);
      throw refusal;
    } catch (Exception | LinkageError failure) {
      complain(frame, failure);
    } finally {
      stack.quiet--;
    }
  }

  private static void returned(Frame frame, Object result) throws Exception {
    switch (frame.event) {
      case OPEN:
        JdbcTaps.opened(frame, result);
        break;
      case OPEN_OTHER:
        if (result != null) {
          Databases.usesOther(frame.receiver.getClass().getName());
        }
        break;
      case PREPARE:
        JdbcTaps.prepared(frame, result);
        break;
      case BIND:
        JdbcTaps.bound(frame);
        break;
      case END:
        JdbcTaps.ended(frame);
        break;
      case NEXT:
        found(Boolean.TRUE.equals(result) ? 1 : 0);
        break;
      case MONGO_OPEN:
        MongoTaps.opened(frame.receiver, (String) frame.arguments[0]);
        break;
      case MONGO_SEND:
        MongoTaps.sending(frame.receiver, frame.arguments[0]);
        break;
      case MONGO_ANSWER:
        found(MongoTaps.count(result));
        break;
      case HOLDS:
        Memories.add(frame.receiver);
        break;
      default:
        Memories.add(result);
    }
  }

  private static boolean isJdbc(Event event) {
    return event.compareTo(Event.NEXT) <= 0 && event != Event.OPEN_OTHER;
  }

  /** A driver's own complaint, as of a closed statement, is about to reach the app as well. */
  private static void complain(Frame frame, Throwable failure) {
    if (failure instanceof RuntimeException || failure instanceof LinkageError) {
      String place = frame.receiver.getClass().getName() + "." + frame.method;
      Journal.notice("the agent cannot follow " + place + ": " + failure.getClass().getName());
    }
  }
}
