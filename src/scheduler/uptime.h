#pragma once

#include <deque>
#include <optional>

#include "offergate/base/units.h"

namespace offergate {

// The clock of all deadlines. It stands still while the gateway cannot act: without a master, without a
// store, or while its process is stopped. What came before this core is unknown, and counts as an outage too.
class Uptime {
 public:
  explicit Uptime(const Time& now) : now_(now) {}

  void begin_outage(Time from);
  void end_outage();

  // The time since `moment`, less the outages.
  Duration since(Time moment) const;
  // When `allowed` will have passed since `start`, if no other outage comes.
  Time deadline(Time start, Duration allowed) const { return now_ + allowed - since(start); }

 private:
  struct Outage {
    Time from;
    Time until;
  };

  const Time& now_;
  std::deque<Outage> past_;
  std::optional<Time> away_since_ = Time();
};

}  // namespace offergate
