package org.offergate.flink.state;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.Collection;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.checkpoint.CheckpointProperties;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;
import org.apache.flink.runtime.state.filesystem.AbstractFsCheckpointStorageAccess;
import org.apache.flink.runtime.state.filesystem.FsCompletedCheckpointStorageLocation;

/** The metadata of a checkpoint or savepoint, as Flink wrote it. */
public final class Snapshot {
  private static final String METADATA = AbstractFsCheckpointStorageAccess.METADATA_FILE_NAME;

  private final String path;
  private final CheckpointMetadata metadata;

  /** Reads all of it, so that damage shows here. */
  public Snapshot(String path) throws IOException {
    this.path = path;
    try {
      FsCompletedCheckpointStorageLocation location =
          AbstractFsCheckpointStorageAccess.resolveCheckpointPointer(path);
      try (DataInputStream in =
               new DataInputStream(new BufferedInputStream(location.getMetadataHandle().openInputStream()))) {
        metadata = Checkpoints.loadCheckpointMetadata(
            in, Snapshot.class.getClassLoader(), location.getExternalPointer());
      }
    } catch (IOException | RuntimeException e) {
      throw new IOException(path + " cannot be read (" + e + ")");
    }
  }

  public StatePoint asPointOf(long run) {
    CheckpointProperties properties = metadata.getCheckpointProperties();
    return StatePoint.of(
        path, run, metadata.getCheckpointId(), properties != null && properties.isSavepoint());
  }

  public Collection<OperatorState> operators() {
    return metadata.getOperatorStates();
  }

  /** Only such a savepoint commits output. */
  boolean stoppedJob() {
    return metadata.getCheckpointProperties() != null && metadata.getCheckpointProperties().isSynchronous();
  }

  /** Flink takes the folder or the file. */
  static Path metadataOf(String path) {
    Path named = new Path(path);
    return named.getName().equals(METADATA) ? named : new Path(named, METADATA);
  }

  /** Of the checkpoints in one job's folder. */
  static StatePoint newestCheckpointIn(Path folder, long run) throws IOException {
    StatePoint newest = new StatePoint();
    for (String name : Storage.names(folder)) {
      String path = Storage.child(folder, name).toString();
      if (name.matches("chk-\\d{1,18}") && Storage.exists(metadataOf(path))) {
        newest =
            newest.orLater(StatePoint.of(path, run, Long.parseLong(name.substring("chk-".length())), false));
      }
    }
    return newest;
  }
}
