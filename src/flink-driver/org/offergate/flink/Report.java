package org.offergate.flink;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import org.offergate.flink.Route.Body;

/** All that the gateway is told. Any thread may add to it, and each change wakes the one that sends it. */
final class Report {
  enum Status { ASKING, FOUND, STARTING, RUNNING, FINISHED, FAILED, CANNOT_START, STATE_LOST }

  private Status status = Status.ASKING;
  private String message = "";
  private Long run;
  private StatePoint origin;
  private String jobId;
  private long runningSince;
  private int restarts;
  private StatePoint newest = new StatePoint();
  private Body savepoint;
  private List<String> disposed = List.of();
  private boolean changed;

  /** The first end stands. */
  synchronized void set(Status next, String why) {
    if (hasEnded() || next == status && why.equals(message)) {
      return;
    }
    status = next;
    message = why;
    runningSince = System.nanoTime();
    wake();
  }

  synchronized boolean hasEnded() {
    return status.compareTo(Status.FINISHED) >= 0;
  }

  synchronized void found(Run own) {
    run = own.number;
    origin = own.origin;
    set(Status.FOUND, "starting Flink");
  }

  synchronized void restored(StatePoint state) {
    origin = state;
  }

  synchronized void job(String id) {
    jobId = id;
  }

  synchronized void restarted() {
    ++restarts;
    runningSince = System.nanoTime();
  }

  synchronized void completed(StatePoint state) {
    newest = newest.orLater(state);
  }

  /** With either a state or an error. */
  synchronized void savepoint(int number, StatePoint state, String error) {
    savepoint = new Body().with("number", number).with("state", state).with("error", error);
    wake();
  }

  synchronized void disposed(List<String> paths) {
    disposed = new ArrayList<>(paths);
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
    return new Body()
        .with("status", status.name().toLowerCase(Locale.ROOT))
        .with("message", message)
        .with("run", run)
        .with("origin", origin)
        .with("job_id", jobId)
        .with("running_millis", running)
        .with("restarts", restarts)
        .with("newest", newest)
        .with("savepoint", savepoint)
        .with("disposed", disposed);
  }

  private void wake() {
    changed = true;
    notifyAll();
  }
}
