package org.offergate.flink.state;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.flink.core.fs.EntropyInjector;
import org.apache.flink.core.fs.Path;

/** The layout of a state_dir. */
public final class StateFolder {
  /** What run-N/started holds. */
  static final class Marker {
    public String identity;
    public String job_id;
  }

  private static final String NUMBER = "[1-9]\\d{0,17}";

  final String uri;
  private final Path root;

  public StateFolder(String uri) {
    this.uri = uri;
    root = new Path(uri);
  }

  public Path checkpointsOf(long run) {
    return new Path(folderOf(run), "checkpoints");
  }

  public Path savepointsOf(long run) {
    return new Path(folderOf(run), "savepoints");
  }

  /** Where Flink puts the metadata of state that it was told to write to this path. */
  public static Path withoutEntropy(Path path) throws IOException {
    return EntropyInjector.removeEntropyMarkerIfPresent(path.getFileSystem(), path);
  }

  Path claims() {
    return new Path(root, "claims");
  }

  Path jarsOf(String identity) {
    return Storage.child(new Path(root, "jars"), identity);
  }

  Path folderOf(long run) {
    return new Path(root, "run-" + run);
  }

  Path markerOf(long run) {
    return new Path(folderOf(run), "started");
  }

  Path recordsOf(long run) {
    return new Path(folderOf(run), "records");
  }

  /** The numbers that are taken, by runs or by somebody else's files, the highest first. */
  List<Long> numbers() throws IOException {
    return numbersIn(root, "run-");
  }

  /** The highest first. */
  List<Long> runsAbove(long floor) throws IOException {
    List<Long> runs = new ArrayList<>();
    for (long number : numbers()) {
      if (number > floor && Storage.exists(markerOf(number))) {
        runs.add(number);
      }
    }
    return runs;
  }

  /** 0 for none. */
  long lastRun() throws IOException {
    for (long number : numbers()) {
      if (Storage.exists(markerOf(number))) {
        return number;
      }
    }
    return 0;
  }

  /** From here on, no earlier run of this folder gets past its next record. */
  void fence(long run, String identity, String jobId) throws IOException {
    Marker marker = new Marker();
    marker.identity = identity;
    marker.job_id = jobId;
    Storage.makePrivateFolder(folderOf(run));
    Storage.writeJson(markerOf(run), marker);
  }

  /** Null if it tells nothing. */
  Marker marker(long run) throws IOException {
    return Storage.readJson(markerOf(run), Marker.class);
  }

  /** Whether a release that kept no records wrote it. */
  boolean isUnrecorded(long run) throws IOException {
    return root.getFileSystem().getFileStatus(markerOf(run)).getLen() == 0 && recordNumbers(run).isEmpty();
  }

  /** The highest first. */
  List<Long> recordNumbers(long run) throws IOException {
    return numbersIn(recordsOf(run), "");
  }

  Path recordFile(long run, long number) {
    return new Path(recordsOf(run), Long.toString(number));
  }

  /** Null if the run has not begun. An earlier record never stands in for one that cannot be read. */
  RunRecord lastRecord(long run) throws IOException {
    List<Long> numbers = recordNumbers(run);
    if (numbers.isEmpty()) {
      return null;
    }
    Path file = recordFile(run, numbers.get(0));
    RunRecord record = Storage.readJson(file, RunRecord.class);
    if (record == null || !record.isWhole() || record.run != run) {
      throw new IOException(file + " is not a whole record of run " + run);
    }
    return record;
  }

  private static List<Long> numbersIn(Path folder, String prefix) throws IOException {
    return Storage.names(folder)
        .stream()
        .filter(name -> name.matches(prefix + NUMBER))
        .map(name -> Long.valueOf(name.substring(prefix.length())))
        .sorted(Comparator.reverseOrder())
        .collect(Collectors.toList());
  }
}
