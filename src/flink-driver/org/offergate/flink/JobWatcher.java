package org.offergate.flink;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.runtime.checkpoint.CheckpointStatsSnapshot;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.jobgraph.JobType;
import org.apache.flink.runtime.messages.webmonitor.JobDetails;
import org.apache.flink.runtime.messages.webmonitor.MultipleJobsDetails;
import org.apache.flink.runtime.scheduler.ExecutionGraphInfo;
import org.apache.flink.runtime.scheduler.exceptionhistory.RootExceptionHistoryEntry;
import org.offergate.flink.Report.Status;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Asks Flink how its job is, and puts the answer into the report. */
final class JobWatcher implements Runnable {
  private static final Logger LOG = LoggerFactory.getLogger(JobWatcher.class);
  private static final Duration LIMIT = Duration.ofSeconds(10);
  private static final long RUNNING_MILLIS = 500;
  private static final long STARTING_MILLIS = 150;
  /** The worker's health check reads its age. */
  private static final Path HEARTBEAT = Path.of("log/heartbeat");

  private final LocalDispatcher dispatcher;
  private final Report report;
  private final Orders.Start start;
  private volatile JobID job;
  private boolean hasAnswered;
  private boolean isBatch;
  private boolean knowsOrigin;
  private long lastUpdate;
  private long lastFailureAt;
  private String lastFailure = "";

  JobWatcher(LocalDispatcher dispatcher, Report report, Orders.Start start) {
    this.dispatcher = dispatcher;
    this.report = report;
    this.start = start;
    knowsOrigin = start.forgets_jobs;
  }

  /** Null before the program has submitted one. */
  JobID job() {
    return job;
  }

  @Override
  public void run() {
    try {
      while (true) {
        Thread.sleep(look() ? RUNNING_MILLIS : STARTING_MILLIS);
      }
    } catch (InterruptedException e) {
      LOG.debug("No longer watching");
    }
  }

  /** Returns whether there is no change to wait for. */
  private boolean look() throws InterruptedException {
    try {
      // After the end it stays alive until the gateway has heard of it.
      boolean isSettled = report.hasEnded() || askFlink();
      Files.write(HEARTBEAT, new byte[] {'.'});
      return isSettled;
    } catch (ExecutionException | TimeoutException e) {
      report.set(
          Status.STARTING, hasAnswered ? "Flink does not answer: " + Causes.describe(e) : "starting Flink");
    } catch (IOException e) {
      LOG.warn("{} cannot be written", HEARTBEAT, e);
    }
    return false;
  }

  private boolean askFlink() throws ExecutionException, InterruptedException, TimeoutException {
    MultipleJobsDetails all = ask(MultipleJobsDetails.class, "requestMultipleJobDetails");
    hasAnswered = true;
    if (start.jar.isEmpty()) {
      report.set(Status.RUNNING, "");
      return true;
    }
    JobDetails details =
        all.getJobs().stream().max(Comparator.comparingLong(JobDetails::getStartTime)).orElse(null);
    if (details == null) {
      report.set(Status.STARTING, "the program has not submitted its job yet");
      return false;
    }
    job = details.getJobId();
    report.job(job.toHexString());
    if (details.getLastUpdateTime() != lastUpdate && !details.getStatus().isTerminalState()) {
      followChange(ask(ExecutionGraphInfo.class, "requestExecutionGraphInfo", job));
      lastUpdate = details.getLastUpdateTime();
    }
    // Flink calls a job RUNNING while all its tasks still wait for slots.
    int[] tasks = details.getTasksPerState();
    int begun = tasks[ExecutionState.RUNNING.ordinal()] + tasks[ExecutionState.FINISHED.ordinal()];
    if (details.getStatus() == JobStatus.RUNNING && begun > 0
        && (isBatch || begun == details.getNumTasks())) {
      report.set(Status.RUNNING, lastFailure);
      return true;
    }
    String state = details.getStatus() == JobStatus.RUNNING
        ? begun + " of " + details.getNumTasks() + " tasks run"
        : "the job is " + details.getStatus();
    report.set(Status.STARTING, lastFailure.isEmpty() ? state : state + "; " + lastFailure);
    return false;
  }

  private void followChange(ExecutionGraphInfo info) {
    isBatch = info.getArchivedExecutionGraph().getJobType() == JobType.BATCH;
    for (RootExceptionHistoryEntry entry : info.getExceptionHistory()) {
      if (entry.getTimestamp() > lastFailureAt) {
        lastFailureAt = entry.getTimestamp();
        lastFailure = "Flink restarted the job after " + Causes.describe(entry.getException());
        report.restarted();
      }
    }
    CheckpointStatsSnapshot checkpoints = info.getArchivedExecutionGraph().getCheckpointStatsSnapshot();
    if (!knowsOrigin && lastFailureAt == 0 && checkpoints != null
        && checkpoints.getLatestRestoredCheckpoint() != null) {
      report.restored(
          StatePoint.of(checkpoints.getLatestRestoredCheckpoint().getExternalPath(), 0, 0, false));
      knowsOrigin = true;
    }
  }

  private <T> T ask(Class<T> result, String name, Object... arguments)
      throws ExecutionException, InterruptedException, TimeoutException {
    return dispatcher.call(result, LIMIT, name, arguments).get(LIMIT.toMillis(), TimeUnit.MILLISECONDS);
  }
}
