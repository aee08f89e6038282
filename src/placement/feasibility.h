#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "offergate/placement/demand.h"
#include "offergate/placement/explain.h"
#include "peer_tally.h"

namespace offergate {

struct Verdict {
  Test test = Test::kPassed;
  size_t which = 0;  // The index of the constraint, custom resource or port that failed.
  bool passed() const { return test == Test::kPassed; }
};

// The outcome of the tests up to and including the one for GPUs.
struct Screening {
  std::vector<Obstacle> obstacles;
  std::vector<size_t> passed;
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
  // `ports` has one entry for each node, or none. `ledger` takes the place of the demand's own.
  Feasibility(std::span<const Node> nodes, std::span<const PortUse> ports, const Demand& demand,
              const PlacementPolicy& policy, FilterCache& cache, const GuaranteeLedger* ledger = nullptr);

  Verdict judge(size_t node) const;
  // Counts a worker that has just been placed.
  void add_worker(size_t node);
  // False when a node that fails now may pass after a worker is placed elsewhere.
  bool verdicts_last() const;
  // The first worker of a CLUSTER decides for all, so it is kept to the values with room for the most.
  void prefer_roomy_cluster();

  // Those that could take a worker now, or once a GROUP_BY has evened out.
  std::vector<size_t> open_nodes() const;

  // How often judge() has run.
  int64_t steps() const { return steps_; }

  // Where no capacity is known, demands that differ only in their other amounts can share one screening.
  Screening screen() const;
  Diagnosis diagnose(const Screening& screening) const;

 private:
  void add_peer(const AgentInfo& agent);
  Verdict judge_filters(size_t node) const;
  Verdict judge_agent(size_t node) const;
  Verdict judge_size(size_t node) const;
  Verdict judge_block(size_t node) const;
  Verdict judge_peers(size_t node) const;
  Verdict judge_claims(size_t node) const;
  Verdict judge_room(size_t node) const;
  Verdict judge_keeps(size_t node) const;
  bool has_own_room(size_t node) const;
  int64_t free_ports(size_t node) const;
  int64_t workers_fitting(size_t node) const;
  int64_t workers_fitting(std::span<const size_t> nodes, bool offered_only) const;
  void count(std::vector<Obstacle>& obstacles, Verdict verdict, size_t node, bool lasts) const;

  std::span<const Node> nodes_;
  std::span<const PortUse> ports_;
  const Demand& demand_;
  const PlacementPolicy& policy_;
  const GuaranteeLedger* ledger_;
  std::vector<uint8_t>* filter_verdicts_;
  std::vector<PeerTally> tallies_;
  std::vector<bool> in_roomy_cluster_;              // By node. Empty when there is no such preference.
  std::unordered_map<size_t, int> placed_on_held_;  // By node.
  mutable int64_t steps_ = 0;
};

}  // namespace offergate
