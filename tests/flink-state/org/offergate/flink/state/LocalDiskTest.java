package org.offergate.flink.state;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static org.offergate.flink.state.Disk.begin;
import static org.offergate.flink.state.Disk.checkpoint;
import static org.offergate.flink.state.Disk.originOf;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Links, and what else only a disk has. */
public final class LocalDiskTest {
  @Rule public final TemporaryFolder temporary = new TemporaryFolder();

  private Path root;
  private Disk disk;

  @Before
  public void makeFolder() throws IOException {
    root = temporary.newFolder("state").toPath();
    disk = new Disk("file://" + root);
  }

  @Test
  public void noOtherUserCanEnterARun() throws Exception {
    begin(disk.application("a"));
    assertEquals(
        PosixFilePermissions.fromString("rwx------"), Files.getPosixFilePermissions(root.resolve("run-1")));
  }

  @Test
  public void danglingLinksHideNothing() throws Exception {
    Run first = begin(disk.application("a"));
    StatePoint state = checkpoint(first, 1);
    for (String name : List.of("latest", "run-2", "claims/old", "run-1/records/last")) {
      Files.createSymbolicLink(root.resolve(name), Path.of("nowhere"));
    }
    Run second = new Run(disk.after(first));
    assertEquals(List.of(3L, state.path), List.of(second.number, second.origin().point.path));
    assertEquals(state.path, originOf(disk.application("b")));
  }

  @Test
  public void aRecordThatIsADanglingLinkIsDamage() throws Exception {
    Run first = begin(disk.application("a"));
    Files.createSymbolicLink(root.resolve("run-1/records/2"), Path.of("nowhere"));
    Disk.assertRefused(disk.after(first), Refusal.Kind.STATE_LOST, "records/2");
  }

  @Test
  public void aClaimShowsThroughALink() throws Exception {
    new Run(disk.application("a"));
    Path link = Files.createSymbolicLink(root.resolveSibling("link"), root);
    assertEquals("a", new Claims(new Disk("file://" + link).application("b")).stake().get(0).identity);
  }

  @Test
  public void pruningDoesNotFollowALink() throws Exception {
    Run first = begin(disk.application("a"));
    checkpoint(first, 1);
    Path precious = Files.writeString(temporary.newFolder("home").toPath().resolve("thesis"), "text");
    Files.createSymbolicLink(
        root.resolve("run-1/checkpoints/" + first.jobId + "/home"), precious.getParent());
    new Pruner(PrunerTest.runOn(disk, first, 5), List.of()).deleteOldRuns();
    assertFalse(Files.exists(root.resolve("run-1")));
    assertTrue(Files.exists(precious));
  }

  @Test
  public void aRunWhoseFolderWasMovedAwayCommitsNothing() throws Exception {
    Run first = begin(disk.application("a"));
    Files.move(root, root.resolveSibling("away"));
    assertThrows(IOException.class, () -> checkpoint(first, 1));
  }

  @Test
  public void aFolderBeneathAFileCannotBeWritten() throws Exception {
    Disk.assertRefused(new Disk(disk.write("job.jar", "") + "/state").application("a"),
        Refusal.Kind.CANNOT_START, "^state_dir .*job.jar/state cannot be written");
  }
}
