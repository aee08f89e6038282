package org.offergate.flink;

import java.security.Permission;
import java.util.Arrays;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import org.apache.flink.util.FlinkUserCodeClassLoader;
import org.slf4j.LoggerFactory;

/** Makes a program's System.exit the end of that program, and not of the JobManager in which it runs. */
@SuppressWarnings("removal") // Java has no other way to see the call.
final class ExitTrap extends SecurityManager {
  /**
   * Under a security manager, the common pool's own threads may not set a class loader, as Flink's RPC does.
   */
  public static final class PlainWorkers implements ForkJoinPool.ForkJoinWorkerThreadFactory {
    public PlainWorkers() {}

    @Override
    public ForkJoinWorkerThread newThread(ForkJoinPool pool) {
      return ForkJoinPool.defaultForkJoinWorkerThreadFactory.newThread(pool);
    }
  }

  private static volatile boolean isDisarmed;

  private final SecurityManager earlier = System.getSecurityManager();
  private final Thread program;
  private final IntConsumer onExit;

  private ExitTrap(Thread program, IntConsumer onExit) {
    this.program = program;
    this.onExit = onExit;
  }

  /** Before anything uses the common pool. */
  static void prepare() {
    System.getProperties().putIfAbsent(
        "java.util.concurrent.ForkJoinPool.common.threadFactory", PlainWorkers.class.getName());
  }

  /** Returns false on a Java that does not allow it. */
  static boolean set(Thread program, IntConsumer onExit) {
    try {
      System.setSecurityManager(new ExitTrap(program, onExit));
      return true;
    } catch (UnsupportedOperationException | SecurityException e) {
      LoggerFactory.getLogger(ExitTrap.class)
          .info("System.exit in the program would end this JobManager: {}", e.toString());
      return false;
    }
  }

  static void disarm() {
    isDisarmed = true;
  }

  /** The caller never goes on, as after a real exit. An exception could be caught. */
  @Override
  public void checkExit(int status) {
    if (!isDisarmed && isCalledByProgram()) {
      onExit.accept(status);
      while (true) {
        LockSupport.park();
        Thread.interrupted();
      }
    }
    if (earlier != null) {
      earlier.checkExit(status);
    }
  }

  @Override
  public void checkPermission(Permission permission) {
    if (earlier != null) {
      earlier.checkPermission(permission);
    }
  }

  @Override
  public void checkPermission(Permission permission, Object context) {
    if (earlier != null) {
      earlier.checkPermission(permission, context);
    }
  }

  private boolean isCalledByProgram() {
    return Thread.currentThread() == program
        || Arrays.stream(getClassContext())
               .anyMatch(type -> type.getClassLoader() instanceof FlinkUserCodeClassLoader);
  }
}
