package org.offergate.flink;

import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.Executor;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ResourceManagerOptions;
import org.apache.flink.runtime.blocklist.BlocklistUtils;
import org.apache.flink.runtime.clusterframework.TaskExecutorProcessUtils;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.entrypoint.ClusterInformation;
import org.apache.flink.runtime.heartbeat.HeartbeatServices;
import org.apache.flink.runtime.io.network.partition.ResourceManagerPartitionTrackerImpl;
import org.apache.flink.runtime.metrics.groups.ResourceManagerMetricGroup;
import org.apache.flink.runtime.resourcemanager.ResourceManager;
import org.apache.flink.runtime.resourcemanager.ResourceManagerRuntimeServices;
import org.apache.flink.runtime.resourcemanager.ResourceManagerRuntimeServicesConfiguration;
import org.apache.flink.runtime.resourcemanager.WorkerResourceSpec;
import org.apache.flink.runtime.resourcemanager.active.ActiveResourceManager;
import org.apache.flink.runtime.resourcemanager.active.ActiveResourceManagerFactory;
import org.apache.flink.runtime.resourcemanager.active.ResourceManagerDriver;
import org.apache.flink.runtime.rpc.FatalErrorHandler;
import org.apache.flink.runtime.rpc.RpcService;
import org.apache.flink.runtime.security.token.DelegationTokenManager;
import org.apache.flink.util.ConfigurationException;

/** Makes a driver each time this JobManager becomes the leader. */
final class DriverFactory extends ActiveResourceManagerFactory<TaskManager> {
  /** By default Flink does not wait, and so requests stand-ins for workers that are about to return. */
  private static final Duration WAIT_FOR_ADOPTED = Duration.ofMinutes(1);

  private final WorkerSpecs specs = new WorkerSpecs();
  private final WorkerResourceSpec worker;
  private final Endpoint endpoint;
  private final Declaration.Keeper keeper;
  private volatile Driver newest;
  private long poolChanges;

  /** Finds the faults of the configuration that need no gateway, before anything has started. */
  DriverFactory(Configuration conf, Declaration.Keeper keeper) {
    this.keeper = keeper;
    Options.check(conf);
    endpoint = new Endpoint(conf);
    worker = specs.createDefaultWorkerResourceSpec(conf);
  }

  /** Called on the reporter's thread. */
  void follow(Orders orders) {
    if (newest != null && orders.pool_changes != poolChanges) {
      poolChanges = orders.pool_changes;
      newest.reconcileNow();
    }
  }

  @Override
  @SuppressWarnings("try") // About the close() that the subclass inherits.
  public ResourceManager<TaskManager> createResourceManager(Configuration conf, ResourceID id, RpcService rpc,
      UUID leaderSession, HeartbeatServices heartbeats, DelegationTokenManager tokens,
      FatalErrorHandler onFatal, ClusterInformation cluster, String webUrl,
      ResourceManagerMetricGroup metrics, ResourceManagerRuntimeServices services, Executor io)
      throws Exception {
    Duration recovery =
        conf.getOptional(ResourceManagerOptions.RESOURCE_MANAGER_PREVIOUS_WORKER_RECOVERY_TIMEOUT)
            .orElse(WAIT_FOR_ADOPTED);
    return new ActiveResourceManager<>(createResourceManagerDriver(conf, webUrl, rpc.getAddress()), conf, rpc,
        leaderSession, id, heartbeats, tokens, services.getSlotManager(),
        ResourceManagerPartitionTrackerImpl::new, BlocklistUtils.loadBlocklistHandlerFactory(conf),
        services.getJobLeaderIdService(), cluster, onFatal, metrics, createStartWorkerFailureRater(conf),
        conf.get(ResourceManagerOptions.START_WORKER_RETRY_INTERVAL),
        conf.get(ResourceManagerOptions.TASK_MANAGER_REGISTRATION_TIMEOUT), recovery, io) {
      /**
       * Flink counts a busy slot twice in the size that it reads from an adopted worker (FLINK-38375). It
       * would then miss one worker of the true size, and request a double for as long as this one lives.
       */
      @Override
      protected void onWorkerRegistered(TaskManager taskManager, WorkerResourceSpec reported) {
        super.onWorkerRegistered(taskManager, worker);
      }
    };
  }

  @Override
  protected ResourceManagerDriver<TaskManager> createResourceManagerDriver(
      Configuration conf, String webInterfaceUrl, String rpcAddress) throws Exception {
    Declaration pool = new Declaration(
        conf, TaskExecutorProcessUtils.processSpecFromWorkerResourceSpec(conf, worker), keeper);
    newest = new Driver(conf, pool, new Gateway(endpoint));
    return newest;
  }

  @Override
  protected ResourceManagerRuntimeServicesConfiguration createResourceManagerRuntimeServicesConfiguration(
      Configuration conf) throws ConfigurationException {
    return ResourceManagerRuntimeServicesConfiguration.fromConfiguration(conf, specs);
  }
}
