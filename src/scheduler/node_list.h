#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "offer_book.h"
#include "offergate/placement/matcher.h"

namespace offergate {

// What one quota leaves of one resource.
struct QuotaLimit {
  std::string role;
  std::string resource;
  Milli limit = 0;
  Milli left = 0;
  Milli claimed = 0;  // By the places of claims. It exceeds `left` while their victims still run.
};

// The agents as one role sees them: the matcher's nodes, with what they point into.
class NodeList {
 public:
  explicit NodeList(std::string for_role) : role(std::move(for_role)) {}

  // The node gets the part of `stock` that the role may use. `row` and `stock` must outlive the list.
  Node& add(const AgentRow& row, const Aggregate& stock);
  // The same for a row that is to be explained, which takes its capacity. It leaves out an agent that is
  // gone.
  void add_known(const AgentRow& row, const Aggregate& stock);
  // This comes after the rows, which must be sorted by id.
  void heed(const Reservations& reservations, std::span<const Quota> quotas);

  void keep(size_t node, Keep keep);

  std::optional<size_t> find(const std::string& agent_id) const;

  std::string role;
  std::vector<Node> nodes;
  std::vector<const AgentRow*> rows;
  std::vector<const Aggregate*> stocks;
  std::vector<const HeldOffers*> offers;  // In a live round. Null for a node that is not offered.
  std::vector<QuotaLimit> limits;

 private:
  const Aggregate& narrowed(const Aggregate& stock);
  void limit_by(std::span<const Quota> quotas);

  std::deque<Aggregate> narrowed_;
  std::map<size_t, std::vector<Keep>> keeps_;  // By node.
};

// What an agent could hold if it were empty: its capacity, or else the most that we know of.
inline const Aggregate& whole_of(const AgentRow& row) {
  if (row.total) return *row.total;
  return row.last_offer ? *row.last_offer : *row.free;
}

// The room that the view shows, as if it were all on offer.
NodeList free_room(const ClusterView& cluster, const std::string& role);

// Points into `work`.
Demand demand_of(const Work& work);
// The same with its standing among the teams. It also points into `allowances`.
Demand demand_of(const Work& work, const Allowances& allowances);

// Each placement's share of its node, in their order. A placement's `demand` is its index in `queue`.
std::vector<Cut> cut_placements(const NodeList& list, std::span<const Work> queue,
                                std::span<const Placement> placements);

}  // namespace offergate
