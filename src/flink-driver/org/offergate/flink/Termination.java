package org.offergate.flink;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds SIGTERM off while the job takes a savepoint. Mesos drains an agent by that signal, with no earlier
 * notice, and Flink would exit on it at once. Only the gateway knows why the signal came.
 */
final class Termination {
  /** Whether Mesos drains this process's agent. It is refused once the process is no longer wanted. */
  interface Question {
    boolean ask() throws Gateway.Failure, InterruptedException;
  }

  private static final Logger LOG = LoggerFactory.getLogger(Termination.class);
  /** The signal can be quicker than Mesos's word to the gateway. */
  private static final Duration NEWS_TAKES = Duration.ofSeconds(3);
  private static final long POLL_MILLIS = 200;

  private Termination() {}

  /** Call it once Flink has set its handler, which then follows. `connect` gives null to exit at once. */
  static void install(Callable<Gateway> connect) {
    // By reflection, since javac warns of sun.misc whatever it is told.
    try {
      Class<?> signal = Class.forName("sun.misc.Signal");
      Class<?> handler = Class.forName("sun.misc.SignalHandler");
      CompletableFuture<Object> flinks = new CompletableFuture<>();
      InvocationHandler delayed = (proxy, method, arguments) -> {
        if (method.getDeclaringClass() == handler) {
          delay(connect);
        }
        return method.invoke(flinks.join(), arguments);
      };
      Object own =
          Proxy.newProxyInstance(Termination.class.getClassLoader(), new Class<?>[] {handler}, delayed);
      Object term = signal.getConstructor(String.class).newInstance("TERM");
      flinks.complete(signal.getMethod("handle", signal, handler).invoke(null, term, own));
    } catch (ReflectiveOperationException e) {
      LOG.warn("A drain by Mesos will leave no time for a savepoint", e);
    }
  }

  /** Once a drain is known, SIGKILL bounds the wait. */
  static void awaitRelease(Question isDrained, Duration newsTakes) throws InterruptedException {
    long deadline = System.nanoTime() + newsTakes.toNanos();
    boolean isHeld = false;
    do {
      try {
        if (isDrained.ask() && !isHeld) {
          LOG.info("Mesos drains this agent; SIGTERM is held off until the job has its savepoint");
          isHeld = true;
        }
      } catch (Gateway.Failure failure) {
        if (failure.isRefusal() || !isHeld) {
          return;
        }
      }
      Thread.sleep(POLL_MILLIS);
    } while (isHeld || System.nanoTime() - deadline < 0);
  }

  private static void delay(Callable<Gateway> connect) {
    try {
      Gateway gateway = connect.call();
      if (gateway != null) {
        awaitRelease(gateway::isDrainedByMesos, NEWS_TAKES);
      }
    } catch (Exception | LinkageError e) {
      LOG.warn("The gateway cannot be asked why SIGTERM came", e);
    }
  }
}
