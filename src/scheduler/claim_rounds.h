#pragma once

#include "applier.h"

namespace offergate {

// Asks decide() now and then which waiting work should claim room, for one role at a time.
class ClaimRounds {
 public:
  ClaimRounds(const State& state, Applier& applier) : state_(state), applier_(applier) {}

  void run();

 private:
  bool has_fresh_view(const std::string& role) const;
  std::vector<Work> claimants(const std::string& role);
  void run(const std::string& role, std::vector<Work> queue);

  const State& state_;
  Applier& applier_;
  Time next_round_;
  std::string last_role_;
  size_t rounds_ = 0;
};

}  // namespace offergate
