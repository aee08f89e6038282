package org.offergate.flink;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.runtime.checkpoint.CheckpointStatsSnapshot;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.AccessExecutionJobVertex;
import org.apache.flink.runtime.messages.webmonitor.JobDetails;
import org.apache.flink.runtime.messages.webmonitor.MultipleJobsDetails;
import org.apache.flink.runtime.scheduler.ExecutionGraphInfo;
import org.apache.flink.runtime.scheduler.exceptionhistory.RootExceptionHistoryEntry;
import org.offergate.flink.Report.Status;
import org.offergate.flink.Route.Body;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Asks Flink how its jobs are, and puts the answer into the report. */
final class JobWatcher implements Runnable {
  /** What is known of a job that has not ended. Its graph is costly to ask for. */
  private static final class Seen {
    List<Object> version = List.of();
    int parallelism;
    long lastFailureAt;
    long checkpointAskedAt = System.nanoTime() - CHECKPOINT_PAUSE_NANOS;
  }

  private static final Logger LOG = LoggerFactory.getLogger(JobWatcher.class);
  private static final Duration LIMIT = Duration.ofSeconds(10);
  private static final long RUNNING_MILLIS = 500;
  private static final long STARTING_MILLIS = 150;
  private static final long CHECKPOINT_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(2);
  /** The worker's health check reads its age. */
  private static final Path HEARTBEAT = Path.of("log/heartbeat");

  private final Supervisor supervisor;
  private final Report report;
  private final boolean isSession;
  private final Map<JobID, Seen> seen = new HashMap<>();
  private volatile boolean isCheckpointWanted;
  private List<Body> operators = List.of();
  private long completed;
  private boolean hasAnswered;
  private String lastFailure = "";

  JobWatcher(Supervisor supervisor, Report report, boolean isSession) {
    this.supervisor = supervisor;
    this.report = report;
    this.isSession = isSession;
    report.checkpoints(this::describeCheckpoints);
  }

  void follow(Orders orders) {
    isCheckpointWanted = orders.checkpoint;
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
      boolean isSettled = supervisor.hasEnded() || askFlink();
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
    List<JobDetails> live =
        new ArrayList<>(ask(MultipleJobsDetails.class, "requestMultipleJobDetails").getJobs());
    hasAnswered = true;
    live.removeIf(job -> job.getStatus().isGloballyTerminalState());
    live.sort(Comparator.comparingLong(JobDetails::getStartTime));
    report.tell("jobs", live.size());
    seen.keySet().retainAll(live.stream().map(JobDetails::getJobId).collect(Collectors.toSet()));
    for (JobDetails job : live) {
      followGraph(job);
    }
    report.note("parallelism", seen.values().stream().mapToInt(job -> job.parallelism).max().orElse(0));
    if (isSession) {
      report.set(Status.RUNNING, "");
      return true;
    }
    followPlans();
    if (live.isEmpty()) {
      report.set(Status.STARTING,
          supervisor.jobs.stream().anyMatch(job -> job.over.isDone())
              ? "a job has ended, and the program goes on"
              : "the program has not submitted its job yet");
      return false;
    }
    report.note("job_id", live.get(live.size() - 1).getJobId().toHexString());
    String delay = "";
    for (JobDetails details : live) {
      Job job = supervisor.job(details.getJobId());
      String own = delayOf(details, job);
      followCheckpoints(details, job, own.isEmpty());
      delay = delay.isEmpty() ? own : delay;
    }
    if (delay.isEmpty()) {
      report.set(Status.RUNNING, lastFailure);
    } else {
      report.set(Status.STARTING, lastFailure.isEmpty() ? delay : delay + "; " + lastFailure);
    }
    return delay.isEmpty();
  }

  /** "" if it runs. Flink calls a job RUNNING while all its tasks still wait for slots. */
  private static String delayOf(JobDetails details, Job job) {
    if (details.getStatus() != JobStatus.RUNNING) {
      return "the job is " + details.getStatus();
    }
    int[] tasks = details.getTasksPerState();
    int begun = tasks[ExecutionState.RUNNING.ordinal()] + tasks[ExecutionState.FINISHED.ordinal()];
    boolean isBatch = job.plan != null && job.plan.isBatch;
    return begun > 0 && (isBatch || begun == details.getNumTasks())
        ? ""
        : begun + " of " + details.getNumTasks() + " tasks run";
  }

