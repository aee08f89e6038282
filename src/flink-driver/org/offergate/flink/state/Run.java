package org.offergate.flink.state;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Queue;
import org.apache.flink.api.common.JobID;
import org.apache.flink.core.fs.Path;
import org.slf4j.LoggerFactory;

/**
 * One JobManager's turn at an application. A new run fences and then reads; an old one writes and then checks
 * the fence. So either the new one finds a record, or the old one never acts on it.
 */
public final class Run {
  /** A later run has started. */
  public static final class Fenced extends Exception {
    private static final long serialVersionUID = 1L;

    Fenced(String message) {
      super(message);
    }
  }

  public final long number;
  /** It names the folder of this run's checkpoints. */
  public final JobID jobId = new JobID();
  /** Null without a state_dir. Then nothing is written. */
  public final StateFolder folder;
  final Lineage lineage;

  private final Queue<Path> replaced = new ArrayDeque<>();
  private volatile Origin origin;
  private volatile RunRecord last;
  private long records;

  public Run(Lineage lineage) throws Refusal {
    this.lineage = lineage;
    Fences fences = new Fences(lineage);
    number = fences.number;
    folder = lineage.state_dir.isEmpty() ? null : fences.folders.get(0);
    if (folder != null) {
      new Claims(lineage).hold();
    }
    fences.raise(jobId.toHexString());
    origin = new Descent(lineage, fences.folders).choose();
  }

  public Origin origin() {
    return origin;
  }

  public boolean hasBegun() {
    return last != null;
  }

  /** Its last recorded state, which is never the origin. */
  public StatePoint newest() {
    return last == null ? new StatePoint() : last.state;
  }

  /**
   * For a path that the program's code sets, or a checkpoint that Flink's high availability has recovered.
   */
  public synchronized void beginFrom(StatePoint state) throws Refusal {
    if (!hasBegun()) {
      origin = new Origin(state, origin.firstSavepoint, false);
    }
  }

  /**
   * Only when it returns may Flink act on it. After an IOException the record may exist, and may be tried
   * again.
   */
  public synchronized void record(RunRecord.Kind kind, StatePoint state) throws IOException, Fenced {
    RunRecord record = new RunRecord();
    record.identity = lineage.identity;
    record.application = lineage.application;
    record.version = lineage.version;
    record.run = number;
    record.job_id = jobId.toHexString();
    record.kind = kind;
    record.origin = origin.point;
    record.first_savepoint = origin.firstSavepoint;
    record.state = state;
    if (folder != null) {
      Path file = folder.recordFile(number, ++records);
      replaced.add(file);
      Storage.writeJson(file, record);
      checkFence();
      deleteRecordsBefore(file);
    }
    last = record;
  }

  public void checkFence() throws IOException, Fenced {
    if (folder == null) {
      return;
    }
    if (!folder.runsAbove(number).isEmpty()) {
      throw new Fenced("a later run has started in " + folder.uri);
    }
    // In a folder that was moved or unmounted, a successor's fence would not show.
    if (!Storage.exists(folder.markerOf(number))) {
      throw new IOException(folder.markerOf(number) + " is gone");
    }
  }

  /** Past the fence, no successor is reading them. */
  private void deleteRecordsBefore(Path newest) {
    try {
      while (!newest.equals(replaced.element())) {
        Storage.delete(replaced.remove());
      }
    } catch (IOException e) {
      LoggerFactory.getLogger(Run.class).warn("An old record stays on disk", e);
    }
  }
}
