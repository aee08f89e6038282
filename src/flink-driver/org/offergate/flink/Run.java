package org.offergate.flink;

import java.io.IOException;
import org.apache.flink.core.fs.Path;
import org.offergate.flink.Report.Status;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * This JobManager's turn at an application: its number, where its job starts, and its part of the state_dir.
 */
final class Run {
  /** The job is not to be started. */
  static final class Refusal extends Exception {
    private static final long serialVersionUID = 1L;
    final Status status;

    Refusal(Status status, String message) {
      super(message);
      this.status = status;
    }
  }

  private static final Logger LOG = LoggerFactory.getLogger(Run.class);

  final long number;
  final StatePoint origin;
  /** Null without a state_dir. */
  final StateFolder folder;

  /**
   * It announces itself before it looks, so an earlier run's checkpoint is either seen or never committed.
   */
  Run(Orders.Start start) throws Refusal {
    folder = start.state_dir.isEmpty() ? null : new StateFolder(start.state_dir);
    StateFolder earlier = start.look_in.isEmpty() ? folder : new StateFolder(start.look_in);
    long last = start.exact ? start.last_run : Math.max(start.last_run, checkHistory(start, earlier));
    try {
      number = Math.max(last, folder == null ? 0 : folder.lastRun()) + 1;
      if (folder != null) {
        folder.begin(number);
      }
    } catch (IOException | RuntimeException e) {
      throw new Refusal(
          Status.CANNOT_START, "state_dir " + start.state_dir + " cannot be written: " + Causes.describe(e));
    }
    if (!start.look_in.isEmpty() && !start.look_in.equals(start.state_dir)) {
      fenceOff(earlier);
    }
    try {
      origin = start.exact ? start.known : newestState(start, earlier);
      if (!origin.path.isEmpty()) {
        StateFolder.read(origin.path);
      }
    } catch (IOException | RuntimeException e) {
      throw new Refusal(Status.STATE_LOST, "the job's state is missing or damaged: " + e.getMessage());
    }
  }

  /** Ends the process if a successor has begun. */
  void checkTurn() throws IOException {
    if (folder != null && folder.lastRun() > number) {
      exit("a later run has begun in the state_dir");
    }
  }

  /** At once, since an orderly end could still commit output. */
  static void exit(String why) {
    LOG.error("This JobManager has been replaced, and exits: {}", why);
    Runtime.getRuntime().halt(1);
  }

  /** Returns the last run in the folder. */
  private static long checkHistory(Orders.Start start, StateFolder earlier) throws Refusal {
    if (start.look_in.isEmpty()) {
      return 0;
    }
    try {
      long last = earlier.lastRun();
      if (last >= start.expected_run) {
        return last;
      }
    } catch (IOException | RuntimeException e) {
      throw new Refusal(
          Status.STATE_LOST, "the state in " + start.look_in + " cannot be read: " + Causes.describe(e));
    }
    throw new Refusal(Status.STATE_LOST,
        "the job's state is missing: " + start.look_in + " has no run-" + start.expected_run
            + "; it was removed, or the agents do not all see the same state_dir");
  }

  /** The application may be leaving that folder because it is full. */
  private void fenceOff(StateFolder earlier) {
    try {
      earlier.begin(number);
    } catch (IOException e) {
      LOG.warn("The earlier state_dir cannot be marked", e);
    }
  }

  private StatePoint newestState(Orders.Start start, StateFolder earlier) throws IOException, Refusal {
    StatePoint known = start.known;
    // The job's own code may have chosen another folder.
    if (known.checkpoint > 0 && !known.savepoint) {
      known = known.orLater(StateFolder.newestIn(new Path(known.path).getParent(), known.run));
    }
    if (earlier == null) {
      return known;
    }
    for (long run : earlier.runs()) {
      if (run < known.run) {
        break;
      }
      if (earlier.isFinished(run)) {
        // A new application may take over the folder of one that has finished.
        if (start.look_in.isEmpty()) {
          break;
        }
        throw new Refusal(Status.FINISHED, "");
      }
      StatePoint newest = earlier.newestOf(run);
      if (newest != null) {
        return known.orLater(newest);
      }
    }
    return known;
  }
}
