#include "empty_cluster.h"

namespace offergate {
namespace {

// Costlier ones would hold the core up, so without verdicts every agent counts as passing them.
constexpr int64_t kMostPatternsRunUnscreened = 200;
constexpr size_t kAgentsPerStep = 64;

}  // namespace

int room_when_empty(const NodeList& agents, const Work& work, const PlacementPolicy& policy, Closed closed) {
  NodeList emptied(agents.role);
  for (const AgentRow* row : agents.rows) {
    Node& node = emptied.add(*row, whole_of(*row));
    if (closed == Closed::kOpened) node.block = Block::kNone;
  }
  Demand demand = demand_of(work);
  std::optional<Rules> unfiltered;
  if (demand.verdicts == nullptr && demand.rules->pattern_size() > kMostPatternsRunUnscreened) {
    unfiltered.emplace(*demand.rules).filters.clear();
    demand.rules = &*unfiltered;
  }
  const Match trial = match(std::move(emptied.nodes), {&demand, 1}, policy, {}, MatchOptions{});
  return std::max(static_cast<int>(trial.placements.size()),
                  trial.waiting.empty() ? 0 : trial.waiting[0].room_for);
}

int room_when_empty(const OfferBook& book, const Work& work, const PlacementPolicy& policy) {
  const size_t step = work.count == 1 ? kAgentsPerStep : book.rows().size();
  for (auto row = book.rows().begin(); row != book.rows().end();) {
    NodeList some(work.compiled->spec->role);
    for (; row != book.rows().end() && some.rows.size() < step; ++row) {
      if (row->second.confirmed) some.rows.push_back(&row->second);
    }
    if (const int room = room_when_empty(some, work, policy, Closed::kLeftOut); room > 0) return room;
  }
  return 0;
}

}  // namespace offergate