  private void followGraph(JobDetails details)
      throws ExecutionException, InterruptedException, TimeoutException {
    Seen job = seen.computeIfAbsent(details.getJobId(), id -> new Seen());
    List<Object> version = List.of(details.getLastUpdateTime(), details.getStatus(), details.getNumTasks());
    if (version.equals(job.version)) {
      return;
    }
    ExecutionGraphInfo info = ask(ExecutionGraphInfo.class, "requestExecutionGraphInfo", details.getJobId());
    job.version = version;
    job.parallelism = 0;
    for (AccessExecutionJobVertex vertex : info.getArchivedExecutionGraph().getAllVertices().values()) {
      job.parallelism = Math.max(job.parallelism, vertex.getParallelism());
    }
    // The failure that ends a job is no restart.
    if (isSession || info.getArchivedExecutionGraph().getState().isTerminalState()) {
      return;
    }
    for (RootExceptionHistoryEntry entry : info.getExceptionHistory()) {
      if (entry.getTimestamp() > job.lastFailureAt) {
        job.lastFailureAt = entry.getTimestamp();
        String cause = Causes.describe(entry.getException());
        lastFailure = "Flink restarted the job after " + cause;
        report.restarted(cause);
      }
    }
  }

  private void followPlans() {
    List<JobPlan> plans = supervisor.jobs.stream()
                              .map(job -> job.plan)
                              .filter(plan -> plan != null)
                              .collect(Collectors.toList());
    if (plans.isEmpty()) {
      return;
    }
    report.note("batch", plans.stream().allMatch(plan -> plan.isBatch));
    long now = supervisor.jobs.get(0).health.completedSoFar();
    if (operators.isEmpty() || now != completed) {
      completed = now;
      List<Body> described = plans.get(0).operators.describe();
      if (!described.equals(operators)) {
        operators = described;
        report.operators(described);
      }
    }
  }

  private void followCheckpoints(JobDetails details, Job job, boolean runs)
      throws ExecutionException, InterruptedException, TimeoutException {
    if (job.plan == null || job.plan.overdueAfterMillis == 0
        || details.getStatus() == JobStatus.INITIALIZING) {
      return;
    }
    CheckpointStatsSnapshot stats = ask(CheckpointStatsSnapshot.class, "requestCheckpointStats", job.id);
    if (stats == null) {
      return;
    }
    job.health.follow(stats);
    Seen last = seen.get(job.id);
    if (isCheckpointWanted && runs && stats.getCounts().getNumberOfInProgressCheckpoints() == 0
        && !supervisor.savepoints.isStopping()
        && System.nanoTime() - last.checkpointAskedAt > CHECKPOINT_PAUSE_NANOS) {
      last.checkpointAskedAt = System.nanoTime();
      // A failure shows in the next statistics.
      supervisor.dispatcher.call(String.class, LIMIT, "triggerCheckpoint", job.id);
    }
  }

  /** Of several jobs, the one that is worst off speaks. */
  private Body describeCheckpoints() {
    Comparator<Job> trouble = Comparator.<Job, Boolean>comparing(job -> !job.over.isDone())
                                  .thenComparing(job -> job.plan.overdueAfterMillis > 0)
                                  .thenComparingLong(job -> job.health.failedInARow())
                                  .thenComparingLong(job -> - job.health.completedSoFar());
    return supervisor.jobs.stream()
        .filter(job -> job.plan != null)
        .max(trouble)
        .map(job -> job.health.describe(job.plan.overdueAfterMillis))
        .orElse(null);
  }

  private <T> T ask(Class<T> result, String name, Object... arguments)
      throws ExecutionException, InterruptedException, TimeoutException {
    return supervisor.dispatcher.call(result, LIMIT, name, arguments)
        .get(LIMIT.toMillis(), TimeUnit.MILLISECONDS);
  }
}
