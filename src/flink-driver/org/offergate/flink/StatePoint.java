package org.offergate.flink;

/** A complete checkpoint or savepoint. */
final class StatePoint {
  /** Empty for no state at all. */
  public String path = "";
  public long run;
  public long checkpoint;
  public boolean savepoint;

  static StatePoint of(String path, long run, long checkpoint, boolean savepoint) {
    StatePoint state = new StatePoint();
    // The gateway compares paths as text, and writes a local one with three slashes.
    state.path = path.replaceFirst("^file:/(?!/)", "file:///");
    state.run = run;
    state.checkpoint = checkpoint;
    state.savepoint = savepoint;
    return state;
  }

  /** The later of the two, or this one if neither is. */
  StatePoint orLater(StatePoint other) {
    boolean isLater = other != null && (other.run > run || other.run == run && other.checkpoint > checkpoint);
    return isLater ? other : this;
  }
}
