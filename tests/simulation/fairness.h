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
// The application that the agent is kept for, or "".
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
  void check_gang(const TaskLaunch& launch) const;

  World& world_;
  const SchedulerSettings& settings_;
  const MemoryStore& store_;
  std::map<std::string, Time> avoids_until_;  // By pool.
  std::set<std::string> claimed_;             // Agents, in the round that is being checked.
  bool has_quota_ = false;
};

}  // namespace offergate::simulation
