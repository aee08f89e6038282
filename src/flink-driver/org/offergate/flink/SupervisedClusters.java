package org.offergate.flink;

import java.io.IOException;
import java.util.concurrent.Executor;
import java.util.function.UnaryOperator;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.dispatcher.ExecutionGraphInfoStore;
import org.apache.flink.runtime.dispatcher.MemoryExecutionGraphInfoStore;
import org.apache.flink.runtime.dispatcher.SessionDispatcherFactory;
import org.apache.flink.runtime.dispatcher.runner.DefaultDispatcherRunnerFactory;
import org.apache.flink.runtime.entrypoint.ClusterEntrypoint;
import org.apache.flink.runtime.entrypoint.SessionClusterEntrypoint;
import org.apache.flink.runtime.entrypoint.component.DefaultDispatcherResourceManagerComponentFactory;
import org.apache.flink.runtime.entrypoint.component.DispatcherResourceManagerComponentFactory;
import org.apache.flink.runtime.highavailability.HighAvailabilityServices;
import org.apache.flink.runtime.jobmanager.HighAvailabilityMode;
import org.apache.flink.runtime.rest.RestEndpointFactory;
import org.apache.flink.runtime.rpc.RpcSystemUtils;
import org.apache.flink.runtime.scheduler.ExecutionGraphInfo;
import org.apache.flink.util.concurrent.ScheduledExecutor;

/** Flink's two kinds of cluster, wired to a supervisor. */
@SuppressWarnings("try") // About the close() that they inherit.
final class SupervisedClusters {
  private SupervisedClusters() {}

  static ClusterEntrypoint session(Configuration conf, DriverFactory drivers, Supervisor supervisor) {
    return new SessionClusterEntrypoint(conf) {
      @Override
      protected DispatcherResourceManagerComponentFactory createDispatcherResourceManagerComponentFactory(
          Configuration own) {
        return supervisor.dispatcher.attachTo(
            DefaultDispatcherResourceManagerComponentFactory.createSessionComponentFactory(drivers),
            UnaryOperator.identity());
      }
    };
  }

  /**
   * It does not run the program, as Flink's own would: that one ends with the first job, and takes a stop
   * for it.
   */
  static ClusterEntrypoint application(Configuration conf, DriverFactory drivers, Supervisor supervisor,
      boolean forgetsJobs) throws ReflectiveOperationException {
    RestEndpointFactory<?> rest = restWithoutSubmission();
    Hooks hooks = new Hooks(supervisor);
    return new ClusterEntrypoint(conf) {
      @Override
      protected DispatcherResourceManagerComponentFactory createDispatcherResourceManagerComponentFactory(
          Configuration own) {
        return supervisor.dispatcher.attachTo(
            new DefaultDispatcherResourceManagerComponentFactory(
                DefaultDispatcherRunnerFactory.createSessionRunner(SessionDispatcherFactory.INSTANCE),
                drivers, rest),
            hooks::around);
      }

      /** High availability would bring the last run's job back, beside the one that this run starts. */
      @Override
      protected HighAvailabilityServices createHaServices(Configuration own, Executor io, RpcSystemUtils rpc)
          throws Exception {
        if (forgetsJobs && HighAvailabilityMode.isHighAvailabilityModeActivated(own)) {
          super.createHaServices(own, io, rpc).closeWithOptionalClean(true);
        }
        return hooks.around(super.createHaServices(own, io, rpc));
      }

      @Override
      protected ExecutionGraphInfoStore createSerializableExecutionGraphStore(
          Configuration own, ScheduledExecutor executor) {
        return new MemoryExecutionGraphInfoStore() {
          @Override
          public void put(ExecutionGraphInfo ended) throws IOException {
            super.put(ended);
            supervisor.jobEnded(ended.getArchivedExecutionGraph());
          }
        };
      }

      /** Flink would exit, and the cause would be in no report. */
      @Override
      public void onFatalError(Throwable failure) {
        LOG.error("The JobManager has failed", failure);
        supervisor.clusterFailed("the JobManager failed: " + Causes.describe(failure));
        closeAsync();
      }
    };
  }

  /** Flink 2 has renamed it. */
  private static RestEndpointFactory<?> restWithoutSubmission() throws ReflectiveOperationException {
    Class<?> type;
    try {
      type = Class.forName("org.apache.flink.runtime.rest.ApplicationRestEndpointFactory");
    } catch (ClassNotFoundException e) {
      type = Class.forName("org.apache.flink.runtime.rest.JobRestEndpointFactory");
    }
    return (RestEndpointFactory<?>) type.getField("INSTANCE").get(null);
  }
}
