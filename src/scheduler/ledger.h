#pragma once

#include <deque>
#include <map>
#include <random>
#include <set>
#include <string>

#include "offergate/scheduler/settings.h"
#include "offergate/scheduler/views.h"

namespace offergate {

using Worker = WorkerRecord;
// Keyed by serial, so the oldest comes first and every walk repeats.
using WorkerSet = std::map<uint64_t, Worker*>;

struct Pool : PoolRecord {
  BlueprintPtr blueprint;
  WorkerSet pending;
  WorkerSet placed;   // Launching, running or unreachable.
  WorkerSet unready;  // Running, but not ready.
  StateCounts states{};
  int moving = 0;
  int outdated = 0;
  Milli placed_gpus = 0;   // Of the workers that count.
  Milli charged_gpus = 0;  // Against its owner's cap.

  // Not stored: each starts afresh with the gateway.
  Time lease_until;
  Time patient_until;
  Time backoff_began;
  int losses = 0;  // Of young workers, in a row.
  Time last_loss_at;
  uint64_t newest_at_last_loss = 0;  // The serial of the last worker that had been launched by then.
  Time next_earmark_search;
  Time gather_after;
  int gang_failures = 0;
  bool gang_had_room = false;
  size_t gang_too_large_at = 0;  // A number of workers that not even the empty cluster would hold.
  int short_before_rollout = 0;  // Pending workers that the rollout did not cause.
  std::shared_ptr<const PoolSpec> previous_spec;

  const std::string& id() const { return spec->id; }
  int active() const { return static_cast<int>(pending.size() + placed.size()) - moving; }
  int ready() const {
    return states[static_cast<size_t>(WorkerState::kRunning)] - static_cast<int>(unready.size());
  }
  const Worker& oldest_pending() const { return *pending.begin()->second; }
  // With `workers` workers of `each` GPUs. Those of an earlier spec count until they have gone.
  Milli gpus_at(int workers, Milli each) const;
};
// Keyed by serial.
using PoolSet = std::map<uint64_t, Pool*>;

// Owns every record, keeps the indexes over them, and notes what must be stored.
class Ledger {
 public:
  Ledger(const SchedulerSettings& settings, StoredState stored, uint64_t seed, const Time& now);

  const FrameworkRecord& framework() const { return framework_; }
  void set_framework(const FrameworkRecord& framework);
  const std::set<std::string>& cordons() const { return cordons_; }
  void set_cordon(const std::string& hostname, bool cordoned);

  const std::map<std::string, Pool>& pools() const { return pools_; }
  std::map<std::string, Pool>& pools() { return pools_; }
  Pool* find_pool(const std::string& id);
  // Null when the pool is gone, even if a later one has its id.
  Pool* pool_of(const Worker& worker);
  Pool& add_pool(const BlueprintPtr& blueprint);
  // It must have no active worker.
  void remove_pool(Pool& pool);
  // True when that changes the workers, and so begins a new revision.
  bool set_blueprint(Pool& pool, const BlueprintPtr& blueprint);
  // Must follow every other change to a pool's record.
  void touch(Pool& pool);
  // Pools with a pending worker.
  const PoolSet& waiting() const { return waiting_; }
  const std::map<std::string, PoolSet>& waiting_by_role() const { return waiting_by_role_; }
  Milli gpus_of_owner(const std::string& owner) const;

  const std::map<std::string, Worker>& workers() const { return workers_; }
  Worker* find_worker(const std::string& id);
  // A pending worker. An empty `id` is generated.
  Worker& add_worker(const std::string& pool, const std::string& id);
  // The only way to change a worker. `edit` may set anything but its id, pool and serial.
  template <typename Edit>
  void change(Worker& worker, Edit&& edit) {
    const WorkerState before = worker.state;
    const bool was_ready = worker.is_ready();
    index(worker, -1);
    edit(worker);
    time_readiness(worker, was_ready);
    index(worker, +1);
    changed(worker, before);
  }
  void set_state(Worker& worker, WorkerState state, const std::string& message);
  // A copy, so the caller may change them as it goes. Not for final states.
  std::vector<Worker*> in_state(WorkerState state) const;
  std::vector<Worker*> on_agent(const std::string& agent_id) const;
  const StateCounts& counts() const { return counts_; }
  Milli gpus_in_use() const { return gpus_in_use_; }

  void log(std::string type, const std::string& pool, std::string message, const std::string& actor = "",
           const std::string& worker = "");
  const std::deque<EventRecord>& events() const { return events_; }

  // Forgets old history. No pointer to an ended worker survives it.
  void prune();
  Changes take_changes();

 private:
  void index(Worker& worker, int sign);
  void set_waiting(Pool& pool, bool waits);
  void charge_owner(Pool& pool);
  void time_readiness(Worker& worker, bool was_ready) const;
  void changed(Worker& worker, WorkerState before);
  void remember_end(Worker& worker);

  const SchedulerSettings& settings_;
  const Time& now_;
  std::mt19937_64 random_;
  uint64_t last_serial_ = 0;

  FrameworkRecord framework_;
  std::set<std::string> cordons_;
  std::map<std::string, Pool> pools_;
  std::map<std::string, Worker> workers_;
  std::deque<EventRecord> events_;

  PoolSet waiting_;
  std::map<std::string, PoolSet> waiting_by_role_;
  std::map<std::string, Milli> gpus_by_owner_;
  std::array<WorkerSet, static_cast<size_t>(WorkerState::kFinished)> by_state_;
  std::map<std::string, WorkerSet> by_agent_;
  StateCounts counts_{};
  Milli gpus_in_use_ = 0;
  std::deque<Worker*> ended_;
  // Their ids still matter: a client may repeat one, or the task return.
  std::deque<Worker*> ended_but_guarded_;

  Changes changes_;
  std::set<std::string> dirty_pools_;
  WorkerSet dirty_workers_;
};

std::vector<Worker*> listed(const WorkerSet& workers);

}  // namespace offergate
