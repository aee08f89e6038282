package org.offergate.flink;

import static org.offergate.flink.Proxies.intercept;

import java.io.IOException;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.runtime.checkpoint.CheckpointRecoveryFactory;
import org.apache.flink.runtime.checkpoint.CompletedCheckpoint;
import org.apache.flink.runtime.checkpoint.CompletedCheckpointStore;
import org.apache.flink.runtime.highavailability.HighAvailabilityServices;

/** Stands between Flink and its store of completed checkpoints. */
abstract class CheckpointHooks {
  /** Its metadata is written, and its output is not yet committed. A throw discards it. */
  abstract void beforeCommit() throws IOException;

  abstract void completed(CompletedCheckpoint checkpoint);

  /** Flink is about to delete the job's checkpoints. */
  abstract void finishing() throws IOException;

  HighAvailabilityServices around(HighAvailabilityServices services) {
    return intercept(HighAvailabilityServices.class, services, "getCheckpointRecoveryFactory",
        (arguments, original) -> around((CheckpointRecoveryFactory) original.call()));
  }

  private CheckpointRecoveryFactory around(CheckpointRecoveryFactory factory) {
    return intercept(CheckpointRecoveryFactory.class, factory, "createRecoveredCompletedCheckpointStore",
        (arguments, original) -> around((CompletedCheckpointStore) original.call()));
  }

  private CompletedCheckpointStore around(CompletedCheckpointStore store) {
    CompletedCheckpointStore fenced = intercept(
        CompletedCheckpointStore.class, store, "addCheckpointAndSubsumeOldestOne", (arguments, original) -> {
          beforeCommit();
          Object subsumed = original.call();
          completed((CompletedCheckpoint) arguments[0]);
          return subsumed;
        });
    return intercept(CompletedCheckpointStore.class, fenced, "shutdown", (arguments, original) -> {
      if (arguments[0] == JobStatus.FINISHED) {
        finishing();
      }
      return original.call();
    });
  }
}
