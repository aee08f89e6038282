#pragma once

#include "state.h"

namespace offergate {

// Decides which gang may hold offers: one at a time, and all together for at most a fifth of the time.
// A gang that is offered all its room at once needs no turn.
class GangTurns {
 public:
  explicit GangTurns(State& state) : state_(state) {}

  bool may_gather(const Pool& pool) const;
  // True when not even the empty cluster would hold it. It then gets no turn until there is room.
  bool rule_out(Pool& pool) const;
  bool turn_has_just_failed() const { return failed_at_ == state_.now; }
  // The matcher has kept offers for it.
  void note_gathering(const Pool& pool);
  void note_launch(Pool& pool);
  void sweep(Time last_sweep);

 private:
  void end_turn(bool failed);
  void look_for_room(const std::string& role);

  State& state_;
  Time began_;
  Time paused_until_;
  Time failed_at_;
  Time view_seen_;
};

}  // namespace offergate
