#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "offergate/scheduler/views.h"

namespace offergate {

// The matcher's nodes for one role, with what they point into.
class NodeList {
 public:
  explicit NodeList(std::string role) : role_(std::move(role)) {}

  // The node gets the part of `stock` that the role may use. `row` and `stock` must outlive the list.
  Node& add(const AgentRow& row, const Aggregate& stock);

  std::vector<Node> nodes;
  std::vector<const AgentRow*> rows;
  std::vector<const Aggregate*> stocks;

 private:
  std::string role_;
  std::deque<Aggregate> narrowed_;
};

// What an agent could hold if it were empty: its capacity, or else the most that we know of.
inline const Aggregate& whole_of(const AgentRow& row) {
  if (row.total) return *row.total;
  return row.last_offer ? *row.last_offer : *row.free;
}

// Points into `pool`.
Demand demand_of(const PoolView& pool);

}  // namespace offergate
