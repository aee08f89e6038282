package org.offergate.flink.state;

import java.io.IOException;
import java.util.List;
import org.apache.flink.core.fs.Path;
import org.offergate.flink.state.Refusal.Kind;

/**
 * Chooses where a run begins. It only reads, and is asked once the folders are fenced. It never looks behind
 * a run that has begun, or beside a path that a user gave.
 */
final class Descent {
  private final Lineage lineage;
  private final Lineage.Line line;
  private final List<StateFolder> folders;

  /** The folders are those in which a run of this application may have begun. */
  Descent(Lineage lineage, List<StateFolder> folders) {
    this.lineage = lineage;
    this.folders = folders;
    line = lineage.line;
  }

  Origin choose() throws Refusal {
    try {
      RunRecord last = lastOwnRecord();
      if (last != null) {
        return after(last);
      }
      if (lineage.request != null) {
        return from(StatePoint.at(lineage.request.path), "");
      }
      if (line.run > 0 && !line.dir.isEmpty()) {
        return adopt();
      }
      if (line.run > 0) {
        StatePoint state = Adoption.withoutFolder(line);
        if (state.hasState() || lineage.state_dir.isEmpty()) {
          return from(state, "");
        }
      }
      return lineage.state_dir.isEmpty() ? first() : inherit(new StateFolder(lineage.state_dir));
    } catch (IOException | RuntimeException e) {
      throw Refusal.damaged(e);
    }
  }

  static Refusal missing(Lineage.Line line) {
    return new Refusal(Kind.STATE_LOST,
        "the job's state is missing: " + line.dir + " has no run-" + line.run
            + "; it was removed, or the agents do not all see the same state_dir");
  }

  private RunRecord lastOwnRecord() throws IOException, Refusal {
    long floor = lineage.request == null ? line.run - 1 : lineage.request.after_run;
    RunRecord last = null;
    StateFolder home = null;
    for (StateFolder folder : folders) {
      for (long run : folder.runsAbove(last == null ? floor : last.run)) {
        RunRecord record = isOfAnother(folder, run) ? null : folder.lastRecord(run);
        if (record != null && record.identity.equals(lineage.identity)) {
          last = record;
          home = folder;
          break;
        }
      }
    }
    if (last != null) {
      refuseIfTakenOver(home, last.run, false);
    }
    return last;
  }

  /** Damage in another application's run is not ours. */
  private boolean isOfAnother(StateFolder folder, long run) throws IOException {
    StateFolder.Marker marker = folder.marker(run);
    return marker != null && marker.identity != null && !marker.identity.equals(lineage.identity);
  }

  /** The other application has gone on from our state, so we would commit its output again. */
  private void refuseIfTakenOver(StateFolder folder, long own, boolean isOwnUnrecorded)
      throws IOException, Refusal {
    for (long run : folder.runsAbove(own)) {
      // A record of our own has come after the fence, and its run has halted.
      RunRecord record = folder.lastRecord(run);
      if (record == null ? !isOwnUnrecorded && folder.isUnrecorded(run)
                         : !record.identity.equals(lineage.identity)) {
        throw new Refusal(Kind.STATE_LOST,
            "another application has used " + folder.uri + " since run " + own + ", as run " + run
                + "; give each its own state_dir");
      }
    }
  }

  private Origin after(RunRecord last) throws Refusal {
    if (last.kind == RunRecord.Kind.finished) {
      throw new Refusal(Kind.FINISHED, "");
    }
    if (last.kind == RunRecord.Kind.job_finished) {
      throw new Refusal(Kind.ABORTED,
          "the job finished in run " + last.run
              + ", but its program did not end well; it is not run again, since that would repeat its output");
    }
    // A checkpoint that overtook a stop's savepoint has committed nothing.
    boolean isFinal = last.kind == RunRecord.Kind.stopped && line.newest.run == last.run;
    if (line.newest.run >= last.run && line.newest.isAfter(last.state) && !isFinal) {
      throw new Refusal(Kind.STATE_LOST,
          "the job's state is missing: the records end at " + last.outcome() + ", although " + line.newest
              + " came later; the state_dir was put back from a copy, or the agents do not all see the same one");
    }
    return from(last.outcome(), last.first_savepoint);
  }

  private Origin adopt() throws IOException, Refusal {
    StateFolder folder = new StateFolder(line.dir);
    if (!line.released || !Storage.exists(folder.markerOf(line.run))) {
      throw missing(line);
    }
    refuseIfTakenOver(folder, line.run, true);
    return from(Adoption.ofFolder(line), "");
  }

  /** An application that is new to a folder goes on where the last one there left off. */
  private Origin inherit(StateFolder folder) throws IOException, Refusal {
    for (long run : folder.runsAbove(0)) {
      RunRecord record = folder.lastRecord(run);
      if (record != null) {
        boolean hasFinished =
            record.kind == RunRecord.Kind.finished || record.kind == RunRecord.Kind.job_finished;
        return hasFinished ? deadEnd(run, "has finished") : inherit(record.outcome(), record.first_savepoint);
      }
      if (folder.isUnrecorded(run)) {
        UnrecordedRun old = new UnrecordedRun(folder, run);
        if (old.hasFinished()) {
          return deadEnd(run, "has finished");
        }
        StatePoint newest = old.newest();
        return newest.hasState() ? inherit(newest, "")
                                 : deadEnd(run, "left no state and no record of its origin");
      }
    }
    return first();
  }

  private Origin inherit(StatePoint state, String cameFrom) throws Refusal {
    String named = lineage.first_savepoint;
    if (!named.isEmpty() && !isSamePath(named, cameFrom)) {
      throw new Refusal(Kind.CANNOT_START,
          "conf names the savepoint " + named + ", but the runs in " + lineage.state_dir
              + " did not come from it and end at " + state
              + "; remove it from conf to go on from there, or use `" + restartFrom(named) + "`");
    }
    return from(state, cameFrom);
  }

  private Origin deadEnd(long run, String what) throws Refusal {
    if (lineage.stateless) {
      return first();
    }
    throw new Refusal(Kind.STATE_LOST,
        lineage.state_dir + " was used before, and its run " + run + " " + what
            + "; to begin without state, use `" + restartFrom("empty") + "`");
  }

  private Origin first() throws Refusal {
    return new Origin(
        StatePoint.at(lineage.first_savepoint), lineage.first_savepoint, lineage.first_savepoint.isEmpty());
  }

  private Origin from(StatePoint state, String cameFrom) throws Refusal {
    return new Origin(state, lineage.first_savepoint.isEmpty() ? cameFrom : lineage.first_savepoint, false);
  }

  private String restartFrom(String state) {
    return "offergate restart " + lineage.application + " --from " + state;
  }

  private static boolean isSamePath(String one, String other) {
    return !other.isEmpty() && plain(one).equals(plain(other));
  }

  private static Path plain(String path) {
    return Snapshot.metadataOf(path.startsWith("/") ? "file:" + path : path);
  }
}
