package tapfuzz.agent.database;

/** Hears of the app's statements and commands. */
public interface Observer {
  /** Called on the app's thread, as soon as the result is known. What it throws is ignored. */
  void ran(Query query);
}
