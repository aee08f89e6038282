package org.offergate.flink;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.offergate.flink.state.KeptJars;
import org.offergate.flink.state.Pruner;
import org.offergate.flink.state.Run;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a copy of the jar and deletes what is no longer needed, on a thread that nothing waits for. */
final class Housekeeper implements Runnable {
  private static final Logger LOG = LoggerFactory.getLogger(Housekeeper.class);
  private static final int MOST_DISPOSED = 100;
  /** For what has failed, or was still needed. */
  private static final long RETRY_NANOS = TimeUnit.MINUTES.toNanos(1);

  private final Run run;
  private final Report report;
  private final JobJar jar;
  private final KeptJars jars;
  private Orders unread;

  Housekeeper(Orders.Start start, Run run, JobJar jar, Report report) {
    this.run = run;
    this.jar = jar;
    this.report = report;
    jars = new KeptJars(start.state_dir, start.identity);
  }

  synchronized void follow(Orders orders) {
    unread = orders;
    notifyAll();
  }

  @Override
  public void run() {
    List<Object> lastInput = null;
    long lastRound = 0;
    boolean isDone = false;
    try {
      while (true) {
        Orders orders = nextOrders();
        List<Object> input = Arrays.asList(
            orders.dispose, orders.keep_states, orders.keep_jars, run.hasBegun(), run.newest().hasState());
        if (!input.equals(lastInput) || !isDone && System.nanoTime() - lastRound > RETRY_NANOS) {
          lastInput = input;
          isDone = tidyJars(orders) & tidyState(orders);
          lastRound = System.nanoTime();
        }
      }
    } catch (InterruptedException e) {
      LOG.debug("No longer tidying");
    }
  }

  private synchronized Orders nextOrders() throws InterruptedException {
    while (unread == null) {
      wait();
    }
    Orders orders = unread;
    unread = null;
    return orders;
  }

  private boolean tidyJars(Orders orders) {
    try {
      jars.keep(jar.file, jar.digest);
      if (orders.keep_jars != null) {
        List<String> kept = new ArrayList<>(orders.keep_jars);
        kept.add(jar.digest);
        run.checkFence();
        jars.deleteAllBut(kept);
      }
      return true;
    } catch (IOException | RuntimeException | Run.Fenced e) {
      LOG.warn("The copies of the jars in the state_dir are not up to date: {}", Causes.describe(e));
      return false;
    }
  }

  private boolean tidyState(Orders orders) {
    try {
      Pruner pruner = new Pruner(run, orders.keep_states);
      List<String> disposed = new ArrayList<>();
      for (String savepoint : orders.dispose) {
        if (disposed.size() < MOST_DISPOSED && dispose(pruner, savepoint)) {
          disposed.add(savepoint);
        }
      }
      report.note("disposed", disposed);
      return pruner.deleteOldRuns() && disposed.size() == orders.dispose.size();
    } catch (IOException | RuntimeException | Run.Fenced e) {
      LOG.warn("Old state stays on disk for now: {}", Causes.describe(e));
      return false;
    }
  }

  private static boolean dispose(Pruner pruner, String savepoint) {
    try {
      return pruner.dispose(savepoint);
    } catch (IOException e) {
      LOG.warn("The savepoint {} stays on disk for now: {}", savepoint, Causes.describe(e));
      return false;
    }
  }
}
