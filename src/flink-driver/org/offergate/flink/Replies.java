package org.offergate.flink;

import java.util.List;
import java.util.Map;
import org.apache.flink.runtime.rest.messages.ResponseBody;

/** The parts of the gateway's replies that the driver reads. */
final class Replies {
  private Replies() {}

  /** Flink's client takes any JSON object for a success, even a proxy's error under status 502. */
  interface Reply extends ResponseBody {
    boolean isFromGateway();
  }

  static class Identified implements Reply {
    public String id;

    @Override
    public boolean isFromGateway() {
      return id != null;
    }
  }

  static final class Pool extends Identified {
    public Map<String, String> labels = Map.of();
    public Flink flink = new Flink();
    public Status status = new Status();
  }

  static final class Flink {
    public String jobmanager;
    public Map<String, String> conf = Map.of();
  }

  static final class Status {
    public List<Reason> reasons = List.of();

    /** A summary among the reasons can already quote a later one. */
    String explain() {
      return reasons.stream()
          .map(reason -> reason.message)
          .reduce((text, next) -> text.contains(next) ? text : text + "; " + next)
          .orElse("");
    }
  }

  static final class Reason { public String message; }

  static final class Worker extends Identified {
    public String state;
    public String message;
    public String hostname;
    public boolean draining;
  }

  static final class Workers implements Reply {
    public List<Worker> workers;
    public String next;

    @Override
    public boolean isFromGateway() {
      return workers != null;
    }
  }
}
