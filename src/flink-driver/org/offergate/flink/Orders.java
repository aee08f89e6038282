package org.offergate.flink;

import java.util.List;

/** The gateway's answer to a report. */
final class Orders implements Replies.Reply {
  /** What to run, and how to find its state. */
  static final class Start {
    public String jar;
    public String jar_as_given;
    public String main_class;
    public List<String> args;
    public int parallelism;
    public String state_dir;
    /** The state_dir of the last run, or "" before the first. */
    public String look_in;
    /** The newest state that the gateway has heard of. */
    public StatePoint known;
    /** Whether to take that, whatever else there is. */
    public boolean exact;
    public long last_run;
    /** A folder without this run or a later one is not the same folder. */
    public long expected_run;
    public boolean forgets_jobs;
  }

  static final class Savepoint {
    public int number;
    public boolean stops;
    public String format;
  }

  /** "wait", "look" or "run". */
  public String action;
  public Start start;
  public Savepoint savepoint;
  public List<String> dispose = List.of();
  /** Differs from the last when a TaskManager has changed. */
  public long pool_changes;

  @Override
  public boolean isFromGateway() {
    return action != null;
  }
}
