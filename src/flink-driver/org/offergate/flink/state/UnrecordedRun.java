package org.offergate.flink.state;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.core.fs.Path;

/** A run of a release that kept no records. What it left has to be read from Flink's own files. */
final class UnrecordedRun {
  private final StateFolder folder;
  private final long number;

  UnrecordedRun(StateFolder folder, long number) {
    this.folder = folder;
    this.number = number;
  }

  /** The newest state that has committed output. */
  StatePoint newest() throws IOException {
    StatePoint newest = stop();
    for (Path job : jobFolders()) {
      newest = newest.orLater(Snapshot.newestCheckpointIn(job, number));
    }
    return newest;
  }

  /** That release also wrote the mark after a stop through Flink's own API. */
  boolean hasFinished() throws IOException {
    return Storage.exists(new Path(folder.folderOf(number), "finished")) && !stop().hasState();
  }

  /** Names that no other run has, by which the gateway can tell whose it is. */
  List<String> marks() throws IOException {
    List<String> marks = new ArrayList<>();
    jobFolders().forEach(job -> marks.add(job.getName()));
    savepoints().forEach(savepoint -> marks.add(savepoint.getName()));
    return marks;
  }

  private StatePoint stop() throws IOException {
    StatePoint newest = new StatePoint();
    for (Path savepoint : savepoints()) {
      if (Storage.exists(Snapshot.metadataOf(savepoint.toString()))) {
        Snapshot snapshot = new Snapshot(savepoint.toString());
        newest = snapshot.stoppedJob() ? newest.orLater(snapshot.asPointOf(number)) : newest;
      }
    }
    return newest;
  }

  private List<Path> jobFolders() throws IOException {
    return children(StateFolder.withoutEntropy(folder.checkpointsOf(number)), "[0-9a-f]{32}");
  }

  private List<Path> savepoints() throws IOException {
    List<Path> savepoints = new ArrayList<>();
    for (Path target : children(StateFolder.withoutEntropy(folder.savepointsOf(number)), "\\d+|manual")) {
      savepoints.addAll(children(target, "savepoint-.+"));
    }
    return savepoints;
  }

  private static List<Path> children(Path parent, String pattern) throws IOException {
    List<Path> children = new ArrayList<>();
    for (String name : Storage.names(parent)) {
      if (name.matches(pattern)) {
        children.add(Storage.child(parent, name));
      }
    }
    return children;
  }
}
