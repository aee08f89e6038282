package org.offergate.flink;

import java.util.concurrent.Callable;
import org.apache.flink.configuration.IllegalConfigurationException;
import org.apache.flink.runtime.entrypoint.ClusterEntrypoint;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.runtime.util.JvmShutdownSafeguard;
import org.apache.flink.runtime.util.SignalHandler;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the entry points do around their cluster. */
final class Startup {
  private Startup() {}

  static Logger prepare(Class<?> main, String[] args) {
    Logger log = LoggerFactory.getLogger(main);
    EnvironmentInformation.logEnvironmentInfo(log, main.getSimpleName(), args);
    SignalHandler.register(log);
    JvmShutdownSafeguard.installAsShutdownHook(log);
    return log;
  }

  static void run(Class<?> main, String[] args, Callable<ClusterEntrypoint> cluster) {
    Logger log = prepare(main, args);
    try {
      ClusterEntrypoint.runClusterEntrypoint(cluster.call());
    } catch (IllegalConfigurationException e) {
      log.error("The JobManager cannot start: {}", e.getMessage(), e.getCause());
      System.exit(1);
    } catch (Exception e) {
      log.error("The JobManager cannot start", e);
      System.exit(1);
    }
  }
}
