package org.offergate.flink;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.apache.flink.util.FlinkException;
import org.offergate.flink.Gateway.Failure;
import org.offergate.flink.Replies.Pool;
import org.offergate.flink.Replies.Worker;
import org.offergate.flink.TaskManager.Stage;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes the pool's workers equal the wanted ones, in rounds on a thread of its own. Each round
 * starts from the gateway's list, so a lost reply, an outage or a predecessor's leftovers need no
 * bookkeeping.
 */
final class Reconciler implements Runnable {
  /** Called on the reconciler's thread, and perhaps more than once for one event. */
  interface Listener {
    void lost(TaskManager taskManager, String why);

    void fatal(Throwable cause);
  }

  private static final Logger LOG = LoggerFactory.getLogger(Reconciler.class);
  private static final long IDLE_MILLIS = 1000;
  /** An application's pool has no lease, and the replies to its reports tell when it has changed. */
  private static final long SUPERVISED_MILLIS = 10_000;
  private static final long WAITING_MILLIS = 400;
  private static final long LONGEST_RETRY_MILLIS = 10_000;
  /** A long batch of calls must not keep a launch from being noticed. */
  private static final long ROUND_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
  private static final long EXPLAIN_NANOS = TimeUnit.SECONDS.toNanos(5);

  private final Declaration pool;
  private final Gateway gateway;
  private final Map<String, TaskManager> wanted;
  private final Listener listener;
  private final Semaphore changes = new Semaphore(0);
  private final Notice outage = new Notice(LOG::warn);
  private final Notice refusal = new Notice(LOG::warn);
  private final Notice wait = new Notice(LOG::info);
  private boolean declared;
  private long retryMillis;
  private long explainedAt = System.nanoTime();

  Reconciler(Declaration pool, Gateway gateway, Map<String, TaskManager> wanted, Listener listener) {
    this.pool = pool;
    this.gateway = gateway;
    this.wanted = wanted;
    this.listener = listener;
    declared = !pool.isOwn();
  }

  void wake() {
    changes.release();
  }

  /** The workers of an earlier JobManager that can register here. Waits for the gateway. */
  List<Worker> survivors() throws Failure, InterruptedException {
    while (true) {
      try {
        List<Worker> workers = new ArrayList<>(gateway.activeWorkers(pool.id).values());
        // The gateway starts an application's TaskManagers for this very JobManager.
        boolean canAdopt = !pool.isOwn() || gateway.pool(pool.id).filter(pool::canAdoptFrom).isPresent();
        workers.removeIf(
            worker -> !canAdopt || worker.state.equals("pending") || pool.troubleOf(worker) != null);
        return workers;
      } catch (Failure failure) {
        Thread.sleep(pauseAfter(failure));
      }
    }
  }

  @Override
  public void run() {
    try {
      while (true) {
        try {
          long pause = round();
          retryMillis = 0;
          if (outage.clear()) {
            LOG.info("The gateway answers again");
          }
          changes.tryAcquire(pause, TimeUnit.MILLISECONDS);
          changes.drainPermits();
        } catch (Failure failure) {
          Thread.sleep(pauseAfter(failure));
        }
      }
    } catch (InterruptedException e) {
      LOG.debug("No longer looking after pool {}", pool.id);
    } catch (Throwable cause) {
      listener.fatal(cause);
    }
  }

  /** A refusal at the start is a fault in the configuration. Later it must not end running jobs. */
  private long pauseAfter(Failure failure) throws Failure {
    if (failure.isRefusal() && !declared) {
      throw failure;
    }
    outage.show("The gateway cannot be used, and is tried again: " + failure.getMessage());
    long longest = Math.min(LONGEST_RETRY_MILLIS, pool.lease.toMillis() / 4);
    retryMillis = Math.min(Math.max(retryMillis * 2, WAITING_MILLIS), longest);
    return retryMillis;
  }

