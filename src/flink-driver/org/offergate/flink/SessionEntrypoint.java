package org.offergate.flink;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.entrypoint.ClusterEntrypointUtils;
import org.apache.flink.runtime.entrypoint.EntrypointClusterConfiguration;
import org.apache.flink.runtime.entrypoint.EntrypointClusterConfigurationParserFactory;
import org.apache.flink.runtime.entrypoint.SessionClusterEntrypoint;
import org.apache.flink.runtime.entrypoint.component.DefaultDispatcherResourceManagerComponentFactory;
import org.apache.flink.runtime.entrypoint.component.DispatcherResourceManagerComponentFactory;

/** A session cluster that gets its TaskManagers from the gateway. */
@SuppressWarnings("try") // About the close() that it inherits.
public final class SessionEntrypoint extends SessionClusterEntrypoint {
  private final DriverFactory drivers;

  private SessionEntrypoint(Configuration conf, DriverFactory drivers) {
    super(conf);
    this.drivers = drivers;
  }

  @Override
  protected DispatcherResourceManagerComponentFactory createDispatcherResourceManagerComponentFactory(
      Configuration conf) {
    return DefaultDispatcherResourceManagerComponentFactory.createSessionComponentFactory(drivers);
  }

  public static void main(String[] args) {
    Startup.run(SessionEntrypoint.class, args, () -> create(args));
  }

  static Configuration configurationOf(String[] args) {
    EntrypointClusterConfiguration arguments = ClusterEntrypointUtils.parseParametersOrExit(
        args, new EntrypointClusterConfigurationParserFactory(), SessionEntrypoint.class);
    return loadConfiguration(arguments);
  }

  private static SessionEntrypoint create(String[] args) {
    Configuration conf = configurationOf(args);
    return new SessionEntrypoint(conf, new DriverFactory(conf, Declaration.Keeper.DRIVER));
  }
}
