package org.offergate.flink.state;

/** The job is not to be started. */
public final class Refusal extends Exception {
  /** Named as the statuses of a report are. */
  public enum Kind { CANNOT_START, STATE_LOST, ABORTED, FINISHED }

  private static final long serialVersionUID = 1L;
  public final Kind kind;

  public Refusal(Kind kind, String message) {
    this(kind, message, null);
  }

  public Refusal(Kind kind, String message, Throwable cause) {
    super(message, cause);
    this.kind = kind;
  }

  static Refusal damaged(Throwable cause) {
    return new Refusal(Kind.STATE_LOST, "the job's state is missing or damaged", cause);
  }

  static Refusal unwritable(String stateDir, Throwable cause) {
    return new Refusal(Kind.CANNOT_START, "state_dir " + stateDir + " cannot be written", cause);
  }
}
