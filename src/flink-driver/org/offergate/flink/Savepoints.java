package org.offergate.flink;

import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.dispatcher.TriggerSavepointMode;
import org.offergate.flink.Route.Body;
import org.offergate.flink.state.Run;
import org.offergate.flink.state.Snapshot;
import org.offergate.flink.state.StatePoint;

/** Takes savepoints as the gateway orders. An order that is repeated is followed and answered once. */
final class Savepoints {
  /** Flink's own execution.checkpointing.timeout ends a savepoint long before. */
  private static final Duration LIMIT = Duration.ofDays(1);

  private final Executor io = Executors.newSingleThreadExecutor();
  private final Run run;
  private final LocalDispatcher dispatcher;
  private final Report report;
  private final Consumer<Job> onStop;
  private int lastNumber;
  /** Null once it is answered. */
  private Orders.Savepoint open;

  Savepoints(Run run, LocalDispatcher dispatcher, Report report, Consumer<Job> onStop) {
    this.run = run;
    this.dispatcher = dispatcher;
    this.report = report;
    this.onStop = onStop;
  }

  /** The job is null if none runs. */
  synchronized void follow(Orders.Savepoint order, Job job) {
    if (order == null || order.number <= lastNumber) {
      return;
    }
    lastNumber = order.number;
    open = order;
    if (job == null || job.plan == null || run.folder == null) {
      answer(order, "error", "the job does not run");
      return;
    }
    SavepointFormatType format = job.plan.needsNativeSavepoints ? SavepointFormatType.NATIVE
                                                                : SavepointFormatType.valueOf(order.format);
    dispatcher
        .call(String.class, LIMIT,
            order.stops ? "stopWithSavepointAndGetLocation" : "triggerSavepointAndGetLocation", job.id,
            new Path(run.folder.savepointsOf(run.number), Integer.toString(order.number)).toString(), format,
            order.stops ? TriggerSavepointMode.SUSPEND_WITH_SAVEPOINT : TriggerSavepointMode.SAVEPOINT)
        .whenCompleteAsync((path, failure) -> conclude(order, job, path, failure), io);
  }

  synchronized boolean isStopping() {
    return open != null && open.stops;
  }

  /** Returns false if somebody else ordered it. */
  synchronized boolean answerStop(StatePoint savepoint) {
    if (!isStopping() || !isFor(open, savepoint)) {
      return false;
    }
    answer(open, "state", savepoint);
    return true;
  }

  /** Flink may never answer now. */
  synchronized void abandon() {
    if (open != null) {
      answer(open, "error", "the job ended");
    }
  }

  /** For a stop, the record decides: Flink also reports a failure that came after the savepoint. */
  private void conclude(Orders.Savepoint order, Job job, String path, Throwable failure) {
    StatePoint stop = job.stop();
    if (order.stops && stop != null && isFor(order, stop)) {
      onStop.accept(job);
    } else if (failure != null) {
      answer(order, "error", Causes.describe(failure));
    } else if (order.stops) {
      answer(order, "error", "Flink did not commit the savepoint " + path);
    } else {
      try {
        answer(order, "state", new Snapshot(path).asPointOf(run.number));
      } catch (IOException e) {
        answer(order, "error", e.getMessage());
      }
    }
  }

  private boolean isFor(Orders.Savepoint order, StatePoint savepoint) {
    return savepoint.path.matches(".*/run-" + run.number + "/savepoints/" + order.number + "/[^/]+");
  }

  private synchronized void answer(Orders.Savepoint order, String field, Object value) {
    if (open == order) {
      open = null;
      report.tell("savepoint", new Body().with("number", order.number).with(field, value));
    }
  }
}
