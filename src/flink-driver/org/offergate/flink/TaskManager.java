package org.offergate.flink;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.clusterframework.types.ResourceIDRetrievable;

/** A worker that Flink wants, and how far the gateway has got with it. */
final class TaskManager implements ResourceIDRetrievable {
  enum Stage {
    UNSENT,
    /** The request is on its way, or its reply was lost. */
    SENT,
    PENDING,
    LAUNCHING,
    RUNNING
  }

  /** Less than a launch and a JVM's start take together. */
  private static final long TRUSTED_NANOS = TimeUnit.SECONDS.toNanos(2);

  final String id;
  /** Flink's request. Only the ResourceManager's main thread touches it. */
  CompletableFuture<TaskManager> request = new CompletableFuture<>();

  private Stage stage = Stage.UNSENT;
  private long stageSeenAt;

  TaskManager(String id) {
    this.id = id;
  }

  synchronized Stage stage() {
    return stage;
  }

  synchronized void reached(Stage next, long nanos) {
    stage = next;
    stageSeenAt = nanos;
  }

  void listedAs(Replies.Worker worker, long nanos) {
    boolean launching = worker.state.equals("launching");
    reached(worker.state.equals("pending") ? Stage.PENDING
            : launching                    ? Stage.LAUNCHING
                                           : Stage.RUNNING,
        nanos);
  }

  /** True once it has launched, and also when the gateway is silent and might have launched it. */
  synchronized boolean mayRegister() {
    if (stage == Stage.SENT || stage == Stage.PENDING) {
      return System.nanoTime() - stageSeenAt > TRUSTED_NANOS;
    }
    return stage != Stage.UNSENT;
  }

  @Override
  public ResourceID getResourceID() {
    return new ResourceID(id);
  }
}
