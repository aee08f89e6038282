package org.offergate.flink;

import java.util.List;
import org.offergate.flink.state.Lineage;

/** The gateway's answer to a report. */
final class Orders implements Replies.Reply {
  /** What to run, and how to find its state. */
  static final class Start extends Lineage {
    /** On the agent, or "" for a session cluster. */
    public String jar = "";
    public String jar_as_given = "";
    /** That of the version's first run, or "". */
    public String jar_digest = "";
    public String main_class = "";
    public List<String> args = List.of();
    public int parallelism;
    public boolean forgets_jobs;
    /** "keep" refuses to start an operator without its state, and "drop" allows state without an operator. */
    public String fit = "report";
    public List<String> stateful_operators = List.of();
  }

  static final class Savepoint {
    public int number;
    public boolean stops;
    public String format;
  }

  /** "wait", "claim", "look" or "run". */
  public String action;
  public Start start;
  public Savepoint savepoint;
  /** Whether to take one now. */
  public boolean checkpoint;
  public List<String> dispose = List.of();
  public List<String> keep_states = List.of();
  /** Null keeps all. */
  public List<String> keep_jars;
  /** Differs from the last when a TaskManager has changed. */
  public long pool_changes;
  /** What the REST port asks for, where it is guarded. */
  public String rest_token = "";

  @Override
  public boolean isFromGateway() {
    return action != null;
  }
}
