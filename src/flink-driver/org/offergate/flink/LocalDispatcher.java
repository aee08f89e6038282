package org.offergate.flink;

import java.lang.reflect.Method;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.UnaryOperator;
import org.apache.flink.runtime.dispatcher.DispatcherGateway;
import org.apache.flink.runtime.dispatcher.DispatcherId;
import org.apache.flink.runtime.entrypoint.component.DispatcherResourceManagerComponentFactory;
import org.apache.flink.runtime.rpc.RpcService;
import org.apache.flink.runtime.webmonitor.retriever.impl.RpcGatewayRetriever;
import org.apache.flink.util.concurrent.FixedRetryStrategy;

/**
 * Calls to this JobManager's dispatcher. They need no REST port, so its TLS and its address do not matter.
 */
final class LocalDispatcher {
  private static final int CONNECT_TRIES = 200;

  private final CompletableFuture<RpcGatewayRetriever<DispatcherId, DispatcherGateway>> leader =
      new CompletableFuture<>();

  /**
   * Returns a factory that does the same on a wrapped RPC service, and lets this object find the dispatcher.
   */
  DispatcherResourceManagerComponentFactory attachTo(
      DispatcherResourceManagerComponentFactory factory, UnaryOperator<RpcService> wrapper) {
    return (conf, id, io, rpc, services, blobs, heartbeats, tokens, metrics, store, queries, enrichers,
               onFatal) -> {
      RpcGatewayRetriever<DispatcherId, DispatcherGateway> retriever =
          new RpcGatewayRetriever<>(rpc, DispatcherGateway.class, DispatcherId::fromUuid,
              new FixedRetryStrategy(CONNECT_TRIES, Duration.ofMillis(50)));
      services.getDispatcherLeaderRetriever().start(retriever);
      leader.complete(retriever);
      return factory.create(conf, id, io, wrapper.apply(rpc), services, blobs, heartbeats, tokens, metrics,
          store, queries, enrichers, onFatal);
    };
  }

  CompletableFuture<DispatcherGateway> gateway() {
    return leader.thenCompose(RpcGatewayRetriever::getFuture);
  }

  /** By name, because the time limit is a Duration in Flink 2 and a class of Flink's own in 1.20. */
  <T> CompletableFuture<T> call(Class<T> result, Duration limit, String name, Object... arguments) {
    return gateway().thenCompose(dispatcher -> {
      Method method =
          Arrays.stream(DispatcherGateway.class.getMethods())
              .filter(
                  known -> known.getName().equals(name) && known.getParameterCount() == arguments.length + 1)
              .findFirst()
              .orElseThrow();
      Object[] all = Arrays.copyOf(arguments, arguments.length + 1);
      Class<?> time = method.getParameterTypes()[arguments.length];
      try {
        all[arguments.length] =
            time == Duration.class ? limit
                                   : time.getMethod("fromDuration", Duration.class).invoke(null, limit);
        return ((CompletableFuture<?>) method.invoke(dispatcher, all)).thenApply(result::cast);
      } catch (ReflectiveOperationException e) {
        throw new CompletionException(e);
      }
    });
  }
}
