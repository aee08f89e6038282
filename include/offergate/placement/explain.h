#pragma once

#include <optional>
#include <span>
#include <vector>

#include "offergate/placement/demand.h"

namespace offergate {

struct Explanation {
  std::vector<Reason> reasons;
  std::vector<size_t> fitting;  // The nodes on which one more worker fits.
};

// Puts one worker of `demand` through the matcher's own tests on every node.
Explanation explain(std::span<const Node> nodes, const Demand& demand, const PlacementPolicy& policy);

}  // namespace offergate
