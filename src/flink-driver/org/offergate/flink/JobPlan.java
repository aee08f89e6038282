package org.offergate.flink;

import java.util.Locale;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.StateBackendOptions;
import org.apache.flink.configuration.StateChangelogOptions;
import org.apache.flink.runtime.jobgraph.JobType;
import org.apache.flink.streaming.api.environment.CheckpointConfig;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamNode;

/** What the graph and the configuration that a program submits say about its job. */
final class JobPlan {
  final Operators operators;
  final boolean isBatch;
  final boolean usesChangelog;
  /** ForSt and asynchronous state have no canonical format. */
  final boolean needsNativeSavepoints;
  /** 0 for a job that takes no checkpoints. */
  final long overdueAfterMillis;

  /** For a program of Flink 1.20's DataSet API, which has no state. */
  JobPlan() {
    operators = new Operators();
    isBatch = true;
    usesChangelog = false;
    needsNativeSavepoints = false;
    overdueAfterMillis = 0;
  }

  JobPlan(StreamGraph graph, Configuration conf, ClassLoader loader) {
    operators = new Operators(graph);
    isBatch = graph.getJobType() == JobType.BATCH;
    usesChangelog = valueOf(StateChangelogOptions.ENABLE_STATE_CHANGE_LOG, graph, conf);
    String backend = graph.getStateBackend() == null ? valueOf(StateBackendOptions.STATE_BACKEND, graph, conf)
                                                     : graph.getStateBackend().getClass().getName();
    needsNativeSavepoints = backend.toLowerCase(Locale.ROOT).contains("forst")
        || graph.getStreamNodes().stream().anyMatch(node -> hasAsyncState(node, loader));
    CheckpointConfig checkpoints = graph.getCheckpointConfig();
    // Programs say "never" with the largest interval, so the sum is made where it cannot overflow.
    double overdue =
        2.0 * Math.max(checkpoints.getCheckpointInterval(), checkpoints.getMinPauseBetweenCheckpoints())
        + checkpoints.getCheckpointTimeout();
    boolean takesCheckpoints = !isBatch && checkpoints.isCheckpointingEnabled()
        && checkpoints.getCheckpointInterval() < Long.MAX_VALUE;
    overdueAfterMillis = takesCheckpoints ? (long) Math.min(overdue, 1e12) : 0;
  }

  private static <T> T valueOf(ConfigOption<T> option, StreamGraph graph, Configuration conf) {
    return graph.getJobConfiguration().getOptional(option).orElse(conf.get(option));
  }

  /** By name, since the classes differ between Flink's versions. */
  private static boolean hasAsyncState(StreamNode node, ClassLoader loader) {
    if (node.getStateKeySerializer() == null || node.getOperatorFactory() == null) {
      return false;
    }
    Class<?> type = node.getOperatorFactory().getStreamOperatorClass(loader);
    for (; type != null; type = type.getSuperclass()) {
      if (type.getSimpleName().startsWith("AbstractAsyncState")) {
        return true;
      }
    }
    return false;
  }
}
