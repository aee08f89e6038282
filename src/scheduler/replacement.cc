#include <algorithm>

#include "controllers.h"
#include "node_list.h"

namespace offergate {
namespace {

constexpr const char* kReplaced = "replaced by the pool's new spec";
constexpr const char* kMoved = "moved ahead of its agent's maintenance";

void restart_gang(const Pool& pool, EndReason reason, const std::string& why, Steps& steps) {
  stop_all(pool.placed, reason, why, steps);
  steps.emplace_back(edit(pool, [](PoolState& next) { next.done = 0; }));
}

// By the agents' capacity alone, whatever runs on them. True where that is not known.
bool could_ever_fit(const State& state, const Pool& gang) {
  constexpr int64_t kMostPatternsRun = 200;
  if (!state.book.is_capacity()) return true;
  Rules rules = gang.compiled->rules;
  if (rules.pattern_size() > kMostPatternsRun) rules.filters.clear();
  NodeList agents(gang.spec->role);
  for (const auto& [id, row] : state.book.rows()) {
    if (row.confirmed) agents.add(row, whole_of(row));
  }
  const Demand demand{&gang.compiled->sizing.request, &rules, gang.count};
  return match(agents.nodes, {&demand, 1}, state.settings.placement, {}, false).waiting.empty();
}

// All its workers go at once, so it is worth a look whether the new ones can come.
void roll_out_together(const State& state, const Pool& gang, Steps& steps) {
  if (could_ever_fit(state, gang)) return restart_gang(gang, EndReason::kReplaced, kReplaced, steps);
  PoolState next = gang;
  next.last_failure =
      "not even the empty cluster has room for the gang with its new spec, so the old workers run on";
  halt_rollout(gang, next, steps);
  steps.emplace_back(step::SavePool{&gang, std::move(next)});
}

}  // namespace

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
  const int batch =
      pool.spec->rollout_batch > 0 ? pool.spec->rollout_batch : std::clamp(pool.count / 4, 1, 10);
  std::stable_partition(outdated.begin(), outdated.end(),
                        [](const Worker* worker) { return !worker->is_ready(); });
  outdated.resize(std::min(outdated.size(), static_cast<size_t>(std::max(0, batch - unsettled))));
  for (const Worker* worker : outdated)
    steps.emplace_back(step::Stop{worker, EndReason::kReplaced, kReplaced});
  return steps;
}

Steps begin_moves(const State& state) {
  Steps steps;
  std::set<const Pool*> restarted;
  for (const std::string& agent_id : state.book.draining_agents()) {
    for (const auto& [serial, worker] : state.records.on_agent(agent_id)) {
      const Pool* pool = state.records.pool_of(*worker);
      if (pool == nullptr || worker->moving || worker->state != WorkerState::kRunning ||
          pool->staying.contains(serial))
        continue;
      // An owner decides for itself, and work that must not run twice is not started again.
      if (pool->spec->owner_managed || pool->spec->restart == Restart::kNever) continue;
      steps.emplace_back(step::Log{"worker.moving", pool->id(),
                                   worker->agent->hostname + " is about to go down for maintenance",
                                   worker->id});
      if (!pool->restarts_together()) {
        steps.emplace_back(edit(*worker, [](Worker& edited) { edited.moving = true; }));
      } else if (restarted.insert(pool).second) {
        restart_gang(*pool, EndReason::kMoved, kMoved, steps);
      }
    }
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
    const bool must_leave = state.book.is_draining(worker->agent->id);
    if (must_leave && pool.staying.contains(serial)) staying.insert(serial);
    if (worker->moving && must_leave) moving.push_back(worker);
    if (worker->moving && !must_leave)
      steps.emplace_back(edit(*worker, [](Worker& edited) { edited.moving = false; }));
    if ((worker->moving && must_leave) || worker->is_ready()) ++serving;
  }
  for (const Worker* worker : moving) {
    if (serving-- > pool.count - pool.done) steps.emplace_back(step::Stop{worker, EndReason::kMoved, kMoved});
  }
  if (staying != pool.staying)
    steps.emplace_back(edit(pool, [&](PoolState& next) { next.staying = staying; }));
  return steps;
}

}  // namespace offergate
