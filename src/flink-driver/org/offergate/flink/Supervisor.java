package org.offergate.flink;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.runtime.executiongraph.ArchivedExecutionGraph;
import org.offergate.flink.Report.Status;
import org.offergate.flink.state.Refusal;
import org.offergate.flink.state.Run;
import org.offergate.flink.state.RunRecord.Kind;
import org.offergate.flink.state.StatePoint;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Hears how the program and each of its jobs end, and says what that means for the run. The first end
 * stands.
 */
final class Supervisor {
  private static final Logger LOG = LoggerFactory.getLogger(Supervisor.class);

  /** In the order of their submission. */
  final List<Job> jobs = new CopyOnWriteArrayList<>();
  final LocalDispatcher dispatcher = new LocalDispatcher();
  final Savepoints savepoints;

  private final Run run;
  private final Report report;
  private final Recorder recorder;
  private final Set<Job> ended = new HashSet<>();
  private final Set<Job> finished = new HashSet<>();
  private Function<Status, CompletableFuture<?>> cleanUp = status -> CompletableFuture.completedFuture(null);
  private boolean hasMainReturned;
  private volatile Status end;
  private volatile boolean isBeingKilled;

  Supervisor(Run run, Report report) {
    this.run = run;
    this.report = report;
    recorder = new Recorder(run, report);
    savepoints = new Savepoints(run, dispatcher, report, this::stopped);
  }

  /**
   * For what must be done between the last job's end and its report, upon which the gateway kills the
   * process.
   */
  synchronized void beforeReportingEnd(Function<Status, CompletableFuture<?>> step) {
    cleanUp = step;
  }

  Job job(JobID id) {
    synchronized (jobs) {
      Job job = find(id);
      if (job == null) {
        job = new Job(id, run, jobs.isEmpty() ? recorder : null);
        jobs.add(job);
      }
      return job;
    }
  }

  /** Null if there is none. */
  Job find(JobID id) {
    return jobs.stream().filter(job -> job.id.equals(id)).findFirst().orElse(null);
  }

  boolean hasEnded() {
    return end != null;
  }

  synchronized boolean haveAllJobsEnded() {
    return !jobs.isEmpty() && ended.size() == jobs.size();
  }

  /** Then that is recorded, and nobody needs the checkpoints. */
  boolean hasFinished() {
    return end == Status.FINISHED;
  }

  /** Flink's high availability has brought the job back from this checkpoint. */
  void recovered(Job job, String path) throws Refusal {
    if (job.isFirst()) {
      run.beginFrom(StatePoint.of(path, run.number - 1, 0, false));
      report.tell("origin", run.origin().point);
    }
  }

  synchronized void jobEnded(ArchivedExecutionGraph graph) {
    if (!graph.getState().isGloballyTerminalState()) {
      return;
    }
    Job job = job(graph.getJobID());
    ended.add(job);
    if (job.stop() != null) {
      stopped(job);
      return;
    }
    if (job.isFirst()) {
      report.note("job_id", job.id.toHexString());
    }
    if (graph.getState() == JobStatus.FAILED) {
      failed(job, graph);
    } else if (graph.getState() == JobStatus.CANCELED) {
      end(Status.FAILED, "the job was cancelled through Flink's own API");
    } else if (job.hasTriedToStop()) {
      end(Status.FAILED, "the job ended during a stop whose savepoint failed");
    } else if (finished.add(job) && !finishIfDone() && job.isFirst()) {
      recorder.record(Kind.job_finished);
    }
    job.over.complete(null);
  }

  /** Its savepoint is recorded, and Flink has done all that it will about committing it. */
  synchronized void stopped(Job job) {
    StatePoint savepoint = job.stop();
    if (!job.isFirst()) {
      end(Status.FAILED,
          "a later job of the program was stopped through Flink, with the savepoint " + savepoint);
    } else if (savepoints.answerStop(savepoint)) {
      end(Status.STARTING, "the job has stopped with its savepoint");
    } else {
      end(Status.STOPPED, "the job was stopped through Flink, with the savepoint " + savepoint);
    }
  }

  synchronized void mainReturned() {
    hasMainReturned = true;
    if (jobs.isEmpty()) {
      end(Status.CANNOT_START, "the program ended without executing a job");
    } else {
      finishIfDone();
    }
  }

  synchronized void mainFailed(String how) {
    if (hasMainReturned || jobs.stream().anyMatch(job -> job.stop() != null)) {
      return;
    }
    if (!jobs.isEmpty() && finished.size() == jobs.size()) {
      end(Status.ABORTED,
          "after its job had finished, the program " + how
              + "; it is not run again, since that would repeat its output");
    } else {
      end(Status.FAILED, "the program " + how);
    }
  }

  synchronized void refuse(Refusal refusal) {
    end(Status.of(refusal), Causes.explain(refusal));
  }

  synchronized void clusterFailed(String how) {
    Job first = jobs.isEmpty() ? null : jobs.get(0);
    if (first != null && first.stop() != null) {
      stopped(first);
    } else {
      end(Status.FAILED, how);
    }
  }

  /** The gateway learns that from Mesos. What the shutdown does to the job and the program is no news. */
  void beingKilled() {
    isBeingKilled = true;
  }

  private void failed(Job job, ArchivedExecutionGraph graph) {
    String cause = graph.getFailureInfo() == null ? "Flink names no cause"
                                                  : Causes.describe(graph.getFailureInfo().getException());
    report.note("last_exception", cause);
    String which = jobs.size() == 1 ? "the job" : "the job '" + graph.getJobName() + "'";
    if (graph.getStatusTimestamp(JobStatus.RUNNING) > 0 || !job.isFirst()) {
      end(Status.FAILED, which + " failed: " + cause);
    } else {
      StatePoint origin = run.origin().point;
      end(Status.CANNOT_START,
          which + " cannot start" + (origin.hasState() ? " from " + origin : "") + ": " + cause);
    }
  }

  private boolean finishIfDone() {
    if (end != null || !hasMainReturned || finished.size() < jobs.size()) {
      return false;
    }
    recorder.record(Kind.finished);
    end(Status.FINISHED, "");
    return true;
  }

  private void end(Status status, String why) {
    if (end != null || isBeingKilled && status == Status.FAILED) {
      return;
    }
    end = status;
    LOG.info("Run {} is over: {} {}", run.number, status, why);
    savepoints.abandon();
    cleanUp.apply(status).whenComplete((done, failure) -> report.end(status, why));
  }
}
