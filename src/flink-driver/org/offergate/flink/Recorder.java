package org.offergate.flink;

import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.offergate.flink.Report.Status;
import org.offergate.flink.state.Run;
import org.offergate.flink.state.RunRecord.Kind;
import org.offergate.flink.state.StatePoint;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes the run's records while Flink waits. A call returns with the record past the fence, or not at all: a
 * record that may exist cannot be withdrawn, so Flink must not go on as if it did not.
 */
final class Recorder {
  private static final Logger LOG = LoggerFactory.getLogger(Recorder.class);
  /** Less than the time after which Flink's heartbeats give a JobManager up. */
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(30);
  private static final long RETRY_MILLIS = 500;
  private static final long FAREWELL_MILLIS = 3000;

  private final Run run;
  private final Report report;

  Recorder(Run run, Report report) {
    this.run = run;
    this.report = report;
  }

  /** With the last recorded state. */
  synchronized void record(Kind kind) {
    record(kind, run.newest());
  }

  synchronized void record(Kind kind, StatePoint state) {
    boolean hadState = run.newest().hasState();
    Notice trouble = new Notice(LOG::warn);
    for (long began = System.nanoTime(); !tryOnce(kind, state, began, trouble);) {
      pause(() -> Thread.sleep(RETRY_MILLIS));
    }
    synchronized (report) {
      report.note("origin", run.origin().point);
      report.note("newest", state.hasState() ? state : null);
      report.tell("begun", true);
      if (!hadState) {
        report.wake();
      }
    }
  }

  /** Flink has failed to act on a record, and would now delete what it names. */
  void halt(String why) {
    if (run.folder == null) {
      return;
    }
    report.end(Status.FAILED, why);
    pause(() -> report.awaitDeliveryOfEnd(FAREWELL_MILLIS));
    Halt.failed(why);
  }

  private boolean tryOnce(Kind kind, StatePoint state, long began, Notice trouble) {
    try {
      run.record(kind, state);
      return true;
    } catch (Run.Fenced e) {
      Halt.replaced(e.getMessage());
    } catch (IOException | RuntimeException e) {
      if (System.nanoTime() - began > PATIENCE_NANOS) {
        halt("the state_dir cannot be written: " + Causes.describe(e));
      }
      trouble.show("The job waits until its state_dir can be written: " + e.getClass().getName());
      LOG.debug("A record has failed", e);
    }
    return false;
  }

  private interface Wait {
    void run() throws InterruptedException;
  }

  /** An interrupt must not let Flink go on, and would fail each further write. */
  private static void pause(Wait wait) {
    try {
      wait.run();
    } catch (InterruptedException e) {
      LOG.debug("Ignoring an interrupt");
    }
  }
}
