package org.offergate.flink;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.clusterframework.ApplicationStatus;
import org.apache.flink.runtime.clusterframework.TaskExecutorProcessSpec;
import org.apache.flink.runtime.resourcemanager.active.AbstractResourceManagerDriver;
import org.apache.flink.util.FlinkException;

/**
 * Flink's side: keeps the set of wanted TaskManagers, which the reconciler carries to the gateway.
 * Apart from the listener's methods, all of it runs on the ResourceManager's main thread.
 */
final class Driver extends AbstractResourceManagerDriver<TaskManager> implements Reconciler.Listener {
  private static final long GRANT_MILLIS = 200;

  private final Declaration pool;
  private final Gateway gateway;
  private final Map<String, TaskManager> wanted = new ConcurrentHashMap<>();
  /** Released a moment ago, before they ran. */
  private final Queue<TaskManager> spare = new ArrayDeque<>();
  private final Reconciler reconciler;
  private final Thread thread;
  private long requests;
  private boolean stopped;

  Driver(Configuration conf, Declaration pool, Gateway gateway) {
    super(conf, new Configuration());
    this.pool = pool;
    this.gateway = gateway;
    reconciler = new Reconciler(pool, gateway, wanted, this);
    thread = new Thread(reconciler, "offergate-reconciler");
    thread.setDaemon(true);
  }

  void reconcileNow() {
    reconciler.wake();
  }

  /** Blocks on purpose: a surviving TaskManager that registered before this would be sent away. */
  @Override
  protected void initializeInternal() throws Exception {
    for (Replies.Worker worker : reconciler.survivors()) {
      TaskManager adopted = new TaskManager(worker.id);
      adopted.listedAs(worker, System.nanoTime());
      adopted.request.complete(adopted);
      wanted.put(adopted.id, adopted);
    }
    getResourceEventHandler().onPreviousAttemptWorkersRecovered(new ArrayList<>(wanted.values()));
    thread.start();
    grantRequests();
  }

  @Override
  public CompletableFuture<TaskManager> requestResource(TaskExecutorProcessSpec spec) {
    if (!spec.equals(pool.spec)) {
      return CompletableFuture.failedFuture(
          new FlinkException("Pool " + pool.id + " has one size, " + pool.spec + ", and not " + spec));
    }
    TaskManager taskManager =
        spare.isEmpty() ? new TaskManager(pool.id + "-" + pool.leader + "-" + ++requests) : spare.remove();
    taskManager.request = new CompletableFuture<>();
    taskManager.request.whenComplete((granted, cancellation) -> {
      if (cancellation != null) {
        forget(taskManager);
      }
    });
    wanted.put(taskManager.id, taskManager);
    grantIfDue(taskManager);
    reconciler.wake();
    return taskManager.request;
  }

  /**
   * When its registration timeout passes, Flink releases a worker and requests another in one step.
   * One that has not run yet serves that request, and so keeps its turn or its half-pulled image.
   */
  @Override
  public void releaseResource(TaskManager taskManager) {
    if (taskManager.stage() == TaskManager.Stage.RUNNING) {
      forget(taskManager);
      return;
    }
    spare.add(taskManager);
    onMainThread(() -> {
      if (spare.remove(taskManager)) {
        forget(taskManager);
      }
    });
  }

  @Override
  public void deregisterApplication(ApplicationStatus status, String diagnostics)
      throws InterruptedException {
    stopReconciling();
    try {
      if (pool.isOwn()) {
        gateway.deletePool(pool.id);
      }
    } catch (Gateway.Failure failure) {
      log.warn("Pool {} stays until its lease runs out: {}", pool.id, failure.getMessage());
    }
  }

  /** The workers stay for the next leader, and go with the lease if none comes. */
  @Override
  public void terminate() throws InterruptedException {
    stopReconciling();
    gateway.close();
  }

  @Override
  public void lost(TaskManager taskManager, String why) {
    onMainThread(() -> {
      spare.remove(taskManager);
      if (forget(taskManager) && !taskManager.request.completeExceptionally(new FlinkException(why))) {
        getResourceEventHandler().onWorkerTerminated(taskManager.getResourceID(), why);
      }
    });
  }

  @Override
  public void fatal(Throwable cause) {
    onMainThread(() -> getResourceEventHandler().onError(cause));
  }

  private void grantRequests() {
    if (!stopped) {
      wanted.values().forEach(Driver::grantIfDue);
      getMainThreadExecutor().schedule(this::grantRequests, GRANT_MILLIS, TimeUnit.MILLISECONDS);
    }
  }

  /** Flink turns away a worker that it was not granted, and times a granted one out. */
  private static void grantIfDue(TaskManager taskManager) {
    if (taskManager.mayRegister()) {
      taskManager.request.complete(taskManager);
    }
  }

  private boolean forget(TaskManager taskManager) {
    boolean wasWanted = wanted.remove(taskManager.id) != null;
    reconciler.wake();
    return wasWanted;
  }

  private void onMainThread(Runnable step) {
    getMainThreadExecutor().execute(() -> {
      if (!stopped) {
        step.run();
      }
    });
  }

  private void stopReconciling() throws InterruptedException {
    stopped = true;
    thread.interrupt();
    thread.join(TimeUnit.SECONDS.toMillis(1));
  }
}
