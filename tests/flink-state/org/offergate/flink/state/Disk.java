package org.offergate.flink.state;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.Constructor;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.checkpoint.CheckpointProperties;
import org.apache.flink.runtime.checkpoint.CheckpointRetentionPolicy;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.state.KeyGroupRangeOffsets;
import org.apache.flink.runtime.state.KeyGroupsStateHandle;
import org.apache.flink.runtime.state.filesystem.FileStateHandle;
import org.offergate.flink.state.RunRecord.Kind;

/** Writes into a state_dir what Flink and earlier releases would, and plays the gateway's part. */
final class Disk {
  static final String OLD_JOB = "0123456789abcdef0123456789abcdef";

  final String dir;

  Disk(String dir) {
    this.dir = dir;
  }

  /** An application that has never run. */
  Lineage application(String identity) {
    Lineage lineage = new Lineage();
    lineage.identity = identity;
    lineage.application = "clicks";
    lineage.state_dir = dir;
    return lineage;
  }

  /** The same application, once the gateway has heard that this run has begun. */
  Lineage after(Run run) {
    Lineage lineage = application(run.lineage.identity);
    lineage.last_run = run.number;
    lineage.line.run = run.number;
    lineage.line.dir = run.lineage.state_dir;
    lineage.line.origin = run.origin().point.path;
    return lineage;
  }

  static Lineage requesting(Lineage lineage, String path) {
    lineage.request = new Lineage.Request();
    lineage.request.path = path;
    lineage.request.after_run = lineage.last_run;
    return lineage;
  }

  static Run begin(Lineage lineage) throws Exception {
    Run run = new Run(lineage);
    run.record(Kind.began, new StatePoint());
    return run;
  }

  static String originOf(Lineage lineage) throws Refusal {
    return new Run(lineage).origin().point.path;
  }

  static void assertRefused(Lineage lineage, Refusal.Kind kind, String pattern) {
    Refusal refusal = assertThrows(Refusal.class, () -> new Run(lineage));
    String text = refusal.getMessage() + ": " + refusal.getCause();
    assertEquals(text, kind, refusal.kind);
    assertTrue(text, Pattern.compile(pattern).matcher(text).find());
  }

  /** Completes and records one. It shares the files that are named. */
  static StatePoint checkpoint(Run run, long id, String... shared) throws Exception {
    StatePoint state = unrecordedCheckpoint(run, id, shared);
    run.record(Kind.checkpoint, state);
    return state;
  }

  static StatePoint unrecordedCheckpoint(Run run, long id, String... shared) throws Exception {
    Path folder = StateFolder.withoutEntropy(run.folder.checkpointsOf(run.number));
    return StatePoint.of(
        checkpointAt(folder + "/" + run.jobId + "/chk-" + id, id, shared), run.number, id, false);
  }

  static String checkpointAt(String path, long id, String... shared) throws Exception {
    return snapshot(path, id,
        CheckpointProperties.forCheckpoint(CheckpointRetentionPolicy.RETAIN_ON_CANCELLATION), shared);
  }

  /** One that the gateway has ordered. */
  StatePoint savepoint(long run, long id, boolean stops) throws Exception {
    String path = String.format("%s/run-%d/savepoints/%d/savepoint-abcdef-%012x", dir, run, id, id);
    return StatePoint.of(savepointAt(path, id, stops), run, id, true);
  }

  static String savepointAt(String path, long id, boolean stops) throws Exception {
    return snapshot(path, id,
        stops ? CheckpointProperties.forSyncSavepoint(true, false, SavepointFormatType.CANONICAL)
              : CheckpointProperties.forSavepoint(true, SavepointFormatType.CANONICAL));
  }

  /** A run of the release that kept no records, with these checkpoints. Returns the last. */
  String unrecordedRun(long run, long... checkpoints) throws Exception {
    write("run-" + run + "/started", "");
    String last = "";
    for (long id : checkpoints) {
      last = checkpointAt(dir + "/run-" + run + "/checkpoints/" + OLD_JOB + "/chk-" + id, id);
    }
    return last;
  }

  String write(String name, String text) throws IOException {
    try (OutputStream out = create(dir + "/" + name)) {
      out.write(text.getBytes(StandardCharsets.UTF_8));
    }
    return dir + "/" + name;
  }

  List<String> names(String folder) throws IOException {
    return Storage.names(new Path(dir + "/" + folder));
  }

  static boolean exists(String path) throws IOException {
    return new Path(path).getFileSystem().exists(new Path(path));
  }

  static void delete(String path) throws IOException {
    assertTrue(path, new Path(path).getFileSystem().delete(new Path(path), true));
  }

  private static String snapshot(String path, long id, CheckpointProperties properties, String... shared)
      throws Exception {
    List<OperatorState> operators = new ArrayList<>();
    for (String file : shared) {
      OperatorState operator = newOperatorState();
      KeyGroupsStateHandle keyed =
          new KeyGroupsStateHandle(new KeyGroupRangeOffsets(0, 0), new FileStateHandle(new Path(file), 1));
      operator.putState(0, OperatorSubtaskState.builder().setManagedKeyedState(keyed).build());
      operators.add(operator);
    }
    try (OutputStream out = create(path + "/_metadata")) {
      Checkpoints.storeCheckpointMetadata(new CheckpointMetadata(id, operators, List.of(), properties), out);
    }
    return path;
  }

  /** Flink 2 also takes a name and a uid. */
  private static OperatorState newOperatorState() throws ReflectiveOperationException {
    Constructor<?> make = OperatorState.class.getConstructors()[0];
    return (OperatorState) (make.getParameterCount() == 3
            ? make.newInstance(new OperatorID(), 1, 1)
            : make.newInstance("count", "count", new OperatorID(), 1, 1));
  }

  private static OutputStream create(String file) throws IOException {
    return new Path(file).getFileSystem().create(new Path(file), FileSystem.WriteMode.OVERWRITE);
  }
}
