package org.offergate.flink;

import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.offergate.flink.Route.Body;
import org.offergate.flink.state.Refusal;

/** All that the gateway is told. Any thread may add to it, and news wakes the one that sends it. */
final class Report {
  enum Status {
    ASKING,
    CLAIMING,
    FOUND,
    STARTING,
    RUNNING,
    STOPPED,
    FINISHED,
    FAILED,
    CANNOT_START,
    STATE_LOST,
    ABORTED;

    static Status of(Refusal refusal) {
      return valueOf(refusal.kind.name());
    }
  }

  private static final int PROTOCOL = 2;

  private final Body facts = new Body();
  private Status status = Status.ASKING;
  private String message = "";
  private long runningSince;
  private int restarts;
  private List<Body> unsentOperators;
  private Supplier<Body> checkpoints = () -> null;
  private boolean hasEnded;
  private boolean isEndDelivered;
  private boolean changed;

  synchronized void set(Status next, String why) {
    if (hasEnded || next == status && why.equals(message)) {
      return;
    }
    if (next != status) {
      runningSince = System.nanoTime();
    }
    status = next;
    message = why;
    wake();
  }

  /** The first end stands. */
  synchronized void end(Status last, String why) {
    set(last, why);
    hasEnded = true;
  }

  synchronized boolean hasEnded() {
    return hasEnded;
  }

  /** It goes with the next report. */
  synchronized void note(String field, Object value) {
    facts.put(field, value);
  }

  /** A change is sent at once. */
  synchronized void tell(String field, Object value) {
    if (!Objects.equals(facts.put(field, value), value)) {
      wake();
    }
  }

  synchronized void restarted(String cause) {
    ++restarts;
    runningSince = System.nanoTime();
    note("last_exception", cause);
    wake();
  }

  /** The list can be long, so it is sent only until it has arrived. */
  synchronized void operators(List<Body> operators) {
    unsentOperators = operators;
  }

  /** Asked as each report leaves, since it holds an age. It must not block. */
  synchronized void checkpoints(Supplier<Body> source) {
    checkpoints = source;
  }

  synchronized void wake() {
    changed = true;
    notifyAll();
  }

  synchronized void awaitChange(long millis) throws InterruptedException {
    if (!changed) {
      wait(millis);
    }
  }

  synchronized Body take() {
    changed = false;
    long running =
        status == Status.RUNNING ? TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - runningSince) : 0;
    Body body = new Body()
                    .with("protocol", PROTOCOL)
                    .with("status", nameOf(status))
                    .with("message", message)
                    .with("running_millis", running)
                    .with("restarts", restarts)
                    .with("operators", unsentOperators)
                    .with("checkpoints", checkpoints.get());
    body.putAll(facts);
    body.values().removeIf(Objects::isNull);
    return body;
  }

  synchronized void delivered(Body body) {
    if (body.get("operators") == unsentOperators) {
      unsentOperators = null;
    }
    if (hasEnded && nameOf(status).equals(body.get("status"))) {
      isEndDelivered = true;
      notifyAll();
    }
  }

  synchronized void awaitDeliveryOfEnd(long millis) throws InterruptedException {
    long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
    while (!isEndDelivered && deadline - System.nanoTime() > 0) {
      TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
    }
  }

  private static String nameOf(Status status) {
    return status.name().toLowerCase(Locale.ROOT);
  }
}
