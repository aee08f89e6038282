#include "keeper.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "nodes.h"
#include "offergate/placement/explain.h"

namespace offergate {
namespace {

// A launch can lose a race through nobody's fault, but not time after time.
constexpr int kLossesBeforeBackoff = 6;

// Whether the pool's workers would fit on some other agent if it were empty. The first few usually tell.
bool has_other_agent(const State& state, const Pool& pool, const std::string& agent_id) {
  constexpr size_t kAgentsPerStep = 64;
  const Demand demand{.request = &pool.blueprint->sizing.request,
                      .rules = &pool.blueprint->rules,
                      .avoided = state.book.avoided_by(pool.id())};
  const auto& rows = state.book.rows();
  for (auto row = rows.begin(); row != rows.end();) {
    NodeList others(pool.spec->role);
    for (; row != rows.end() && others.nodes.size() < kAgentsPerStep; ++row) {
      if (row->second.confirmed && row->first != agent_id) others.add(row->second, whole_of(row->second));
    }
    if (!explain(others.nodes, demand, state.settings.placement).fitting.empty()) return true;
  }
  return false;
}

}  // namespace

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
  if (pool.outdated > 0) pool.short_before_rollout += std::max(0, count - pool.count);
  pool.count = count;
  pool.done = std::min(pool.done, count);
  state_.ledger.touch(pool);
  match_count(pool);
}

// Pending workers go first, then those of least use, then those whose going frees a whole GPU agent.
void Keeper::shrink(Pool& pool, int excess) {
  for (; excess > 0 && !pool.pending.empty(); --excess)
    stop(*pool.pending.rbegin()->second, EndReason::kScaledDown, "the pool was scaled down");
  if (excess == 0) return;

  struct Share {
    int workers = 0;
    Milli gpus = 0;
    bool frees_gpu_agent = false;
  };
  std::map<std::string, Share> shares;
  for (const auto& [serial, worker] : pool.placed) {
    Share& share = shares[worker->agent->id];
    ++share.workers;
    share.gpus += worker->gpus;
  }
  for (auto& [agent_id, share] : shares) {
    Milli busy = 0;
    Milli leaving = 0;
    for (const Worker* neighbour : state_.ledger.on_agent(agent_id))
      (is_active(neighbour->state) ? busy : leaving) += neighbour->gpus;
    const BookRow* row = state_.book.find(agent_id);
    if (row != nullptr && row->total)
      busy = std::max(busy, row->total->scalars().gpus - row->free->scalars().gpus - leaving);
    share.frees_gpu_agent = busy <= share.gpus && (row == nullptr || row->most_gpus > 0);
  }
  const auto keep_rank = [&](const Worker& worker) {
    const Share& share = shares[worker.agent->id];
    return std::tuple(worker.state != WorkerState::kUnreachable, worker.health != Health::kFailing,
                      worker.revision == pool.revision, !share.frees_gpu_agent, share.workers,
                      worker.is_ready(), std::string_view(worker.agent->id), ~worker.serial);
  };
  std::vector<std::pair<decltype(keep_rank(Worker())), Worker*>> ranked;
  for (const auto& [serial, worker] : pool.placed) {
    if (!worker->moving) ranked.emplace_back(keep_rank(*worker), worker);
  }
  std::partial_sort(ranked.begin(), ranked.begin() + excess, ranked.end());
  ranked.resize(static_cast<size_t>(excess));
  for (const auto& [rank, worker] : ranked) stop(*worker, EndReason::kScaledDown, "the pool was scaled down");
}

void Keeper::remove(Pool& pool, EndReason reason, const std::string& why) {
  for (Worker* worker : listed(pool.pending)) stop(*worker, reason, why);
  for (Worker* worker : listed(pool.placed)) stop(*worker, reason, why);
  state_.book.forgive_pool(pool.id());
  state_.ledger.remove_pool(pool);
}

void Keeper::stop(Worker& worker, EndReason reason, const std::string& why) {
  if (worker.state == WorkerState::kPending) {
    end(worker, {WorkerState::kStopped, reason, why});
  } else if (is_active(worker.state)) {
    const Pool* pool = state_.ledger.pool_of(worker);
    state_.ledger.change(worker, [&](Worker& edited) {
      edited.state = WorkerState::kStopping;
      edited.reason = reason;
      edited.message = why;
    });
    state_.reconciler.kill(task_of(worker));
    if (pool != nullptr && !pool->blueprint->rules.counters.empty()) state_.want_offers(*pool);
  }
}

void Keeper::end(Worker& worker, const Ending& ending) {
  if (!ending.may_return) state_.book.credit(worker);
  state_.ledger.change(worker, [&](Worker& edited) {
    edited.state = ending.state;
    edited.reason = ending.reason;
    edited.message = ending.message;
    edited.may_return = ending.may_return;
  });
  ++state_.counters.ended[static_cast<size_t>(ending.state)];
  state_.reconciler.answered(worker.id);
  state_.rematch = true;
}

