package org.offergate.flink;

import java.util.ServiceLoader;

/** Flink finds the driver's hooks in META-INF/services, and silently does without one that is not there. */
final class Services {
  private Services() {}

  /** Throws unless Flink would find the provider on this thread. */
  static <S> void require(Class<S> service, Class<? extends S> provider) {
    if (ServiceLoader.load(service).stream().noneMatch(found -> found.type() == provider)) {
      throw new IllegalStateException("META-INF/services does not list " + provider.getName()
          + "; use offergate-flink.jar as it was built");
    }
  }
}
