package org.offergate.flink.state;

/** All that a successor needs to know of a run. Each record replaces the one before. */
public final class RunRecord {
  /** The constants are spelled as in the file. */
  public enum Kind {
    /** Its first task is about to start. */
    began,
    checkpoint,
    /** With a savepoint. */
    stopped,
    /** The job has read all its input, and the program has not ended. */
    job_finished,
    finished
  }

  public String identity;
  public String application;
  public long version;
  public long run;
  public String job_id;
  public Kind kind;
  public StatePoint origin;
  /** The recovery path in the conf of this line's applications, or "". */
  public String first_savepoint = "";
  /** Without a path before the first checkpoint. */
  public StatePoint state;

  /** Where a successor begins. */
  StatePoint outcome() {
    return state.hasState() ? state : origin;
  }

  boolean isWhole() {
    return identity != null && kind != null && first_savepoint != null && origin != null
        && origin.path != null && state != null && state.path != null
        && (state.hasState() || kind != Kind.checkpoint && kind != Kind.stopped);
  }
}
