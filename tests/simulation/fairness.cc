#include "fairness.h"

#include <algorithm>

#include "sharing.h"

namespace offergate::simulation {

std::vector<Waiting> waiting_pools(const MemoryStore& store, Time now) {
  std::map<std::string_view, Waiting> by_pool;
  for (const auto& [id, worker] : store.workers) {
    if (worker.state != WorkerState::kPending) continue;
    Waiting& waiting = by_pool[worker.pool];
    waiting.pool = &store.pools.at(worker.pool);
    if (waiting.count++ == 0 || worker.serial < waiting.oldest->serial) waiting.oldest = &worker;
  }
  std::vector<Waiting> all;
  for (const auto& [id, waiting] : by_pool) {
    if (waiting.pool->backoff_until <= now) all.push_back(waiting);
  }
  return all;
}

bool passes_filters(const PoolSpec& spec, const AgentInfo& agent) {
  return std::all_of(
      spec.placement.constraints.begin(), spec.placement.constraints.end(),
      [&](const auto& words) { return words[1] != "IS" || agent.attribute_text(words[0]) == words[2]; });
}

bool is_same_team(const SchedulerSettings& settings, const std::string& a, const std::string& b) {
  return a == b || (!settings.teams.contains(a) && !settings.teams.contains(b));
}

bool may_be_kept_for_guarantees(const SchedulerSettings& settings, const PoolRecord& pool) {
  // A claim has spent its part of the team's own guarantee on other agents.
  const bool has_claim = !pool.claim.places.empty();
  return !pool.spec->preemptible && (has_claim || settings.placement.guaranteed_share > 0) &&
         std::ranges::any_of(settings.teams, [&](const auto& entry) {
           return (has_claim || entry.first != pool.owner) && entry.second.guaranteed_gpus > 0;
         });
}

bool may_wait_for_larger(const MemoryStore& store, const SchedulerSettings& settings, const PoolRecord& pool,
                         Time now) {
  if (!settings.teams.contains(pool.owner) || pool.spec->gpus.value_or(0) == 0) return false;
  return std::ranges::any_of(waiting_pools(store, now), [&](const Waiting& other) {
    const PoolSpec& spec = other.spec();
    const int at_once = spec.placement.gang || !spec.application.empty() ? other.count : 1;
    return other.pool != &pool && other.pool->owner == pool.owner && at_once * spec.gpus.value_or(0) > 1 &&
           std::pair(spec.preemptible, -spec.priority) <=
               std::pair(pool.spec->preemptible, -pool.spec->priority);
  });
}

std::string keeper_of(const MemoryStore& store, const std::string& agent_id, Time now, Time back_at) {
  for (const auto& [id, application] : store.applications) {
    if (contains(application.room.kept_agents, agent_id) &&
        now < std::max(application.room.kept_since, back_at) + application.wanted().upgrade_timeout + 10s &&
        now < std::max(application.room.left_at, back_at) + SchedulerSettings().upgrade_hold)
      return id;
  }
  return "";
}

Milli gpus_of_capped_owner(const MemoryStore& store) {
  Milli gpus = 0;
  for (const auto& [id, worker] : store.workers) {
    if (worker.owner == kCappedOwner && !is_final(worker.state) &&
        !(worker.moving && is_active(worker.state)))
      gpus += worker.gpus;
  }
  return gpus;
}

void Fairness::note_event(const EventRecord& event) {
  if (event.type == "agent.avoided") avoids_until_[event.pool] = event.time + settings_.avoid_for + 1s;
}

void Fairness::note_claims(const Changes& changes) {
  claimed_.clear();
  claimants_.clear();
  for (const EventRecord& event : changes.events) {
    if (event.type == "pool.claimed") claimants_.insert(event.pool);
  }
  const bool has_new_claim = !claimants_.empty();
  for (const auto& [id, pool] : store_.pools) {
    for (const Claim::Place& place : pool.claim.places) claimed_.insert(place.agent_id);
    if (!pool.claim.places.empty()) claimants_.insert(id);
  }
  // A claim can be redeemed before it is ever stored.
  for (size_t i = 0; has_new_claim && i < changes.workers.size(); ++i) {
    if (changes.workers[i].agent) claimed_.insert(changes.workers[i].agent->id);
  }
}

void Fairness::check_priority(const TaskLaunch& launch, const Holding& left,
                              const std::vector<Holding>& offered) const {
  // A claim keeps its share of the quota from all other work, on whichever agent.
  if (has_quota_ && left.role == kRoles[0] && !claimed_.empty()) return;
  std::vector<Waiting> all = waiting_pools(store_, world_.now);
  // Firm work goes first. Where several owners borrow, their shares decide who is next.
  std::set<std::string_view> borrowers;
  for (const auto& [id, worker] : store_.workers) {
    const bool contends = worker.state == WorkerState::kPending ||
                          (worker.launched_at == world_.now && is_active(worker.state));
    if (contends && store_.pools.at(worker.pool).spec->preemptible) borrowers.insert(worker.owner);
  }
  const std::string& owner = store_.workers.at(launch.id()).owner;
  const auto has_starved = [&](const WorkerRecord& worker) {
    return world_.now - worker.created_at >= settings_.starvation_after;
  };
  // An earmark lasts to the end of the round in which its work is launched.
  if (std::ranges::any_of(store_.workers, [&](const auto& entry) {
        return entry.second.launched_at == world_.now && has_starved(entry.second);
      }))
    return;
  // Another team's earmark does not go by priority, so it may keep only one of the two off.
  if (!settings_.teams.empty() &&
      std::ranges::any_of(all, [&](const Waiting& waiting) { return has_starved(*waiting.oldest); }))
    return;
  // What an earmark leaves may hold only the smaller of the two.
  const std::vector<Waiting> everybody = all;
  const auto is_behind_earmark = [&](const Waiting& waiting) {
    return std::ranges::any_of(everybody, [&](const Waiting& other) {
      return other.outranks(waiting) && has_starved(*other.oldest);
    });
  };
  // It may have gathered part of this offer.
  if (std::ranges::any_of(all, [&](const Waiting& waiting) {
        return waiting.spec().placement.gang && !is_same_team(settings_, waiting.pool->owner, owner);
      }))
    return;
  std::erase_if(all, [&](const Waiting& waiting) {
    const PoolSpec& spec = waiting.spec();
    const bool is_own = is_same_team(settings_, waiting.pool->owner, owner);
    if (!is_own && (spec.preemptible || !launch.spec->preemptible)) return true;
    if (spec.preemptible != launch.spec->preemptible) return spec.preemptible;
    return spec.priority <= launch.spec->priority || (spec.preemptible && borrowers.size() > 1);
  });
  for (const Waiting& waiting : all) {
    const PoolSpec& spec = waiting.spec();
    if (spec.role != left.role) continue;
    // It may have gathered part of this offer.
    if (spec.placement.gang) return;
  }
  for (const Waiting& waiting : all) {
    const PoolSpec& spec = waiting.spec();
    const auto fits = [&](const Holding& holding) {
      return holding.role == spec.role && passes_filters(spec, *holding.agent) &&
             holding.stock.places_for(spec) > 0;
    };
    if (!fits(left) || is_behind_earmark(waiting) || team_allows(store_, settings_, *waiting.pool) == 0 ||
        has_stopping_victims(store_, spec.id) || may_be_kept_for_guarantees(settings_, *waiting.pool) ||
        may_wait_for_larger(store_, settings_, *waiting.pool, world_.now))
      continue;
    const bool is_unique = std::any_of(spec.placement.constraints.begin(), spec.placement.constraints.end(),
                                       [](const auto& words) { return words[1] == "UNIQUE"; });
    const auto avoids = avoids_until_.find(spec.id);
    if (is_unique || (waiting.pool->owner == kCappedOwner && spec.gpus > 0) ||
        (avoids != avoids_until_.end() && avoids->second > world_.now))
      continue;
    // A patient pool may leave an agent to others only while it has one to fall back on.
    const auto is_fallback = [&](const Holding& other) {
      return other.agent->id != left.agent->id && fits(other);
    };
    world_.note("higher priority passed over", spec.id);
    require(
        spec.placement.strategy == "gpu-aware" && std::any_of(offered.begin(), offered.end(), is_fallback),
        "{} took room on {} that pool {} of higher priority could have used", launch.id(), left.agent->id,
        spec.id);
  }
}

// `left` is what it leaves of the offers.
void Fairness::check_kept_room(const TaskLaunch& launch, const std::string& agent_id,
                               const Stock& left) const {
  const std::string& application = launch.spec->application;
  const auto is_own = [&](const std::string& pool) {
    return pool == launch.spec->id || (!application.empty() && store_.pools.contains(pool) &&
                                       store_.pools.at(pool).spec->application == application);
  };
  const std::string keeper = keeper_of(store_, agent_id, world_.now);
  if (std::ranges::any_of(claimants_, is_own) ||
      (!application.empty() && contains(store_.applications.at(application).room.kept_agents, agent_id)))
    return;
  Stock kept;
  for (const PoolRecord* pool : claimants_of(store_, agent_id)) {
    if (pool->claim.until > world_.now)
      kept.add(
          {.cpus = to_milli(pool->spec->cpus.value_or(1)), .gpus = pool->spec->gpus.value_or(0) * kUnit});
  }
  // A guarantee passes the room of an application that borrows, or whose team has since used its guarantee
  // up.
  const Team* team = find_team(settings_.teams, store_.workers.at(launch.id()).owner);
  if (!keeper.empty() && (team == nullptr || team->guaranteed_gpus == 0)) {
    const Room& room = store_.applications.at(keeper).room;
    const Room::Size& size = room.kept_sizes.at(
        static_cast<size_t>(std::ranges::find(room.kept_agents, agent_id) - room.kept_agents.begin()));
    Stock own{.cpus = size.cpus, .gpus = size.gpus};
    for (const auto& [id, worker] : store_.workers) {
      if (worker.agent && worker.agent->id == agent_id && is_active(worker.state) &&
          store_.pools.at(worker.pool).spec->application == keeper)
        own.remove({.cpus = worker.cpus, .gpus = worker.gpus});
    }
    kept.add({.cpus = std::max<Milli>(0, own.cpus), .gpus = std::max<Milli>(0, own.gpus)});
  }
  if (kept.cpus > 0) world_.note("launch beside kept room", launch.id());
  require(left.cpus + left.reserved_cpus >= kept.cpus &&
              (launch.spec->gpus.value_or(0) == 0 || left.gpus >= kept.gpus),
          "{} took room that was kept on {}", launch.id(), agent_id);
}

void Fairness::check_gang(const TaskLaunch& launch) const {
  const WorkerRecord& launched = store_.workers.at(launch.id());
  const std::vector<std::string> peers = split(launch.command({}).env.at("OFFERGATE_PEERS"), ',');
  const auto rank = std::stoul(launch.command({}).env.at("OFFERGATE_RANK"));
  require(rank < peers.size() && peers[rank].starts_with(launched.agent->hostname),
          "{} is not among its own peers", launch.id());
  if (!launch.spec->placement.restart_together) return;
  world_.note("launch of a gang that restarts together", launch.id());
  for (const auto& [id, worker] : store_.workers) {
    if (worker.pool != launched.pool || worker.serial < store_.pools.at(launched.pool).serial ||
        is_final(worker.state))
      continue;
    require(worker.launched_at == world_.now && (worker.rank != launched.rank || id == launch.id()),
            "{} starts beside {} of its gang's last run", launch.id(), id);
  }
}

void Fairness::check_accept(const call::Accept& accept, Holding used,
                            const std::vector<Holding>& offered) const {
  std::vector<const TaskLaunch*> launches;
  for (const TaskLaunch& launch : accept.tasks) {
    if (!is_spacer(launch.id())) launches.push_back(&launch);
  }
  std::stable_sort(launches.begin(), launches.end(), [](const auto* a, const auto* b) {
    return std::pair(a->spec->preemptible, -a->spec->priority) <
           std::pair(b->spec->preemptible, -b->spec->priority);
  });
  const bool was_claimed = claimed_.contains(used.agent->id);
  for (const TaskLaunch* launch : launches) {
    Stock left = used.stock;
    left.remove(Stock::of(launch->resources));
    check_kept_room(*launch, used.agent->id, left);
  }
  for (const TaskLaunch* launch : launches) {
    if (keeper_of(store_, used.agent->id, world_.now, world_.subscribed_at).empty() && !was_claimed)
      check_priority(*launch, used, offered);
    used.stock.remove(Stock::of(launch->resources));
    if (launch->spec->placement.gang) check_gang(*launch);
    if (store_.workers.at(launch->id()).owner != kCappedOwner || launch->spec->gpus.value_or(0) == 0)
      continue;
    world_.note("launch under a GPU cap", launch->id());
    require(gpus_of_capped_owner(store_) <= settings_.gpu_caps.at(kCappedOwner) * kUnit,
            "{} takes its owner past the GPU cap", launch->id());
  }
}

void Fairness::check_holds(const std::vector<Holding>& held) const {
  if (held.empty()) return;
  const std::vector<Waiting> all = waiting_pools(store_, world_.now);
  for (const Holding& holding : held) {
    Duration longest = settings_.idle_hold;
    if (!keeper_of(store_, holding.agent->id, world_.now, world_.subscribed_at).empty())
      longest = std::max(longest, settings_.hold);
    if (!claimants_of(store_, holding.agent->id).empty()) longest = std::max(longest, settings_.gang_hold);
    for (const Waiting& waiting : all) {
      const PoolSpec& spec = waiting.spec();
      if (spec.role != holding.role) continue;
      if (!spec.placement.gang && spec.placement.strategy == "gpu-aware")
        longest = std::max(longest, settings_.hold);
      if (spec.placement.gang && passes_filters(spec, *holding.agent) && holding.stock.places_for(spec) > 0)
        longest = std::max(longest, settings_.gang_hold);
    }
    require(world_.now - holding.since < longest, "the offers of {} stay held", holding.agent->id);
  }
}

void Fairness::check_reservations(const Reservations& reservations) const {
  for (const auto& [key, reservation] : reservations) {
    if (reservation.purpose != Purpose::kStarvation) continue;
    const std::vector<Waiting> all = waiting_pools(store_, world_.now);
    const auto starves = [&, &pool = reservation.pool](const Waiting& waiting) {
      return waiting.spec().id == pool &&
             world_.now - waiting.oldest->created_at >= settings_.starvation_after;
    };
    require(std::any_of(all.begin(), all.end(), starves), "an agent is kept for {}, which does not starve",
            reservation.pool);
    require(world_.now - reservation.since <= 32 * settings_.starvation_after,
            "an agent is kept for {} without end", reservation.pool);
  }
}

}  // namespace offergate::simulation
