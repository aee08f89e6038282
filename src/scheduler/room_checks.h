#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>

#include "offergate/base/units.h"

namespace offergate {

struct State;

// The healthy work that is about to be stopped, and waits until it could start again. It decides when room is
// looked for, since that takes a fresh reading of the capacity and a pass over the agents.
class RoomChecks {
 public:
  // Whether the pool or application `holder` may stop its workers now. Ask again until it may. Where the
  // capacity is known, the first look comes after `delay`.
  bool passes(const State& state, const std::string& holder, const std::string& owner,
              const std::function<std::string()>& find_lack, Duration delay = {});
  // Why it runs on for now, or "".
  std::string lack_of(const std::string& holder) const;
  void forget(const std::string& holder) { checks_.erase(holder); }
  // Forgets those that no longer ask.
  void prune(Time now);

  bool is_empty() const { return checks_.empty(); }
  bool take_wish_for_reading() { return std::exchange(wishes_reading_, false); }

 private:
  struct Check {
    Time began;  // Unset while the master is away.
    Time awaits_reading_until;
    Time asked_at;
    Time checked_at;
    std::string lack;
  };

  std::map<std::string, Check> checks_;
  std::map<std::string, Time> next_turn_;  // By owner, so that none can keep the core busy with repeats.
  bool wishes_reading_ = false;
};

}  // namespace offergate
