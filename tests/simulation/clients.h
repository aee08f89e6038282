#pragma once

#include <map>
#include <set>
#include <string>

#include "offergate/scheduler/core.h"
#include "support/memory_store.h"
#include "world.h"

namespace offergate::simulation {

// Users and the operator. They remember what was promised to them, and hold the store to it.
class Clients {
 public:
  Clients(World& world, const SchedulerSettings& settings) : world_(world), settings_(settings) {}

  void make_request(Core& core);
  // Registers again and kills orphans, which the gateway never does unasked. True when it registered.
  bool operate(Core& core);
  void confirm() {
    if (std::exchange(asked_, false)) confirmed_ = promised_;
  }
  // The commit failed, so the requests since the last one got an error.
  void roll_back() { promised_ = confirmed_; }
  void restart_leases();
  void check(const MemoryStore& store);
  // No more commands of a pool that never restarts have begun than were asked for.
  void check_runs(const MemoryStore& store, const std::set<std::string>& started) const;

 private:
  struct PoolPromise {
    CompiledSpecPtr blueprint;
    int count = 0;  // Not kept for an owner-managed pool.
    Time renewed_at;
    int runs_asked = 0;
    bool was_gang = false;  // Then a launch that is refused in part starts the rest again.
  };
  struct Promises {
    std::map<std::string, PoolPromise> pools;
    std::set<std::string> workers;
    std::set<std::string> stopped;
  };

  PoolSpec invent_spec(const std::string& id);
  std::string invent_owner();
  void vary_workers(PoolSpec& spec);
  void change_pool(Core& core, const std::string& id, PoolPromise& pool);
  void add_worker(Core& core, const std::string& id, PoolPromise& pool);
  void stop_worker(Core& core, const std::string& id, PoolPromise& pool);
  void adopt_orphan(Core& core, const std::string& id, PoolPromise& pool);
  void toggle_cordon(Core& core);

  World& world_;
  const SchedulerSettings& settings_;
  Promises promised_;
  Promises confirmed_;
  bool asked_ = false;
  int last_name_ = 0;
};

}  // namespace offergate::simulation
