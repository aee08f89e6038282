#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "offergate/scheduler/views.h"

namespace offergate {

using Worker = WorkerRecord;
// Keyed by serial, so the oldest comes first and every walk repeats.
using WorkerSet = std::map<uint64_t, const Worker*>;

inline bool same_workers(const WorkerSpec& a, const WorkerSpec& b) { return a == b; }
inline bool same_but_for_count(PoolSpec a, const PoolSpec& b) {
  a.count = b.count;
  return a == b;
}

// All of a pool that a controller may change. What the record lacks starts afresh with the gateway.
struct PoolState : PoolRecord {
  Time lease_until;
  Time backoff_began;
  int losses = 0;  // Of young workers, in a row.
  Time last_loss_at;
  uint64_t newest_at_last_loss = 0;  // The serial of the last worker that had been launched by then.
  int short_before_rollout = 0;      // Workers without room that the rollout did not cause.
  int evictions_in_a_row = 0;        // Launches on victims' room, with no stable worker between them.
  Time evicted_at;
  bool is_forced = false;      // Its rollout goes ahead without room.
  bool may_move = false;       // The TaskManagers that its driver must give up have room elsewhere.
  std::set<uint64_t> staying;  // Workers whose move a user has called off.
};

// What counts against the gateway's limits.
struct LimitUse {
  int64_t pools = 0;
  int64_t workers = 0;
  int64_t spec_bytes = 0;
};

// A pool with the indexes that Records keeps over its workers.
struct Pool : PoolState {
  CompiledSpecPtr compiled;
  CompiledSpecPtr previous;  // Of the revision before, unless the gateway has restarted since.
  WorkerSet pending;
  WorkerSet placed;                                // Launching, running or unreachable.
  WorkerSet unready;                               // Running, but not ready.
  std::map<std::string_view, const Worker*> live;  // By id: all that have not ended.
  std::map<std::string_view, const Worker*> ended;
  WorkerSet preempted;  // Still stopping.
  StateCounts states{};
  int moving = 0;
  int outdated = 0;
  uint32_t team = 0;               // Its owner's number in a Rank.
  Account booked;                  // What it adds to its owner's `waiting` and `claimed`.
  LimitUse limit_use;              // As its owner is charged.
  uint64_t changes = 0;            // How often it or a worker has changed since this core began.
  uint64_t peer_changes = 0;       // How often a worker has begun or ceased to count on an agent.
  std::vector<int> vacated_ranks;  // Since its count last changed, the latest last.

  const std::string& id() const { return spec->id; }
  int in_state(WorkerState state) const { return states[static_cast<size_t>(state)]; }
  int active() const { return static_cast<int>(pending.size() + placed.size()) - moving; }
  int ready() const { return in_state(WorkerState::kRunning) - static_cast<int>(unready.size()); }
  int claimed() const { return std::min(claim.workers(), static_cast<int>(pending.size())); }
  bool restarts_together() const { return spec->placement.restart_together; }
  // Its JobManager asks for each TaskManager, through the driver.
  bool is_driven_by_flink() const {
    return spec->owner_managed && spec->flink && (spec->lease || !spec->application.empty());
  }
  const Worker& oldest_pending() const { return *pending.begin()->second; }
  Rank rank() const { return compiled->rank(pending.begin()->first, team); }
  // Taking a change back spares the workers that it had not reached.
  std::optional<int> revision_spared_by(const WorkerSpec& next) const {
    return previous && same_workers(*previous->spec, next) ? std::optional(revision - 1) : std::nullopt;
  }
  Use each() const { return Use::of(compiled->sizing.request.scalars, spec->preemptible); }
};

inline Use use_of(const Worker& worker) { return Use::of(worker.size(), worker.preemptible); }
inline TaskRef task_of(const Worker& worker) { return {worker.id, worker.agent ? worker.agent->id : ""}; }

}  // namespace offergate
