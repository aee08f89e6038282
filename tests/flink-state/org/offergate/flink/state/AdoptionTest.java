package org.offergate.flink.state;

import static org.junit.Assert.assertEquals;
import static org.offergate.flink.state.Disk.assertRefused;
import static org.offergate.flink.state.Disk.begin;
import static org.offergate.flink.state.Disk.originOf;
import static org.offergate.flink.state.Refusal.Kind.FINISHED;
import static org.offergate.flink.state.Refusal.Kind.STATE_LOST;

import java.util.List;
import org.junit.Test;

/** Folders of the release that kept no records. */
public final class AdoptionTest extends OnEachFileSystem {
  @Test
  public void theNewestCheckpointCountsAndASavepointOnlyIfItStoppedTheJob() throws Exception {
    String checkpoint = disk.unrecordedRun(2, 9, 10);
    disk.write("run-2/checkpoints/" + Disk.OLD_JOB + "/chk-11/half-written", "");
    Lineage lineage = owner(2);
    lineage.line.newest = disk.savepoint(2, 12, false);
    assertEquals(checkpoint, originOf(lineage));
    assertEquals(disk.savepoint(2, 13, true).path, originOf(lineage));
  }

  @Test
  public void runsBeforeTheLinesOwnDoNotCount() throws Exception {
    String twelve = disk.unrecordedRun(1, 12);
    disk.unrecordedRun(1, 13);
    disk.unrecordedRun(2);
    Lineage lineage = owner(2);
    lineage.line.origin = twelve;
    assertEquals(twelve, originOf(lineage));
  }

  @Test
  public void anOriginThatWasReportedAsACheckpointIsNotLookedBeside() throws Exception {
    disk.unrecordedRun(1);
    Lineage lineage = owner(1);
    lineage.line.origin = Disk.checkpointAt(other.dir + "/chk-3", 3);
    lineage.line.newest = StatePoint.of(lineage.line.origin, 1, 3, false);
    Disk.checkpointAt(other.dir + "/chk-4", 4);
    assertEquals(lineage.line.origin, originOf(lineage));
  }

  @Test
  public void aCheckpointThatTrailedAStopIsNotMissed() throws Exception {
    disk.unrecordedRun(1);
    StatePoint stop = disk.savepoint(1, 7, true);
    Lineage lineage = owner(1);
    lineage.line.newest =
        StatePoint.of(disk.dir + "/run-1/checkpoints/" + Disk.OLD_JOB + "/chk-8", 1, 8, false);
    assertEquals(stop.path, originOf(lineage));
    lineage.line.newest =
        StatePoint.of(disk.dir + "/run-1/checkpoints/" + Disk.OLD_JOB + "/chk-20", 1, 20, false);
    assertRefused(lineage, STATE_LOST, "chk-20 cannot be read");
  }

  @Test
  public void theMarkOfAFinishCountsOnlyWithoutAStop() throws Exception {
    disk.unrecordedRun(1);
    disk.write("run-1/finished", "");
    assertRefused(owner(1), FINISHED, "");
    assertRefused(disk.application("b"), STATE_LOST, "has finished.*--from empty");
    Lineage toldOfStop = owner(1);
    toldOfStop.line.newest = StatePoint.of(Disk.savepointAt(other.dir + "/savepoint-1", 4, true), 1, 4, true);
    assertEquals(toldOfStop.line.newest.path, originOf(toldOfStop));
    String stop =
        Disk.savepointAt(disk.dir + "/run-1/savepoints/manual/savepoint-abcdef-0123456789ab", 4, true);
    assertEquals(stop, originOf(owner(1)));
    assertEquals(stop, originOf(disk.application("b")));
  }

  @Test
  public void aFolderIsAdoptedOnce() throws Exception {
    String adopted = disk.unrecordedRun(1, 5);
    begin(owner(1));
    disk.unrecordedRun(1, 6);
    assertEquals(adopted, originOf(owner(1)));
  }

  @Test
  public void aLineWhoseRunIsGoneOrWasTakenOverIsLost() throws Exception {
    disk.unrecordedRun(1, 5);
    assertRefused(owner(2), STATE_LOST, "has no run-2");
    begin(disk.application("b"));
    assertRefused(owner(1), STATE_LOST, "another application has used");
  }

  @Test
  public void aNewApplicationDoesNotLookBehindARunWhoseOriginIsUnknown() throws Exception {
    disk.unrecordedRun(1, 5);
    disk.unrecordedRun(2);
    assertRefused(disk.application("b"), STATE_LOST, "run 2 left no state.*--from empty");
  }

  @Test
  public void marksTellWhoseRunsTheyAreUntilARecordedRunHasBegun() throws Exception {
    disk.unrecordedRun(1, 5);
    disk.savepoint(1, 6, true);
    Claims claims = new Claims(disk.application("b"));
    assertEquals(List.of(Disk.OLD_JOB, "savepoint-abcdef-000000000006"), claims.marks());
    begin(owner(1));
    assertEquals(List.of(), claims.marks());
  }

  private Lineage owner(long run) {
    Lineage lineage = disk.application("a");
    lineage.last_run = run;
    lineage.line.run = run;
    lineage.line.dir = disk.dir;
    lineage.line.released = true;
    return lineage;
  }
}
