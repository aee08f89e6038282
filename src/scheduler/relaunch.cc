#include "relaunch.h"

#include <algorithm>

#include "application_facts.h"
#include "room_plan.h"
#include "snapshots.h"

namespace offergate {
namespace {

// Enough for most savepoints.
constexpr Duration kLastCallBeforeWindow = 1min;
// The pools on that machine ask for room in the next sweep, and would take it from a job that has stopped.
constexpr Duration kTimeForPoolsToMove = 1s;
constexpr size_t kMostRelaunchesPlanned = 32;

WorkerSet stopping_workers_of(const Pool& pool) {
  WorkerSet stopping;
  for (const auto& [id, worker] : pool.live) {
    if (worker->state == WorkerState::kStopping) stopping.emplace(worker->serial, worker);
  }
  return stopping;
}

// A worker's record has neither its custom resources nor, after a restart, its disk.
Turnover::Leaver leaver_of(const Pool& pool, const Worker& worker, const CompiledSpec& successor) {
  const int age = std::abs(pool.revision - worker.revision);
  const CompiledSpecPtr own = age == 0 ? pool.compiled : age == 1 ? pool.previous : nullptr;
  if (!own) return {worker, pool.compiled, {worker.cpus, worker.mem, 0, worker.gpus}};
  Amounts size = worker.size();
  size.custom = own->sizing.request.scalars.custom;
  return {worker, own, std::move(size), own->spec->role != successor.spec->role};
}

}  // namespace

void add_to(Relaunch& relaunch, const Pool& pool, const CompiledSpec& compiled, int wanted,
            const WorkerSet& leaving) {
  relaunch.owner = pool.owner;
  for (const auto& [serial, worker] : leaving)
    relaunch.turnover.leaving.push_back(leaver_of(pool, *worker, compiled));
  if (!compiled.fault.empty()) return;
  auto& staying = relaunch.turnover.staying[pool.id()];
  for (const auto& [serial, worker] : pool.placed) {
    if (!worker->moving && !leaving.contains(serial) && std::ssize(staying) < wanted)
      staying.push_back(worker->agent);
  }
  relaunch.pools.push_back(at_count(compiled, wanted));
}

Relaunch successors_of(const Pool& pool, const CompiledSpec& compiled, const WorkerSet& leaving) {
  Relaunch relaunch{.growth = static_cast<int>(pool.pending.size())};
  add_to(relaunch, pool, compiled, static_cast<int>(pool.placed.size()) - pool.moving, leaving);
  return relaunch;
}

Relaunch next_run_of(const State& state, const Application& application) {
  const Pool& jobmanagers = jobmanagers_of(state, application);
  const Pool& taskmanagers = taskmanagers_of(state, application);
  const bool is_changing = application.versions.is_changing();
  const auto [jobmanager, taskmanager] = is_changing ? compile_pools(state, application)
                                                     : std::pair(jobmanagers.compiled, taskmanagers.compiled);
  // Otherwise its workers are those of the next run already.
  const bool goes = application.room.is_held || is_changing;
  const int before = application.room.is_held ? taskmanagers.active() : application.room.taskmanagers;
  const int count = application.wanted().is_session() ? 0
                    : is_changing ? taskmanagers_after_change(state, application, *taskmanager, before)
                                  : before;
  Relaunch relaunch;
  for (const auto& [pool, compiled, wanted] :
       {std::tuple(&jobmanagers, jobmanager, 1), {&taskmanagers, taskmanager, count}}) {
    WorkerSet leaving = stopping_workers_of(*pool);
    if (goes) leaving.insert(pool->placed.begin(), pool->placed.end());
    add_to(relaunch, *pool, *compiled, wanted, leaving);
  }
  return relaunch;
}

std::vector<Relaunch> relaunches_under_way(const State& state) {
  std::vector<Relaunch> all;
  for (const auto& [id, application] : state.applications.all()) {
    if (application.stage > Stage::kStarted || application.wanted().suspended ||
        application.is_being_deleted() || application.is_being_preempted())
      continue;
    const Interruption& interruption = application.interruption;
    if (application.savepoints.is_stopping_job() || interruption.wanted == SavepointCause::kMove ||
        interruption.under_way)
      all.push_back(next_run_of(state, application));
    if (all.size() == kMostRelaunchesPlanned) break;
  }
  return all;
}

bool is_out_of_time(const State& state, const Worker& worker) {
  const BookRow* row = state.book.find(worker.agent->id);
  const std::optional<Window> window = state.book.window(worker.agent->id);
  return (row != nullptr && row->block == Block::kDrained) ||
         (window && state.now + kLastCallBeforeWindow >= window->start);
}

bool is_out_of_time(const State& state, const WorkerSet& workers) {
  return std::ranges::any_of(workers,
                             [&](const auto& entry) { return is_out_of_time(state, *entry.second); });
}

bool needs_room_for(const State& state, const Application& application, SavepointCause cause) {
  const bool is_gated =
      cause == SavepointCause::kMove ||
      (!application.is_forced && (cause == SavepointCause::kUpgrade || cause == SavepointCause::kRestart));
  return is_gated && is_running(state, application) && !application.savepoints.is_stopping_job() &&
         !application.is_being_preempted() &&
         !is_out_of_time(state, jobmanagers_of(state, application).placed) &&
         !is_out_of_time(state, taskmanagers_of(state, application).placed);
}

bool waits_for_room(const State& state, const Application& application, SavepointCause cause) {
  return needs_room_for(state, application, cause) &&
         !has_room(
             state, application.id(), application.owner, [&] { return next_run_of(state, application); },
             cause == SavepointCause::kMove ? kTimeForPoolsToMove : 0s);
}

std::string lack_of_room(const State& state, const Relaunch& relaunch) {
  const PlacementPolicy& policy = state.settings.placement;
  if (!state.subscribed()) return kMasterIsAway;
  if (!state.book.is_capacity() || relaunch.pools.empty()) return "";
  // The whole view takes a pass over the workers.
  if (!relaunch.pools[0]->rules.gang && fits_own_room(view_cluster(state), relaunch, policy)) return "";
  return lack_of_room(view_for_planning(state), relaunch, policy);
}

bool has_room(const State& state, const std::string& holder, const std::string& owner,
              const std::function<Relaunch()>& relaunch, Duration delay) {
  const auto find_lack = [&] { return state.book.is_capacity() ? lack_of_room(state, relaunch()) : ""; };
  return state.room_checks.passes(state, holder, owner, find_lack, delay);
}

}  // namespace offergate
