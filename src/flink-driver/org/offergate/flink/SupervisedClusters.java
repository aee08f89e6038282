package org.offergate.flink;

import java.io.IOException;
import java.util.concurrent.Executor;
import org.apache.flink.client.deployment.application.ApplicationClusterEntryPoint;
import org.apache.flink.client.program.PackagedProgram;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.dispatcher.ExecutionGraphInfoStore;
import org.apache.flink.runtime.dispatcher.MemoryExecutionGraphInfoStore;
import org.apache.flink.runtime.entrypoint.ClusterEntrypoint;
import org.apache.flink.runtime.entrypoint.SessionClusterEntrypoint;
import org.apache.flink.runtime.entrypoint.component.DefaultDispatcherResourceManagerComponentFactory;
import org.apache.flink.runtime.entrypoint.component.DispatcherResourceManagerComponentFactory;
import org.apache.flink.runtime.highavailability.HighAvailabilityServices;
import org.apache.flink.runtime.jobmanager.HighAvailabilityMode;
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
            DefaultDispatcherResourceManagerComponentFactory.createSessionComponentFactory(drivers));
      }
    };
  }

  static ClusterEntrypoint application(Configuration conf, PackagedProgram program, DriverFactory drivers,
      Supervisor supervisor, boolean forgetsJobs) {
    return new ApplicationClusterEntryPoint(conf, program, drivers) {
      @Override
      protected DispatcherResourceManagerComponentFactory createDispatcherResourceManagerComponentFactory(
          Configuration own) {
        return supervisor.dispatcher.attachTo(super.createDispatcherResourceManagerComponentFactory(own));
      }

      /** High availability would bring the last run's job back, beside the one that this run starts. */
      @Override
      protected HighAvailabilityServices createHaServices(Configuration own, Executor io, RpcSystemUtils rpc)
          throws Exception {
        if (forgetsJobs && HighAvailabilityMode.isHighAvailabilityModeActivated(own)) {
          super.createHaServices(own, io, rpc).closeWithOptionalClean(true);
        }
        return supervisor.around(super.createHaServices(own, io, rpc));
      }

      @Override
      protected ExecutionGraphInfoStore createSerializableExecutionGraphStore(
          Configuration own, ScheduledExecutor executor) {
        return new MemoryExecutionGraphInfoStore() {
          @Override
          public void put(ExecutionGraphInfo ended) throws IOException {
            supervisor.jobEnded(ended.getArchivedExecutionGraph());
            super.put(ended);
          }
        };
      }

      /** Flink would exit, and the cause would be in no report. */
      @Override
      public void onFatalError(Throwable failure) {
        LOG.error("The JobManager has failed", failure);
        closeAsync().whenComplete((closed, ignored) -> supervisor.clusterEnded(null, failure));
      }
    };
  }
}
