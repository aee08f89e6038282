package org.offergate.flink.state;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static org.offergate.flink.state.Disk.begin;
import static org.offergate.flink.state.Disk.checkpoint;
import static org.offergate.flink.state.Disk.exists;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.Test;

/** What is deleted, and what never is. */
public final class PrunerTest extends OnEachFileSystem {
  /** That many more runs, each with a checkpoint. Returns the last. */
  static Run runOn(Disk disk, Run from, int runs, String... shared) throws Exception {
    Run last = from;
    for (int i = 0; i < runs; ++i) {
      last = begin(disk.after(last));
      checkpoint(last, 100 + last.number, shared);
    }
    return last;
  }

  @Test
  public void theLastThreeRunsAndTheirOriginsStay() throws Exception {
    Run first = begin(disk.application("a"));
    checkpoint(first, 1);
    Run last = runOn(disk, first, 5);
    new Run(disk.after(last));
    last = runOn(disk, last, 1);
    new Pruner(last, List.of()).deleteOldRuns();
    assertEquals(List.of("claims", "run-3", "run-4", "run-5", "run-6", "run-8"), disk.names(""));
  }

  @Test
  public void anOriginStaysThroughManyRunsWithoutACheckpoint() throws Exception {
    Run last = begin(disk.application("a"));
    StatePoint only = checkpoint(last, 1);
    for (int i = 0; i < 6; ++i) {
      last = begin(disk.after(last));
      new Pruner(last, List.of()).deleteOldRuns();
    }
    assertFalse(exists(disk.dir + "/run-2"));
    assertEquals(only.path, Disk.originOf(disk.after(last)));
  }

  @Test
  public void foreignFilesOtherApplicationsAndSavepointsStay() throws Exception {
    disk.write("run-1/checkpoints/model.pt", "weights");
    String unrecorded = disk.unrecordedRun(2, 1);
    StatePoint predecessors = checkpoint(begin(disk.application("earlier")), 2);
    Run first = begin(disk.application("a"));
    StatePoint own = checkpoint(first, 3);
    List<String> others = List.of(disk.dir + "/run-1/checkpoints/model.pt", unrecorded, predecessors.path,
        disk.write("run-4/notes.txt", ""), disk.write("run-4/records/README", ""),
        disk.write("run-4/checkpoints/" + Disk.OLD_JOB + "/chk-1/_metadata", ""),
        disk.savepoint(4, 4, false).path);
    new Pruner(runOn(disk, first, 6), List.of()).deleteOldRuns();
    assertFalse(exists(own.path) || exists(disk.dir + "/run-4/started"));
    for (String path : others) {
      assertTrue(path, exists(path));
    }
  }

  @Test
  public void whatKeptStateSharesStaysUntilItIsNoLongerShared() throws Exception {
    Run first = begin(disk.application("a"));
    String table = disk.write("run-1/checkpoints/" + first.jobId + "/shared/000012.sst", "rows");
    checkpoint(first, 1, table);
    StatePoint savepoint = disk.savepoint(1, 2, false);
    Run sharing = runOn(disk, first, 6, table, savepoint.path + "/part");
    Pruner pruner = new Pruner(sharing, List.of());
    assertFalse(pruner.deleteOldRuns() || pruner.dispose(savepoint.path));
    assertTrue(exists(table) && exists(savepoint.path) && !exists(disk.dir + "/run-2"));

    pruner = new Pruner(runOn(disk, sharing, 5), List.of());
    pruner.deleteOldRuns();
    assertTrue(pruner.dispose(savepoint.path));
    assertFalse(exists(disk.dir + "/run-1"));
  }

  @Test
  public void whatTheGatewayKeepsStaysWithWhatItShares() throws Exception {
    Run first = begin(disk.application("a"));
    String table = disk.write("run-1/checkpoints/" + first.jobId + "/shared/000012.sst", "rows");
    Run second = runOn(disk, first, 1, table);
    new Pruner(runOn(disk, second, 6), List.of(second.newest().path, other.dir + "/gone")).deleteOldRuns();
    assertTrue(exists(table) && exists(second.newest().path) && !exists(disk.dir + "/run-3"));
  }

  @Test
  public void aReferenceIsFoundWhereverItLiesInLargeMetadata() throws Exception {
    for (int before : new int[] {(1 << 20) - 34, (1 << 20) - 17, (1 << 20) - 1}) {
      KeptStates kept = new KeptStates();
      kept.add(disk.write("large/_metadata", "x".repeat(before) + "/" + Disk.OLD_JOB + "/shared"));
      assertTrue(kept.need(Disk.OLD_JOB));
    }
  }

  @Test
  public void onlyAnOrderedSavepointsOwnFolderIsDisposedOf() throws Exception {
    Run first = begin(disk.application("a"));
    StatePoint ordered = disk.savepoint(1, 2, false);
    String neighbour = disk.write("run-1/savepoints/2/notes.txt", "");
    String manual =
        Disk.savepointAt(disk.dir + "/run-1/savepoints/manual/savepoint-abcdef-0123456789ab", 3, false);
    Pruner pruner = new Pruner(first, List.of());
    for (String path :
        List.of(ordered.path, manual, disk.dir, disk.dir + "/run-1/savepoints/2/savepoint-../..")) {
      pruner.dispose(path);
    }
    assertTrue(!exists(ordered.path) && exists(neighbour) && exists(manual));
  }

  @Test
  public void theOriginIsNotDisposedOf() throws Exception {
    Run first = begin(disk.application("a"));
    StatePoint stop = disk.savepoint(1, 2, true);
    first.record(RunRecord.Kind.stopped, stop);
    assertFalse(new Pruner(begin(disk.after(first)), List.of()).dispose(stop.path));
    assertTrue(exists(stop.path));
  }

  @Test
  public void nothingIsDeletedByARunThatIsUnbegunFencedOrUnsureWhatItNeeds() throws Exception {
    Run last = runOn(disk, begin(disk.application("a")), 6);
    Run unbegun = new Run(disk.after(last));
    assertThrows(Run.Fenced.class, () -> new Pruner(last, List.of()));
    assertFalse(new Pruner(unbegun, List.of()).deleteOldRuns());
    assertTrue(exists(disk.dir + "/run-1"));
    Disk.delete(checkpoint(unbegun, 200).path);
    assertThrows(IOException.class, () -> new Pruner(unbegun, List.of()));
  }

  @Test
  public void onlyThisApplicationsUnwantedJarsAreDeleted() throws Exception {
    Path jar = Files.writeString(temporary.newFile().toPath(), "classes");
    KeptJars own = new KeptJars(disk.dir, "a");
    own.keep(jar, "1".repeat(64));
    own.keep(jar, "2".repeat(64));
    new KeptJars(disk.dir, "b").keep(jar, "1".repeat(64));
    disk.write("jars/a/library.jar", "");
    own.deleteAllBut(List.of("2".repeat(64)));
    assertEquals(List.of("2".repeat(64) + ".jar", "library.jar"), disk.names("jars/a"));
    assertEquals(List.of("1".repeat(64) + ".jar"), disk.names("jars/b"));
    try (InputStream in = own.open("2".repeat(64))) {
      assertEquals("classes", new String(in.readAllBytes(), "UTF-8"));
    }
  }
}
