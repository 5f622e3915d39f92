package tapfuzz.agent.database;

/** The databases that the agent can read and write. {@code schema.rs} has the same names. */
public enum Engine {
  H2,
  POSTGRESQL,
  /** MySQL too. */
  MARIADB,
  MONGODB
}
