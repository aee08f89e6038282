#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "offergate/scheduler/core.h"
#include "stock.h"
#include "support/memory_store.h"

namespace offergate::simulation {

// A pool with pending workers, by the store's account.
struct Waiting {
  const PoolRecord* pool = nullptr;
  const WorkerRecord* oldest = nullptr;
  int count = 0;

  const PoolSpec& spec() const { return *pool->spec; }
  bool outranks(const Waiting& other) const {
    return std::tuple(spec().preemptible, -spec().priority, oldest->serial) <
           std::tuple(other.spec().preemptible, -other.spec().priority, other.oldest->serial);
  }
};
// Those that do not back off.
std::vector<Waiting> waiting_pools(const MemoryStore& store, Time now);
bool passes_filters(const PoolSpec& spec, const AgentInfo& agent);
// Whether priority orders the work of these two owners.
bool is_same_team(const SchedulerSettings& settings, const std::string& a, const std::string& b);
// Whether other teams' guarantees may keep it off agents with GPUs. hostile_run.cc checks that they do.
bool may_be_kept_for_guarantees(const SchedulerSettings& settings, const PoolRecord& pool);
// Whether an earlier and larger request of its team may keep the team's allowance from it.
bool may_wait_for_larger(const MemoryStore& store, const SchedulerSettings& settings, const PoolRecord& pool,
                         Time now);
// The application that room on the agent is kept for, or "".
// An outage does not use the time up, so with `back_at`, the end of the last one, it tells who may still keep
// it.
std::string keeper_of(const MemoryStore& store, const std::string& agent_id, Time now, Time back_at = {});
// Of workers that are launched and have not ended, leaving out those that are moving.
Milli gpus_of_capped_owner(const MemoryStore& store);

// The offers of one agent and role that the gateway holds.
struct Holding {
  std::shared_ptr<const AgentInfo> agent;
  std::string role;
  Stock stock;
  Time since = Time::max();
};

// Checks who gets what, without asking the core: priority, caps, gangs, held offers and reservations.
class Fairness {
 public:
  Fairness(World& world, const SchedulerSettings& settings, const MemoryStore& store)
      : world_(world), settings_(settings), store_(store) {}

  void note_event(const EventRecord& event);
  void note_capacity(const event::Capacity& capacity) { has_quota_ = !capacity.quotas.empty(); }
  // Before the commit.
  void note_claims(const Changes& changes);
  // `used` is what the ACCEPT was made on, and `offered` all that was held in its round.
  void check_accept(const call::Accept& accept, Holding used, const std::vector<Holding>& offered) const;
  void check_holds(const std::vector<Holding>& held) const;
  void check_reservations(const Reservations& reservations) const;

 private:
  void check_priority(const TaskLaunch& launch, const Holding& left,
                      const std::vector<Holding>& offered) const;
  void check_kept_room(const TaskLaunch& launch, const std::string& agent_id, const Stock& left) const;
  void check_gang(const TaskLaunch& launch) const;

  World& world_;
  const SchedulerSettings& settings_;
  const MemoryStore& store_;
  std::map<std::string, Time> avoids_until_;  // By pool.
  std::set<std::string> claimed_;             // Agents, in the round that is being checked.
  std::set<std::string> claimants_;           // Likewise for pools.
  bool has_quota_ = false;
};

}  // namespace offergate::simulation
