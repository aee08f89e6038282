package org.offergate.flink;

import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Logs a lasting condition when it changes, and otherwise once a minute. */
final class Notice {
  private final Consumer<String> log;
  private String current;
  private long loggedAt;

  Notice(Consumer<String> log) {
    this.log = log;
  }

  void show(String message) {
    if (!message.equals(current) || System.nanoTime() - loggedAt > TimeUnit.MINUTES.toNanos(1)) {
      log.accept(message);
      current = message;
      loggedAt = System.nanoTime();
    }
  }

  /** Returns whether there was a condition. */
  boolean clear() {
    boolean wasShown = current != null;
    current = null;
    return wasShown;
  }
}
