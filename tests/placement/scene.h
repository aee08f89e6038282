#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "offergate/placement/matcher.h"

namespace offergate {

using Constraints = std::vector<std::vector<std::string>>;
using Hosts = std::vector<std::string>;

// Both take Mesos's notation. The host name is also the id.
AgentInfo agent_named(const std::string& hostname, const std::string& attributes = "");
Aggregate aggregate_of(const std::string& resources);

struct Wish {
  int count = 1;
  std::string strategy = "gpu-aware";
  Constraints constraints;
  std::string spark;
  bool gang = false;
  std::vector<int> ports;
};

// Agents and waiting pools, with everything that they point to. Pools are numbered as they are added.
class Scene {
 public:
  Node& agent(const std::string& hostname, const std::string& resources, const std::string& attributes = "");
  Node& agent(AgentInfo info, const std::string& resources);
  // Keeps it for work of priority 0 and serial 0.
  void earmark(Node& node, const std::string& resources = "");
  Demand& pool(const std::string& resources, const Wish& wish = {});
  // Work that was asked for earlier and no longer waits.
  void remember(const std::string& resources, const Wish& wish);

  Match run() const;
  // Where a pool's workers go, in the order of placement.
  Hosts hosts(size_t pool = 0) const;
  Hosts hosts(const std::vector<Placement>& placements, size_t pool) const;
  std::map<std::string, int> counts(size_t pool = 0) const;
  // "reason/agents: message" for each cause of a pool's wait.
  std::vector<std::string> reasons(size_t pool = 0) const;

  std::deque<Node> nodes;
  std::deque<Demand> demands;
  PlacementPolicy policy;

 private:
  std::deque<AgentInfo> agents_;
  std::deque<Aggregate> stocks_;
  std::deque<Request> requests_;
  std::deque<Rules> rules_;
  std::deque<std::vector<Keep>> keeps_;
  DemandHistory history_;
};

std::vector<std::string> lines_of(const std::vector<Reason>& reasons);

}  // namespace offergate
