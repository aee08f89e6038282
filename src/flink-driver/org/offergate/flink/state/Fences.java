package org.offergate.flink.state;

import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.slf4j.LoggerFactory;

/**
 * Gives a new run its number, and shuts the earlier ones out of every folder in which one may still be
 * alive.
 */
final class Fences {
  /** The state_dir first. With a request, those that cannot be read are left out. */
  final List<StateFolder> folders = new ArrayList<>();
  final long number;
  private final Lineage lineage;

  /** It only reads, so that nothing is written where a folder is not mounted. */
  Fences(Lineage lineage) throws Refusal {
    this.lineage = lineage;
    Set<String> uris = new LinkedHashSet<>(List.of(lineage.state_dir, lineage.line.dir));
    uris.addAll(lineage.other_dirs);
    uris.remove("");
    long lastOnDisk = 0;
    Set<Long> taken = new LinkedHashSet<>();
    for (String uri : uris) {
      try {
        StateFolder folder = new StateFolder(uri);
        lastOnDisk = Math.max(lastOnDisk, folder.lastRun());
        taken.addAll(folder.numbers());
        folders.add(folder);
      } catch (IOException | RuntimeException e) {
        unreadable(uri, e);
      }
    }
    if (lineage.request == null && !lineage.line.dir.isEmpty() && lastOnDisk < lineage.line.run) {
      throw Descent.missing(lineage.line);
    }
    long next = Math.max(lastOnDisk, Math.max(lineage.last_run, lineage.line.run)) + 1;
    while (taken.contains(next)) {
      ++next;
    }
    number = next;
  }

  void raise(String jobId) throws Refusal {
    for (StateFolder folder : folders) {
      boolean isOwn = folder.uri.equals(lineage.state_dir);
      try {
        if (isOwn || mayHoldLiveRun(folder)) {
          folder.fence(number, lineage.identity, jobId);
        }
      } catch (IOException | RuntimeException e) {
        if (isOwn) {
          throw Refusal.unwritable(folder.uri, e);
        }
        refuseUnlessRequested("the earlier state_dir " + folder.uri
                + " cannot be written, so a run there may still commit output",
            e);
      }
    }
  }

  /** Another application's run has fenced ours already, and our fence would end it. */
  private boolean mayHoldLiveRun(StateFolder folder) throws IOException {
    long last = folder.lastRun();
    if (last == 0 || last >= number) {
      return false;
    }
    StateFolder.Marker marker = folder.marker(last);
    if (marker == null) {
      return lineage.line.released || !folder.isUnrecorded(last);
    }
    return lineage.identity.equals(marker.identity) && !hasStopped(folder, last);
  }

  /** So an application can leave a folder that has become full or read-only. */
  private static boolean hasStopped(StateFolder folder, long run) {
    try {
      RunRecord record = folder.lastRecord(run);
      return record != null && record.kind == RunRecord.Kind.stopped;
    } catch (IOException e) {
      return false;
    }
  }

  private void unreadable(String uri, Exception cause) throws Refusal {
    if (uri.equals(lineage.state_dir) && (lineage.request != null || !uri.equals(lineage.line.dir))) {
      throw Refusal.unwritable(uri, cause);
    }
    refuseUnlessRequested("the state in " + uri + " cannot be read", cause);
  }

  private void refuseUnlessRequested(String trouble, Exception cause) throws Refusal {
    if (lineage.request == null) {
      throw new Refusal(Refusal.Kind.STATE_LOST, trouble, cause);
    }
    LoggerFactory.getLogger(Fences.class).warn("Going on as requested, although {}", trouble, cause);
  }
}
