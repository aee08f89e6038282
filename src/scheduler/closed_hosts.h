#pragma once

#include <set>
#include <string>

#include "offergate/model/records.h"

namespace offergate {

// The hosts that the operator keeps new workers off. By name, because an agent gets a new id when its machine
// restarts.
struct ClosedHosts {
  std::set<std::string> cordons;
  Drains drains;

  bool contains(const std::string& hostname) const {
    return cordons.contains(hostname) || drains.contains(hostname);
  }
};

}  // namespace offergate
