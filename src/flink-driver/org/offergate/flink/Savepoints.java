package org.offergate.flink;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.apache.flink.api.common.JobID;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.dispatcher.TriggerSavepointMode;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes and deletes savepoints as the gateway orders. An order that is repeated is followed once. */
final class Savepoints {
  private static final Logger LOG = LoggerFactory.getLogger(Savepoints.class);
  /** Flink's own execution.checkpointing.timeout ends a savepoint long before. */
  private static final Duration LIMIT = Duration.ofDays(1);
  private static final int MOST_DISPOSED = 100;

  private final Run run;
  private final LocalDispatcher dispatcher;
  private final Supplier<JobID> job;
  private final Report report;
  private final Executor io;
  private final boolean mayDelete;
  private int lastNumber;
  private List<String> lastDisposed = List.of();
  private volatile Path stopTarget;
  private volatile CompletableFuture<String> answer = new CompletableFuture<>();

  Savepoints(Run run, LocalDispatcher dispatcher, Supplier<JobID> job, Report report, Executor io,
      boolean mayDelete) {
    this.mayDelete = mayDelete;
    this.run = run;
    this.dispatcher = dispatcher;
    this.job = job;
    this.report = report;
    this.io = io;
  }

  void follow(Orders orders) {
    if (orders.savepoint != null && orders.savepoint.number > lastNumber) {
      lastNumber = orders.savepoint.number;
      take(orders.savepoint);
    }
    List<String> paths = orders.dispose.subList(0, Math.min(orders.dispose.size(), MOST_DISPOSED));
    if (!paths.equals(lastDisposed)) {
      lastDisposed = paths;
      io.execute(() -> dispose(paths));
    }
  }

  /** To Flink, a job that was stopped with a savepoint has finished. */
  boolean hasStoppedJob() throws IOException {
    return stopTarget != null && StateFolder.newestIn(stopTarget, run.number) != null;
  }

  /** Flink may shut down before it answers. */
  void clusterEnded() {
    answer.completeExceptionally(new IOException("the job ended"));
  }

  private void take(Orders.Savepoint order) {
    Path target = run.folder.savepointsOf(run.number, order.number);
    if (order.stops) {
      stopTarget = target;
    }
    answer = dispatcher.call(String.class, LIMIT,
        order.stops ? "stopWithSavepointAndGetLocation" : "triggerSavepointAndGetLocation", job.get(),
        target.toString(), SavepointFormatType.valueOf(order.format),
        order.stops ? TriggerSavepointMode.SUSPEND_WITH_SAVEPOINT : TriggerSavepointMode.SAVEPOINT);
    answer.whenCompleteAsync((path, failure) -> conclude(order.number, target, failure), io);
  }

  /** The folder decides: a stop can fail after its savepoint is complete. */
  private void conclude(int number, Path target, Throwable failure) {
    try {
      StatePoint state = StateFolder.newestIn(target, run.number);
      String error = failure == null ? "Flink left none in " + target : Causes.describe(failure);
      report.savepoint(number, state, state == null ? error : null);
    } catch (IOException | RuntimeException e) {
      report.savepoint(number, null, Causes.describe(failure == null ? e : failure));
    }
  }

  private void dispose(List<String> paths) {
    for (String path : mayDelete ? paths : List.<String>of()) {
      try {
        StateFolder.dispose(path);
      } catch (IOException | RuntimeException e) {
        LOG.warn("The savepoint {} stays on disk", path, e);
      }
    }
    report.disposed(paths);
  }
}
