#include <fmt/core.h>

#include <algorithm>

#include "keeper.h"
#include "offergate/scheduler/insight.h"

// What the keeper does as time passes: timeouts, leases, rollouts and moves.
namespace offergate {
namespace {

// Work that waited while the gateway was down still gets a chance at the first offers.
constexpr Duration kTimeoutGraceAfterStart = 30s;
// Each one's reason takes a pass over all agents.
constexpr size_t kMostTimeoutsPerSweep = 100;

}  // namespace

bool Keeper::is_overdue(const Pool& pool) const {
  const std::optional<Duration>& timeout = pool.spec->pending_timeout;
  // A moving worker's replacement waits for as long as that worker serves.
  return timeout && pool.blueprint->fault.empty() && std::ssize(pool.pending) > pool.moving &&
         state_.now - pool.oldest_pending().created_at >= *timeout &&
         state_.now - state_.started >= std::min(*timeout, kTimeoutGraceAfterStart);
}

void Keeper::time_out_pending() {
  std::vector<Pool*> overdue;
  for (const auto& [serial, pool] : state_.ledger.waiting()) {
    if (is_overdue(*pool)) overdue.push_back(pool);
    if (overdue.size() == kMostTimeoutsPerSweep) break;
  }
  if (overdue.empty()) return;
  const ClusterView cluster = state_.view_cluster();
  WaitExplainer explainer(cluster, state_.settings.placement);
  for (Pool* pool : overdue) {
    const Duration timeout = pool->spec->pending_timeout.value_or(0s);
    std::vector<std::string> causes;
    for (const Reason& reason : explainer.why(state_.view_of(*pool))) causes.push_back(reason.message);
    pool->last_failure = fmt::format("not placed within pending_timeout ({}): {}", format_duration(timeout),
                                     join(causes, "; "));
    pool->last_failed_worker.clear();
    while (is_overdue(*pool)) {
      end(*pool->pending.begin()->second,
          {WorkerState::kFailed, EndReason::kPendingTimeout, pool->last_failure});
      if (!pool->spec->owner_managed) ++pool->done;
    }
    // Otherwise a spec that fits nowhere would take down the pool, a batch at a time.
    halt_rollout(*pool);
    state_.ledger.touch(*pool);
    converge(*pool);
  }
}

// Failures count only in a row, and a replacement that has stayed ready ends the row.
void Keeper::forget_old_failures(Pool& pool) {
  if (!pool.pending.empty() || pool.placed.empty()) return;
  const Worker& newest = *pool.placed.rbegin()->second;
  if (!newest.is_ready() ||
      state_.now - std::max(newest.ready_at, pool.backoff_until) < state_.settings.stable_after)
    return;
  pool.failures = 0;
  state_.ledger.touch(pool);
}

void Keeper::give_up_unreachable() {
  for (Worker* worker : state_.ledger.in_state(WorkerState::kUnreachable)) {
    const Pool* pool = state_.ledger.pool_of(*worker);
    // An open question means that the agent may have come back while we were away.
    if (pool == nullptr || worker->state != WorkerState::kUnreachable ||
        state_.reconciler.is_open(worker->id))
      continue;
    if (state_.now - worker->changed_at < pool->spec->unreachable_grace) continue;
    handle_end(*worker, {WorkerState::kLost, EndReason::kAgentLost,
                         fmt::format("its agent was unreachable for {}",
                                     format_duration(pool->spec->unreachable_grace)),
                         true});
  }
}

// Stops before it starts, because a full GPU cluster has no room for one worker more.
void Keeper::roll(Pool& pool) {
  std::vector<Worker*> outdated;
  // Workers that the pool lacked anyway may wait for ever, and must not hold the rollout up.
  pool.short_before_rollout = std::min(pool.short_before_rollout, static_cast<int>(pool.pending.size()));
  int unsettled = static_cast<int>(pool.pending.size()) - pool.short_before_rollout;
  for (const auto& [serial, worker] : pool.placed) {
    if (worker->moving) continue;
    if (worker->revision != pool.revision) {
      outdated.push_back(worker);
    } else if (!worker->is_ready() || state_.now - worker->ready_at < state_.settings.rollout_settle) {
      ++unsettled;
    }
  }
  const int batch =
      pool.spec->rollout_batch > 0 ? pool.spec->rollout_batch : std::clamp(pool.count / 4, 1, 10);
  std::stable_partition(outdated.begin(), outdated.end(),
                        [](const Worker* worker) { return !worker->is_ready(); });
  outdated.resize(std::min(outdated.size(), static_cast<size_t>(std::max(0, batch - unsettled))));
  for (Worker* worker : outdated) stop(*worker, EndReason::kReplaced, "replaced by the pool's new spec");
  converge(pool);
}

void Keeper::mark_moves() {
  for (const std::string& agent_id : state_.book.draining_agents()) {
    for (Worker* worker : state_.ledger.on_agent(agent_id)) {
      Pool* pool = state_.ledger.pool_of(*worker);
      if (pool == nullptr || worker->moving || worker->state != WorkerState::kRunning) continue;
      // An owner decides for itself, and work that must not run twice is not started again.
      if (pool->spec->owner_managed || pool->spec->restart == Restart::kNever) continue;
      state_.ledger.change(*worker, [](Worker& edited) { edited.moving = true; });
      state_.ledger.log("worker.moving", pool->id(),
                        worker->agent->hostname + " is about to go down for maintenance", "", worker->id);
      converge(*pool);
    }
  }
}

void Keeper::finish_moves(Pool& pool) {
  std::vector<Worker*> moving;
  int serving = 0;
  for (Worker* worker : listed(pool.placed)) {
    if (worker->moving && !state_.book.is_draining(worker->agent->id)) {
      state_.ledger.change(*worker, [](Worker& edited) { edited.moving = false; });
    }
    if (worker->moving) moving.push_back(worker);
    if (worker->moving || worker->is_ready()) ++serving;
  }
  for (Worker* worker : moving) {
    if (serving-- > pool.count - pool.done)
      stop(*worker, EndReason::kMoved, "moved ahead of its agent's maintenance");
  }
  converge(pool);
}

void Keeper::sweep(Time last_sweep) {
  time_out_pending();
  if (state_.subscribed()) {
    give_up_unreachable();
    mark_moves();
  }
  std::vector<Pool*> expired;
  for (auto& [id, pool] : state_.ledger.pools()) {
    if (pool.backoff_until > last_sweep && pool.backoff_until <= state_.now) state_.want_offers(pool);
    if (pool.spec->lease && state_.now >= pool.lease_until) expired.push_back(&pool);
    if (!state_.subscribed()) continue;
    if (pool.failures > 0) forget_old_failures(pool);
    if (pool.outdated == 0 && std::exchange(pool.rollout_halted, false)) state_.ledger.touch(pool);
    if (pool.moving > 0) finish_moves(pool);
    if (pool.outdated > 0 && !pool.rollout_halted && !pool.spec->owner_managed &&
        pool.blueprint->fault.empty())
      roll(pool);
  }
  for (Pool* pool : expired) {
    state_.ledger.log("pool.deleted", pool->id(), "its lease ran out");
    remove(*pool, EndReason::kLeaseExpired, "the pool's lease ran out");
  }
}

}  // namespace offergate
