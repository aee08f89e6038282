#include <algorithm>

#include "controllers.h"
#include "empty_cluster.h"
#include "relaunch.h"

namespace offergate {
namespace {

constexpr const char* kReplacedMessage = "replaced by the pool's new spec";

// Whether these healthy workers may stop now.
bool may_stop(const State& state, const Pool& pool, const WorkerSet& workers) {
  return pool.is_forced || is_out_of_time(state, workers) ||
         has_room(state, pool.id(), pool.owner, [&] { return successors_of(pool, *pool.compiled, workers); });
}

// All its workers go at once, so it is worth a look whether the new ones can come.
void roll_out_together(const State& state, const Pool& gang, Steps& steps) {
  const bool is_whole = gang.ready() == std::ssize(gang.placed);
  // One that waits for room has passed this test, which takes a pass over the agents.
  if (!state.room_checks.lack_of(gang.id()).empty() || could_ever_fit(state, gang.compiled, gang.count)) {
    if (!is_whole || may_stop(state, gang, gang.placed))
      restart_gang(gang, EndReason::kReplaced, kReplacedMessage, steps);
    return;
  }
  PoolState next = gang;
  next.last_failure =
      "not even the empty cluster has room for the gang with its new spec, so the old workers run on";
  halt_rollout(gang, next, steps);
  steps.emplace_back(step::SavePool{&gang, std::move(next)});
}

}  // namespace

bool could_ever_fit(const State& state, const CompiledSpecPtr& compiled, int count) {
  const Work work{
      .compiled = compiled, .count = count, .verdicts = state.screen.verdicts_of(compiled->rules)};
  // After a failover of the master, agents take a while to come back.
  const bool some_are_away =
      std::ranges::any_of(state.book.sorted_rows(), [](const BookRow* row) { return !row->confirmed; });
  const bool is_unscreened = work.verdicts && work.verdicts->judged() < state.book.slots().size();
  return !state.book.is_capacity() || is_unscreened || some_are_away ||
         room_when_empty(state.book, work, state.settings.placement) == count;
}

int rollout_batch(const PoolSpec& spec, int count) {
  return spec.rollout_batch > 0 ? spec.rollout_batch : std::clamp(count / 4, 1, 10);
}

std::vector<const Worker*> outdated_workers(const Pool& pool) {
  std::vector<const Worker*> outdated;
  for (const auto& [serial, worker] : pool.placed) {
    if (!worker->moving && worker->revision != pool.revision && !pool.spec->owner_managed)
      outdated.push_back(worker);
  }
  std::ranges::stable_partition(outdated, std::not_fn(&Worker::is_ready));
  return outdated;
}

// Stops before it starts, because a full GPU cluster has no room for one worker more.
Steps roll_out(const State& state, const Pool& pool) {
  if (pool.outdated == 0 && pool.rollout_halted)
    return {edit(pool, [](PoolState& next) { next.rollout_halted = false; })};
  Steps steps;
  if (pool.outdated == 0 || pool.rollout_halted || pool.spec->owner_managed || !pool.compiled->fault.empty())
    return steps;
  if (pool.restarts_together()) {
    roll_out_together(state, pool, steps);
    return steps;
  }
  // Workers that the pool lacked anyway may wait for ever, and must not hold the rollout up.
  const int lacking = static_cast<int>(pool.pending.size()) + pool.timed_out;
  if (lacking < pool.short_before_rollout)
    steps.emplace_back(edit(pool, [&](PoolState& next) { next.short_before_rollout = lacking; }));
  int unsettled = std::max(0, lacking - pool.short_before_rollout);
  for (const auto& [serial, worker] : pool.placed) {
    if (!worker->moving && worker->revision == pool.revision &&
        (!worker->is_ready() || state.now - worker->ready_at < state.settings.rollout_settle))
      ++unsettled;
  }
  const int batch = rollout_batch(*pool.spec, pool.count) - unsettled;
  if (batch <= 0) return steps;
  WorkerSet healthy;
  WorkerSet unready;
  for (const Worker* worker : outdated_workers(pool)) {
    if (std::ssize(healthy) + std::ssize(unready) < batch)
      (worker->is_ready() ? healthy : unready).emplace(worker->serial, worker);
  }
  stop_all(unready, EndReason::kReplaced, kReplacedMessage, steps);
  if (!healthy.empty() && may_stop(state, pool, healthy))
    stop_all(healthy, EndReason::kReplaced, kReplacedMessage, steps);
  return steps;
}

}  // namespace offergate
