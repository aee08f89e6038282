package org.offergate.flink;

import java.io.File;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.program.DefaultPackagedProgramRetriever;
import org.apache.flink.client.program.PackagedProgram;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptionsInternal;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.plugin.PluginUtils;
import org.apache.flink.runtime.entrypoint.ClusterEntrypoint;
import org.apache.flink.runtime.security.contexts.SecurityContext;
import org.apache.flink.util.FatalExitExceptionHandler;
import org.offergate.flink.Report.Status;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The JobManager of an application that the gateway runs. It asks what to run, finds the state, waits until
 * the gateway has stored that, and only then starts Flink. After the end it reports until it is killed.
 */
public final class SupervisedEntrypoint {
  private static final Logger LOG = LoggerFactory.getLogger(SupervisedEntrypoint.class);

  private final Configuration conf;
  private final Report report = new Report();
  private final Reporter reporter;

  private SupervisedEntrypoint(Configuration conf) throws Exception {
    this.conf = conf;
    reporter = new Reporter(new Gateway(new Endpoint(conf)), report);
  }

  public static void main(String[] args) throws Exception {
    Startup.prepare(SupervisedEntrypoint.class, args);
    new SupervisedEntrypoint(SessionEntrypoint.configurationOf(args)).run();
  }

  private void run() {
    startThread("offergate-reporter", reporter);
    try {
      FileSystem.initialize(conf, PluginUtils.createPluginManagerFromRootFolder(conf));
      SecurityContext security = ClusterEntrypoint.installSecurityContext(conf);
      security.runSecured(this::startCluster);
    } catch (Run.Refusal refusal) {
      LOG.error("The job is not started: {} {}", refusal.status, refusal.getMessage());
      report.set(refusal.status, refusal.getMessage());
    } catch (Exception | LinkageError e) {
      LOG.error("The JobManager cannot start", e);
      report.set(Status.CANNOT_START, "the JobManager cannot start: " + Causes.describe(e));
    }
  }

  private Void startCluster() throws Exception {
    Orders.Start start = reporter.start.get();
    if (start.parallelism > 0) {
      conf.setString("parallelism.default", Integer.toString(start.parallelism));
    }
    PackagedProgram program = start.jar.isEmpty() ? null : program(start);
    DriverFactory drivers = new DriverFactory(conf,
        start.state_dir.isEmpty() ? Declaration.Keeper.GATEWAY : Declaration.Keeper.GATEWAY_THAT_MOVES_JOB);
    Run run = new Run(start);
    Supervisor supervisor = new Supervisor(start, run, report, !claimsState());
    reporter.begin(run, orders -> {
      drivers.follow(orders);
      supervisor.savepoints.follow(orders);
    });
    reporter.permission.get();
    LOG.info(
        "Run {} begins from {}", run.number, run.origin.path.isEmpty() ? "empty state" : run.origin.path);

    JobResults.discard(conf, start.forgets_jobs);
    ClusterEntrypoint cluster;
    if (program == null) {
      cluster = SupervisedClusters.session(conf, drivers, supervisor);
    } else {
      configureState(run);
      ApplicationEntrypoint.configure(conf, program);
      cluster = SupervisedClusters.application(conf, program, drivers, supervisor, start.forgets_jobs);
    }
    startThread("offergate-watcher", supervisor.watcher);
    cluster.startCluster();
    cluster.getTerminationFuture().whenComplete(supervisor::clusterEnded);
    return null;
  }

  private PackagedProgram program(Orders.Start start) throws Run.Refusal {
    File jar = new File(start.jar).getAbsoluteFile();
    if (!jar.isFile() || !jar.canRead()) {
      throw new Run.Refusal(Status.CANNOT_START,
          "the jar " + start.jar_as_given
              + " is missing on the JobManager's agent, or its user may not read it");
    }
    File usrlib = new File("usrlib").getAbsoluteFile();
    try {
      return DefaultPackagedProgramRetriever
          .create(usrlib.isDirectory() ? usrlib : null, jar, null,
              start.main_class.isEmpty() ? null : start.main_class, start.args.toArray(new String[0]), conf)
          .getPackagedProgram();
    } catch (Exception | LinkageError e) {
      throw new Run.Refusal(Status.CANNOT_START,
          "the program in " + start.jar_as_given
              + " cannot be loaded; check jar and class: " + Causes.describe(e));
    }
  }

  private void configureState(Run run) {
    conf.removeKey("execution.savepoint.path");
    conf.removeKey("execution.state-recovery.path");
    if (!run.origin.path.isEmpty()) {
      conf.setString("execution.state-recovery.path", run.origin.path);
    }
    conf.setString("execution.checkpointing.externalized-checkpoint-retention", "RETAIN_ON_CANCELLATION");
    conf.setString("execution.shutdown-on-application-finish", "true");
    if (run.folder != null) {
      conf.setString("execution.checkpointing.dir", run.folder.checkpointsOf(run.number).toString());
      conf.setString(
          "execution.checkpointing.savepoint-dir", run.folder.savepointsOf(run.number, "manual").toString());
      // With a fixed id Flink allows one job only, and a second would have no state of its own.
      conf.set(PipelineOptionsInternal.PIPELINE_FIXED_JOB_ID, new JobID().toHexString());
    }
  }

  /** Then new checkpoints may share files with those of earlier runs. */
  private boolean claimsState() {
    String mode = conf.getString("execution.state-recovery.claim-mode",
        conf.getString("execution.savepoint-restore-mode", "NO_CLAIM"));
    return !mode.equalsIgnoreCase("NO_CLAIM");
  }

  /** A JobManager that can no longer report or watch must not pass for a working one. */
  private static void startThread(String name, Runnable body) {
    Thread thread = new Thread(body, name);
    thread.setUncaughtExceptionHandler(FatalExitExceptionHandler.INSTANCE);
    thread.start();
  }
}
