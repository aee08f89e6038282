#include <fmt/core.h>

#include "application_change.h"
#include "application_facts.h"
#include "controllers.h"
#include "offergate/spec/flink_conf.h"

// Turns what the master says about a task into steps for its worker.
namespace offergate {
namespace {

using enum WorkerState;

// `spec` is null when the worker's own is no longer known.
std::string why_not_ready(const Worker& worker, const PoolSpec* spec) {
  const bool was_ready = worker.ready_at != Time();
  if (spec == nullptr || !spec->flink || (spec->health_check && was_ready))
    return worker.health == Health::kAwaited ? "its health check has not passed yet"
                                             : "its health check fails";
  if (spec->flink->is_jobmanager) return was_ready ? "Flink no longer answers" : "Flink has not answered yet";
  const std::string jobmanager =
      spec->application.empty() ? describe_jobmanager(*spec->flink) : "its application's JobManager";
  if (was_ready) return fmt::format("it hangs, or has lost {}", jobmanager);
  return fmt::format("it has not registered with {}{}", jobmanager,
                     spec->health_check ? ", or not passed its health check" : "");
}

Ending ending_for(const State& state, const Worker& worker, const event::Update& update) {
  const Pool* pool = state.records.pool_of(worker);
  return ending_of(update, worker, pool == nullptr ? nullptr : pool->spec.get(), state.settings.launch);
}

Steps follow_stranger(const State& state, const event::Update& update) {
  if (is_terminal(update.state) || state.orphans.contains(update.task_id)) return {};
  if (update.task_id.starts_with(Spacers::kPrefix)) {
    if (state.spacers.all().contains(update.task_id) || update.state == TaskState::kUnreachable) return {};
    return {step::Kill{{update.task_id, update.agent_id}}};
  }
  const BookRow* row = state.book.find(update.agent_id);
  return {step::AddOrphan{
      {update.task_id, update.agent_id, row == nullptr ? "" : row->agent->hostname, state.now}}};
}

Steps follow_ended(const State& state, const Worker& worker, const event::Update& update) {
  if (update.state == TaskState::kUnreachable) return {};
  if (!is_terminal(update.state)) return {step::Kill{{update.task_id, update.agent_id}, &worker}};
  // The master told of the end first, but only the agent knows the cause.
  if (!worker.may_return || !worker.agent || update.uuid.empty() || update.state == TaskState::kKilled)
    return {};
  const Ending ending = ending_for(state, worker, update);
  if (ending.state != worker.state || worker.reason == EndReason::kLaunchTimeout) return {};
  Steps steps{edit(worker, [&](Worker& edited) {
    std::tie(edited.message, edited.reason) = std::tie(ending.message, ending.reason);
  })};
  if (const Pool* pool = state.records.pool_of(worker);
      pool != nullptr && pool->last_failed_worker == worker.id)
    steps.emplace_back(edit(*pool, [&](PoolState& next) { next.last_failure = ending.message; }));
  return steps;
}

// It was launched after the backup that this database was restored from. Its id must not be launched again.
Steps follow_pending(const Worker& worker, const event::Update& update) {
  Steps steps{step::End{
      &worker, {kLost, EndReason::kLaunchLost, "a task with its id had already been launched", true}, true}};
  if (update.state < TaskState::kUnreachable)
    steps.emplace_back(step::Kill{{update.task_id, update.agent_id}, &worker});
  return steps;
}

Steps follow_stopping(const State& state, const Worker& worker, const event::Update& update) {
  // The KILL's own answer settles it.
  if (refuses_launch(update)) return {step::Kill{task_of(worker)}};
  if (update.state < TaskState::kUnreachable) return {};
  // Mesos began this stop, and the restart policy has had its say then.
  if (worker.reason == EndReason::kDrained || worker.reason == EndReason::kKilled)
    return {step::End{&worker, ending_for(state, worker, update)}};
  return {step::End{&worker, {kStopped, worker.reason, worker.message, update.uuid.empty()}}};
}

// An update without a verdict leaves the last one standing.
void take_verdict(const State& state, const event::Update& update, Worker& worker) {
  if (update.healthy) worker.health = *update.healthy ? Health::kPassing : Health::kFailing;
  const Pool* pool = state.records.pool_of(worker);
  const PoolSpec* spec = pool != nullptr && pool->revision == worker.revision ? pool->spec.get() : nullptr;
  worker.message = worker.is_ready() ? "" : why_not_ready(worker, spec);
}

Steps follow_running(const State& state, const Worker& worker, const event::Update& update) {
  const bool is_same =
      !update.healthy || worker.health == (*update.healthy ? Health::kPassing : Health::kFailing);
  if (worker.state == kRunning && is_same) return {};
  Steps steps;
  Worker running = worker;
  running.state = kRunning;
  const bool was_ready = running.is_ready();
  take_verdict(state, update, running);
  steps.emplace_back(step::SaveWorker{&worker, running});
  if (running.is_ready() != was_ready)
    steps.emplace_back(
        step::Log{was_ready ? "worker.unready" : "worker.ready", worker.pool, running.message, worker.id});
  return steps;
}

bool can_take_savepoint(const State& state, const Application& application) {
  return needs_savepoint(application, SavepointCause::kMove) &&
         (is_running(state, application) || application.savepoints.is_stopping_job());
}

// The process holds SIGTERM off for as long as its worker is active, so the job has its kill_grace.
Steps leave_with_savepoint(const State& state, const Application& application, const Worker& worker) {
  ApplicationChange change(state, application);
  const std::string why = fmt::format("Mesos drains its agent {}", worker.agent->hostname);
  change.steps.emplace_back(edit(worker, [&](Worker& edited) {
    std::tie(edited.health, edited.message) = std::tuple(Health::kFailing, why);
  }));
  if (worker.is_ready()) change.steps.emplace_back(step::Log{"worker.unready", worker.pool, why, worker.id});
  if (!pending_change(application)) {
    change.next.interruption.wanted = SavepointCause::kMove;
    change.next.move_tried_at = state.now;
    change.log("application.moving", why);
  }
  return std::move(change).finish();
}

// It has had SIGTERM, so its replacement does not wait for the rest of its grace.
Steps follow_killing(const State& state, const Worker& worker, const event::Update& update) {
  if (!state.book.is_drained_by_mesos(worker.agent->id)) {
    // A kill by its health check is a failure, which the back-off must see first.
    if (worker.health == Health::kFailing || update.healthy == false)
      return follow_running(state, worker, update);
    return {step::Stop{&worker, EndReason::kKilled, "it is being killed through Mesos", true}};
  }
  const Pool* pool = state.records.pool_of(worker);
  const Application* application =
      pool == nullptr ? nullptr : state.applications.find(pool->spec->application);
  if (application != nullptr && can_take_savepoint(state, *application))
    return leave_with_savepoint(state, *application, worker);
  return {step::Stop{&worker, EndReason::kDrained, "Mesos drains its agent", true}};
}

// The grace is for work that has begun. Of a launch under this subscription we would have heard that.
bool is_stuck_launch(const State& state, const Worker& worker) {
  const Pool* pool = state.records.pool_of(worker);
  if (pool == nullptr || worker.state != kLaunching || worker.launched_at < state.link.since) return false;
  const Application* application = state.applications.find(pool->id());
  return pool->spec->restart != Restart::kNever && (application == nullptr || !is_heard(state, *application));
}

Steps follow_terminal(const State& state, const Worker& worker, const event::Update& update) {
  Steps steps;
  Worker last = worker;
  if (update.state == TaskState::kKilled && update.healthy == false) {
    take_verdict(state, update, last);
    steps.emplace_back(step::SaveWorker{&worker, last});
  }
  if (!refuses_launch(update) || worker.state == kLaunching)
    steps.emplace_back(step::End{&worker, ending_for(state, last, update), true});
  if (refuses_launch(update)) steps.emplace_back(step::Ask{task_of(worker)});
  return steps;
}

Steps follow_placed(const State& state, const Worker& worker, const event::Update& update) {
  const auto become = [&](WorkerState next, const std::string& message) {
    return Steps{edit(
        worker, [&](Worker& edited) { std::tie(edited.state, edited.message) = std::tie(next, message); })};
  };
  if (is_terminal(update.state)) return follow_terminal(state, worker, update);
  if (update.state == TaskState::kUnreachable && is_stuck_launch(state, worker)) {
    const std::string message = "its agent became unreachable during the launch";
    return {step::End{&worker, {kLost, EndReason::kAgentLost, message, true}, true}};
  }
  if (update.state == TaskState::kUnreachable)
    return worker.state == kUnreachable ? Steps{} : become(kUnreachable, message_of(update));
  if (update.state == TaskState::kKilling) return follow_killing(state, worker, update);
  if (update.state == TaskState::kRunning) return follow_running(state, worker, update);
  if (worker.state == kUnreachable) return become(kLaunching, "");
  if (worker.state != kLaunching || state.now - worker.changed_at < state.settings.launch_timeout) return {};
  const std::string message = "still staging after " + format_duration(state.settings.launch_timeout);
  return {step::End{&worker, {kFailed, EndReason::kLaunchTimeout, message, true}, true},
          step::Kill{task_of(worker)}};
}

}  // namespace

bool refuses_launch(const event::Update& update) {
  return (update.state == TaskState::kDropped || update.state == TaskState::kError) && update.uuid.empty() &&
         update.reason != "REASON_RECONCILIATION";
}

Steps follow_update(const State& state, const event::Update& update) {
  const Worker* worker = state.records.find_worker(update.task_id);
  if (worker == nullptr) return follow_stranger(state, update);
  if (is_final(worker->state)) return follow_ended(state, *worker, update);
  if (worker->state == kPending) return follow_pending(*worker, update);
  return worker->state == kStopping ? follow_stopping(state, *worker, update)
                                    : follow_placed(state, *worker, update);
}

}  // namespace offergate
