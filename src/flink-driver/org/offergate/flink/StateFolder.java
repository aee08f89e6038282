package org.offergate.flink;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.state.filesystem.AbstractFsCheckpointStorageAccess;

/**
 * An application's state_dir. Each run writes beneath its own run-N, so state is ordered by that number and
 * then by Flink's checkpoint id, and no clock matters.
 */
final class StateFolder {
  private static final String METADATA = "_metadata";
  private static final int RUNS_WITH_CHECKPOINTS_KEPT = 3;

  private final Path root;

  StateFolder(String uri) {
    root = new Path(uri);
  }

  Path checkpointsOf(long run) {
    return new Path(folderOf(run), "checkpoints");
  }

  /**
   * Each savepoint that the gateway orders has a folder of its own, so it is found without Flink's answer.
   */
  Path savepointsOf(long run, Object name) {
    return new Path(folderOf(run), "savepoints/" + name);
  }

  /** Their numbers, the newest first. */
  List<Long> runs() throws IOException {
    return children(root)
        .stream()
        .map(Path::getName)
        .filter(name -> name.matches("run-[1-9]\\d{0,17}"))
        .map(name -> Long.valueOf(name.substring("run-".length())))
        .sorted(Comparator.reverseOrder())
        .collect(Collectors.toList());
  }

  long lastRun() throws IOException {
    return runs().stream().findFirst().orElse(0L);
  }

  /** From here on, earlier runs complete no checkpoint. */
  void begin(long run) throws IOException {
    mark(run, "started");
  }

  void finish(long run) throws IOException {
    mark(run, "finished");
  }

  boolean isFinished(long run) throws IOException {
    return exists(new Path(folderOf(run), "finished"));
  }

  /** Null when the run has completed none. */
  StatePoint newestOf(long run) throws IOException {
    StatePoint newest = new StatePoint();
    for (Path job : children(checkpointsOf(run))) {
      newest = newest.orLater(newestIn(job, run));
    }
    for (Path target : children(new Path(folderOf(run), "savepoints"))) {
      newest = newest.orLater(newestIn(target, run));
    }
    return newest.path.isEmpty() ? null : newest;
  }

  /** Of the checkpoints and savepoints that lie directly in the folder. Null for none. */
  static StatePoint newestIn(Path folder, long run) throws IOException {
    StatePoint newest = new StatePoint();
    for (Path state : children(folder)) {
      boolean isCheckpoint = state.getName().matches("chk-\\d{1,18}");
      if ((isCheckpoint || state.getName().startsWith("savepoint-")) && exists(new Path(state, METADATA))) {
        long id = isCheckpoint ? Long.parseLong(state.getName().substring("chk-".length()))
                               : read(state.toString());
        newest = newest.orLater(StatePoint.of(state.toString(), run, id, !isCheckpoint));
      }
    }
    return newest.path.isEmpty() ? null : newest;
  }

  /** Reads the whole of a state's metadata, and returns its checkpoint id. */
  static long read(String path) throws IOException {
    try (DataInputStream in = new DataInputStream(
             new BufferedInputStream(AbstractFsCheckpointStorageAccess.resolveCheckpointPointer(path)
                                         .getMetadataHandle()
                                         .openInputStream()))) {
      return Checkpoints.loadCheckpointMetadata(in, StateFolder.class.getClassLoader(), path)
          .getCheckpointId();
    } catch (IOException | RuntimeException e) {
      throw new IOException(path + " cannot be read (" + Causes.describe(e) + ")");
    }
  }

  /** Deletes a savepoint that the gateway ordered, with the folder that it had for itself. */
  static void dispose(String path) throws IOException {
    if (path.matches(".*/run-\\d+/savepoints/\\d+/savepoint-[^/]+")) {
      delete(new Path(path).getParent());
    }
  }

  /**
   * Flink never removes the checkpoints that a run leaves behind. The newest ones stay, and so do
   * savepoints.
   */
  void pruneRunsBefore(long present, StatePoint inUse) throws IOException {
    int kept = 0;
    for (long run : runs()) {
      if (run >= present || inUse.path.contains("/" + folderOf(run).getName() + "/checkpoints/")) {
        continue;
      }
      if (hasCheckpoint(run) && ++kept <= RUNS_WITH_CHECKPOINTS_KEPT) {
        continue;
      }
      boolean hasSavepoints = !children(new Path(folderOf(run), "savepoints")).isEmpty();
      delete(hasSavepoints ? checkpointsOf(run) : folderOf(run));
    }
  }

  private boolean hasCheckpoint(long run) throws IOException {
    for (Path job : children(checkpointsOf(run))) {
      if (newestIn(job, run) != null) {
        return true;
      }
    }
    return false;
  }

  private Path folderOf(long run) {
    return new Path(root, "run-" + run);
  }

  private void mark(long run, String name) throws IOException {
    root.getFileSystem().create(new Path(folderOf(run), name), FileSystem.WriteMode.OVERWRITE).close();
  }

  private static boolean exists(Path path) throws IOException {
    return path.getFileSystem().exists(path);
  }

  private static void delete(Path path) throws IOException {
    if (!path.getFileSystem().delete(path, true) && exists(path)) {
      throw new IOException(path + " cannot be deleted");
    }
  }

  /** None when the folder does not exist. One that cannot be listed must not pass for empty. */
  static List<Path> children(Path folder) throws IOException {
    List<Path> paths = new ArrayList<>();
    try {
      FileStatus[] entries = folder.getFileSystem().listStatus(folder);
      if (entries == null && exists(folder)) {
        throw new IOException(folder + " cannot be listed; check its mode");
      }
      for (FileStatus entry : entries == null ? new FileStatus[0] : entries) {
        paths.add(entry.getPath());
      }
      return paths;
    } catch (FileNotFoundException e) {
      return paths;
    }
  }
}
