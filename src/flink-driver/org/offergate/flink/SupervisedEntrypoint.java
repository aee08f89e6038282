package org.offergate.flink;

import java.net.BindException;
import java.nio.charset.Charset;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.flink.client.program.PackagedProgram;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.plugin.PluginUtils;
import org.apache.flink.runtime.clusterframework.ApplicationStatus;
import org.apache.flink.runtime.entrypoint.ClusterEntrypoint;
import org.apache.flink.runtime.entrypoint.ClusterEntrypointException;
import org.apache.flink.runtime.jobmanager.HighAvailabilityMode;
import org.apache.flink.runtime.security.contexts.SecurityContext;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.FatalExitExceptionHandler;
import org.offergate.flink.Report.Status;
import org.offergate.flink.state.Claims;
import org.offergate.flink.state.Refusal;
import org.offergate.flink.state.Run;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The JobManager of an application that the gateway runs. It asks what to run, finds the state, waits until
 * the gateway has stored that, and only then starts Flink. After the end it reports until it is killed.
 */
public final class SupervisedEntrypoint {
  private static final Logger LOG = LoggerFactory.getLogger(SupervisedEntrypoint.class);
  private static final long SHUTDOWN_SECONDS = 20;

  private final Configuration conf;
  private final Report report = new Report();
  private final Reporter reporter;

  private SupervisedEntrypoint(Configuration conf) throws Exception {
    this.conf = conf;
    Gateway gateway = new Gateway(new Endpoint(conf));
    reporter = new Reporter(gateway, report, guardRestPort());
    Termination.install(() -> gateway);
  }

  public static void main(String[] args) throws Exception {
    ExitTrap.prepare();
    Startup.prepare(SupervisedEntrypoint.class, args);
    new SupervisedEntrypoint(SessionEntrypoint.configurationOf(args)).run();
  }

  /** Returns what keeps the guard's token current. */
  private Consumer<Orders> guardRestPort() {
    boolean isWanted = Boolean.TRUE.equals(Options.flag(conf, Options.GUARD_REST));
    conf.removeKey(Options.GUARD_REST);
    if (!isWanted) {
      return orders -> {};
    }
    RestCredential credential = new RestCredential();
    RestGuard.require(credential);
    report.note("guards_rest", true);
    return credential::follow;
  }

  private void run() {
    startThread("offergate-reporter", reporter);
    try {
      FileSystem.initialize(conf, PluginUtils.createPluginManagerFromRootFolder(conf));
      SecurityContext security = ClusterEntrypoint.installSecurityContext(conf);
      security.runSecured(() -> {
        Orders.Start start = awaitTurnToLook();
        if (start.parallelism > 0) {
          conf.setString("parallelism.default", Integer.toString(start.parallelism));
        }
        if (start.jar.isEmpty()) {
          startSession(start);
        } else {
          startApplication(start);
        }
        return null;
      });
    } catch (Exception | LinkageError e) {
      // Hadoop's security context wraps what it does not know.
      Refusal refusal = ExceptionUtils.findThrowable(e, Refusal.class)
                            .orElse(new Refusal(Refusal.Kind.CANNOT_START, "the JobManager cannot start", e));
      LOG.error("The job is not started: {} {}", refusal.kind, refusal.getMessage(), refusal.getCause());
      report.end(Status.of(refusal), Causes.explain(refusal));
    }
  }

  private Orders.Start awaitTurnToLook() throws Exception {
    Orders first = reporter.first.get();
    checkEncoding(first.start);
    if (first.action.equals("claim")) {
      Claims claims = new Claims(first.start);
      report.note("rivals", claims.stake());
      report.note("marks", claims.marks());
      report.set(Status.CLAIMING, "claiming the state_dir");
    }
    Orders.Start start = reporter.look.get();
    checkEncoding(start);
    return start;
  }

  private void startSession(Orders.Start start) throws Exception {
    DriverFactory drivers = new DriverFactory(conf, Declaration.Keeper.GATEWAY_OF_SESSION);
    Run run = new Run(start);
    Supervisor supervisor = new Supervisor(run, report);
    reporter.begin(run, drivers::follow);
    reporter.permission.get();
    JobResults.discard(conf, start.forgets_jobs);
    start(SupervisedClusters.session(conf, drivers, supervisor), supervisor,
        new JobWatcher(supervisor, report, true));
    report.tell("begun", true);
  }

