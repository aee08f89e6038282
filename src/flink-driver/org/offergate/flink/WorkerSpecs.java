package org.offergate.flink;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExternalResourceOptions;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.runtime.clusterframework.TaskExecutorProcessUtils;
import org.apache.flink.runtime.resourcemanager.WorkerResourceSpec;
import org.apache.flink.runtime.resourcemanager.WorkerResourceSpecFactory;

/**
 * The size of this cluster's TaskManagers. Flink drops one that differs from its request, so the
 * flink-mesos keys for CPUs and GPUs must count here as well as in the gateway.
 */
final class WorkerSpecs extends WorkerResourceSpecFactory {
  private static final String GPUS = "external-resource.gpu.amount";
  private static final String LEGACY_GPUS = Options.LEGACY_TASKS + "gpus";
  /** As in the config.yaml that Flink ships. */
  private static final MemorySize STOCK_SIZE = MemorySize.ofMebiBytes(1728);

  @Override
  public WorkerResourceSpec createDefaultWorkerResourceSpec(Configuration given) {
    Configuration conf = new Configuration(given);
    if (!hasSize(conf)) {
      conf.set(TaskManagerOptions.TOTAL_PROCESS_MEMORY, STOCK_SIZE);
    }
    declareGpus(conf);
    double legacyCpus =
        conf.get(ConfigOptions.key(Options.LEGACY_TASKS + "cpus").doubleType().defaultValue(0.0));
    return workerResourceSpecFromConfigAndCpu(
        conf, TaskExecutorProcessUtils.getCpuCoresWithFallback(conf, legacyCpus));
  }

  private static boolean hasSize(Configuration conf) {
    return conf.contains(TaskManagerOptions.TOTAL_PROCESS_MEMORY)
        || conf.contains(TaskManagerOptions.TOTAL_FLINK_MEMORY)
        || conf.contains(TaskManagerOptions.TASK_HEAP_MEMORY);
  }

  private static void declareGpus(Configuration conf) {
    Long amount = Options.wholeNumber(conf, GPUS);
    Long legacy = Options.wholeNumber(conf, LEGACY_GPUS);
    if (amount != null && legacy != null && legacy != 0 && !amount.equals(legacy)) {
      throw Options.fault(LEGACY_GPUS, "it disagrees with " + GPUS + "; keep only one of them");
    }
    Long gpus = amount != null ? amount : legacy;
    if (gpus == null || gpus == 0) {
      return;
    }
    if (gpus < 0) {
      throw Options.fault(amount != null ? GPUS : LEGACY_GPUS, "it is negative; use 0 for none");
    }
    conf.setString(GPUS, gpus.toString());
    // Flink ignores the amount of a resource that is not listed.
    List<String> names = new ArrayList<>(conf.get(ExternalResourceOptions.EXTERNAL_RESOURCE_LIST));
    names.removeAll(List.of("gpu", ExternalResourceOptions.NONE));
    names.add("gpu");
    conf.set(ExternalResourceOptions.EXTERNAL_RESOURCE_LIST, names);
  }
}
