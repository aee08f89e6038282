package org.offergate.flink;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.clusterframework.TaskExecutorProcessUtils;
import org.apache.flink.runtime.resourcemanager.ResourceManagerRuntimeServicesConfiguration;
import org.apache.flink.runtime.resourcemanager.WorkerResourceSpec;
import org.apache.flink.runtime.resourcemanager.active.ActiveResourceManagerFactory;
import org.apache.flink.runtime.resourcemanager.active.ResourceManagerDriver;
import org.apache.flink.util.ConfigurationException;

/** Makes a driver each time this JobManager becomes the leader. */
final class DriverFactory extends ActiveResourceManagerFactory<TaskManager> {
  private final WorkerSpecs specs = new WorkerSpecs();
  private final WorkerResourceSpec worker;
  private final Endpoint endpoint;

  /** Finds the faults of the configuration that need no gateway, before anything has started. */
  DriverFactory(Configuration conf) {
    Options.check(conf);
    endpoint = new Endpoint(conf);
    worker = specs.createDefaultWorkerResourceSpec(conf);
  }

  @Override
  protected ResourceManagerDriver<TaskManager> createResourceManagerDriver(
      Configuration conf, String webInterfaceUrl, String rpcAddress) throws Exception {
    Declaration pool =
        new Declaration(conf, TaskExecutorProcessUtils.processSpecFromWorkerResourceSpec(conf, worker));
    return new Driver(conf, pool, new Gateway(endpoint));
  }

  @Override
  protected ResourceManagerRuntimeServicesConfiguration createResourceManagerRuntimeServicesConfiguration(
      Configuration conf) throws ConfigurationException {
    return ResourceManagerRuntimeServicesConfiguration.fromConfiguration(conf, specs);
  }
}
