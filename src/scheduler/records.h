#pragma once

#include <functional>
#include <random>
#include <unordered_map>

#include "closed_hosts.h"
#include "event_log.h"
#include "pool.h"

namespace offergate {

struct AgentUse {
  WorkerSet workers;
  GuaranteeLedger::Room firm{};
  GuaranteeLedger::Room borrowed{};
  uint64_t version = 0;
};

// Owns the pools and workers, keeps the indexes over them, and notes what has changed.
class Records {
 public:
  Records(const SchedulerSettings& settings, StoredState& stored, EventLog& events, uint64_t seed,
          const Time& now);

  const FrameworkRecord& framework() const { return framework_; }
  void set_framework(const FrameworkRecord& framework);
  const ClosedHosts& closed_hosts() const { return closed_; }
  // Both are false when it was so already.
  bool set_cordon(const std::string& hostname, bool cordoned);
  bool set_drain(const std::string& hostname, bool drained);

  const std::map<std::string, Pool>& pools() const { return pools_; }
  const Pool* find_pool(const std::string& id) const;
  // Null when the pool is gone, even if a later one has its id.
  const Pool* pool_of(const Worker& worker) const;
  const Pool& add_pool(const CompiledSpecPtr& compiled, const std::string& owner,
                       const std::string& files_key);
  // It must have no active worker.
  void remove_pool(const Pool& pool);
  // True when that changes the workers, and so begins a new revision.
  bool set_spec(const Pool& pool, const CompiledSpecPtr& compiled);
  void save(const Pool& pool, PoolState state);
  void hand_over(const Pool& pool, const std::string& owner);

  const std::map<std::string, Worker>& workers() const { return workers_; }
  const Worker* find_worker(const std::string& id) const;
  // An empty `id` is generated. `draft` has the state that it begins in.
  const Worker& add_worker(const Pool* pool, const std::string& id, Worker draft = {});
  // The only way to change a worker. `edit` may set anything but its id, pool and serial.
  template <typename Edit>
  void change(const Worker& worker, const Edit& edit) {
    const Before before = unindex(worker);
    edit(const_cast<Worker&>(worker));
    reindex(const_cast<Worker&>(worker), before);
  }
  // Not for final states.
  const WorkerSet& in_state(WorkerState state) const { return by_state_.at(static_cast<size_t>(state)); }
  const WorkerSet& on_agent(const std::string& agent_id) const;
  // What our workers hold there. Null where there is none.
  const AgentUse* use_on(const std::string& agent_id) const;
  // Counts the changes to any agent's use, and to the teams.
  uint64_t use_changes() const { return use_changes_; }
  // Visits every agent that has a worker.
  WorkerSet on_agents(const std::function<bool(const AgentInfo&)>& is_wanted) const;
  std::string random_suffix();

  const StateCounts& counts() const { return counts_; }
  Milli gpus_in_use() const { return gpus_in_use_; }
  // Without what only the whole state can tell, which allowances_of() adds.
  Allowances allowances() const;
  // Whether some of its waiting work would pass one of its limits.
  bool is_held_back(const std::string& owner) const;
  // That of the worker, or else of the pool. "" when neither is known.
  std::string owner_of(const std::string& pool, const std::string& worker) const;
  // What each owner's pools take of the gateway's limits.
  const std::map<std::string, LimitUse>& limit_use() const { return limit_use_; }
  Account account_of(std::string_view owner) const;
  const Teams& teams() const { return *teams_; }
  void set_teams(std::shared_ptr<const Teams> teams);
  // Those that are launched and active.
  int preemptible_workers() const { return preemptible_workers_; }

  // Forgets old history. No pointer to an ended worker survives it.
  void prune();
  // Each returns what has changed since it was last called.
  std::vector<const Pool*> take_pools_to_count() { return listed(std::exchange(to_count_, {})); }
  std::vector<const Pool*> take_changed_pools() { return listed(std::exchange(changed_, {})); }
  bool take_allowance_grown() { return std::exchange(allowance_grown_, false); }
  Changes take_changes();

 private:
  struct Before {
    WorkerState state;
    bool ready;
    bool counted;
    Pool* pool;
    bool was_held_back;  // Its owner.
  };
  using PoolSet = std::map<uint64_t, const Pool*>;

  static std::vector<const Pool*> listed(const PoolSet& pools);
  Before unindex(const Worker& worker);
  void reindex(Worker& worker, const Before& before);
  void index(const Worker& worker, Pool* pool, int sign);
  void enrol(const Worker& worker, Pool* pool);
  void note_state(Worker& worker);
  void note_change(Pool& pool);
  // Brings what its owner is charged for the pool up to date. With `times` 0, that is nothing.
  void book(Pool& pool, int times);
  void end_stint(const Worker& worker);
  void weigh_launch(const Worker& worker, const Pool* pool);
  void index_on_agent(const Worker& worker, int sign);

  const SchedulerSettings& settings_;
  EventLog& events_;
  const Time& now_;
  std::mt19937_64 random_;
  uint64_t last_serial_ = 0;

  FrameworkRecord framework_;
  ClosedHosts closed_;
  std::map<std::string, Pool> pools_;
  std::map<std::string, Worker> workers_;

  std::array<WorkerSet, static_cast<size_t>(WorkerState::kFinished)> by_state_;
  std::unordered_map<std::string, AgentUse> by_agent_;
  uint64_t use_changes_ = 0;
  StateCounts counts_{};
  Milli gpus_in_use_ = 0;
  std::shared_ptr<const Teams> teams_;
  std::map<std::string, LimitUse> limit_use_;
  std::map<std::string, Account, std::less<>> accounts_;
  int preemptible_workers_ = 0;
  std::map<uint64_t, int64_t> heavy_launches_;  // Weights by serial.
  SharedHistory<const Worker*> ended_;
  // Their ids still matter: a client may repeat one, or the task return.
  SharedHistory<const Worker*> ended_but_guarded_;

  PoolSet to_count_;
  PoolSet changed_;
  bool allowance_grown_ = false;
  Changes changes_;
  std::set<std::string> unstored_pools_;
  WorkerSet unstored_workers_;
};

}  // namespace offergate
