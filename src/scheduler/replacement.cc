#include <algorithm>

#include "controllers.h"
#include "empty_cluster.h"

namespace offergate {
namespace {

constexpr const char* kReplacedMessage = "replaced by the pool's new spec";

bool is_drained(const State& state, const Worker& worker) {
  return state.records.closed_hosts().drains.contains(worker.agent->hostname);
}

std::string moved_message(const State& state, const Worker& worker) {
  return is_drained(state, worker) ? "moved off its drained agent" : "moved ahead of its agent's maintenance";
}

void restart_gang(const Pool& pool, EndReason reason, const std::string& why, Steps& steps) {
  stop_all(pool.placed, reason, why, steps);
  steps.emplace_back(edit(pool, [](PoolState& next) { next.done = 0; }));
}

// All its workers go at once, so it is worth a look whether the new ones can come.
void roll_out_together(const State& state, const Pool& gang, Steps& steps) {
  if (could_ever_fit(state, gang.compiled, gang.count))
    return restart_gang(gang, EndReason::kReplaced, kReplacedMessage, steps);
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
  const bool is_unscreened = work.verdicts && work.verdicts->judged() < state.book.slots().size();
  return !state.book.is_capacity() || is_unscreened ||
         room_when_empty(state.book, work, state.settings.placement) == count;
}

int rollout_batch(const PoolSpec& spec, int count) {
  return spec.rollout_batch > 0 ? spec.rollout_batch : std::clamp(count / 4, 1, 10);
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
  std::vector<const Worker*> outdated;
  for (const auto& [serial, worker] : pool.placed) {
    if (worker->moving) continue;
    if (worker->revision != pool.revision) {
      outdated.push_back(worker);
    } else if (!worker->is_ready() || state.now - worker->ready_at < state.settings.rollout_settle) {
      ++unsettled;
    }
  }
  const int batch = rollout_batch(*pool.spec, pool.count);
  std::stable_partition(outdated.begin(), outdated.end(),
                        [](const Worker* worker) { return !worker->is_ready(); });
  outdated.resize(std::min(outdated.size(), static_cast<size_t>(std::max(0, batch - unsettled))));
  for (const Worker* worker : outdated)
    steps.emplace_back(step::Stop{worker, EndReason::kReplaced, kReplacedMessage});
  return steps;
}

Departure departure_of(const State& state, const Worker& worker) {
  const Pool* pool = state.records.pool_of(worker);
  if (pool == nullptr || !is_active(worker.state)) return Departure::kStopping;
  const PoolSpec& spec = *pool->spec;
  if (const Application* application = state.applications.find(spec.application)) {
    if (application->deployed().keeps_state()) return Departure::kWithApplication;
    if (application->run.jobmanager == worker.id || !application->deployed().is_session())
      return Departure::kWithoutState;
  }
  if (spec.owner_managed) return pool->is_driven_by_flink() ? Departure::kByFlink : Departure::kByOwner;
  if (spec.restart == Restart::kNever) return Departure::kRunsOnce;
  if (pool->staying.contains(worker.serial)) return Departure::kCalledOff;
  if (worker.moving) return Departure::kByReplacement;
  if (worker.state == WorkerState::kLaunching) return Departure::kAfterLaunch;
  if (worker.state == WorkerState::kUnreachable) return Departure::kAfterReturn;
  return pool->restarts_together() ? Departure::kWithGang : Departure::kByReplacement;
}

Steps begin_moves(const State& state) {
  WorkerSet leavers;
  if (const Drains& drains = state.records.closed_hosts().drains; !drains.empty())
    leavers =
        state.records.on_agents([&](const AgentInfo& agent) { return drains.contains(agent.hostname); });
  for (const std::string& agent_id : state.book.agents_near_window())
    leavers.merge(WorkerSet(state.records.on_agent(agent_id)));
  Steps steps;
  std::set<const Pool*> restarted;
  for (const auto& [serial, worker] : leavers) {
    const Departure departure = departure_of(state, *worker);
    if (worker->moving || (departure != Departure::kByReplacement && departure != Departure::kWithGang))
      continue;
    const Pool& pool = *state.records.pool_of(*worker);
    const char* cause = is_drained(state, *worker) ? " is drained" : " is about to go down for maintenance";
    steps.emplace_back(step::Log{"worker.moving", pool.id(), worker->agent->hostname + cause, worker->id});
    if (departure == Departure::kByReplacement) {
      steps.emplace_back(edit(*worker, [](Worker& edited) { edited.moving = true; }));
    } else if (restarted.insert(&pool).second) {
      restart_gang(pool, EndReason::kMoved, moved_message(state, *worker), steps);
    }
  }
  return steps;
}

Steps call_off_moves(const State& state, const std::string& hostname) {
  Steps steps;
  for (const auto& [serial, worker] :
       state.records.on_agents([&](const AgentInfo& agent) { return agent.hostname == hostname; })) {
    if (worker->moving && is_active(worker->state) && !state.book.must_be_left(*worker->agent))
      steps.emplace_back(edit(*worker, [](Worker& edited) { edited.moving = false; }));
  }
  return steps;
}

Steps finish_moves(const State& state, const Pool& pool) {
  Steps steps;
  if (pool.moving == 0 && pool.staying.empty()) return steps;
  std::vector<const Worker*> moving;
  std::set<uint64_t> staying;
  int serving = 0;
  for (const auto& [serial, worker] : pool.placed) {
    const bool must_leave = state.book.must_be_left(*worker->agent);
    if (must_leave && pool.staying.contains(serial)) staying.insert(serial);
    if (worker->moving && must_leave) moving.push_back(worker);
    if (worker->moving && !must_leave)
      steps.emplace_back(edit(*worker, [](Worker& edited) { edited.moving = false; }));
    if ((worker->moving && must_leave) || worker->is_ready()) ++serving;
  }
  for (const Worker* worker : moving) {
    if (serving-- > pool.count - pool.done)
      steps.emplace_back(step::Stop{worker, EndReason::kMoved, moved_message(state, *worker)});
  }
  if (staying != pool.staying)
    steps.emplace_back(edit(pool, [&](PoolState& next) { next.staying = staying; }));
  return steps;
}

}  // namespace offergate
