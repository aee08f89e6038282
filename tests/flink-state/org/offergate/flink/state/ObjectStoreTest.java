package org.offergate.flink.state;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static org.offergate.flink.state.Disk.assertRefused;
import static org.offergate.flink.state.Disk.begin;
import static org.offergate.flink.state.Disk.checkpoint;
import static org.offergate.flink.state.Disk.originOf;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import org.junit.Before;
import org.junit.Test;
import org.offergate.flink.state.RunRecord.Kind;

/** Races and failures, tried at each request that a step makes to the store. */
public final class ObjectStoreTest {
  private final Disk disk = new Disk("objects://bucket/clicks");

  @Before
  public void emptyStore() {
    ObjectStore.reset();
  }

  @Test
  public void aCheckpointIsFoundByTheSuccessorOrNeverCommitted() throws Exception {
    Set<Boolean> outcomes = new HashSet<>();
    for (boolean isWriterInterrupted : List.of(true, false)) {
      for (int request = 0;; ++request) {
        ObjectStore.reset();
        Run old = begin(disk.application("a"));
        StatePoint twelve = checkpoint(old, 12);
        StatePoint thirteen = Disk.unrecordedCheckpoint(old, 13);
        List<Boolean> commits = new ArrayList<>();
        List<String> origins = new ArrayList<>();
        Callable<?> write = () -> commits.add(commits(old, thirteen, twelve));
        Callable<?> succeed = () -> origins.add(originOf(disk.after(old)));
        if (!(isWriterInterrupted ? interleave(write, request, succeed)
                                  : interleave(succeed, request, write))) {
          break;
        }
        outcomes.add(commits.get(0));
        assertTrue("at request " + request, !commits.get(0) || origins.get(0).equals(thirteen.path));
        assertTrue("its origin is still there", Disk.exists(origins.get(0)));
      }
    }
    assertEquals(Set.of(true, false), outcomes);
  }

  @Test
  public void aRunIsSeenToHaveBegunOrStartsNoTask() throws Exception {
    Set<Boolean> outcomes = new HashSet<>();
    for (int request = 0;; ++request) {
      ObjectStore.reset();
      Run first = begin(disk.application("a"));
      StatePoint twelve = checkpoint(first, 12);
      Run second = new Run(disk.after(first));
      assertThrows(Run.Fenced.class, () -> checkpoint(first, 13));
      List<String> origins = new ArrayList<>();
      if (!interleave(()
                          -> origins.add(originOf(disk.after(first))),
              request, () -> passesFence(second, Kind.began, new StatePoint()))) {
        break;
      }
      outcomes.add(second.hasBegun());
      assertTrue("at request " + request, !second.hasBegun() || origins.get(0).equals(twelve.path));
    }
    assertEquals(Set.of(true, false), outcomes);
  }

  @Test
  public void aRecordThatFailsAtAnyRequestLeavesAWholeOneAndCanBeTriedAgain() throws Exception {
    int request = 0;
    for (boolean hasFailed = true; hasFailed; ++request) {
      for (boolean triesAgain : List.of(true, false)) {
        ObjectStore.reset();
        Run run = begin(disk.application("a"));
        StatePoint one = checkpoint(run, 1);
        StatePoint two = Disk.unrecordedCheckpoint(run, 2);
        hasFailed = failsFrom(request, () -> passesFence(run, Kind.checkpoint, two));
        if (triesAgain) {
          run.record(Kind.checkpoint, two);
        }
        String origin = originOf(disk.after(run));
        assertTrue(origin, origin.equals(two.path) || origin.equals(one.path) && run.newest() == one);
      }
    }
    assertTrue(request > 4);
  }

  @Test
  public void aLookThatFailsAtAnyRequestNeverEndsInOtherState() throws Exception {
    int request = 0;
    for (boolean hasFailed = true; hasFailed; ++request) {
      ObjectStore.reset();
      Run last = PrunerTest.runOn(disk, begin(disk.application("a")), 2);
      int failing = request;
      int[] made = {0};
      ObjectStore.watcher = (verb, key) -> {
        if (made[0]++ == failing) {
          throw new IOException("503 Slow Down");
        }
      };
      try {
        assertEquals(last.newest().path, originOf(disk.application("heir")));
      } catch (Refusal refusal) {
        assertTrue(refusal.getCause().toString(), refusal.getCause().toString().contains("503"));
      }
      hasFailed = made[0] > failing;
    }
    assertTrue(request > 10);
  }

