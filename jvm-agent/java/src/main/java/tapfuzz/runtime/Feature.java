package tapfuzz.runtime;

/** The parts of the agent that the user can switch off. {@code settings.rs} has the same names. */
public enum Feature {
  STRINGS,
  COMPARISONS,
  REGEX,
  PARSING,
  COLLECTIONS,
  SWITCHES,
  REFLECTION,
  INPUTS,
  ROUTES,
  JSON,
  VALIDATION,
  SLEEP,
  RUNAWAY,
  SCHEDULING,
  DATABASE,
  SINKS,
  EXIT;

  private boolean off;

  public boolean isOn() {
    return !off;
  }

  /** This comes before any class is rewritten. */
  public void switchOff() {
    off = true;
  }
}
