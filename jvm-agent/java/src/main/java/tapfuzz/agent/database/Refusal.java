package tapfuzz.agent.database;

/** What the app gets for a write that we could not undo. */
final class Refusal extends RuntimeException {
  private static final long serialVersionUID = 1;

  Refusal(String cause) {
    super("refused by tapfuzz: " + cause);
  }
}
