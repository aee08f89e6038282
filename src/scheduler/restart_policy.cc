#include <algorithm>

#include "controllers.h"
#include "empty_cluster.h"

namespace offergate {
namespace {

using enum WorkerState;

// A launch can lose a race through nobody's fault, but not time after time.
constexpr int kLossesBeforeBackoff = 6;

// Whether one of the pool's workers would fit on some other agent if it were empty.
bool has_other_agent(const State& state, const Pool& pool, const std::string& agent_id) {
  Work work{.compiled = pool.compiled,
            .count = 1,
            .avoided = state.book.avoided_by(pool.id()),
            .verdicts = state.screen.verdicts_of(pool.compiled->rules)};
  work.avoided.push_back(agent_id);
  return room_when_empty(state.book, work, state.settings.placement) > 0;
}

// Only the failing pool avoids the agent, and only if it has somewhere else to go: the fault may be its own.
step::BlameAgent blame_agent(const State& state, const Pool& pool, const Worker& worker) {
  const std::string& agent_id = worker.agent->id;
  return {&worker,
          state.book.is_on_last_chance(agent_id, pool.id()) && has_other_agent(state, pool, agent_id)};
}

// A loss continues the row when that worker was launched in answer to the last one.
bool keeps_losing(const State& state, const Pool& pool, const Worker& lost, PoolState& next) {
  if (lost.proven || lost.serial <= pool.newest_at_last_loss) return false;
  const bool follows =
      lost.launched_at - std::max(pool.last_loss_at, pool.backoff_until) <= state.settings.stable_after;
  next.losses = follows ? pool.losses + 1 : 1;
  next.last_loss_at = state.now;
  next.newest_at_last_loss = std::max(lost.serial, pool.placed.empty() ? 0 : pool.placed.rbegin()->first);
  return next.losses >= kLossesBeforeBackoff;
}

void back_off(const State& state, const Worker& worker, PoolState& next) {
  next.last_failure = worker.message;
  next.last_failed_worker = worker.id;
  if (worker.proven) next.failures = 0;
  // Workers that were launched together and fail together are one failure.
  if (worker.proven || worker.launched_at <= next.backoff_began) return;
  next.backoff_began = state.now;
  next.backoff_until = state.now + state.settings.backoff_after(++next.failures);
}

bool policy_replaces(const PoolSpec& spec, WorkerState end) {
  return spec.restart == Restart::kAlways || (spec.restart == Restart::kOnFailure && end != kFinished);
}

// The policy applies to the gang as one. Returns whether it runs again now.
bool end_together(const Pool& pool, const Worker& worker, bool replaced, PoolState& next, Steps& steps) {
  if (worker.state != kFinished) {
    stop_all(pool.placed, EndReason::kGang, "another worker of its gang ended: " + worker.id, steps);
  } else if (!pool.placed.empty()) {
    next.done = std::min(pool.done + 1, pool.count);
    return false;
  }
  next.done = replaced ? 0 : pool.count;
  return replaced;
}

// Returns how many it stops.
int stop_siblings(const Pool& pool, const Worker& worker, Steps& steps) {
  const size_t before = steps.size();
  for (const auto& [serial, sibling] : pool.placed) {
    if (sibling->launched_at == worker.launched_at)
      steps.emplace_back(step::Stop{sibling, EndReason::kGang, "another worker of its gang did not start"});
  }
  return static_cast<int>(steps.size() - before);
}

}  // namespace

Steps follow_end(const State& state, const UnaskedEnd& end) {
  const Worker& worker = *end.worker;
  const Pool* pool = state.records.pool_of(worker);
  if (pool == nullptr) return {};
  const PoolSpec& spec = *pool->spec;
  // None of these did any work, so they do not use up a worker of any pool.
  const bool is_unregistered = spec.flink && worker.state == kFailed && worker.health == Health::kFailing;
  const bool never_registered = is_unregistered && worker.ready_at == Time() && !spec.health_check;
  const bool is_refused_by_master = spec.placement.gang && worker.may_return;
  // The gateway was away, so its files may have been too.
  const bool missed_files = worker.reason == EndReason::kLaunchFailed &&
                            worker.launched_at < state.link.since &&
                            fetches_from_gateway(spec, state.settings.launch);
  const bool never_ran = !end.may_have_run && (worker.state == kLost || is_refused_by_master || missed_files);
  bool replaced = never_ran || never_registered || policy_replaces(spec, worker.state);
  // It already has its replacement.
  if (worker.moving && replaced) return {};

  Steps steps;
  PoolState next = *pool;
  const bool is_current = worker.revision == pool->revision || !worker.agent;
  if (pool->restarts_together()) {
    replaced = end_together(*pool, worker, replaced || !is_current, next, steps);
  } else {
    const bool breaks_gang = spec.placement.gang && end.was_launching && worker.state != kFinished;
    const int ended = 1 + (breaks_gang ? stop_siblings(*pool, worker, steps) : 0);
    if (!replaced && is_current && !spec.owner_managed) next.done = std::min(pool->done + ended, pool->count);
  }
  if (worker.agent && is_current &&
      (worker.state == kFailed || (worker.state == kFinished && replaced) ||
       ((worker.state == kLost || worker.state == kStopping) && keeps_losing(state, *pool, worker, next)))) {
    back_off(state, worker, next);
    if (worker.state == kFailed) halt_rollout(*pool, next, steps);
  }
  steps.emplace_back(step::SavePool{pool, std::move(next)});

  // Mesos offers a port whatever listens on it, and no program says in a common way that it could not bind.
  if (worker.state == kFailed && !worker.proven && !worker.ports.empty())
    steps.emplace_back(step::SuspectPorts{&worker});
  const bool dropped_by_agent = end.was_launching && worker.state == kLost && !worker.may_return;
  // While no TaskManager of the pool is registered, the JobManager is the likelier cause.
  const bool may_lack_jobmanager = is_unregistered && pool->ready() == 0;
  if ((worker.state == kFailed && !worker.proven && !may_lack_jobmanager) || dropped_by_agent)
    steps.emplace_back(blame_agent(state, *pool, worker));
  return steps;
}

void halt_rollout(const Pool& pool, PoolState& next, Steps& steps) {
  if (pool.outdated == 0 || pool.spec->owner_managed || std::exchange(next.rollout_halted, true)) return;
  steps.emplace_back(
      step::Log{"pool.rollout_halted", pool.id(), "a worker with the new spec failed: " + next.last_failure});
}

// Workers that timed out wait again, and until they run they hold a rollout up as before.
void forgive(PoolState& pool) {
  pool.failures = pool.losses = pool.failed_claims = pool.evictions_in_a_row = 0;
  pool.backoff_until = pool.backoff_began = pool.claims_rest_until = {};
  pool.rollout_halted = false;
  pool.done -= std::exchange(pool.timed_out, 0);
}

// Failures count only in a row, and a replacement that has stayed ready ends the row.
Steps forget_old_failures(const State& state, const Pool& pool) {
  if (pool.failures == 0 || !pool.pending.empty() || pool.placed.empty()) return {};
  const Worker& newest = *pool.placed.rbegin()->second;
  if (!newest.is_ready() ||
      state.now - std::max(newest.ready_at, pool.backoff_until) < state.settings.stable_after)
    return {};
  return {edit(pool, [](PoolState& next) { next.failures = 0; })};
}

}  // namespace offergate
