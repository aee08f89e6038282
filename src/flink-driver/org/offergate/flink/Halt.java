package org.offergate.flink;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Ends the process at once, since an orderly end could still commit output or delete state. */
final class Halt {
  private static final Logger LOG = LoggerFactory.getLogger(Halt.class);
  /** The gateway then tries other ports, and does not blame the version. */
  private static final int PORT_TAKEN = 82;

  private Halt() {}

  static void replaced(String why) {
    now(1, "This JobManager has been replaced, and exits: " + why);
  }

  static void portTaken(String why) {
    now(PORT_TAKEN, "A port of this JobManager is taken: " + why);
  }

  static void failed(String why) {
    now(1, "This JobManager exits: " + why);
  }

  private static void now(int status, String message) {
    LOG.error(message);
    ExitTrap.disarm();
    Runtime.getRuntime().halt(status);
  }
}
