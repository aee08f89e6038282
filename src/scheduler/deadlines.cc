#include <fmt/core.h>

#include <algorithm>

#include "application_facts.h"
#include "controllers.h"
#include "offergate/scheduler/insight.h"
#include "snapshots.h"

namespace offergate {
namespace {

constexpr Duration kSilentLaunch = 15s;
constexpr size_t kMostEndsPerSweep = 500;
// A pool's reason takes a pass over all agents.
constexpr size_t kMostAgentVisitsPerSweep = 20'000;
// The pool keeps the whole reason, and each of its workers only the start.
constexpr size_t kLongestPoolReason = 2000;
constexpr size_t kLongestWorkerReason = 200;

std::vector<const Worker*> overdue_workers(const State& state, const Waiter& waiter, size_t most) {
  const Pool& pool = *waiter.pool;
  std::vector<const Worker*> overdue;
  for (const auto& [serial, worker] : pool.pending) {
    // A moving worker's replacement waits for as long as that worker serves.
    if (std::ssize(pool.pending) - std::ssize(overdue) <= pool.moving) break;
    // What is left of a gang would otherwise start without the rest.
    const bool follows_gang = pool.compiled->rules.gang && !overdue.empty();
    const Duration waited = std::min(waiter.wait_of(*worker), state.now - worker->created_at);
    if (!follows_gang && (waited < *pool.spec->pending_timeout || overdue.size() >= most)) break;
    overdue.push_back(worker);
  }
  return overdue;
}

void time_out(const Pool& pool, const std::vector<const Worker*>& overdue, const std::vector<Reason>& reasons,
              Steps& steps) {
  std::vector<std::string> causes;
  causes.reserve(reasons.size());
  for (const Reason& reason : reasons) causes.push_back(reason.message);
  PoolState next = pool;
  next.last_failure = cut_to(fmt::format("not placed within pending_timeout ({}): {}",
                                         format_duration(*pool.spec->pending_timeout), join(causes, "; ")),
                             kLongestPoolReason);
  next.last_failed_worker.clear();
  const Ending ending{WorkerState::kFailed, EndReason::kPendingTimeout,
                      std::string(cut_to(next.last_failure, kLongestWorkerReason))};
  for (const Worker* worker : overdue) steps.emplace_back(step::End{worker, ending});
  if (!pool.spec->owner_managed) {
    next.done += static_cast<int>(overdue.size());
    next.timed_out += static_cast<int>(overdue.size());
  }
  halt_rollout(pool, next, steps);
  steps.emplace_back(step::SavePool{&pool, std::move(next)});
}

// Only an agent's daemon may be away. A JobManager's reports show that, and a driver hears the heartbeats of
// its TaskManagers, and releases those that fall silent.
bool is_watched_by_flink(const State& state, const Pool& pool) {
  const Application* application = state.applications.find(pool.spec->application);
  if (application == nullptr) return pool.is_driven_by_flink();
  const Duration silence = state.uptime.since(application->heard.at);
  if (pool.id() == application->id())
    return silence < std::max(kLongestSilence, pool.spec->unreachable_grace);
  // They end with their JobManager's run. Its driver begins with the permission.
  return application->run.may_run;
}

}  // namespace

bool lacks_only_room(const State& state, const Waiter& waiter) {
  const Pool& pool = *waiter.pool;
  const int64_t weight =
      (pool.compiled->rules.gang ? std::ssize(pool.pending) : 1) * pool.compiled->launch_weight();
  return (weight == 0 || weight <= kLaunchBudget - state.records.account_of(pool.owner).launch_weight) &&
         pool.claim.places.empty() && !(waiter.filters && waiter.filters->is_behind) &&
         find_reservation(state.reservations.all(), Purpose::kPatience, pool.id()) == nullptr;
}

Steps time_out_pending(const State& state) {
  Steps steps;
  std::optional<ClusterView> cluster;
  std::optional<WaitExplainer> explainer;
  size_t visits = 0;
  for (const auto& [serial, waiter] : state.queue.waiters()) {
    if (!waiter.pool->spec->pending_timeout || !waiter.wish.may_launch) continue;
    if (steps.size() >= kMostEndsPerSweep || visits >= kMostAgentVisitsPerSweep) break;
    const std::vector<const Worker*> overdue =
        overdue_workers(state, waiter, kMostEndsPerSweep - steps.size());
    if (overdue.empty()) continue;
    if (!explainer) explainer.emplace(cluster.emplace(view_cluster(state)), state.settings.placement);
    time_out(*waiter.pool, overdue, explainer->why(view_of(state, *waiter.pool)), steps);
    visits += state.book.rows().size();
  }
  return steps;
}

Steps give_up_unreachable(const State& state) {
  Steps steps;
  for (const auto& [serial, worker] : state.records.in_state(WorkerState::kUnreachable)) {
    const Pool* pool = state.records.pool_of(*worker);
    // An open question means that the agent may have come back while we were away.
    if (pool == nullptr || state.reconciler.is_open(worker->id) ||
        state.uptime.since(worker->changed_at) < pool->spec->unreachable_grace ||
        is_watched_by_flink(state, *pool))
      continue;
    const std::string message =
        "its agent was unreachable for " + format_duration(pool->spec->unreachable_grace);
    steps.emplace_back(step::End{worker, {WorkerState::kLost, EndReason::kAgentLost, message, true}, true});
    if (steps.size() == kMostEndsPerSweep) break;
  }
  return steps;
}

Steps ask_about_silent_launches(const State& state) {
  Steps steps;
  for (const auto& [serial, worker] : state.records.in_state(WorkerState::kLaunching)) {
    if (state.now - worker->changed_at >= kSilentLaunch) steps.emplace_back(step::Ask{task_of(*worker)});
  }
  return steps;
}

Steps renew_lease_of(const State& state, const Pool& pool) {
  return {edit(pool, [&](PoolState& next) { next.lease_until = state.now + pool.spec->lease.value(); })};
}

Steps end_lease(const State& state, const Pool& pool) {
  if (!pool.spec->lease || state.now < pool.lease_until) return {};
  return {step::Log{"pool.deleted", pool.id(), "its lease ran out"},
          step::RemovePool{&pool, EndReason::kLeaseExpired, "the pool's lease ran out"}};
}

}  // namespace offergate
