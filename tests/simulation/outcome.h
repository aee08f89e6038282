#pragma once

#include <map>
#include <string>

#include "model_master.h"
#include "offergate/scheduler/core.h"
#include "support/memory_store.h"

namespace offergate::simulation {

// Judges the time after the faults, by the model's own ledger.
class Outcome {
 public:
  // With `calls_arrive`, each call arrived once or ended its subscription, so no fallback timer is needed.
  Outcome(const World& world, const ModelMaster& master, const MemoryStore& store,
          const SchedulerSettings& settings, bool calls_arrive)
      : world_(world), master_(master), store_(store), settings_(settings), calls_arrive_(calls_arrive) {}

  // The first thing that has yet to settle, or "". Throws when work waits for long beside room for it.
  std::string unsettled(const Core& core);

 private:
  bool has_room(const PoolView& pool) const;
  bool is_behind_starving_work(const std::string& pool) const;
  std::string unsettled_pool(const PoolView& pool);
  std::string unsettled_task() const;

  const World& world_;
  const ModelMaster& master_;
  const MemoryStore& store_;
  const SchedulerSettings& settings_;
  const bool calls_arrive_;
  std::map<uint64_t, std::pair<Time, int>> stalled_;  // By pool: since when, and with how many pending.
};

}  // namespace offergate::simulation
