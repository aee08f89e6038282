#pragma once

#include <string>
#include <vector>

namespace offergate::bench {

struct ClaimTiming {
  std::string request;
  int victims = 0;
  int rounds = 0;         // Of the core, until the last victim was chosen.
  double longest_ms = 0;  // Of those rounds.
};

// Times the core's rounds while guaranteed work claims room on 10,000 agents, which 50,000 preemptible
// workers in so many pools fill.
std::vector<ClaimTiming> time_claims(int pools);

}  // namespace offergate::bench
