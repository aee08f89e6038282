package org.offergate.flink;

import static org.apache.flink.runtime.taskexecutor.TaskManagerRunner.loadConfiguration;

import org.apache.flink.runtime.util.SignalHandler;
import org.slf4j.LoggerFactory;

/** An application's TaskManager: Flink's own, but for how it takes SIGTERM. */
public final class TaskManagerRunner {
  private TaskManagerRunner() {}

  public static void main(String[] args) throws Exception {
    // Flink does that only once.
    SignalHandler.register(LoggerFactory.getLogger(TaskManagerRunner.class));
    Termination.install(() -> runsTasks() ? new Gateway(new Endpoint(loadConfiguration(args))) : null);
    org.apache.flink.runtime.taskexecutor.TaskManagerRunner.main(args);
  }

  /** After a planned stop it runs none, and the next run should not wait for a question to the gateway. */
  private static boolean runsTasks() {
    return Thread.getAllStackTraces()
        .keySet()
        .stream()
        .map(Thread::getThreadGroup)
        .anyMatch(group -> group != null && group.getName().equals("Flink Task Threads"));
  }
}
