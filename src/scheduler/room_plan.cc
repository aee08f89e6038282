#include "room_plan.h"

#include <algorithm>
#include <set>

#include "offergate/base/error.h"
#include "offergate/scheduler/plan.h"

namespace offergate {
namespace {

// Patterns times agents. The core's thread has no time for more.
constexpr int64_t kMostScreening = 1'000'000;

struct Lack {
  int workers = 0;
  std::string why;
};

// The workers of `own` that would wait, with the room of `view.under_way` taken first.
Lack plan_relaunch(PlanningView view, const Relaunch& own, const PlacementPolicy& policy) {
  const auto is_own = [&](const std::string& id) {
    return std::ranges::any_of(own.pools, [&](const CompiledSpecPtr& pool) { return pool->spec->id == id; });
  };
  std::vector<Relaunch> all = std::move(view.under_way);
  std::erase_if(
      all, [&](const Relaunch& other) { return other.pools.empty() || is_own(other.pools[0]->spec->id); });
  all.push_back(own);
  std::vector<CompiledSpecPtr> pools;
  std::vector<std::string> owners;
  int64_t patterns = 0;
  for (Relaunch& relaunch : all) {
    for (const CompiledSpecPtr& pool : relaunch.pools) {
      pools.push_back(pool);
      owners.push_back(relaunch.owner);
      patterns += pool->rules.pattern_size();
    }
    std::ranges::move(relaunch.turnover.leaving, std::back_inserter(view.turnover.leaving));
    view.turnover.staying.merge(relaunch.turnover.staying);
  }
  view.turnover.closed_host = own.turnover.closed_host;
  if (patterns * std::ssize(*view.cluster.agents) > kMostScreening) return {};
  try {
    const Plan plan = dry_run(
        std::move(view), pools, policy, [] { return 0; }, owners);
    for (const Plan::Waiting& waiting : plan.waiting) {
      if (waiting.count == waiting.claimed || !is_own(waiting.pool)) continue;
      const int workers = waiting.count - waiting.claimed;
      return {workers, fmt::format("{} of the workers of {} would wait: {}", workers, waiting.pool,
                                   waiting.reasons.at(waiting.claimed > 0 ? 1 : 0).message)};
    }
  } catch (const Refusal&) {
    // The plan is too costly, so nothing is known.
  }
  return {};
}

Lack find_lack(const PlanningView& view, const Relaunch& relaunch, const PlacementPolicy& policy) {
  if (view.cluster.link.state != LinkState::kSubscribed) return {INT32_MAX, kMasterIsAway};
  if (!view.cluster.is_capacity || relaunch.pools.empty()) return {};
  // Work that already waits may take the room of a gang, which then has no worker left.
  const bool is_contested = relaunch.pools[0]->rules.gang && !view.waiting.empty();
  if (!is_contested && fits_own_room(view.cluster, relaunch, policy)) return {};
  Relaunch grown = relaunch;
  grown.pools[0] = at_count(*grown.pools[0], grown.pools[0]->spec->count.value_or(1) + grown.growth);
  return plan_relaunch(view, grown, policy);
}

}  // namespace

bool fits_own_room(const ClusterView& cluster, const Relaunch& relaunch, const PlacementPolicy& policy) {
  std::set<std::string_view> agent_ids;
  for (const Turnover::Leaver& leaver : relaunch.turnover.leaving) agent_ids.insert(leaver.worker.agent->id);
  const auto nothing = std::make_shared<const Aggregate>();
  auto rows = std::make_shared<std::vector<AgentRow>>();
  for (std::string_view id : agent_ids) {
    const auto row = std::ranges::partition_point(*cluster.agents,
                                                  [&](const AgentRow& one) { return one.agent->id < id; });
    if (row == cluster.agents->end() || row->agent->id != id) continue;
    AgentRow& own = rows->emplace_back(*row);
    own.free = nothing;
    own.slot = rows->size() - 1;
  }
  PlanningView view{cluster};
  view.cluster.agents = std::move(rows);
  view.cluster.reservations.clear();
  return plan_relaunch(std::move(view), relaunch, policy).workers == 0;
}

std::string lack_of_room(const PlanningView& view, const Relaunch& relaunch, const PlacementPolicy& policy) {
  return find_lack(view, relaunch, policy).why;
}

void weigh_room(std::span<Gate> gates, PlanningView view, const PlacementPolicy& policy) {
  for (Gate& gate : gates) {
    const Lack lack = find_lack(view, gate.relaunch, policy);
    gate.lack = lack.why;
    if (gate.is_one_by_one)
      gate.stopping.resize(
          static_cast<size_t>(std::max<int64_t>(0, std::ssize(gate.stopping) - lack.workers)));
    if (gate.lack.empty() || gate.is_one_by_one) view.under_way.push_back(gate.relaunch);
  }
}

std::vector<std::string> Preview::stopping() const {
  std::set<std::string> ids(certain_stops.begin(), certain_stops.end());
  for (const Gate& gate : gates) {
    if (gate.lack.empty() || gate.is_one_by_one) ids.insert(gate.stopping.begin(), gate.stopping.end());
  }
  return {ids.begin(), ids.end()};
}

}  // namespace offergate
