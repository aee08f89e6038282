package org.offergate.flink;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.ClientUtils;
import org.apache.flink.client.deployment.application.executors.EmbeddedExecutorServiceLoader;
import org.apache.flink.client.program.PackagedProgram;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.PipelineExecutor;
import org.apache.flink.core.execution.PipelineExecutorFactory;
import org.apache.flink.core.execution.PipelineExecutorServiceLoader;
import org.apache.flink.runtime.dispatcher.DispatcherGateway;
import org.apache.flink.runtime.messages.webmonitor.MultipleJobsDetails;
import org.apache.flink.util.concurrent.ScheduledExecutorServiceAdapter;
import org.offergate.flink.state.Refusal;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the application's main method beside the dispatcher, and tells the supervisor how it ends. */
final class Program implements Runnable {
  private static final Logger LOG = LoggerFactory.getLogger(Program.class);
  private static final Duration LIMIT = Duration.ofMinutes(1);
  private static final long RETRY_MILLIS = 20;
  private static final long FAREWELL_MILLIS = 3000;

  private final PackagedProgram program;
  private final Configuration conf;
  private final Supervisor supervisor;
  private final Submissions submissions;
  private final Report report;

  Program(PackagedProgram program, Configuration conf, Supervisor supervisor, Submissions submissions,
      Report report) {
    this.program = program;
    this.conf = conf;
    this.supervisor = supervisor;
    this.submissions = submissions;
    this.report = report;
  }

  @Override
  public void run() {
    try {
      PipelineExecutorServiceLoader executors = supervised(embeddedExecutors());
      watchForExit(Thread.currentThread());
      ClientUtils.executeProgram(executors, conf, program, false, true);
      supervisor.mainReturned();
    } catch (Throwable failure) {
      LOG.error("The program has failed", failure);
      supervisor.mainFailed("failed: " + Causes.describe(failure));
    }
  }

  private PipelineExecutorServiceLoader embeddedExecutors() throws Exception {
    // Flink does not submit again what high availability has recovered.
    List<JobID> recovered = new CopyOnWriteArrayList<>();
    awaitDispatcher().getJobs().forEach(job -> recovered.add(supervisor.job(job.getJobId()).id));
    DispatcherGateway dispatcher = supervisor.dispatcher.gateway().get();
    String host = conf.getString("jobmanager.bind-host", "0.0.0.0");
    if (!host.equals("0.0.0.0")) {
      // Flink 1.20 uploads the jar to localhost, even when it listens on another address only.
      dispatcher =
          Proxies.intercept(DispatcherGateway.class, dispatcher, "getHostname", (none, localhost) -> host);
    }
    return new EmbeddedExecutorServiceLoader(recovered, dispatcher,
        new ScheduledExecutorServiceAdapter(Executors.newSingleThreadScheduledExecutor()));
  }

  /**
   * It can be reached a moment before it takes calls. If it never does, the health check ends the process.
   */
  private MultipleJobsDetails awaitDispatcher() throws InterruptedException {
    while (true) {
      try {
        return supervisor.dispatcher.call(MultipleJobsDetails.class, LIMIT, "requestMultipleJobDetails")
            .get();
      } catch (ExecutionException e) {
        LOG.debug("The dispatcher does not answer yet", e);
        Thread.sleep(RETRY_MILLIS);
      }
    }
  }

  private PipelineExecutorServiceLoader supervised(PipelineExecutorServiceLoader loader) {
    return Proxies.intercept(PipelineExecutorServiceLoader.class, loader, "getExecutorFactory",
        (ignored, factory)
            -> Proxies.intercept(PipelineExecutorFactory.class, (PipelineExecutorFactory) factory.call(),
                "getExecutor", (unused, executor) -> submissions.around((PipelineExecutor) executor.call())));
  }

  private void watchForExit(Thread main) {
    if (!ExitTrap.set(main, this::exited)) {
      Runtime.getRuntime().addShutdownHook(new Thread(() -> explainExit(main)));
    }
  }

  private void exited(int status) {
    LOG.info("The program has called System.exit({})", status);
    if (status == 0) {
      supervisor.mainReturned();
    } else {
      supervisor.mainFailed("called System.exit(" + status + ")");
    }
  }

  /** Without the trap, the process ends, and its status is not known. */
  private void explainExit(Thread main) {
    if (Arrays.stream(main.getStackTrace())
            .noneMatch(frame
                -> frame.getClassName().equals("java.lang.System") && frame.getMethodName().equals("exit"))) {
      return;
    }
    supervisor.refuse(new Refusal(Refusal.Kind.ABORTED,
        "the program called System.exit, which ends the JobManager on this Java; remove the call"));
    try {
      report.awaitDeliveryOfEnd(FAREWELL_MILLIS);
    } catch (InterruptedException e) {
      LOG.debug("The gateway may not have heard of the exit");
    }
  }
}
