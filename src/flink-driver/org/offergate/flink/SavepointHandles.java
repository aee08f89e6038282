package org.offergate.flink;

import java.lang.reflect.Field;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.apache.flink.runtime.checkpoint.CompletedCheckpoint;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.checkpoint.StateObjectCollection;
import org.apache.flink.runtime.state.KeyGroupsSavepointStateHandle;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.SharedStateRegistry;
import org.apache.flink.runtime.state.SharedStateRegistryKey;
import org.apache.flink.runtime.state.StreamStateHandle;
import org.apache.flink.runtime.state.filesystem.FileStateHandle;
import org.apache.flink.runtime.state.filesystem.RelativeFileStateHandle;

/**
 * Until its first materialization, the changelog's checkpoints refer to the keyed state of the origin. Flink
 * prepares the handles of a checkpoint or a native savepoint for that, but not those of a canonical
 * savepoint.
 */
final class SavepointHandles {
  /** The registry discards nothing that is older than the origin. */
  private static final long BEFORE_ORIGIN = 0;

  private SavepointHandles() {}

  /** A relative name would be looked for in the folder of each checkpoint that has taken it over. */
  static void makeAbsolute(CompletedCheckpoint origin) {
    for (OperatorState operator : origin.getOperatorStates().values()) {
      Map.copyOf(operator.getSubtaskStates()).forEach((index, subtask) -> {
        if (subtask.getManagedKeyedState().stream().anyMatch(SavepointHandles::isRelative)) {
          operator.putState(index, absolute(subtask));
        }
      });
    }
  }

  /**
   * A rescale gives such a handle a new id. The registry would take it for the job's own, and delete the
   * savepoint's file after a materialization.
   */
  static SharedStateRegistry sparing(SharedStateRegistry registry) {
    Set<SharedStateRegistryKey> spared = ConcurrentHashMap.newKeySet();
    return Proxies.intercept(
        SharedStateRegistry.class, registry, "registerReference", (arguments, original) -> {
          SharedStateRegistryKey key = (SharedStateRegistryKey) arguments[0];
          StreamStateHandle handle = (StreamStateHandle) arguments[1];
          if (wrapsSavepoint(handle) && spared.add(key)) {
            registry.registerReference(key, handle, BEFORE_ORIGIN);
          }
          return original.call();
        });
  }

  private static OperatorSubtaskState absolute(OperatorSubtaskState subtask) {
    return subtask.toBuilder()
        .setManagedKeyedState(new StateObjectCollection<>(
            subtask.getManagedKeyedState()
                .stream()
                .map(handle -> isRelative(handle) ? absolute((KeyGroupsSavepointStateHandle) handle) : handle)
                .collect(Collectors.toList())))
        .build();
  }

  private static KeyedStateHandle absolute(KeyGroupsSavepointStateHandle handle) {
    FileStateHandle file = (FileStateHandle) handle.getDelegateStateHandle();
    return new KeyGroupsSavepointStateHandle(
        handle.getGroupRangeOffsets(), new FileStateHandle(file.getFilePath(), file.getStateSize()));
  }

  private static boolean isRelative(KeyedStateHandle handle) {
    return handle instanceof KeyGroupsSavepointStateHandle
        && ((KeyGroupsSavepointStateHandle) handle).getDelegateStateHandle()
               instanceof RelativeFileStateHandle;
  }

  /** The changelog registers its materialized state in a private wrapper. */
  private static boolean wrapsSavepoint(StreamStateHandle handle) throws ReflectiveOperationException {
    if (!handle.getClass().getName().endsWith("$StreamStateHandleWrapper")) {
      return false;
    }
    Field wrapped = handle.getClass().getDeclaredField("keyedStateHandle");
    wrapped.setAccessible(true);
    return wrapped.get(handle) instanceof KeyGroupsSavepointStateHandle;
  }
}
