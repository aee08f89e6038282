package org.offergate.flink;

import java.io.IOException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.runtime.checkpoint.CheckpointStatsSnapshot;
import org.apache.flink.runtime.checkpoint.CompletedCheckpoint;
import org.apache.flink.runtime.checkpoint.CompletedCheckpointStats;
import org.apache.flink.runtime.clusterframework.ApplicationStatus;
import org.apache.flink.runtime.executiongraph.ArchivedExecutionGraph;
import org.offergate.flink.Report.Status;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Hears what happens inside the cluster of one run, and says what that means for the application. */
final class Supervisor extends CheckpointHooks {
  private static final Logger LOG = LoggerFactory.getLogger(Supervisor.class);

  final LocalDispatcher dispatcher = new LocalDispatcher();
  final JobWatcher watcher;
  final Savepoints savepoints;

  private final Executor io = Executors.newSingleThreadExecutor();
  private final Run run;
  private final Report report;
  private final boolean prunesRuns;
  private volatile ArchivedExecutionGraph endedJob;
  private boolean hasPruned;

  Supervisor(Orders.Start start, Run run, Report report, boolean mayDelete) {
    this.run = run;
    this.report = report;
    prunesRuns = mayDelete && run.folder != null;
    watcher = new JobWatcher(dispatcher, report, start);
    savepoints = new Savepoints(run, dispatcher, watcher::job, report, io, mayDelete);
  }

  @Override
  void beforeCommit() throws IOException {
    run.checkTurn();
  }

  @Override
  void completed(CompletedCheckpoint checkpoint) {
    // Without a folder, Flink keeps checkpoints in memory.
    if (checkpoint.getExternalPointer().contains(":/")) {
      report.completed(
          StatePoint.of(checkpoint.getExternalPointer(), run.number, checkpoint.getCheckpointID(), false));
    }
    if (prunesRuns && !hasPruned) {
      hasPruned = true;
      io.execute(this::pruneRuns);
    }
  }

  @Override
  void finishing() throws IOException {
    if (run.folder != null && !savepoints.hasStoppedJob()) {
      run.folder.finish(run.number);
    }
  }

  void jobEnded(ArchivedExecutionGraph job) {
    endedJob = job;
    report.job(job.getJobID().toHexString());
    // Somebody may have stopped it through Flink's own API.
    CheckpointStatsSnapshot checkpoints = job.getCheckpointStatsSnapshot();
    CompletedCheckpointStats last =
        checkpoints == null ? null : checkpoints.getHistory().getLatestSavepoint();
    if (last != null && last.getProperties().isSynchronous()) {
      report.completed(StatePoint.of(last.getExternalPath(), run.number, last.getCheckpointId(), true));
    }
  }

  /** With a status, or else with what ended it. */
  void clusterEnded(ApplicationStatus status, Throwable failure) {
    // The process is being killed, which the gateway learns from Mesos.
    if (status == ApplicationStatus.UNKNOWN) {
      return;
    }
    savepoints.clusterEnded();
    ArchivedExecutionGraph job = endedJob;
    if (wasStopped()) {
      report.set(Status.STARTING, "the job has stopped with its savepoint");
    } else if (job != null && job.getState() == JobStatus.FAILED && job.getFailureInfo() != null) {
      String cause = Causes.describe(job.getFailureInfo().getException());
      if (job.getStatusTimestamp(JobStatus.RUNNING) > 0) {
        report.set(Status.FAILED, "the job failed: " + cause);
      } else {
        String from = run.origin.path.isEmpty() ? "" : " from " + run.origin.path;
        report.set(Status.CANNOT_START, "the job cannot start" + from + ": " + cause);
      }
    } else if (failure != null) {
      report.set(Status.FAILED, "the program or its JobManager failed: " + Causes.describe(failure));
    } else if (job != null && job.getState() == JobStatus.FINISHED) {
      report.set(Status.FINISHED, "");
    } else {
      report.set(Status.FAILED, "it was cancelled or shut down through Flink's own API");
    }
  }

  private boolean wasStopped() {
    try {
      return savepoints.hasStoppedJob();
    } catch (IOException e) {
      report.set(Status.FAILED, "the job has stopped, but its savepoint cannot be read: " + e.getMessage());
      return true;
    }
  }

  private void pruneRuns() {
    try {
      run.folder.pruneRunsBefore(run.number, run.origin);
    } catch (IOException | RuntimeException e) {
      LOG.warn("The checkpoints of earlier runs stay on disk", e);
    }
  }
}
