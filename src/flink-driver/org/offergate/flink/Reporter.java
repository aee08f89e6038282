package org.offergate.flink;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.offergate.flink.state.Run;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sends the report at intervals and after each change, and hands the orders on. The job never waits for it.
 */
final class Reporter implements Runnable {
  private static final Logger LOG = LoggerFactory.getLogger(Reporter.class);
  private static final long RUNNING_MILLIS = 2000;
  private static final long USUAL_MILLIS = 1000;
  private static final long WAITING_MILLIS = 100;
  private static final int GONE = 410;

  /** The first order to claim the state_dir or to look for state. */
  final CompletableFuture<Orders> first = new CompletableFuture<>();
  final CompletableFuture<Orders.Start> look = new CompletableFuture<>();
  /** Done once the gateway has stored where the job starts. */
  final CompletableFuture<Void> permission = new CompletableFuture<>();

  private final Gateway gateway;
  private final Report report;
  private final Consumer<Orders> listener;
  private final Notice outage = new Notice(LOG::warn);
  private volatile Run run;
  private volatile Consumer<Orders> follower;

  /** The listener gets all orders, before anything acts on them. */
  Reporter(Gateway gateway, Report report, Consumer<Orders> listener) {
    this.listener = listener;
    this.gateway = gateway;
    this.report = report;
  }

  void begin(Run own, Consumer<Orders> next) {
    run = own;
    follower = next;
    synchronized (report) {
      report.note("run", own.number);
      report.note("origin", own.origin().point);
      report.set(Report.Status.FOUND, "starting Flink");
    }
  }

  @Override
  public void run() {
    try {
      while (true) {
        report.awaitChange(exchange());
      }
    } catch (InterruptedException e) {
      LOG.debug("No longer reporting");
    }
  }

  /** Returns the milliseconds until the next one. */
  private long exchange() throws InterruptedException {
    try {
      Route.Body sent = report.take();
      Orders orders = gateway.report(sent);
      report.delivered(sent);
      if (outage.clear()) {
        LOG.info("The gateway takes reports again");
      }
      listener.accept(orders);
      if (orders.start != null) {
        first.complete(orders);
      }
      if (orders.action.equals("look")) {
        look.complete(orders.start);
      }
      if (orders.action.equals("run") && follower != null) {
        permission.complete(null);
        follower.accept(orders);
        return RUNNING_MILLIS;
      }
      return look.isDone() || report.hasEnded() ? USUAL_MILLIS : WAITING_MILLIS;
    } catch (Gateway.Failure failure) {
      if (failure.status == GONE) {
        Halt.replaced(failure.getMessage());
      }
      outage.show("The gateway takes no report, and is tried again: " + failure.getMessage());
      checkFence();
      return USUAL_MILLIS;
    }
  }

  /** Without the gateway, the state_dir still tells whether there is a successor. */
  private void checkFence() {
    try {
      if (run != null) {
        run.checkFence();
      }
    } catch (Run.Fenced e) {
      Halt.replaced(e.getMessage());
    } catch (IOException e) {
      LOG.debug("The state_dir cannot be read either", e);
    }
  }
}
