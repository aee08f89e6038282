#include "decide_parts.h"
#include "empty_cluster.h"

namespace offergate {
namespace {

using enum Wait::Cause;

// For work that has room: what stands between it and the offers.
Wait::Cause cause_beside_room(const Snapshot& snapshot, const Work& work, Wait& wait) {
  if (work.compiled->rules.gang) {
    if (wait.limit != nullptr) return kQuotaCutsOffers;
    return find_reservation(snapshot.reservations, Purpose::kGang, work.pool()) != nullptr ? kGathering
                                                                                           : kGangNotOffered;
  }
  const Reservation* patience = find_reservation(snapshot.reservations, Purpose::kPatience, work.pool());
  if (patience == nullptr) return kNoOffers;
  wait.until = patience->until;
  return kPatience;
}

}  // namespace

// What no wait will cure comes first, then what the pool may not have, then what is not free.
Wait cause_of(const Snapshot& snapshot, const Shortfall& shortfall, const Allowance& allowance) {
  const Work& work = snapshot.queue[shortfall.demand];
  const bool is_gang = work.compiled->rules.gang;
  Wait wait{is_gang ? kGangLacksRoom : kNoRoom, shortfall.demand, shortfall.count, shortfall.agents_with_room,
            shortfall.room_for};
  if (snapshot.agents.nodes.empty()) return {kNoAgents, wait.work, wait.count};
  wait.obstacles = shortfall.obstacles;
  if (wait.obstacles && !wait.obstacles->empty() && wait.obstacles->front().lasts && wait.room_for == 0)
    return wait;
  if (is_gang && wait.obstacles && snapshot.is_capacity) {
    if (const int room = room_when_empty(snapshot.agents, work, snapshot.settings.placement, Closed::kOpened);
        room < work.count)
      return {kGangTooLarge, wait.work, wait.count, wait.agents, room, {}, nullptr, wait.obstacles};
  }
  const Allowance::Grant grant = allowance.grant(work, is_gang ? wait.count : 1);
  if (grant.workers > 0) return wait;
  std::tie(wait.cause, wait.limit, wait.owner) = std::tie(grant.cause, grant.limit, work.owner);
  wait.owner_limit = grant.owner_limit;
  if (const NextInLine* next = allowance.left().ahead_of(work)) wait.ahead = *next;
  wait.account = allowance.left().account_of(work.owner);
  return wait;
}

Wait cause_alone(const Snapshot& snapshot, size_t index) {
  const Work& work = snapshot.queue[index];
  const NodeList& agents = snapshot.agents;
  const Demand demand = demand_of(work, snapshot.allowances);
  Diagnosis diagnosis = diagnose(agents.nodes, demand, snapshot.settings.placement);
  bool has_room = !diagnosis.fitting.empty();
  Shortfall shortfall{.demand = index, .count = work.count};
  Match trial;
  if (has_room && demand.rules->gang) {
    trial = match(agents.nodes, {&demand, 1}, snapshot.settings.placement, snapshot.history,
                  MatchOptions{.finds_obstacles = true});
    has_room = trial.waiting.empty();
  }
  if (!trial.waiting.empty()) {
    shortfall = trial.waiting.front();
    shortfall.demand = index;
  } else if (!has_room) {
    shortfall.obstacles = std::make_shared<const std::vector<Obstacle>>(std::move(diagnosis.obstacles));
  }
  Wait wait = cause_of(snapshot, shortfall, Allowance(snapshot, true));
  if (wait.cause != kNoRoom && wait.cause != kGangLacksRoom) return wait;
  if (has_room) {
    wait.agents = static_cast<int>(diagnosis.fitting.size());
    wait.obstacles = std::make_shared<const std::vector<Obstacle>>(std::move(diagnosis.obstacles));
    wait.limit = limit_cutting(agents, work, trial.placements);
    wait.cause = cause_beside_room(snapshot, work, wait);
  } else if (!snapshot.is_capacity && snapshot.last_offer_at < work.waiting_since && wait.room_for == 0) {
    // The view is older than the wait, so it proves nothing.
    wait.cause = kNoOffers;
  }
  return wait;
}

}  // namespace offergate
