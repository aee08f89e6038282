package org.offergate.flink.state;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.flink.core.fs.Path;

/** Deletes what this application wrote and no kept state needs. It serves for one round. */
public final class Pruner {
  private static final int BEGUN_RUNS_KEPT = 3;
  private static final String ORDERED_SAVEPOINT =
      ".*/run-\\d+/savepoints/\\d+/savepoint-[0-9a-f]{6}-[0-9a-f]{12}";

  private final Run run;
  private final StateFolder folder;
  private final KeptStates kept = new KeptStates();
  private final List<Long> oldRuns = new ArrayList<>();

  /** Throws unless it knows all that must stay. */
  public Pruner(Run run, Collection<String> alsoKept) throws IOException, Run.Fenced {
    this.run = run;
    folder = run.folder;
    StatePoint newest = run.newest();
    // Once there is a checkpoint, Flink deletes an origin that it has claimed.
    if (!kept.add(run.origin().point.path) && !newest.hasState() || !kept.add(newest.path)) {
      throw new IOException("the job's present state was replaced while it was being read");
    }
    for (String path : alsoKept) {
      kept.add(path);
    }
    int begun = 0;
    for (long number : folder.runsAbove(0)) {
      StateFolder.Marker marker = number < run.number ? folder.marker(number) : null;
      if (marker == null || !run.lineage.identity.equals(marker.identity)) {
        continue;
      }
      if (!folder.recordNumbers(number).isEmpty() && ++begun <= BEGUN_RUNS_KEPT) {
        keep(number);
      } else {
        oldRuns.add(number);
      }
    }
    run.checkFence();
  }

  /** Returns false if one had to stay. Until this run has begun, a successor may need any of them. */
  public boolean deleteOldRuns() throws IOException {
    boolean isDone = true;
    for (long number : oldRuns) {
      String job = String.valueOf(folder.marker(number).job_id);
      if (run.hasBegun() && job.matches("[0-9a-f]{32}") && !kept.need(job)) {
        deleteRun(number, job);
      } else {
        isDone = false;
      }
    }
    return isDone;
  }

  /** Returns false if it is still needed. Any other path than that of an ordered savepoint is left alone. */
  public boolean dispose(String savepoint) throws IOException {
    if (!savepoint.matches(ORDERED_SAVEPOINT)) {
      return true;
    }
    Path path = new Path(savepoint);
    if (kept.need(path.getName())) {
      return false;
    }
    Storage.delete(path);
    Path target = path.getParent();
    for (Path above : List.of(target, target.getParent(), target.getParent().getParent())) {
      Storage.deleteIfEmpty(above);
    }
    return true;
  }

  private void keep(long number) throws IOException {
    RunRecord record = folder.lastRecord(number);
    kept.add(record.origin.path);
    kept.add(record.state.path);
  }

  /** The marker goes last, so that a later round finds what this one leaves. */
  private void deleteRun(long number, String job) throws IOException {
    Path checkpoints = folder.checkpointsOf(number);
    for (Path spelling : List.of(checkpoints, StateFolder.withoutEntropy(checkpoints))) {
      Storage.delete(new Path(spelling, job));
      Storage.deleteIfEmpty(spelling);
    }
    Path records = folder.recordsOf(number);
    for (String name : Storage.names(records)) {
      if (name.matches("\\d+") || Storage.isDraft(name)) {
        Storage.delete(new Path(records, name));
      }
    }
    Storage.deleteIfEmpty(records);
    Path savepoints = folder.savepointsOf(number);
    for (String name : Storage.names(savepoints)) {
      if (name.matches("\\d+|manual")) {
        Storage.deleteIfEmpty(new Path(savepoints, name));
      }
    }
    Storage.deleteIfEmpty(savepoints);
    Storage.delete(folder.markerOf(number));
    Storage.deleteIfEmpty(folder.folderOf(number));
  }
}
