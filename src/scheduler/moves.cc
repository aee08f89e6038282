#include <algorithm>

#include "application_facts.h"
#include "controllers.h"
#include "foresight.h"
#include "relaunch.h"

namespace offergate {
namespace {

bool is_drained(const State& state, const Worker& worker) {
  return state.records.closed_hosts().drains.contains(worker.agent->hostname);
}

std::string moved_message(const State& state, const Worker& worker) {
  return is_drained(state, worker) ? "moved off its drained agent" : "moved ahead of its agent's maintenance";
}

// A gang that is not whole has nothing to lose.
bool needs_room_to_move(const State& state, const Pool& pool, const WorkerSet& leavers) {
  return (!pool.restarts_together() || pool.ready() == pool.count) && !is_out_of_time(state, leavers);
}

Relaunch room_to_move(const Pool& pool, const WorkerSet& leavers) {
  return successors_of(pool, *pool.compiled, pool.restarts_together() ? pool.placed : leavers);
}

}  // namespace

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

const char* why_it_stays(Departure departure) {
  switch (departure) {
    case Departure::kRunsOnce:
      return R"(its pool has "restart": "never"; let it finish, or restart or stop it yourself)";
    case Departure::kCalledOff: return "its move was called off; restart or stop it yourself";
    case Departure::kByOwner: return "its pool's owner manages it; ask the owner, or restart it yourself";
    default:
      return "it works for a job that has no state_dir; restart the application when that may start afresh";
  }
}

std::map<std::string, Gate> moves_of(const State& state, const WorkerSet& leavers) {
  std::map<std::string, Gate> moves;
  std::map<const Pool*, WorkerSet> by_pool;
  for (const auto& [serial, worker] : leavers) {
    const Departure departure = departure_of(state, *worker);
    if (departure == Departure::kStopping || stays(departure)) continue;
    const Pool* pool = state.records.pool_of(*worker);
    if (departure != Departure::kWithApplication) {
      by_pool[pool].emplace(serial, worker);
    } else if (const std::string& id = pool->spec->application; !moves.contains(id)) {
      const Application& application = *state.applications.find(id);
      moves[id] = {id,
                   needs_room_for(state, application, SavepointCause::kMove) ? next_run_of(state, application)
                                                                             : Relaunch(),
                   ids_of(workers_of(state, application))};
    }
  }
  for (const auto& [pool, workers] : by_pool) {
    Gate& gate =
        moves[pool->id()] = {pool->id(), {}, ids_of(pool->restarts_together() ? pool->placed : workers)};
    gate.is_one_by_one = !pool->restarts_together() && !pool->spec->owner_managed;
    if (gate.is_one_by_one) {
      add_to(gate.relaunch, *pool, *pool->compiled, pool->count - pool->done, workers);
    } else if (needs_room_to_move(state, *pool, workers)) {
      gate.relaunch = room_to_move(*pool, workers);
    }
  }
  return moves;
}

Steps begin_moves(const State& state) {
  WorkerSet leavers;
  if (const Drains& drains = state.records.closed_hosts().drains; !drains.empty())
    leavers =
        state.records.on_agents([&](const AgentInfo& agent) { return drains.contains(agent.hostname); });
  for (const std::string& agent_id : state.book.agents_near_window())
    leavers.merge(WorkerSet(state.records.on_agent(agent_id)));
  Steps steps;
  const auto announce = [&](const Worker& worker) {
    const char* cause = is_drained(state, worker) ? " is drained" : " is about to go down for maintenance";
    steps.emplace_back(step::Log{"worker.moving", worker.pool, worker.agent->hostname + cause, worker.id});
  };
  // These stop before their successors start.
  std::map<std::string_view, WorkerSet> by_pool;
  for (const auto& [serial, worker] : leavers) {
    const Departure departure = departure_of(state, *worker);
    if (departure == Departure::kWithGang || departure == Departure::kByFlink)
      by_pool[worker->pool].emplace(serial, worker);
    if (worker->moving || departure != Departure::kByReplacement) continue;
    announce(*worker);
    steps.emplace_back(edit(*worker, [](Worker& edited) { edited.moving = true; }));
  }
  // One at a time, so that each sees the room that the last has taken.
  for (const auto& entry : by_pool) {
    const WorkerSet& workers = entry.second;
    const Worker& first = *workers.begin()->second;
    const Pool& pool = *state.records.pool_of(first);
    if (pool.may_move) continue;
    if (needs_room_to_move(state, pool, workers) &&
        !has_room(state, pool.id(), pool.owner, [&] { return room_to_move(pool, workers); }))
      continue;
    if (pool.restarts_together()) {
      for (const auto& [serial, worker] : workers) announce(*worker);
      restart_gang(pool, EndReason::kMoved, moved_message(state, first), steps);
    } else {
      steps.emplace_back(edit(pool, [](PoolState& next) { next.may_move = true; }));
    }
    break;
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
  const auto is_leaver = [&](const auto& entry) { return state.book.must_be_left(*entry.second->agent); };
  if (pool.may_move && std::ranges::none_of(pool.placed, is_leaver))
    return {edit(pool, [](PoolState& next) { next.may_move = false; })};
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
