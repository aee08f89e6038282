package org.offergate.flink.state;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static org.offergate.flink.state.Disk.assertRefused;
import static org.offergate.flink.state.Disk.begin;
import static org.offergate.flink.state.Disk.checkpoint;
import static org.offergate.flink.state.Disk.originOf;
import static org.offergate.flink.state.Disk.requesting;
import static org.offergate.flink.state.Refusal.Kind.ABORTED;
import static org.offergate.flink.state.Refusal.Kind.CANNOT_START;
import static org.offergate.flink.state.Refusal.Kind.FINISHED;
import static org.offergate.flink.state.Refusal.Kind.STATE_LOST;

import java.util.List;
import org.junit.Test;
import org.offergate.flink.state.RunRecord.Kind;

/** Where a run begins. */
public final class DescentTest extends OnEachFileSystem {
  @Test
  public void theFirstRunIsEmptyUnlessItsProgramNamesState() throws Exception {
    Run first = new Run(disk.application("a"));
    assertEquals(1, first.number);
    assertTrue(first.origin().isOpen && !first.origin().point.hasState());
    String named = other.savepoint(1, 7, false).path;
    first.beginFrom(StatePoint.at(named));
    first.record(Kind.began, new StatePoint());
    Run second = new Run(disk.after(first));
    assertEquals(named, second.origin().point.path);
    assertEquals(7, second.origin().point.checkpoint);
    assertFalse(second.origin().isOpen);
  }

  @Test
  public void aSuccessorTakesTheLastRecordedCheckpointAndNoNewerFile() throws Exception {
    Run first = begin(disk.application("a"));
    checkpoint(first, 9);
    StatePoint recorded = checkpoint(first, 10);
    disk.savepoint(1, 11, false);
    Disk.unrecordedCheckpoint(first, 12);
    assertEquals(recorded.path, originOf(disk.after(first)));
    assertEquals(List.of("3"), disk.names("run-1/records"));
  }

  @Test
  public void aStopWinsOverTheCheckpointThatOvertookIt() throws Exception {
    Run first = begin(disk.application("a"));
    Lineage next = disk.after(first);
    next.line.newest = checkpoint(first, 8);
    StatePoint stop = disk.savepoint(1, 7, true);
    first.record(Kind.stopped, stop);
    assertEquals(stop.path, originOf(next));
  }

  @Test
  public void nothingLooksBehindARunThatHasBegun() throws Exception {
    Run first = begin(disk.application("a"));
    StatePoint twelve = checkpoint(first, 12);
    Run second = begin(disk.after(first));
    assertThrows(Run.Fenced.class, () -> checkpoint(first, 13));
    assertEquals(twelve.path, originOf(disk.after(second)));
    assertEquals("also if the gateway never heard of it", twelve.path, originOf(disk.after(first)));
  }

  @Test
  public void aRunThatHasNotBegunCostsNothing() throws Exception {
    Lineage wrong = disk.application("a");
    wrong.first_savepoint = other.savepoint(1, 1, false).path;
    new Run(wrong);
    Lineage corrected = disk.application("a");
    corrected.first_savepoint = other.savepoint(1, 2, false).path;
    assertEquals(corrected.first_savepoint, originOf(corrected));
  }

  @Test
  public void nothingLooksBesideAPathThatAUserGave() throws Exception {
    Lineage named = disk.application("a");
    named.first_savepoint = Disk.checkpointAt(other.dir + "/chk-3", 3);
    Disk.checkpointAt(other.dir + "/chk-4", 4);
    assertEquals(named.first_savepoint, originOf(disk.after(begin(named))));
  }

  @Test
  public void aRequestCountsUntilARunHasBegunFromIt() throws Exception {
    Run first = begin(disk.application("a"));
    checkpoint(first, 5);
    Lineage request = requesting(disk.after(first), "");
    Run unbegun = new Run(request);
    assertFalse(unbegun.origin().point.hasState() || unbegun.origin().isOpen);
    Run begun = begin(request);
    assertFalse(begun.origin().point.hasState());
    assertEquals(checkpoint(begun, 1).path, originOf(request));
  }

  @Test
  public void aFinishIsFoundOnDisk() throws Exception {
    Run first = begin(disk.application("a"));
    first.record(Kind.job_finished, first.newest());
    assertRefused(disk.after(first), ABORTED, "would repeat its output");
    Run again = begin(requesting(disk.after(first), ""));
    again.record(Kind.finished, again.newest());
    assertRefused(disk.after(again), FINISHED, "");
  }

