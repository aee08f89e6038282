package org.offergate.flink;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.checkpoint.CheckpointProperties;
import org.apache.flink.runtime.checkpoint.CheckpointRetentionPolicy;
import org.apache.flink.runtime.checkpoint.CompletedCheckpoint;
import org.apache.flink.runtime.state.CompletedCheckpointStorageLocation;
import org.apache.flink.runtime.state.filesystem.FileStateHandle;
import org.apache.flink.runtime.state.filesystem.FsCompletedCheckpointStorageLocation;
import org.apache.flink.runtime.state.memory.NonPersistentMetadataCheckpointStorageLocation;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.offergate.flink.state.Lineage;
import org.offergate.flink.state.Refusal;
import org.offergate.flink.state.Run;

/** When Flink may start a task and commit, in orders of events that a real cluster rarely shows. */
public final class JobTest {
  private static final String SAVEPOINT = "file:///savepoints/savepoint-1";

  @Rule public final TemporaryFolder temporary = new TemporaryFolder();

  /** What the run had recorded as each checkpoint reached Flink's store. */
  private final List<String> recordedWhenStored = new ArrayList<>();
  private Run run;
  private Job job;

  @Before
  public void startRun() throws Refusal {
    Lineage lineage = new Lineage();
    lineage.identity = "a";
    lineage.state_dir = "file://" + temporary.getRoot();
    run = new Run(lineage);
    job = new Job(run.jobId, run, new Recorder(run, new Report()));
  }

  @Test
  public void aRestoreIsNoCheckpointAndTheFirstTaskBeginsTheRun() throws Exception {
    complete(5, 0, onDisk(5));
    assertFalse(run.hasBegun());
    assertTrue(job.mayStartTask() && run.hasBegun());
    complete(6);
    assertEquals(List.of("", "file:///job/chk-6"), recordedWhenStored);
    assertEquals(1, job.health.completedSoFar());
  }

  @Test
  public void afterAStopNothingIsRecordedCommittedOrStarted() throws Exception {
    job.stopTriggered(7, SAVEPOINT);
    assertNull(job.stop());
    assertTrue(job.mayCommit(7));
    complete(8);
    assertEquals(SAVEPOINT, run.newest().path);
    assertEquals(List.of(), recordedWhenStored);
    assertTrue("its other tasks commit too", job.mayCommit(7));
    assertFalse(job.mayCommit(8) || job.mayStartTask());
  }

  @Test
  public void aCheckpointThatOvertakesAStopCommitsNothing() throws Exception {
    job.stopTriggered(7, SAVEPOINT);
    complete(8);
    assertFalse(job.mayCommit(8));
    assertTrue(job.mayCommit(7));
    assertEquals(SAVEPOINT, run.newest().path);
  }

  @Test
  public void aStopThatFailsHoldsNothingBack() {
    job.stopTriggered(7, SAVEPOINT);
    job.aborted(7);
    assertTrue(job.mayCommit(8) && job.hasTriedToStop());
    job.aborted(9);
    job.stopTriggered(9, SAVEPOINT);
    assertTrue(job.mayCommit(10));
    job.stopTriggered(11, SAVEPOINT);
    assertTrue(job.mayStartTask() && job.mayCommit(12));
    assertFalse(job.hasTriedToStop() || run.newest().hasState());
  }

  @Test
  public void aCheckpointInMemoryIsRefusedBeforeItCommits() throws Exception {
    CompletedCheckpointStorageLocation memory = new NonPersistentMetadataCheckpointStorageLocation(1024)
                                                    .createMetadataOutputStream()
                                                    .closeAndFinalizeCheckpoint();
    assertTrue(assertThrows(Refusal.class, () -> complete(1, 1, memory))
                   .getMessage()
                   .contains("JobManager's memory"));
    assertEquals(List.of(), recordedWhenStored);
  }

  private void complete(long id) throws Exception {
    complete(id, 1, onDisk(id));
  }

  private void complete(long id, long time, CompletedCheckpointStorageLocation location) throws Exception {
    CheckpointProperties properties =
        CheckpointProperties.forCheckpoint(CheckpointRetentionPolicy.RETAIN_ON_CANCELLATION);
    job.complete(
        new CompletedCheckpoint(job.id, id, time, time, Map.of(), List.of(), properties, location, null),
        () -> recordedWhenStored.add(run.newest().path));
  }

  private static CompletedCheckpointStorageLocation onDisk(long id) throws Exception {
    Path folder = new Path("file:///job/chk-" + id);
    return new FsCompletedCheckpointStorageLocation(folder.getFileSystem(), folder,
        new FileStateHandle(new Path(folder, "_metadata"), 1), folder.toString());
  }
}
