package org.offergate.flink.state;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.core.fs.Path;

/**
 * Shows which applications use one folder, however they spell its path. Each writes its claim before it
 * lists, so of two that come at once, at least one sees the other. The gateway decides between them.
 */
public final class Claims {
  /** One file. */
  public static final class Claim {
    public String identity;
    public String state_dir;
  }

  private static final int MOST_REPORTED = 100;

  private final Lineage lineage;

  public Claims(Lineage lineage) {
    this.lineage = lineage;
  }

  /** Returns the rivals. */
  public List<Claim> stake() throws Refusal {
    try {
      List<Claim> rivals = stakeIn(new StateFolder(lineage.state_dir).claims());
      return rivals.subList(0, Math.min(rivals.size(), MOST_REPORTED));
    } catch (IOException | RuntimeException e) {
      throw Refusal.unwritable(lineage.state_dir, e);
    }
  }

  /** An application of the earlier release has no claim, so its job ids and savepoints have to tell. */
  public List<String> marks() throws Refusal {
    List<String> marks = new ArrayList<>();
    try {
      StateFolder folder = new StateFolder(lineage.state_dir);
      for (long run : folder.runsAbove(0)) {
        if (marks.size() >= MOST_REPORTED || !folder.recordNumbers(run).isEmpty()) {
          break;
        }
        if (folder.isUnrecorded(run)) {
          marks.addAll(new UnrecordedRun(folder, run).marks());
        }
      }
    } catch (IOException | RuntimeException e) {
      throw new Refusal(Refusal.Kind.CANNOT_START, "state_dir " + lineage.state_dir + " cannot be read", e);
    }
    return marks.subList(0, Math.min(marks.size(), MOST_REPORTED));
  }

  /** The gateway has decided for this application. */
  void hold() throws Refusal {
    try {
      Path folder = new StateFolder(lineage.state_dir).claims();
      for (Claim rival : stakeIn(folder)) {
        Storage.delete(Storage.child(folder, rival.identity));
      }
    } catch (IOException | RuntimeException e) {
      throw Refusal.unwritable(lineage.state_dir, e);
    }
  }

  private List<Claim> stakeIn(Path folder) throws IOException {
    Path file = Storage.child(folder, lineage.identity);
    if (!Storage.exists(file)) {
      Claim own = new Claim();
      own.identity = lineage.identity;
      own.state_dir = lineage.state_dir;
      Storage.writeJson(file, own);
    }
    List<Claim> rivals = new ArrayList<>();
    for (String name : Storage.names(folder)) {
      Claim claim =
          name.equals(lineage.identity) || Storage.isDraft(name) ? null : read(Storage.child(folder, name));
      if (claim != null && name.equals(claim.identity) && claim.state_dir != null) {
        rivals.add(claim);
      }
    }
    return rivals;
  }

  /** Null for what is gone, and for somebody else's files in a folder of this name. */
  private static Claim read(Path file) throws IOException {
    try {
      return Storage.readJson(file, Claim.class);
    } catch (IOException e) {
      if (Storage.exists(file)) {
        throw e;
      }
      return null;
    }
  }
}
