package org.offergate.flink.state;

import java.io.IOException;
import java.util.Collection;
import java.util.List;
import org.apache.flink.runtime.checkpoint.OperatorState;

/** Where a run begins. Its metadata has been read. */
public final class Origin {
  public final StatePoint point;
  public final Collection<OperatorState> operators;
  /** Nobody has chosen empty state, so a recovery path in the program's code may take its place. */
  public final boolean isOpen;
  final String firstSavepoint;

  Origin(StatePoint point, String firstSavepoint, boolean isOpen) throws Refusal {
    this.firstSavepoint = firstSavepoint;
    this.isOpen = isOpen;
    try {
      Snapshot snapshot = point.hasState() ? new Snapshot(point.path) : null;
      this.point = snapshot == null ? new StatePoint() : snapshot.asPointOf(point.run);
      operators = snapshot == null ? List.of() : snapshot.operators();
    } catch (IOException e) {
      throw Refusal.damaged(e);
    }
  }
}