  @Test
  public void pruningThatIsCutShortIsFinishedLater() throws Exception {
    int request = 0;
    for (boolean hasFailed = true; hasFailed; ++request) {
      ObjectStore.reset();
      Run first = begin(disk.application("a"));
      checkpoint(first, 1);
      Run last = PrunerTest.runOn(disk, first, 5);
      hasFailed = failsFrom(request, () -> new Pruner(last, List.of()).deleteOldRuns());
      new Pruner(last, List.of()).deleteOldRuns();
      assertEquals(List.of("claims", "run-2", "run-3", "run-4", "run-5", "run-6"), disk.names(""));
    }
    assertTrue(request > 10);
  }

  @Test
  public void aFolderThatCannotBeFencedIsLeftOnlyAfterAStopOrOnRequest() throws Exception {
    Disk other = new Disk("objects://bucket/other");
    Run first = begin(disk.application("a"));
    StatePoint state = checkpoint(first, 1);
    StatePoint stop = disk.savepoint(1, 2, true);
    ObjectStore.Watcher readOnly = (verb, key) -> {
      if (verb.equals("PUT") && key.startsWith("/clicks/")) {
        throw new IOException("403 Forbidden");
      }
    };
    ObjectStore.watcher = readOnly;
    assertRefused(
        other.after(first), Refusal.Kind.STATE_LOST, "cannot be written, so a run there may still commit");
    assertEquals(state.path, originOf(Disk.requesting(other.after(first), state.path)));
    ObjectStore.watcher = (verb, key) -> {};
    first.record(Kind.stopped, stop);
    ObjectStore.watcher = readOnly;
    assertEquals(stop.path, originOf(other.after(first)));
  }

  @Test
  public void checkpointsAreFoundAndPrunedUnderAnEntropyMarker() throws Exception {
    Disk salted = new Disk("objects://bucket/_entropy_/clicks");
    Run first = begin(salted.application("a"));
    StatePoint state = checkpoint(first, 1);
    assertTrue(state.path, state.path.startsWith(disk.dir));
    assertEquals(state.path, originOf(salted.after(first)));
    new Pruner(PrunerTest.runOn(salted, first, 5), List.of()).deleteOldRuns();
    assertFalse(Disk.exists(state.path));
  }

  /** As Flink does, it deletes the checkpoint before once the record has passed. */
  private static boolean commits(Run run, StatePoint state, StatePoint subsumed) throws IOException {
    boolean passes = passesFence(run, Kind.checkpoint, state);
    if (passes) {
      Disk.delete(subsumed.path);
    }
    return passes;
  }

  private static boolean passesFence(Run run, Kind kind, StatePoint state) throws IOException {
    try {
      run.record(kind, state);
      return true;
    } catch (Run.Fenced e) {
      return false;
    }
  }

  /** Runs the whole of one step before that request of another. Returns false if there is no such request. */
  private static boolean interleave(Callable<?> outer, int request, Callable<?> inner) throws Exception {
    int[] made = {0};
    ObjectStore.watcher = (verb, key) -> {
      if (made[0]++ == request) {
        try {
          inner.call();
        } catch (Exception e) {
          throw new AssertionError("before " + verb + " " + key, e);
        }
      }
    };
    outer.call();
    ObjectStore.watcher = (verb, key) -> {};
    return made[0] > request;
  }

  /**
   * The store is away from that request on, until the step is over. Returns false if there is no such
   * request.
   */
  private static boolean failsFrom(int request, Callable<?> step) throws Exception {
    int[] made = {0};
    ObjectStore.watcher = (verb, key) -> {
      if (made[0]++ >= request) {
        throw new IOException("connection reset");
      }
    };
    try {
      step.call();
    } catch (IOException e) {
      assertEquals("connection reset", e.getMessage());
    }
    ObjectStore.watcher = (verb, key) -> {};
    return made[0] > request;
  }
}
