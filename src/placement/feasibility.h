#pragma once

#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "offergate/placement/demand.h"
#include "offergate/placement/explain.h"

namespace offergate {

// The tests that an agent must pass, in the order in which they are reported.
enum class Test {
  kCordon,
  kMaintenance,
  kRegion,
  kFilter,
  kCounter,
  kAvoided,
  kEarmark,
  kGpuAgent,
  kGpus,
  kCpus,
  kMem,
  kDisk,
  kCustom,
  kPortCount,
  kNamedPort,
  kPassed
};

struct Verdict {
  Test test = Test::kPassed;
  size_t which = 0;  // The index of the constraint, custom resource or port that failed.
  bool passed() const { return test == Test::kPassed; }
  bool operator<(const Verdict& other) const {
    return std::pair(test, which) < std::pair(other.test, other.which);
  }
};

// Ports that a match has promised on one node. Which numbers "any port" gets is settled at launch.
struct PortUse {
  int64_t count = 0;
  std::vector<int> named;
};

// Filter verdicts by node, shared by all demands with the same filters: patterns are slow.
class FilterCache {
 public:
  explicit FilterCache(size_t nodes) : nodes_(nodes) {}
  // Null once too many different sets are in use.
  std::vector<uint8_t>* slot(const Rules& rules);

 private:
  size_t nodes_;
  std::unordered_map<std::string_view, std::vector<uint8_t>> verdicts_;
};

// Decides where one demand's next worker may go.
class Feasibility {
 public:
  // `ports` has one entry for each node, or none.
  Feasibility(std::span<const Node> nodes, std::span<const PortUse> ports, const Demand& demand,
              const PlacementPolicy& policy, FilterCache& cache);

  Verdict judge(size_t node) const;
  // Counts a worker that has just been placed.
  void add_peer(const AgentInfo& agent);
  // False when a node that fails now may pass after a worker is placed elsewhere.
  bool verdicts_last() const;

  Explanation explain() const;

 private:
  struct Tally {
    std::map<std::string, int> by_value;
    int total = 0;
    int groups = 0;  // For GROUP_BY.
  };

  size_t failed_filter(size_t node) const;
  bool passes_counter(size_t index, const AgentInfo& agent) const;
  Verdict judge_room(size_t node) const;
  int count_groups(size_t index) const;
  int64_t free_ports(size_t node) const;
  Milli amount_under_test(Verdict verdict, size_t node) const;
  Reason describe(Verdict verdict, int agents, size_t nearest) const;

  std::span<const Node> nodes_;
  std::span<const PortUse> ports_;
  const Demand& demand_;
  const PlacementPolicy& policy_;
  std::vector<uint8_t>* filter_verdicts_;
  std::vector<Tally> tallies_;
};

}  // namespace offergate
