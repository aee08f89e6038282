#include <algorithm>
#include <tuple>

#include "controllers.h"

namespace offergate {
namespace {

constexpr const char* kScaledDownMessage = "the pool was scaled down";

// A pool's workers on one agent.
struct Share {
  int workers = 0;
  Milli gpus = 0;
  bool frees_gpu_agent = false;
};

std::map<std::string_view, Share> shares_of(const State& state, const Pool& pool) {
  std::map<std::string_view, Share> shares;
  for (const auto& [serial, worker] : pool.placed) {
    Share& share = shares[worker->agent->id];
    ++share.workers;
    share.gpus += worker->gpus;
  }
  for (auto& [id, share] : shares) {
    const std::string agent_id(id);
    Milli busy = 0;
    Milli leaving = 0;
    for (const auto& [serial, neighbour] : state.records.on_agent(agent_id))
      (is_active(neighbour->state) ? busy : leaving) += neighbour->gpus;
    const BookRow* row = state.book.find(agent_id);
    if (row != nullptr && row->total)
      busy = std::max(busy, row->total->scalars().gpus - row->free->scalars().gpus - leaving);
    share.frees_gpu_agent = busy <= share.gpus && (row == nullptr || row->most_gpus > 0);
  }
  return shares;
}

// Pending workers go first. Then a gang loses its last ranks, and another pool the workers of least use, and
// those whose going frees a whole GPU agent.
void shrink(const State& state, const Pool& pool, int excess, Steps& steps) {
  for (auto last = pool.pending.rbegin(); excess > 0 && last != pool.pending.rend(); ++last, --excess)
    steps.emplace_back(step::Stop{last->second, EndReason::kScaledDown, kScaledDownMessage});
  if (excess == 0) return;
  std::map<std::string_view, Share> shares = shares_of(state, pool);
  const auto worth = [&](const Worker& worker) {
    const Share& share = shares[worker.agent->id];
    return std::tuple(-worker.rank, worker.state != WorkerState::kUnreachable,
                      worker.health != Health::kFailing, worker.revision == pool.revision,
                      !share.frees_gpu_agent, share.workers, worker.is_ready(),
                      std::string_view(worker.agent->id), ~worker.serial);
  };
  std::vector<std::pair<decltype(worth(Worker())), const Worker*>> ranked;
  for (const auto& [serial, worker] : pool.placed) {
    if (!worker->moving) ranked.emplace_back(worth(*worker), worker);
  }
  std::partial_sort(ranked.begin(), ranked.begin() + excess, ranked.end());
  ranked.resize(static_cast<size_t>(excess));
  for (const auto& [value, worker] : ranked)
    steps.emplace_back(step::Stop{worker, EndReason::kScaledDown, kScaledDownMessage});
}

void match_count(const State& state, const Pool& pool, int wanted, Steps& steps) {
  if (pool.active() < wanted) steps.emplace_back(step::AddWorkers{&pool, wanted - pool.active()});
  if (pool.active() > wanted) shrink(state, pool, pool.active() - wanted, steps);
}

// Every worker is told the gang's size as it starts, so none can go on under another.
void restart_at_size(const Pool& pool, int count, int done, Steps& steps) {
  for (const WorkerSet* workers : {&pool.pending, &pool.placed})
    stop_all(*workers, EndReason::kGang, "its gang changed its size", steps);
  steps.emplace_back(edit(pool, [&](PoolState& next) {
    std::tie(next.count, next.done, next.timed_out) = std::tuple(count, done, 0);
  }));
}

// The worker that would be stopped as moved if `replacement` no longer counted. Or null.
const Worker* replaced_by(const Pool& pool, const Worker& replacement) {
  if (pool.moving == 0 || replacement.moving || replacement.is_ready()) return nullptr;
  const Worker* moving = nullptr;
  int unready = static_cast<int>(pool.pending.size());
  for (const auto& [serial, worker] : pool.placed) {
    if (worker->moving) moving = worker;
    if (!worker->moving && !worker->is_ready()) ++unready;
  }
  return unready <= pool.moving ? moving : nullptr;
}

}  // namespace

// A lower count first takes away the workers that timed out, since those never ran.
PoolState with_count(const Pool& pool, int count) {
  PoolState next = pool;
  if (pool.outdated > 0) next.short_before_rollout += std::max(0, count - pool.count);
  const int given_up = std::clamp(pool.count - count, 0, pool.timed_out);
  next.count = count;
  next.done = std::min(pool.done - given_up, count);
  next.timed_out = std::min(pool.timed_out - given_up, next.done);
  return next;
}

Steps keep_count(const State& state, const Pool& pool) {
  Steps steps;
  if (pool.spec->owner_managed) {
    if (pool.count != pool.active())
      steps.emplace_back(edit(pool, [&](PoolState& next) { next.count = pool.active(); }));
  } else if (pool.restarts_together() && !pool.pending.empty() && !pool.placed.empty()) {
    stop_all(pool.placed, EndReason::kGang, "its gang restarts together", steps);
  } else {
    match_count(state, pool, pool.count - pool.done, steps);
  }
  return steps;
}

Steps resize(const State& state, const Pool& pool, int count) {
  Steps steps;
  if (pool.restarts_together() && count != pool.count) {
    restart_at_size(pool, count, 0, steps);
    return steps;
  }
  const PoolState next = with_count(pool, count);
  steps.emplace_back(step::SavePool{&pool, next});
  match_count(state, pool, count - next.done, steps);
  return steps;
}

Steps stop_on_request(const State& state, const Worker& worker) {
  Steps steps{step::Stop{&worker, EndReason::kRequested, "stopped on request"}};
  const Pool* pool = state.records.pool_of(worker);
  if (pool == nullptr) return steps;
  const int count = std::max(0, pool->count - 1);
  if (pool->restarts_together()) {
    restart_at_size(*pool, count, pool->spec->restart == Restart::kNever && worker.agent ? count : 0, steps);
  } else if (const Worker* moving = replaced_by(*pool, worker)) {
    steps.emplace_back(edit(*moving, [](Worker& edited) { edited.moving = false; }));
    steps.emplace_back(edit(*pool, [&](PoolState& next) { next.staying.insert(moving->serial); }));
  } else {
    steps.emplace_back(edit(*pool, [&](PoolState& next) {
      next.count = count;
      next.done = std::min(next.done, count);
      next.timed_out = std::min(next.timed_out, next.done);
    }));
  }
  return steps;
}

void restart_gang(const Pool& pool, EndReason reason, const std::string& why, Steps& steps) {
  stop_all(pool.placed, reason, why, steps);
  steps.emplace_back(edit(pool, [](PoolState& next) { next.done = 0; }));
}

Steps restart_on_request(const Pool& pool, const Worker& worker) {
  Steps steps{step::Stop{&worker, EndReason::kRestarted, "restarted on request"}};
  if (pool.restarts_together()) {
    stop_all(pool.placed, EndReason::kGang, "its gang restarts together", steps);
    steps.emplace_back(edit(pool, [](PoolState& next) { next.done = next.timed_out = 0; }));
  } else if (pool.spec->owner_managed && !pool.is_driven_by_flink()) {
    // In every other pool, the count calls for the replacement.
    steps.emplace_back(step::AddWorkers{&pool, 1});
  }
  return steps;
}

}  // namespace offergate
