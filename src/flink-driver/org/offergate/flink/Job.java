package org.offergate.flink;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.checkpoint.CompletedCheckpoint;
import org.apache.flink.runtime.state.memory.NonPersistentMetadataCheckpointStorageLocation;
import org.offergate.flink.state.Refusal;
import org.offergate.flink.state.Run;
import org.offergate.flink.state.RunRecord.Kind;
import org.offergate.flink.state.StatePoint;

/** One of the program's jobs. It decides when Flink may start a task or commit output. */
final class Job {
  private static final long NONE = Long.MAX_VALUE;

  final JobID id;
  final CheckpointHealth health = new CheckpointHealth();
  /** Done when the job has ended and the supervisor knows how. After a stop it never is. */
  final CompletableFuture<Void> over = new CompletableFuture<>();
  /** Null until the program submits it, which is later for a job that high availability has recovered. */
  volatile JobPlan plan;

  private final Run run;
  /** Null for all but the first job, since a run has one line of state. */
  private final Recorder recorder;
  private final Map<Long, String> stopsTriggered = new HashMap<>();
  private long stopUnderWay = NONE;
  private long lastAborted;
  private volatile boolean hasTriedToStop;
  private volatile StatePoint stop;

  Job(JobID id, Run run, Recorder recorder) {
    this.id = id;
    this.run = run;
    this.recorder = recorder;
  }

  boolean isFirst() {
    return recorder != null;
  }

  /** The savepoint that has stopped it, or null. */
  StatePoint stop() {
    return stop;
  }

  /** Its sources may have been told to end although their input has not. */
  boolean hasTriedToStop() {
    return hasTriedToStop;
  }

  /** After a stop, Flink would restart from an older checkpoint, whose successor has committed output. */
  synchronized boolean mayStartTask() {
    if (stop != null) {
      return false;
    }
    stopUnderWay = NONE;
    hasTriedToStop = false;
    if (isFirst() && !run.hasBegun()) {
      recorder.record(Kind.began);
    }
    return true;
  }

  synchronized void stopTriggered(long checkpoint, String path) {
    if (stopsTriggered.putIfAbsent(checkpoint, path) == null) {
      stopUnderWay = checkpoint > lastAborted ? checkpoint : NONE;
      hasTriedToStop = true;
    }
  }

  /** It can come before the trigger. */
  synchronized void aborted(long checkpoint) {
    lastAborted = Math.max(lastAborted, checkpoint);
    if (checkpoint == stopUnderWay) {
      stopUnderWay = NONE;
    }
  }

  /**
   * Flink triggers one more checkpoint as the sources end, and it can overtake the stop's savepoint. What it
   * committed would be written again by a run that begins from the savepoint.
   */
  synchronized boolean mayCommit(long checkpoint) {
    if (stop == null && stopsTriggered.containsKey(checkpoint)) {
      StatePoint savepoint = StatePoint.of(stopsTriggered.get(checkpoint), run.number, checkpoint, true);
      if (isFirst()) {
        recorder.record(Kind.stopped, savepoint);
      }
      stop = savepoint;
    }
    return checkpoint <= (stop == null ? stopUnderWay : stop.checkpoint);
  }

  /** Its metadata is written, and its output is not committed. Adding it to the store deletes the last. */
  Object complete(CompletedCheckpoint checkpoint, Callable<Object> addToStore) throws Exception {
    if (stop != null) {
      return null;
    }
    // Flink also adds the origin, as it restores, and gives that no time.
    if (checkpoint.getTimestamp() == 0) {
      return addToStore.call();
    }
    boolean isRecorded = record(checkpoint);
    Object subsumed;
    try {
      subsumed = addToStore.call();
    } catch (Exception e) {
      if (isRecorded) {
        recorder.halt("Flink could not store a checkpoint: " + Causes.describe(e));
      }
      throw e;
    }
    health.completed(checkpoint.getCheckpointID());
    if (plan != null) {
      plan.operators.learnFrom(checkpoint.getOperatorStates().values());
    }
    return subsumed;
  }

  /** Then it has no path from which another job could begin. */
  static boolean isInMemory(CompletedCheckpoint checkpoint) {
    return checkpoint.getExternalPointer().equals(
        NonPersistentMetadataCheckpointStorageLocation.EXTERNAL_POINTER);
  }

  private boolean record(CompletedCheckpoint checkpoint) throws Refusal {
    String path = checkpoint.getExternalPointer();
    boolean isInMemory = isInMemory(checkpoint);
    if (isInMemory && run.folder != null) {
      throw new Refusal(Refusal.Kind.CANNOT_START,
          "the program keeps its checkpoints in the JobManager's memory, where no later run finds them; "
              + "remove the checkpoint storage or state back end that its code sets");
    }
    if (isInMemory || !isFirst()) {
      return false;
    }
    recorder.record(Kind.checkpoint, StatePoint.of(path, run.number, checkpoint.getCheckpointID(), false));
    return true;
  }
}
