package org.offergate.flink.state;

import java.io.IOException;
import org.apache.flink.core.fs.Path;
import org.offergate.flink.state.Refusal.Kind;

/** Finds the end of a line that has no records: that of an earlier release, or one without a state_dir. */
final class Adoption {
  private Adoption() {}

  /** Runs before the line's are not looked at, since that one began from its own origin. */
  static StatePoint ofFolder(Lineage.Line line) throws IOException, Refusal {
    StateFolder folder = new StateFolder(line.dir);
    StatePoint found = new StatePoint();
    for (long number : folder.runsAbove(line.run - 1)) {
      if (!folder.isUnrecorded(number)) {
        continue;
      }
      UnrecordedRun run = new UnrecordedRun(folder, number);
      if (run.hasFinished() && !wasStopped(line.newest, number)) {
        throw new Refusal(Kind.FINISHED, "");
      }
      found = run.newest();
      if (found.hasState()) {
        break;
      }
    }
    StatePoint heard = line.newest;
    // Flink may complete one more checkpoint after a stop's savepoint, and deletes it as the job ends.
    boolean trailsStop = found.savepoint && !heard.savepoint && heard.run == found.run
        && heard.checkpoint == found.checkpoint + 1;
    if (heard.run >= line.run && heard.isAfter(found) && !trailsStop) {
      found = found.orLater(reported(line));
    }
    return found.hasState() ? found : StatePoint.at(line.origin);
  }

  /** The job's code or Flink's high availability may have named a folder for checkpoints. */
  static StatePoint withoutFolder(Lineage.Line line) throws IOException {
    StatePoint heard = line.newest;
    StatePoint found = heard.run >= line.run ? reported(line) : new StatePoint();
    if (found.hasState()) {
      return found;
    }
    if (heard.run == 0 || heard.savepoint || !heard.hasState() || !heard.path.equals(line.origin)) {
      return StatePoint.at(line.origin);
    }
    // A job that high availability has recovered goes on in its origin's folder, and deletes that origin.
    return Storage.exists(Snapshot.metadataOf(heard.path)) ? heard : newestBeside(heard);
  }

  /** The earlier release also reported a run's origin, and savepoints that did not stop the job. */
  private static StatePoint reported(Lineage.Line line) throws IOException {
    StatePoint heard = line.newest;
    if (!heard.hasState()
        || new Path(heard.path).equals(line.origin.isEmpty() ? null : new Path(line.origin))) {
      return new StatePoint();
    }
    if (heard.savepoint) {
      return new Snapshot(heard.path).stoppedJob() ? heard : new StatePoint();
    }
    return newestBeside(heard);
  }

  private static StatePoint newestBeside(StatePoint checkpoint) throws IOException {
    return checkpoint.orLater(
        Snapshot.newestCheckpointIn(new Path(checkpoint.path).getParent(), checkpoint.run));
  }

  /** A stop through Flink may have put its savepoint anywhere. */
  private static boolean wasStopped(StatePoint heard, long run) throws IOException {
    return heard.savepoint && heard.run == run && new Snapshot(heard.path).stoppedJob();
  }
}