  @Test
  public void aDamagedRecordIsNeverSkipped() throws Exception {
    Run first = begin(disk.application("a"));
    StatePoint good = checkpoint(first, 1);
    String ofAnotherRun = new String(Storage.read(first.folder.recordFile(1, 2)), "UTF-8")
                              .replace("\"run\":1,\"job", "\"run\":7,\"job");
    for (String text :
        List.of("", "{}", "null", "{\"identity\":\"a\",\"kind\":\"chec", "\0\0\0\0", ofAnotherRun)) {
      disk.write("run-1/records/3", text);
      assertRefused(disk.after(first), STATE_LOST, "run-1/records/3 is not a whole record");
      assertRefused(disk.application("b"), STATE_LOST, "run-1/records/3 is not a whole record");
    }
    assertEquals(good.path, originOf(requesting(disk.after(first), good.path)));
  }

  @Test
  public void olderStateNeverStandsInForDamagedOrMissingState() throws Exception {
    Run first = begin(disk.application("a"));
    checkpoint(first, 1);
    StatePoint last = checkpoint(first, 2);
    disk.write(last.path.substring(disk.dir.length() + 1) + "/_metadata", "I`g-");
    assertRefused(disk.after(first), STATE_LOST, "missing or damaged.*chk-2 cannot be read");
    Disk.delete(last.path);
    assertRefused(disk.after(first), STATE_LOST, "missing or damaged.*chk-2 cannot be read");
  }

  @Test
  public void aFolderThatLacksTheLineIsRefusedBeforeAnythingIsWritten() throws Exception {
    Run first = begin(disk.application("a"));
    Disk.delete(disk.dir);
    assertRefused(disk.after(first), STATE_LOST, "has no run-1");
    assertFalse(Disk.exists(disk.dir));
  }

  @Test
  public void recordsThatAreGoneOrOlderThanTheGatewaysKnowledgeAreLostState() throws Exception {
    Run first = begin(disk.application("a"));
    checkpoint(first, 1);
    Run second = begin(disk.after(first));
    checkpoint(second, 2);
    Lineage next = disk.after(second);
    next.line.newest = Disk.unrecordedCheckpoint(second, 3);
    assertRefused(next, STATE_LOST, "records end at .*chk-2, although .*chk-3 came later");
    Disk.delete(disk.dir + "/run-2/records");
    assertRefused(disk.after(second), STATE_LOST, "has no run-2");
  }

  @Test
  public void somebodyElsesFoldersAreNeitherRunsNorFences() throws Exception {
    disk.write("run-1/checkpoints/model.pt", "weights");
    disk.write("run-2", "a plain file");
    disk.write("run-4/records/1", "not ours");
    disk.write("run-20240101/results.csv", "1,2");
    disk.write("claims/notes: 2024.txt", "{\"identity\":\"other\"}");
    Run first = begin(disk.application("a"));
    assertEquals(3, first.number);
    StatePoint state = checkpoint(first, 1);
    Run second = new Run(disk.after(first));
    assertEquals(List.of(5L, state.path), List.of(second.number, second.origin().point.path));
    assertEquals(List.of("a", "notes: 2024.txt"), disk.names("claims"));
  }

  @Test
  public void aNewApplicationGoesOnFromTheFoldersLastRun() throws Exception {
    Run first = begin(disk.application("a"));
    StatePoint state = checkpoint(first, 4);
    Run heir = begin(disk.application("b"));
    assertEquals(state.path, heir.origin().point.path);
    assertRefused(disk.after(first), STATE_LOST, "another application has used .* as run 2");
  }

  @Test
  public void aNewApplicationDoesNotStartEmptyInAFinishedFolderUnasked() throws Exception {
    Run first = begin(disk.application("a"));
    first.record(Kind.finished, checkpoint(first, 1));
    Lineage heir = disk.application("b");
    assertRefused(heir, STATE_LOST, "has finished.*offergate restart clicks --from empty");
    heir.stateless = true;
    assertEquals("", originOf(heir));
  }

