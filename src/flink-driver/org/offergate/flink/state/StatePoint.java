package org.offergate.flink.state;

/** A complete checkpoint or savepoint. */
public final class StatePoint {
  /** Empty for no state at all. */
  public String path = "";
  /** The run that wrote it, or 0 for state from elsewhere. */
  public long run;
  public long checkpoint;
  public boolean savepoint;

  public static StatePoint of(String path, long run, long checkpoint, boolean savepoint) {
    StatePoint state = new StatePoint();
    // The gateway compares paths as text, and writes a local one with three slashes.
    state.path = path.replaceFirst("^file:/(?!/)", "file:///");
    state.run = run;
    state.checkpoint = checkpoint;
    state.savepoint = savepoint;
    return state;
  }

  public static StatePoint at(String path) {
    return of(path, 0, 0, false);
  }

  public boolean hasState() {
    return !path.isEmpty();
  }

  boolean isAfter(StatePoint other) {
    return hasState()
        && (!other.hasState() || run > other.run || run == other.run && checkpoint > other.checkpoint);
  }

  /** The later of the two, or this one if neither is. */
  StatePoint orLater(StatePoint other) {
    return other.isAfter(this) ? other : this;
  }

  @Override
  public String toString() {
    return hasState() ? path : "empty state";
  }
}
