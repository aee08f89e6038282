#include "foresight.h"

#include <algorithm>

#include "application_facts.h"
#include "controllers.h"
#include "offergate/base/error.h"
#include "relaunch.h"
#include "rival_frameworks.h"

namespace offergate {
namespace {

// What some steps leave of a pool.
struct Aftermath {
  WorkerSet leaving;  // Launched workers.
  int wanted = 0;
  bool is_removed = false;
};

Aftermath aftermath_of(const Pool& pool, const Steps& steps) {
  Aftermath after{.wanted = pool.count - pool.done};
  WorkerSet stopped;
  int added = 0;
  for (const Step& step : steps) {
    if (const auto* stop = std::get_if<step::Stop>(&step))
      stopped.emplace(stop->worker->serial, stop->worker);
    if (const auto* add = std::get_if<step::AddWorkers>(&step)) added += add->count;
    if (const auto* save = std::get_if<step::SavePool>(&step))
      after.wanted = save->state.count - save->state.done;
    if (std::holds_alternative<step::RemovePool>(step)) return {pool.placed, 0, true};
  }
  // There the count follows the workers.
  if (pool.spec->owner_managed) after.wanted = pool.active() + added - static_cast<int>(stopped.size());
  std::erase_if(stopped, [](const auto& entry) { return !entry.second->agent; });
  after.leaving = std::move(stopped);
  return after;
}

// A rollout needs room for one batch of healthy workers at a time.
void foresee_rollout(const State& state, const Pool& pool, const CompiledSpec& compiled, int wanted,
                     const std::vector<const Worker*>& rolling, bool is_forced, Preview& preview) {
  const bool is_gang = compiled.spec->placement.restart_together;
  preview.batch = is_gang ? 0 : rollout_batch(*compiled.spec, wanted);
  const bool is_whole = std::ranges::all_of(rolling, &Worker::is_ready);
  Gate gate{pool.id()};
  WorkerSet first;
  for (const Worker* worker : rolling) {
    const bool waits = !is_forced && (is_gang ? is_whole : worker->is_ready());
    (waits ? gate.stopping : preview.certain_stops).push_back(worker->id);
    if (waits && (is_gang || std::ssize(first) < preview.batch)) first.emplace(worker->serial, worker);
  }
  if (first.empty() || is_out_of_time(state, first)) {
    std::ranges::move(gate.stopping, std::back_inserter(preview.certain_stops));
    return;
  }
  // Those that a lower count takes have gone by then.
  const int staying = static_cast<int>(pool.placed.size()) - pool.moving;
  add_to(gate.relaunch, pool, compiled, std::min(wanted, staying), first);
  gate.relaunch.growth = std::max(0, wanted - staying);
  preview.gates.push_back(std::move(gate));
}

}  // namespace

std::vector<std::string> ids_of(const WorkerSet& workers) {
  std::vector<std::string> ids;
  ids.reserve(workers.size());
  for (const auto& [serial, worker] : workers) ids.push_back(worker->id);
  return ids;
}

WorkerSet workers_of(const State& state, const Application& application) {
  WorkerSet workers = jobmanagers_of(state, application).placed;
  workers.merge(WorkerSet(taskmanagers_of(state, application).placed));
  return workers;
}

void turn_over(const Pool& pool, const CompiledSpec& compiled, int wanted, const WorkerSet& leaving,
               Preview& preview) {
  add_to(preview.relaunch, pool, compiled, wanted, leaving);
  const auto replaced = static_cast<int>(
      std::ranges::count_if(leaving, [](const auto& entry) { return !entry.second->moving; }));
  const int staying = static_cast<int>(pool.placed.size()) - pool.moving - replaced;
  preview.restarts += std::clamp(wanted - staying, 0, replaced);
  preview.starts += std::max(0, wanted - pool.active());
  preview.stops += std::max(0, pool.active() - wanted);
}

Preview foresee(const State& state, const Pool& pool, const CompiledSpec& compiled, const Steps& steps,
                const std::vector<const Worker*>& rolling, bool is_forced) {
  Aftermath after = aftermath_of(pool, steps);
  Preview preview{.action = after.is_removed ? Preview::Action::kDelete : Preview::Action::kUpdate,
                  .certain_stops = ids_of(after.leaving)};
  const bool stops_gang = pool.restarts_together() && !after.is_removed && !after.leaving.empty();
  std::vector<const Worker*> replaced;
  for (const Worker* worker : rolling) {
    if (after.leaving.emplace(worker->serial, worker).second) replaced.push_back(worker);
  }
  turn_over(pool, compiled, after.wanted, after.leaving, preview);
  if (preview.restarts > 0) preview.rival_warning = rival_warning(state, compiled.spec->role).value_or("");
  if (!replaced.empty()) foresee_rollout(state, pool, compiled, after.wanted, replaced, is_forced, preview);
  if (!stops_gang) return preview;

  const bool is_over = after.wanted == 0 && pool.spec->restart == Restart::kNever;
  if (pool.placed.size() > 1)
    preview.remarks.push_back(
        fmt::format("all {} workers of the gang stop, since they restart together", pool.placed.size()));
  if (is_over) preview.remarks.emplace_back(R"(with "restart": "never", the gang does not start again)");
  if (after.wanted > 0 && pool.ready() == pool.count) weigh_instant_stop(state, preview.relaunch, preview);
  return preview;
}

void foresee_for_application(const State& state, const Worker& worker, Preview& preview) {
  const Pool* pool = state.records.pool_of(worker);
  const Application* application =
      pool == nullptr ? nullptr : state.applications.find(pool->spec->application);
  if (application == nullptr || !worker.agent) return;
  const char* origin = application->deployed().keeps_state() ? "its latest checkpoint" : "empty state";
  if (application->run.jobmanager != worker.id) {
    preview.remarks.push_back(fmt::format(
        "Flink asks for another TaskManager, and a job that used this one restarts from {}", origin));
    return;
  }
  preview.certain_stops = ids_of(workers_of(state, *application));
  preview.remarks.push_back(fmt::format(
      "all workers of the application stop without a savepoint, and it starts again from {}", origin));
}

void weigh_instant_stop(const State& state, const Relaunch& relaunch, Preview& preview) {
  if (const std::string lack = lack_of_room(state, relaunch); !lack.empty())
    preview.losses.push_back("what runs now would stop, and could not start again, since " + lack);
}

bool goes_ahead(const Intent& intent, Preview preview) {
  if (intent.preview != nullptr) {
    *intent.preview = std::move(preview);
    return false;
  }
  if (!preview.losses.empty() && !intent.force)
    refuse(Refusal::Kind::kConflict, "force: {}; to go ahead all the same, add --force or ?force=true",
           join(preview.losses, "; "));
  return true;
}

bool goes_ahead(const Intent& intent, bool changes, std::string remark) {
  if (!changes) return goes_ahead(intent, {Preview::Action::kNone});
  return goes_ahead(intent, {.action = Preview::Action::kUpdate, .remarks = {std::move(remark)}});
}

}  // namespace offergate
