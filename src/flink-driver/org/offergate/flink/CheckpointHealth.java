package org.offergate.flink;

import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import org.apache.flink.runtime.checkpoint.AbstractCheckpointStats;
import org.apache.flink.runtime.checkpoint.CheckpointStatsSnapshot;
import org.apache.flink.runtime.checkpoint.FailedCheckpointStats;
import org.offergate.flink.Route.Body;

/** How one job's checkpoints go. Savepoints do not count. */
final class CheckpointHealth {
  private long completed;
  private long lastCompleted;
  private long lastCompletedAt;
  private long lastFailed;
  private long failedInARow;
  private String lastError = "";

  synchronized void completed(long id) {
    ++completed;
    lastCompleted = id;
    lastCompletedAt = System.nanoTime();
    failedInARow = 0;
  }

  /**
   * Flink's own count of failures includes each try while the tasks still wait for slots. Its history does
   * not.
   */
  synchronized void follow(CheckpointStatsSnapshot stats) {
    TreeMap<Long, String> failures = new TreeMap<>();
    for (AbstractCheckpointStats one : stats.getHistory().getCheckpoints()) {
      if (one instanceof FailedCheckpointStats && !one.getProperties().isSavepoint()
          && one.getCheckpointId() > Math.max(lastCompleted, lastFailed)) {
        String message = ((FailedCheckpointStats) one).getFailureMessage();
        failures.put(one.getCheckpointId(), message == null ? "Flink names no cause" : message);
      }
    }
    if (!failures.isEmpty()) {
      failedInARow += failures.size();
      lastFailed = failures.lastKey();
      lastError = failures.lastEntry().getValue();
    }
  }

  synchronized long failedInARow() {
    return failedInARow;
  }

  synchronized long completedSoFar() {
    return completed;
  }

  synchronized Body describe(long overdueAfterMillis) {
    Body body = new Body()
                    .with("completed", completed)
                    .with("failed_in_a_row", failedInARow)
                    .with("last_error", lastError)
                    .with("overdue_after_millis", overdueAfterMillis);
    return completed == 0
        ? body
        : body.with("millis_since_last", TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - lastCompletedAt));
  }
}
