#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "offergate/placement/demand.h"

namespace offergate {

// For each node, since a tally reads an attribute as text.
constexpr int64_t kStepsPerTally = 10;

// Counts a pool's workers by their agents' value of one field, for a constraint that depends on them.
class PeerTally {
 public:
  // The nodes that share a value.
  struct Group {
    int workers = 0;
  };

  PeerTally(const Constraint& counter, std::span<const Node> nodes)
      : counter_(&counter), nodes_(nodes), shares_(counter.limit), groups_by_node_(nodes.size()) {}

  void add(const AgentInfo& agent);
  bool admits(size_t node) const;
  // Null when the agent lacks the field.
  const Group* group_of(size_t node) const;

  bool is(Constraint::Operator op) const { return counter_->op == op; }
  // The most workers that a group can still take, where the constraint sets such a limit.
  std::optional<int> places_left(const Group& group) const;
  // A GROUP_BY without a number spreads over the values that have a worker, and those of `open_nodes`.
  bool lacks_shares() const { return is(Constraint::Operator::kGroupBy) && shares_ == 0; }
  void share_among(std::span<const size_t> open_nodes);
  // A CLUSTER whose first worker is still to be placed.
  bool is_undecided() const { return is(Constraint::Operator::kCluster) && workers_ == 0; }

 private:
  Group* find_group(const AgentInfo& agent) const;

  const Constraint* counter_;
  std::span<const Node> nodes_;
  int shares_;
  int workers_ = 0;
  // Filled on demand: a large pool asks about the same nodes for each of its workers.
  mutable std::map<std::string, Group> groups_;
  mutable std::vector<std::optional<const Group*>> groups_by_node_;
};

}  // namespace offergate