  private void startApplication(Orders.Start start) throws Exception {
    JobJar jar = new JobJar(start);
    report.note("jar", jar.digest);
    report.note("jar_at_source", jar.digestAtSource);
    PackagedProgram program = jar.load(conf);
    DriverFactory drivers = new DriverFactory(conf, Declaration.Keeper.GATEWAY_OF_JOB);
    Run run = new Run(start);
    Supervisor supervisor = new Supervisor(run, report);
    JobWatcher watcher = new JobWatcher(supervisor, report, false);
    Housekeeper housekeeper = run.folder == null ? null : new Housekeeper(start, run, jar, report);
    reporter.begin(run, orders -> {
      drivers.follow(orders);
      watcher.follow(orders);
      supervisor.savepoints.follow(
          orders.savepoint, supervisor.hasEnded() ? null : supervisor.find(run.jobId));
      if (housekeeper != null) {
        housekeeper.follow(orders);
      }
    });
    reporter.permission.get();
    LOG.info("Run {} begins from {}", run.number, run.origin().point);
    if (housekeeper != null) {
      startThread("offergate-housekeeper", housekeeper);
    }
    startThread("offergate-jar-watcher", new JarWatcher(start, report));

    boolean forgetsJobs = start.forgets_jobs || run.folder != null;
    JobResults.discard(conf, forgetsJobs);
    configureState(run);
    ApplicationEntrypoint.configure(conf, program);
    ClusterEntrypoint cluster = SupervisedClusters.application(conf, drivers, supervisor, forgetsJobs);
    boolean isHighlyAvailable = HighAvailabilityMode.isHighAvailabilityModeActivated(conf);
    if (isHighlyAvailable) {
      supervisor.beforeReportingEnd(status -> clearHighAvailability(cluster, supervisor, status));
    }
    start(cluster, supervisor, watcher);
    Submissions submissions = new Submissions(start, run, supervisor, report, isHighlyAvailable);
    startThread("offergate-program", new Program(program, conf, supervisor, submissions, report));
  }

  private void start(ClusterEntrypoint cluster, Supervisor supervisor, JobWatcher watcher)
      throws ClusterEntrypointException {
    Runtime.getRuntime().addShutdownHook(new Thread(supervisor::beingKilled));
    startThread("offergate-watcher", watcher);
    try {
      cluster.startCluster();
    } catch (ClusterEntrypointException e) {
      // The blob server has no exception of its own for that.
      if (ExceptionUtils.findThrowable(e, BindException.class).isPresent()
          || ExceptionUtils.findThrowableWithMessage(e, "Unable to open BLOB Server in specified port range")
                 .isPresent()) {
        Halt.portTaken(Causes.describe(e));
      }
      throw e;
    }
    report.tell("listens", true);
    cluster.getTerminationFuture().whenComplete((status, failure) -> {
      report.tell("listens", false);
      // That status is the one of a signal.
      if (status != ApplicationStatus.UNKNOWN) {
        supervisor.clusterFailed(failure == null ? "it was shut down through Flink's own API"
                                                 : "the JobManager failed: " + Causes.describe(failure));
      }
    });
  }

  private void configureState(Run run) {
    // Whatever path a job arrives with is then one that the program's code has set.
    Submissions.RECOVERY_PATH_KEYS.forEach(conf::removeKey);
    conf.setString("execution.checkpointing.externalized-checkpoint-retention", "RETAIN_ON_CANCELLATION");
    if (run.folder != null) {
      conf.setString("execution.checkpointing.dir", run.folder.checkpointsOf(run.number).toString());
      conf.setString("execution.checkpointing.savepoint-dir",
          new Path(run.folder.savepointsOf(run.number), "manual").toString());
    }
  }

  /**
   * Otherwise the next run would recover a job that has ended. One that still runs is left for it to
   * recover.
   */
  private static CompletableFuture<?> clearHighAvailability(
      ClusterEntrypoint cluster, Supervisor supervisor, Status status) {
    if (!supervisor.haveAllJobsEnded()) {
      return CompletableFuture.completedFuture(null);
    }
    ApplicationStatus outcome =
        status == Status.FINISHED ? ApplicationStatus.SUCCEEDED : ApplicationStatus.FAILED;
    supervisor.dispatcher.gateway().thenAccept(dispatcher -> dispatcher.shutDownCluster(outcome));
    return cluster.getTerminationFuture().copy().orTimeout(SHUTDOWN_SECONDS, TimeUnit.SECONDS);
  }

  /** Java would write a question mark for each other letter, and so take two folders for one. */
  private static void checkEncoding(Orders.Start start) throws Refusal {
    Charset names = Charset.forName(System.getProperty("sun.jnu.encoding", "UTF-8"));
    String requested = start.request == null ? "" : start.request.path;
    for (String path :
        List.of(start.jar, start.state_dir, start.line.dir, start.first_savepoint, requested)) {
      if ((path.startsWith("file:") || !path.contains(":/")) && !names.newEncoder().canEncode(path)) {
        throw new Refusal(Refusal.Kind.CANNOT_START,
            "Java cannot spell " + path + " in " + names
                + "; install a UTF-8 locale such as C.UTF-8 on the agent or in the image");
      }
    }
  }

  /** A JobManager that can no longer report or watch must not pass for a working one. */
  private static void startThread(String name, Runnable body) {
    Thread thread = new Thread(body, name);
    thread.setUncaughtExceptionHandler(FatalExitExceptionHandler.INSTANCE);
    thread.start();
  }
}
