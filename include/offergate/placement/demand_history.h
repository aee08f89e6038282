#pragma once

#include <map>
#include <string>

#include "offergate/placement/demand.h"

namespace offergate {

// What GPU workers have asked for lately. Offers and requests both come a few at a time, so the work that
// waits right now says little about which GPUs will be missed.
class DemandHistory {
 public:
  struct Constrained {
    std::vector<Constraint> filters;
    double gpus = 0;
  };

  void record(const Request& request, const Rules& rules, int workers);

  // Sums in which older requests count for less.
  double gpus() const { return gpus_; }
  double cpus() const { return cpus_; }
  double mem() const { return mem_; }
  const std::map<std::string, Constrained>& constrained() const { return constrained_; }

 private:
  double gpus_ = 0;
  double cpus_ = 0;
  double mem_ = 0;
  std::map<std::string, Constrained> constrained_;
};

}  // namespace offergate
