package org.offergate.flink;

import java.lang.reflect.Field;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.runtime.checkpoint.CompletedCheckpoint;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.StateObjectCollection;
import org.apache.flink.runtime.state.IncrementalKeyedStateHandle.HandleAndLocalPath;
import org.apache.flink.runtime.state.IncrementalRemoteKeyedStateHandle;
import org.apache.flink.runtime.state.KeyGroupsSavepointStateHandle;
import org.apache.flink.runtime.state.KeyGroupsStateHandle;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.SharedStateRegistry;
import org.apache.flink.runtime.state.SharedStateRegistryKey;
import org.apache.flink.runtime.state.StreamStateHandle;
import org.apache.flink.runtime.state.changelog.ChangelogStateBackendHandle.ChangelogStateBackendHandleImpl;
import org.apache.flink.runtime.state.filesystem.FileStateHandle;
import org.apache.flink.runtime.state.filesystem.RelativeFileStateHandle;

/**
 * With the changelog or CLAIM, checkpoints go on referring to the keyed state of the origin. Flink mishandles
 * that where the origin is a savepoint, and this mends it in the registry of shared state.
 */
final class SavepointHandles {
  /** Under LEGACY, the registry discards nothing that is as old as the origin. */
  private static final long BEFORE_ORIGIN = 0;

  private SavepointHandles() {}

  static SharedStateRegistry around(SharedStateRegistry registry) {
    // A relative name would be looked for in the folder of each checkpoint that has taken it over.
    Proxies.Around restored = (arguments, original) -> {
      ((CompletedCheckpoint) arguments[0])
          .getOperatorStates()
          .values()
          .forEach(SavepointHandles::makeAbsolute);
      return original.call();
    };
    // A rescale gives a canonical savepoint's handle a new id. The registry would take it for the job's own,
    // and delete the savepoint's file after the changelog's materialization.
    Proxies.Around register = (arguments, original) -> {
      StreamStateHandle handle = (StreamStateHandle) arguments[1];
      if (wrapsSavepoint(handle)) {
        registry.registerReference((SharedStateRegistryKey) arguments[0], handle, BEFORE_ORIGIN);
      }
      return original.call();
    };
    return Proxies.intercept(SharedStateRegistry.class, registry,
        Map.of("registerAllAfterRestored", restored, "registerReference", register));
  }

  private static void makeAbsolute(OperatorState operator) {
    Map.copyOf(operator.getSubtaskStates()).forEach((index, subtask) -> {
      List<KeyedStateHandle> keyed = absolute(subtask.getManagedKeyedState());
      if (!keyed.isEmpty()) {
        operator.putState(
            index, subtask.toBuilder().setManagedKeyedState(new StateObjectCollection<>(keyed)).build());
      }
    });
  }

  private static List<KeyedStateHandle> absolute(Collection<KeyedStateHandle> handles) {
    return handles.stream().map(SavepointHandles::absolute).collect(Collectors.toList());
  }

  private static KeyedStateHandle absolute(KeyedStateHandle handle) {
    if (handle instanceof KeyGroupsStateHandle) {
      KeyGroupsStateHandle groups = (KeyGroupsStateHandle) handle;
      StreamStateHandle file = absoluteFile(groups.getDelegateStateHandle());
      return handle instanceof KeyGroupsSavepointStateHandle
          ? new KeyGroupsSavepointStateHandle(groups.getGroupRangeOffsets(), file)
          : KeyGroupsStateHandle.restore(groups.getGroupRangeOffsets(), file, groups.getStateHandleId());
    }
    if (handle instanceof IncrementalRemoteKeyedStateHandle) {
      IncrementalRemoteKeyedStateHandle files = (IncrementalRemoteKeyedStateHandle) handle;
      return IncrementalRemoteKeyedStateHandle.restore(files.getBackendIdentifier(), files.getKeyGroupRange(),
          files.getCheckpointId(), absoluteFiles(files.getSharedState()),
          absoluteFiles(files.getPrivateState()), absoluteFile(files.getMetaDataStateHandle()),
          files.getCheckpointedSize(), files.getStateHandleId());
    }
    if (handle instanceof ChangelogStateBackendHandleImpl) {
      ChangelogStateBackendHandleImpl log = (ChangelogStateBackendHandleImpl) handle;
      return ChangelogStateBackendHandleImpl.restore(absolute(log.getMaterializedStateHandles()),
          log.getNonMaterializedStateHandles(), log.getKeyGroupRange(), log.getCheckpointId(),
          log.getMaterializationID(), log.getCheckpointedSize(), log.getStateHandleId());
    }
    return handle;
  }

  private static List<HandleAndLocalPath> absoluteFiles(List<HandleAndLocalPath> files) {
    return files.stream()
        .map(file -> HandleAndLocalPath.of(absoluteFile(file.getHandle()), file.getLocalPath()))
        .collect(Collectors.toList());
  }

  private static StreamStateHandle absoluteFile(StreamStateHandle file) {
    return file instanceof RelativeFileStateHandle
        ? new FileStateHandle(((FileStateHandle) file).getFilePath(), file.getStateSize())
        : file;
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