  @Test
  public void aSavepointInConfMustBeTheOneThatTheFoldersLineCameFrom() throws Exception {
    Lineage named = disk.application("a");
    named.first_savepoint = other.savepoint(1, 1, false).path;
    Run first = begin(named);
    StatePoint state = checkpoint(begin(disk.after(first)), 2);
    Lineage heir = disk.application("b");
    heir.first_savepoint = named.first_savepoint + "/_metadata";
    assertEquals(state.path, originOf(heir));
    heir.first_savepoint = other.savepoint(1, 5, false).path;
    assertRefused(heir, CANNOT_START, "did not come from it.*offergate restart clicks --from .*savepoint-");
  }

  @Test
  public void aMoveFencesTheOldFolderAndAMoveBackFindsTheNewOne() throws Exception {
    Run first = begin(disk.application("a"));
    StatePoint old = checkpoint(first, 1);
    Run moved = begin(other.after(first));
    assertEquals(List.of(2L, old.path), List.of(moved.number, moved.origin().point.path));
    assertThrows(Run.Fenced.class, first::checkFence);
    StatePoint unheard = checkpoint(moved, 2);
    Lineage back = disk.after(first);
    back.other_dirs = List.of(other.dir);
    assertEquals(unheard.path, originOf(back));
    assertThrows(Run.Fenced.class, moved::checkFence);
  }

  @Test
  public void aFolderThatWasLeftToAnotherApplicationIsNotFenced() throws Exception {
    Run first = begin(disk.application("a"));
    Run moved = begin(other.after(first));
    Run tenant = begin(disk.application("b"));
    Lineage next = other.after(moved);
    next.other_dirs = List.of(disk.dir);
    new Run(next);
    tenant.checkFence();
    assertEquals(List.of("claims", "run-1", "run-2", "run-3"), disk.names(""));
  }

  @Test
  public void withoutAStateDirOnlyTheJobsOwnFolderIsSearched() throws Exception {
    Lineage lineage = new Disk("").application("a");
    lineage.line.run = 3;
    lineage.line.origin = Disk.checkpointAt(other.dir + "/chk-3", 3);
    Disk.checkpointAt(other.dir + "/chk-4", 4);
    assertEquals(lineage.line.origin, originOf(lineage));
    lineage.line.newest = StatePoint.of(disk.dir + "/job/chk-5", 3, 5, false);
    assertEquals(Disk.checkpointAt(disk.dir + "/job/chk-6", 6), originOf(lineage));
  }

  @Test
  public void aRecoveredJobMayHaveReplacedItsOriginUnheard() throws Exception {
    Lineage lineage = new Disk("").application("a");
    lineage.line.run = 3;
    lineage.line.origin = disk.dir + "/job/chk-5";
    String later = Disk.checkpointAt(disk.dir + "/job/chk-6", 6);
    lineage.line.newest = StatePoint.of(lineage.line.origin, 2, 5, false);
    assertEquals(later, originOf(lineage));
    lineage.line.newest = StatePoint.of(lineage.line.origin, 0, 5, false);
    assertRefused(lineage, STATE_LOST, "chk-5 cannot be read");
  }

  @Test
  public void aJobThatGetsAStateDirBringsItsStateAndOtherwiseInherits() throws Exception {
    StatePoint predecessors = checkpoint(begin(disk.application("earlier")), 9);
    Lineage lineage = disk.application("a");
    lineage.line.run = 3;
    assertEquals(predecessors.path, originOf(lineage));
    lineage.line.newest = StatePoint.of(Disk.savepointAt(other.dir + "/savepoint-1", 4, true), 3, 4, true);
    assertEquals(lineage.line.newest.path, originOf(lineage));
    lineage.line.newest = StatePoint.of(other.dir + "/job/chk-5", 3, 5, false);
    assertEquals(Disk.checkpointAt(other.dir + "/job/chk-6", 6), originOf(lineage));
  }

  @Test
  public void ofTwoClaimsTheLaterSeesTheEarlierUntilOneHoldsTheFolder() throws Exception {
    assertEquals(List.of(), new Claims(disk.application("a")).stake());
    Lineage respelled = new Disk(disk.dir.replace("/Z", "//Z") + "/").application("b");
    Claims.Claim rival = new Claims(respelled).stake().get(0);
    assertEquals(List.of("a", disk.dir), List.of(rival.identity, rival.state_dir));
    assertEquals(List.of("claims"), disk.names(""));
    new Run(disk.application("a"));
    assertEquals(List.of("a"), disk.names("claims"));
  }
}
