#include "offergate/scheduler/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "nodes.h"
#include "offer_book.h"
#include "offergate/placement/matcher.h"

namespace offergate {
namespace {

std::vector<size_t> by_priority(std::span<const BlueprintPtr> pools) {
  std::vector<size_t> order(pools.size());
  std::iota(order.begin(), order.end(), 0);
  const auto outranks = [&](size_t a, size_t b) {
    return pools[a]->spec->priority > pools[b]->spec->priority;
  };
  if (!std::is_sorted(order.begin(), order.end(), outranks))
    std::stable_sort(order.begin(), order.end(), outranks);
  return order;
}

// Matches one role after another, and carries over what each leaves.
class Planner {
 public:
  Planner(std::span<const BlueprintPtr> pools, const PlacementPolicy& policy, const DemandHistory& history,
          const Stopwatch& stopwatch)
      : pools_(pools), policy_(policy), history_(history), stopwatch_(stopwatch), progress_(pools.size()) {
    for (size_t pool = 0; pool < pools.size(); ++pool)
      progress_[pool].missing = pools[pool]->spec->count.value_or(1);
  }

  // `fill` adds the role's nodes. Returns what was taken from each agent.
  template <typename Fill>
  std::map<const AgentRow*, Resources> match_role(const std::string& role, const Fill& fill) {
    const int64_t began = stopwatch_();
    NodeList list(role);
    fill(list);
    const std::vector<size_t> order = pools_in_order(role);
    std::vector<Demand> demands;
    demands.reserve(order.size());
    for (size_t pool : order) {
      demands.push_back({&pools_[pool]->sizing.request, &pools_[pool]->rules, progress_[pool].missing,
                         progress_[pool].peers});
    }
    const Match result = match(list.nodes, demands, policy_, history_, true);
    plan_.match_microseconds += stopwatch_() - began;

    for (const Shortfall& shortfall : result.waiting) {
      std::vector<Reason>& reasons = progress_[order[shortfall.demand]].reasons;
      reasons.insert(reasons.end(), shortfall.reasons->begin(), shortfall.reasons->end());
    }
    return record(role, list, order, result.placements);
  }

  Plan finish() && {
    for (size_t pool = 0; pool < pools_.size(); ++pool) {
      Progress& progress = progress_[pool];
      if (progress.missing == 0) continue;
      const PoolSpec& spec = *pools_[pool]->spec;
      if (progress.reasons.empty()) {
        progress.reasons.push_back({"no_offers", 0,
                                    spec.role.empty() ? "no agent is on offer"
                                                      : "no agent is on offer to role " + quote(spec.role)});
      }
      plan_.waiting.push_back({spec.id, progress.missing, std::move(progress.reasons)});
    }
    return std::move(plan_);
  }

 private:
  struct Progress {
    int missing = 0;
    std::vector<const AgentInfo*> peers;
    std::vector<Reason> reasons;
  };

  std::vector<size_t> pools_in_order(const std::string& role) const {
    std::vector<size_t> order = by_priority(pools_);
    std::erase_if(order, [&](size_t pool) {
      const std::string& wanted = pools_[pool]->spec->role;
      return progress_[pool].missing == 0 || (!wanted.empty() && wanted != role);
    });
    return order;
  }

  std::map<const AgentRow*, Resources> record(const std::string& role, const NodeList& list,
                                              const std::vector<size_t>& order,
                                              const std::vector<Placement>& placements) {
    std::map<size_t, std::vector<size_t>> by_node;
    const size_t first = plan_.placements.size();
    for (size_t i = 0; i < placements.size(); ++i) {
      const size_t pool = order[placements[i].demand];
      const AgentRow& row = *list.rows[placements[i].node];
      by_node[placements[i].node].push_back(i);
      plan_.placements.push_back({pools_[pool]->spec->id, role, row.agent});
      --progress_[pool].missing;
      progress_[pool].peers.push_back(row.agent.get());
    }
    std::map<const AgentRow*, Resources> taken;
    for (const auto& [node, indexes] : by_node) {
      std::vector<const Request*> requests;
      for (size_t i : indexes) requests.push_back(&pools_[order[placements[i].demand]]->sizing.request);
      std::vector<Cut> cuts = list.stocks[node]->cut(requests);
      Resources& all = taken[list.rows[node]];
      for (size_t i = 0; i < cuts.size(); ++i) {
        all.insert(all.end(), cuts[i].pieces.begin(), cuts[i].pieces.end());
        plan_.placements[first + indexes[i]].resources = std::move(cuts[i].pieces);
      }
    }
    return taken;
  }

  std::span<const BlueprintPtr> pools_;
  const PlacementPolicy& policy_;
  const DemandHistory& history_;
  const Stopwatch& stopwatch_;
  std::vector<Progress> progress_;
  Plan plan_;
};

}  // namespace

Plan plan_on_view(const ClusterView& cluster, std::span<const BlueprintPtr> pools,
                  const PlacementPolicy& policy, const DemandHistory& history, const Stopwatch& stopwatch) {
  // Roles compete for what is unreserved, so the one with the most urgent pool goes first.
  std::vector<std::string> roles;
  for (size_t pool : by_priority(pools)) {
    if (!contains(roles, pools[pool]->spec->role)) roles.push_back(pools[pool]->spec->role);
  }
  Planner planner(pools, policy, history, stopwatch);
  std::map<const AgentRow*, Aggregate> left;
  const auto stock_of = [&](const AgentRow& row) -> const Aggregate& {
    const auto found = left.find(&row);
    return found == left.end() ? *row.free : found->second;
  };
  for (const std::string& role : roles) {
    const auto taken = planner.match_role(role, [&](NodeList& list) {
      for (const AgentRow& row : *cluster.agents) {
        if (row.confirmed) list.add(row, stock_of(row));
      }
    });
    if (role == roles.back()) break;
    for (const auto& [row, pieces] : taken) left.insert_or_assign(row, stock_of(*row).minus(pieces));
  }
  return std::move(planner).finish();
}

Plan plan_on_offers(std::vector<Offer> offers, std::span<const BlueprintPtr> pools,
                    const SchedulerSettings& settings, Time now, const Stopwatch& stopwatch) {
  const int64_t began = stopwatch();
  const std::set<std::string> no_cordons;
  OfferBook book(settings, no_cordons, now);
  std::vector<std::string> roles;
  for (Offer& offer : offers) {
    if (!contains(roles, offer.role)) roles.push_back(offer.role);
    book.add(std::move(offer));
  }
  const int64_t aggregating = stopwatch() - began;

  const DemandHistory no_history;
  Planner planner(pools, settings.placement, no_history, stopwatch);
  for (const std::string& role : roles) {
    planner.match_role(role, [&](NodeList& list) {
      for (const auto& [id, row] : book.rows()) {
        // A file of offers does not say where the master is.
        if (const HeldOffers* holding = row.holding(role)) list.add(row, *holding->sum).remote = false;
      }
    });
  }
  Plan plan = std::move(planner).finish();
  plan.match_microseconds += aggregating;
  return plan;
}

}  // namespace offergate
