#include "keeper.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "nodes.h"
#include "offergate/placement/explain.h"
#include "offergate/scheduler/insight.h"

namespace offergate {

Worker& Keeper::add_worker(Pool& pool, const std::string& id) {
  Worker& worker = state_.ledger.add_worker(pool.id(), id);
  state_.history.record(pool.blueprint->sizing.request, pool.blueprint->rules, 1);
  state_.want_offers(pool);
  return worker;
}

void Keeper::match_count(Pool& pool) {
  const int wanted = pool.count - pool.done;
  while (pool.active() < wanted) add_worker(pool, "");
  if (pool.active() > wanted) shrink(pool, pool.active() - wanted);
}

void Keeper::converge(Pool& pool) {
  if (!pool.spec->owner_managed) return match_count(pool);
  if (pool.count == pool.active()) return;
  pool.count = pool.active();
  state_.ledger.touch(pool);
}

void Keeper::resize(Pool& pool, int count) {
  pool.count = count;
  pool.done = std::min(pool.done, count);
  state_.ledger.touch(pool);
  match_count(pool);
}

// Pending workers go first, then those of least use, then those whose going frees a whole GPU agent.
void Keeper::shrink(Pool& pool, int excess) {
  for (; excess > 0 && !pool.pending.empty(); --excess)
    stop(*pool.pending.rbegin()->second, "the pool was scaled down");
  if (excess == 0) return;

  std::map<std::string, std::pair<int, Milli>> ours_on;
  for (const auto& [serial, worker] : pool.placed) {
    ++ours_on[worker->agent->id].first;
    ours_on[worker->agent->id].second += worker->gpus;
  }
  std::map<std::string, bool> shared;
  for (const auto& [agent_id, ours] : ours_on) {
    Milli busy = 0;
    for (const Worker* neighbour : state_.ledger.on_agent(agent_id))
      busy += is_active(neighbour->state) ? neighbour->gpus : 0;
    const BookRow* row = state_.book.find(agent_id);
    if (row != nullptr && row->total)
      busy = std::max(busy, row->total->scalars().gpus - row->free->scalars().gpus);
    shared[agent_id] = busy > ours.second || (row != nullptr && row->most_gpus == 0);
  }
  const auto keep_rank = [&](const Worker* worker) {
    const std::string& agent_id = worker->agent->id;
    return std::make_tuple(worker->state != WorkerState::kUnreachable, worker->revision == pool.revision,
                           shared[agent_id], ours_on[agent_id].first, worker->state == WorkerState::kRunning,
                           std::cref(agent_id), ~worker->serial);
  };
  std::vector<Worker*> candidates = listed(pool.placed);
  std::erase_if(candidates, [](const Worker* worker) { return worker->moving; });
  std::partial_sort(candidates.begin(), candidates.begin() + excess, candidates.end(),
                    [&](const Worker* a, const Worker* b) { return keep_rank(a) < keep_rank(b); });
  candidates.resize(static_cast<size_t>(excess));
  for (Worker* worker : candidates) stop(*worker, "the pool was scaled down");
}

void Keeper::remove(Pool& pool, const std::string& why) {
  for (Worker* worker : listed(pool.pending)) stop(*worker, why);
  for (Worker* worker : listed(pool.placed)) stop(*worker, why);
  state_.book.forgive_pool(pool.id());
  state_.ledger.remove_pool(pool);
}

void Keeper::stop(Worker& worker, const std::string& why) {
  if (worker.state == WorkerState::kPending) {
    end(worker, WorkerState::kStopped, why, false);
  } else if (is_active(worker.state)) {
    const Pool* pool = state_.ledger.pool_of(worker);
    state_.ledger.set_state(worker, WorkerState::kStopping, why);
    state_.reconciler.kill(task_of(worker));
    if (pool != nullptr && !pool->blueprint->rules.counters.empty()) state_.want_offers(*pool);
  }
}

void Keeper::end(Worker& worker, WorkerState state, const std::string& message, bool may_return) {
  if (!may_return) state_.book.credit(worker);
  state_.ledger.change(worker, [&](Worker& edited) {
    edited.state = state;
    edited.message = message;
    edited.may_return = may_return;
  });
  ++state_.counters.ended[static_cast<size_t>(state)];
  state_.reconciler.answered(worker.id);
  state_.rematch = true;
}

void Keeper::handle_end(Worker& worker, WorkerState state, const std::string& message, bool may_return) {
  Pool* pool = state_.ledger.pool_of(worker);
  const bool was_launching = worker.state == WorkerState::kLaunching;
  const bool was_stable = !was_launching && state_.now - worker.launched_at >= state_.settings.stable_after;
  end(worker, state, message, may_return);
  if (pool == nullptr || worker.moving) return;

  const Restart restart = pool->spec->restart;
  // A launch that was lost on the way never ran, so it does not use up a worker of any pool.
  const bool never_ran = was_launching && state == WorkerState::kLost;
  const bool replaced = never_ran || restart == Restart::kAlways ||
                        (restart == Restart::kOnFailure && state != WorkerState::kFinished);
  const bool is_current = worker.revision == pool->revision;
  if (!replaced && is_current && !pool->spec->owner_managed) ++pool->done;
  if (is_current && (state == WorkerState::kFailed || (state == WorkerState::kFinished && replaced)))
    back_off(*pool, worker, was_stable);
  if (state == WorkerState::kFailed && !was_stable) blame_agent(*pool, worker);
  if (was_launching && state != WorkerState::kFinished && pool->blueprint->rules.gang) {
    for (Worker* sibling : listed(pool->placed)) {
      if (sibling->launched_at == worker.launched_at)
        stop(*sibling, "another worker of its gang did not start");
    }
  }
  state_.ledger.touch(*pool);
  converge(*pool);
}

void Keeper::back_off(Pool& pool, const Worker& worker, bool was_stable) {
  pool.last_failure = worker.message;
  const bool rolling = pool.outdated > 0 && !pool.spec->owner_managed;
  if (rolling && worker.state == WorkerState::kFailed && !pool.rollout_halted) {
    pool.rollout_halted = true;
    state_.ledger.log("pool.rollout_halted", pool.id(),
                      "a worker with the new spec failed: " + worker.message);
  }
  if (was_stable) pool.failures = 0;
  // Workers that were launched together and fail together are one failure.
  if (was_stable || worker.launched_at < pool.backoff_began) return;
  pool.backoff_began = state_.now;
  const Duration pause = state_.settings.backoff_initial * (int64_t{1} << std::min(pool.failures++, 20));
  pool.backoff_until = state_.now + std::min(pause, state_.settings.backoff_max);
}

// Only the failing pool avoids the agent, and only if it has somewhere else to go: the fault may be its own.
void Keeper::blame_agent(const Pool& pool, const Worker& worker) {
  if (!state_.book.note_failure(worker.agent->id, pool.id())) return;
  NodeList others(pool.spec->role);
  for (const auto& [id, row] : state_.book.rows()) {
    if (row.confirmed && id != worker.agent->id) others.add(row, whole_of(row));
  }
  const Demand demand{.request = &pool.blueprint->sizing.request,
                      .rules = &pool.blueprint->rules,
                      .avoided = state_.book.avoided_by(pool.id())};
  if (explain(others.nodes, demand, state_.settings.placement).fitting.empty()) return;
  state_.book.avoid(worker.agent->id, pool.id());
  state_.ledger.log("agent.avoided", pool.id(),
                    fmt::format("workers keep failing on {}; avoided for {}", worker.agent->hostname,
                                format_duration(state_.settings.avoid_for)));
}

void Keeper::time_out_pending() {
  std::vector<Pool*> overdue;
  for (const auto& [serial, pool] : state_.ledger.waiting()) {
    const auto& timeout = pool->spec->pending_timeout;
    if (timeout && state_.now - pool->oldest_pending().created_at >= *timeout) overdue.push_back(pool);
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
    while (!pool->pending.empty() && state_.now - pool->oldest_pending().created_at >= timeout) {
      end(*pool->pending.begin()->second, WorkerState::kFailed, pool->last_failure, false);
      if (!pool->spec->owner_managed) ++pool->done;
    }
    state_.ledger.touch(*pool);
    converge(*pool);
  }
}

void Keeper::give_up_unreachable() {
  for (Worker* worker : state_.ledger.in_state(WorkerState::kUnreachable)) {
    const Pool* pool = state_.ledger.pool_of(*worker);
    // An open question means that the agent may have come back while we were away.
    if (pool == nullptr || worker->state != WorkerState::kUnreachable ||
        state_.reconciler.is_open(worker->id))
      continue;
    if (state_.now - worker->changed_at < pool->spec->unreachable_grace) continue;
    handle_end(
        *worker, WorkerState::kLost,
        fmt::format("its agent was unreachable for {}", format_duration(pool->spec->unreachable_grace)),
        true);
  }
}

// Stops before it starts, because a full GPU cluster has no room for one worker more.
void Keeper::roll(Pool& pool) {
  std::vector<Worker*> outdated;
  int unsettled = static_cast<int>(pool.pending.size());
  for (const auto& [serial, worker] : pool.placed) {
    if (worker->moving) continue;
    if (worker->revision != pool.revision) {
      outdated.push_back(worker);
    } else if (worker->state != WorkerState::kRunning ||
               state_.now - worker->changed_at < state_.settings.rollout_settle) {
      ++unsettled;
    }
  }
  const int batch =
      pool.spec->rollout_batch > 0 ? pool.spec->rollout_batch : std::clamp(pool.count / 4, 1, 10);
  outdated.resize(std::min(outdated.size(), static_cast<size_t>(std::max(0, batch - unsettled))));
  for (Worker* worker : outdated) stop(*worker, "replaced by the pool's new spec");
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
    if (worker->moving || worker->state == WorkerState::kRunning) ++serving;
  }
  for (Worker* worker : moving) {
    if (serving-- > pool.count - pool.done) stop(*worker, "moved ahead of its agent's maintenance");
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
    if (pool.moving > 0) finish_moves(pool);
    if (pool.outdated > 0 && !pool.rollout_halted && !pool.spec->owner_managed) roll(pool);
  }
  for (Pool* pool : expired) {
    state_.ledger.log("pool.deleted", pool->id(), "its lease ran out");
    remove(*pool, "the pool's lease ran out");
  }
}

}  // namespace offergate
