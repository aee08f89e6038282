package org.offergate.flink;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.dag.Pipeline;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptionsInternal;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.PipelineExecutor;
import org.apache.flink.runtime.operators.coordination.CoordinationRequestGateway;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.offergate.flink.state.Origin;
import org.offergate.flink.state.Refusal;
import org.offergate.flink.state.Run;
import org.offergate.flink.state.StatePoint;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Each job passes here on its way to Flink, with the configuration that the program's code has given it. */
final class Submissions {
  static final List<String> RECOVERY_PATH_KEYS =
      List.of("execution.state-recovery.path", "execution.savepoint.path");

  private static final Logger LOG = LoggerFactory.getLogger(Submissions.class);
  /** By name, since Flink's versions have different classes for its values. */
  private static final String CLAIM_MODE = "execution.state-recovery.claim-mode";
  private static final long VERDICT_SECONDS = 10;

  private final Orders.Start start;
  private final Run run;
  private final Supervisor supervisor;
  private final Report report;
  private final boolean isHighlyAvailable;
  private boolean hasFirst;

  Submissions(Orders.Start start, Run run, Supervisor supervisor, Report report, boolean isHighlyAvailable) {
    this.start = start;
    this.run = run;
    this.supervisor = supervisor;
    this.report = report;
    this.isHighlyAvailable = isHighlyAvailable;
  }

  PipelineExecutor around(PipelineExecutor flink) {
    return (pipeline, given, loader) -> {
      Configuration conf = new Configuration(given);
      Job job;
      try {
        job = admit(pipeline, conf, loader);
      } catch (Refusal refusal) {
        supervisor.refuse(refusal);
        throw refusal;
      }
      CompletableFuture<JobClient> submission;
      try {
        submission = flink.execute(pipeline, conf, loader);
      } catch (Exception e) {
        notSubmitted(e);
        throw e;
      }
      return submission.handleAsync((client, failure) -> {
        if (failure == null) {
          return behindSupervisor(client, job);
        }
        // A job that fails as it is set up has a better story, which Flink tells a moment later.
        job.over.copy().completeOnTimeout(null, VERDICT_SECONDS, TimeUnit.SECONDS).join();
        notSubmitted(failure);
        throw new CompletionException(failure);
      });
    };
  }

  private void notSubmitted(Throwable failure) {
    supervisor.clusterFailed("the job could not be submitted: " + Causes.describe(failure));
  }

  private synchronized Job admit(Pipeline pipeline, Configuration conf, ClassLoader loader) throws Refusal {
    if (supervisor.hasEnded()) {
      throw new Refusal(Refusal.Kind.ABORTED, "the run is over");
    }
    JobID id = idFor(conf);
    if (hasFirst && supervisor.find(id) != null) {
      throw new Refusal(Refusal.Kind.ABORTED,
          "the program executes a second job, but with a state_dir or high availability it may have one only, since "
              + "a later run could not tell whose the state is; make each job an application of its own");
    }
    conf.set(PipelineOptionsInternal.PIPELINE_FIXED_JOB_ID, id.toHexString());
    JobPlan plan =
        pipeline instanceof StreamGraph ? new JobPlan((StreamGraph) pipeline, conf, loader) : new JobPlan();
    if (!hasFirst) {
      chooseOrigin(conf);
      checkFit(plan, run.origin());
      allowRestore(plan, conf);
    }
    hasFirst = true;
    Job job = supervisor.job(id);
    job.plan = plan;
    return job;
  }

  /** Where a run has one job only, a second gets the same id. */
  private JobID idFor(Configuration conf) {
    if (run.folder != null) {
      return run.jobId;
    }
    // A job that is not recovered gets a new id, so that it shares no folder of checkpoints with an earlier
    // one.
    if (isHighlyAvailable && !supervisor.jobs.isEmpty()) {
      return supervisor.jobs.get(0).id;
    }
    return conf.getOptional(PipelineOptionsInternal.PIPELINE_FIXED_JOB_ID)
        .map(JobID::fromHexString)
        .orElse(new JobID());
  }

  private void chooseOrigin(Configuration conf) throws Refusal {
    String byCode = conf.getOptional(StateRecoveryOptions.SAVEPOINT_PATH).orElse("");
    if (!byCode.isBlank() && run.origin().isOpen) {
      run.beginFrom(StatePoint.at(byCode));
      report.tell("origin", run.origin().point);
    } else if (!byCode.isBlank()) {
      LOG.info("The program names {}, which counts for an application's first start only", byCode);
    }
    RECOVERY_PATH_KEYS.forEach(conf::removeKey);
    if (run.origin().point.hasState()) {
      conf.set(StateRecoveryOptions.SAVEPOINT_PATH, run.origin().point.path);
    }
  }

  /** Flink starts an operator for which it finds no state empty, and says nothing. */
  private void checkFit(JobPlan plan, Origin origin) throws Refusal {
    boolean restores = origin.point.hasState();
    report.note("new_operators", restores ? plan.operators.newIn(origin.operators) : List.of());
    report.note("dropped_operators", plan.operators.droppedFrom(origin.operators));
    plan.operators.learnFrom(origin.operators);
    List<String> emptied = plan.operators.emptiedBy(origin.operators, start.stateful_operators);
    if (restores && start.fit.equals("keep") && !emptied.isEmpty()) {
      throw new Refusal(Refusal.Kind.CANNOT_START,
          origin.point + " has no state for " + String.join(", ", emptied) + ", which would start empty");
    }
  }

  private void allowRestore(JobPlan plan, Configuration conf) {
    if (start.fit.equals("drop")) {
      conf.set(StateRecoveryOptions.SAVEPOINT_IGNORE_UNCLAIMED_STATE, true);
    }
    // The changelog cannot take the full checkpoint that NO_CLAIM asks for, and under CLAIM one task deletes
    // a savepoint's file that another still needs. LEGACY deletes nothing.
    if (plan.usesChangelog) {
      conf.setString(CLAIM_MODE, "LEGACY");
    }
  }

  /**
   * The program hears of its job's end after the supervisor, and of a stop never: that is not the input's
   * end.
   */
  private static JobClient behindSupervisor(JobClient client, Job job) {
    Proxies.Around result =
        (none, original) -> job.over.thenComposeAsync(over -> client.getJobExecutionResult());
    Proxies.Around status = (none, original)
        -> client.getJobStatus().thenCompose(now
            -> now.isGloballyTerminalState() ? job.over.thenApplyAsync(over -> now)
                                             : CompletableFuture.<JobStatus>completedFuture(now));
    return Proxies.intercept(JobClient.class, client,
        Map.of("getJobExecutionResult", result, "getJobStatus", status), CoordinationRequestGateway.class);
  }
}