void Keeper::handle_end(Worker& worker, const Ending& ending) {
  Pool* pool = state_.ledger.pool_of(worker);
  const WorkerState state = ending.state;
  const bool was_launching = worker.state == WorkerState::kLaunching;
  end(worker, ending);
  if (pool == nullptr) return;

  const PoolSpec& spec = *pool->spec;
  // Neither of these did any work, so they do not use up a worker of any pool.
  const bool never_ran = was_launching && state == WorkerState::kLost;
  const bool is_unregistered =
      spec.flink && state == WorkerState::kFailed && worker.health == Health::kFailing;
  const bool never_registered = is_unregistered && worker.ready_at == Time() && !spec.health_check;
  const bool breaks_gang = was_launching && state != WorkerState::kFinished && pool->blueprint->rules.gang;
  const bool replaced = never_ran || never_registered || breaks_gang || spec.restart == Restart::kAlways ||
                        (spec.restart == Restart::kOnFailure && state != WorkerState::kFinished);
  // It already has its replacement.
  if (worker.moving && replaced) return;

  const bool is_current = worker.revision == pool->revision;
  if (!replaced && is_current && !spec.owner_managed) pool->done = std::min(pool->done + 1, pool->count);
  if (is_current && (state == WorkerState::kFailed || (state == WorkerState::kFinished && replaced) ||
                     (state == WorkerState::kLost && keeps_losing(*pool, worker))))
    back_off(*pool, worker);
  const bool dropped_by_agent = never_ran && !ending.may_return;
  // While no TaskManager of the pool is registered, the JobManager is the likelier cause.
  const bool may_lack_jobmanager = is_unregistered && pool->ready() == 0;
  if ((state == WorkerState::kFailed && !worker.proven && !may_lack_jobmanager) || dropped_by_agent)
    blame_agent(*pool, worker);
  if (breaks_gang) {
    for (Worker* sibling : listed(pool->placed)) {
      if (sibling->launched_at == worker.launched_at)
        stop(*sibling, EndReason::kGang, "another worker of its gang did not start");
    }
  }
  state_.ledger.touch(*pool);
  converge(*pool);
  // Its place under a constraint is free again, even if nothing replaces it.
  if (!pool->blueprint->rules.counters.empty()) state_.want_offers(*pool);
}

// A loss continues the row when that worker was launched in answer to the last one.
bool Keeper::keeps_losing(Pool& pool, const Worker& lost) {
  if (lost.proven || lost.serial <= pool.newest_at_last_loss) return false;
  const bool follows =
      lost.launched_at - std::max(pool.last_loss_at, pool.backoff_until) <= state_.settings.stable_after;
  pool.losses = follows ? pool.losses + 1 : 1;
  pool.last_loss_at = state_.now;
  pool.newest_at_last_loss = std::max(lost.serial, pool.placed.empty() ? 0 : pool.placed.rbegin()->first);
  return pool.losses >= kLossesBeforeBackoff;
}

void Keeper::halt_rollout(Pool& pool) {
  if (pool.outdated == 0 || pool.spec->owner_managed || std::exchange(pool.rollout_halted, true)) return;
  state_.ledger.log("pool.rollout_halted", pool.id(),
                    "a worker with the new spec failed: " + pool.last_failure);
}

void Keeper::back_off(Pool& pool, const Worker& worker) {
  pool.last_failure = worker.message;
  pool.last_failed_worker = worker.id;
  if (worker.state == WorkerState::kFailed) halt_rollout(pool);
  if (worker.proven) pool.failures = 0;
  // Workers that were launched together and fail together are one failure.
  if (worker.proven || worker.launched_at <= pool.backoff_began) return;
  pool.backoff_began = state_.now;
  const Duration pause = state_.settings.backoff_initial * (int64_t{1} << std::min(pool.failures++, 20));
  pool.backoff_until = state_.now + std::min(pause, state_.settings.backoff_max);
}

// Only the failing pool avoids the agent, and only if it has somewhere else to go: the fault may be its own.
void Keeper::blame_agent(const Pool& pool, const Worker& worker) {
  if (!state_.book.note_failure(worker.agent->id, pool.id()) ||
      !has_other_agent(state_, pool, worker.agent->id))
    return;
  state_.book.avoid(worker.agent->id, pool.id());
  state_.ledger.log("agent.avoided", pool.id(),
                    fmt::format("workers keep failing on {}; avoided for {}", worker.agent->hostname,
                                format_duration(state_.settings.avoid_for)));
}

}  // namespace offergate
