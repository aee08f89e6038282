package org.offergate.flink.state;

import java.util.List;

/** What the gateway knows of an application's earlier runs, and what the user has asked for. */
public class Lineage {
  /** The last run that is known to have begun. */
  public static final class Line {
    /** Its state_dir, or "" if it had none. */
    public String dir = "";
    /** 0 before the first. */
    public long run;
    /** Whether it is of a release that wrote no records. */
    public boolean released;
    public String origin = "";
    public StatePoint newest = new StatePoint();
  }

  /** State that the user has named. It counts until a run has begun from it. */
  public static final class Request {
    /** "" for empty state. */
    public String path = "";
    public long after_run;
  }

  /** Differs between two applications that had the same id. */
  public String identity = "";
  public String application = "";
  public long version;
  public String state_dir = "";
  /** The highest number that was given out. */
  public long last_run;
  public Line line = new Line();
  /** Where a run may have begun without the gateway hearing of it. */
  public List<String> other_dirs = List.of();
  /** Null for none. */
  public Request request;
  /** The recovery path in the application's conf. */
  public String first_savepoint = "";
  public boolean stateless;
}