  /** Returns the milliseconds until the next one. */
  private long round() throws Failure, FlinkException, InterruptedException {
    long listedAt = System.nanoTime();
    Map<String, Worker> active = gateway.activeWorkers(pool.id);
    // After the list, so that no worker in it can be a successor's.
    if (pool.isOwn()) {
      holdPool();
    }
    List<TaskManager> missing = new ArrayList<>();
    for (TaskManager taskManager : wanted.values()) {
      Worker worker = active.remove(taskManager.id);
      if (worker == null) {
        missing.add(taskManager);
      } else if (pool.troubleOf(worker) != null) {
        listener.lost(taskManager, pool.troubleOf(worker));
      } else {
        taskManager.listedAs(worker, listedAt);
      }
    }
    long deadline = System.nanoTime() + ROUND_NANOS;
    for (String unwanted : active.keySet()) {
      gateway.stopWorker(unwanted);
      LOG.info("Stopped worker {}", unwanted);
      if (System.nanoTime() - deadline > 0) {
        return 0;
      }
    }
    boolean refused = false;
    for (TaskManager taskManager : missing) {
      if (taskManager.stage().compareTo(Stage.PENDING) >= 0) {
        reportEnd(taskManager);
      } else if (!refused) {
        refused = !request(taskManager);
      }
      if (System.nanoTime() - deadline > 0) {
        return 0;
      }
    }
    if (explainWait()) {
      return WAITING_MILLIS;
    }
    return pool.isOwn() ? Math.min(IDLE_MILLIS, pool.lease.toMillis() / 4) : SUPERVISED_MILLIS;
  }

  private void holdPool() throws Failure, FlinkException, InterruptedException {
    Optional<Pool> held = declared ? gateway.renewLease(pool.id) : Optional.empty();
    if (held.isEmpty()) {
      gateway.declare(pool);
      if (declared) {
        LOG.warn("Pool {} was deleted or its lease ran out; it is declared again", pool.id);
      } else {
        LOG.info("TaskManagers come from pool {}", pool.id);
      }
      declared = true;
    } else if (!pool.leader.equals(held.get().labels.get(Declaration.LEADER_LABEL))) {
      throw new FlinkException("Another JobManager has taken over pool " + pool.id
          + ". If it belongs to another "
          + "cluster, give each its own " + Options.CLUSTER_ID);
    }
  }

  /** Returns false when the gateway takes no more workers for now, as at limits.workers. */
  private boolean request(TaskManager taskManager) throws Failure, InterruptedException {
    long sentAt = System.nanoTime();
    taskManager.reached(Stage.SENT, sentAt);
    try {
      gateway.addWorker(pool.id, taskManager.id);
      taskManager.reached(Stage.PENDING, sentAt);
      refusal.clear();
    } catch (Failure failure) {
      if (failure.status == 409) {
        reportEnd(taskManager);
      } else if (failure.isRefusal()) {
        taskManager.reached(Stage.UNSENT, sentAt);
        refusal.show("A TaskManager has to wait: " + failure.getMessage());
        return false;
      } else {
        throw failure;
      }
    }
    return true;
  }

  private void reportEnd(TaskManager taskManager) throws Failure, InterruptedException {
    Optional<String> end = gateway.worker(taskManager.id).map(worker -> worker.state + ": " + worker.message);
    listener.lost(taskManager, end.orElse("the gateway no longer knows it"));
  }

  /** Returns whether any worker is pending. */
  private boolean explainWait() throws Failure, InterruptedException {
    long pending = wanted.values().stream().filter(worker -> worker.stage() == Stage.PENDING).count();
    if (pending == 0) {
      wait.clear();
      explainedAt = System.nanoTime();
    } else if (System.nanoTime() - explainedAt > EXPLAIN_NANOS) {
      explainedAt = System.nanoTime();
      String reasons = gateway.pool(pool.id).map(found -> found.status.explain()).orElse("");
      if (!reasons.isEmpty()) {
        wait.show("Waiting for " + pending + " TaskManager(s): " + reasons);
      }
    }
    return pending > 0;
  }
}
