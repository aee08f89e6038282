#include "task_tracker.h"

#include <fmt/core.h>

#include <algorithm>

#include "offergate/spec/flink_conf.h"

namespace offergate {
namespace {

constexpr Duration kSilentLaunch = 15s;

// `spec` is null when the worker's own is no longer known.
std::string why_not_ready(const Worker& worker, const PoolSpec* spec) {
  const bool was_ready = worker.ready_at != Time();
  if (spec == nullptr || !spec->flink || (spec->health_check && was_ready))
    return worker.health == Health::kAwaited ? "its health check has not passed yet"
                                             : "its health check fails";
  const std::string jobmanager = describe_jobmanager(*spec->flink);
  if (was_ready) return fmt::format("it hangs, or has lost {}", jobmanager);
  return fmt::format("it has not registered with {}{}", jobmanager,
                     spec->health_check ? ", or not passed its health check" : "");
}

// The master's answer to an ACCEPT. If that ACCEPT was a repeat, a task with this id runs all the same.
bool refuses_launch(const event::Update& update) {
  return (update.state == TaskState::kDropped || update.state == TaskState::kError) && update.uuid.empty() &&
         update.reason != "REASON_RECONCILIATION";
}

}  // namespace

TaskTracker::TaskTracker(State& state, Keeper& keeper) : state_(state), keeper_(keeper) {
  for (const Worker* worker : launched()) {
    if (worker->state == WorkerState::kStopping) state_.reconciler.kill(task_of(*worker));
    // Windows are not stored. This one stands in until the master repeats the real one, or does not.
    if (worker->moving && is_active(worker->state))
      state_.book.set_window(worker->agent->id, Window{state_.now});
  }
}

std::vector<Worker*> TaskTracker::launched() const {
  std::vector<Worker*> all;
  for (WorkerState state :
       {WorkerState::kLaunching, WorkerState::kRunning, WorkerState::kUnreachable, WorkerState::kStopping}) {
    const std::vector<Worker*> some = state_.ledger.in_state(state);
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

void TaskTracker::reconcile_all() {
  std::vector<TaskRef> tasks;
  for (const Worker* worker : launched()) tasks.push_back(task_of(*worker));
  for (const auto& [id, orphan] : state_.orphans) tasks.push_back({id, orphan.agent_id});
  state_.reconciler.start_round(tasks);
}

// A master that has restarted does not know the tasks of an agent that never returned, and reports none.
void TaskTracker::ask_about_agent(const std::string& agent_id) {
  for (const Worker* worker : state_.ledger.on_agent(agent_id)) {
    if (worker->state != WorkerState::kUnreachable) state_.reconciler.ask(task_of(*worker));
  }
}

void TaskTracker::sweep() {
  if (state_.now - state_.reconciler.round_began() >= state_.settings.reconcile_interval) reconcile_all();
  if (state_.now - last_silence_check_ < kSilentLaunch) return;
  last_silence_check_ = state_.now;
  for (const Worker* worker : state_.ledger.in_state(WorkerState::kLaunching)) {
    if (state_.now - worker->changed_at >= kSilentLaunch) state_.reconciler.ask(task_of(*worker));
  }
}

void TaskTracker::lose_all(const std::string& why) {
  event::Update gone{.state = TaskState::kGone, .message = why, .reason = "REASON_FRAMEWORK_REMOVED"};
  // Twice, because losing one worker of a gang stops the others.
  for (int pass = 0; pass < 2; ++pass) {
    for (const Worker* worker : launched()) {
      gone.task_id = worker->id;
      apply(gone);
    }
  }
  state_.orphans.clear();
}

void TaskTracker::apply(const event::Update& update) {
  if (!update.uuid.empty())
    state_.calls.emplace_back(call::Acknowledge{{update.task_id, update.agent_id}, update.uuid});
  state_.reconciler.answered(update.task_id);
  const bool out_of_reach = is_terminal(update.state) || update.state == TaskState::kUnreachable;
  // The master forgets a KILL for an unreachable task, so we kill that again if it returns.
  if (out_of_reach) state_.reconciler.gone(update.task_id);

  // What a refused task would have used is now behind its ACCEPT's filter.
  if (refuses_launch(update)) state_.want_all_offers();

  Worker* worker = state_.ledger.find_worker(update.task_id);
  if (worker == nullptr) {
    apply_to_stranger(update);
  } else if (is_final(worker->state)) {
    apply_to_ended(*worker, update);
  } else if (worker->state == WorkerState::kStopping) {
    apply_to_stopping(*worker, update);
  } else if (worker->state != WorkerState::kPending) {
    apply_to_placed(*worker, update);
  } else {
    // Launched after the backup that this database was restored from. Its id must not be launched again.
    keeper_.end(*worker, {WorkerState::kLost, EndReason::kLaunchLost,
                          "a task with its id had already been launched", true});
    apply_to_ended(*worker, update);
    if (Pool* pool = state_.ledger.pool_of(*worker)) keeper_.converge(*pool);
  }
}

void TaskTracker::apply_to_stranger(const event::Update& update) {
  if (is_terminal(update.state)) {
    state_.orphans.erase(update.task_id);
    return;
  }
  const BookRow* row = state_.book.find(update.agent_id);
  const Orphan orphan{update.task_id, update.agent_id, row == nullptr ? "" : row->agent->hostname,
                      state_.now};
  if (state_.orphans.try_emplace(update.task_id, orphan).second) {
    state_.ledger.log("orphan.found", "", "a task that the database does not know; adopt or kill it", "",
                      update.task_id);
  }
}

Ending TaskTracker::ending_for(const Worker& worker, const event::Update& update) const {
  const Pool* pool = state_.ledger.pool_of(worker);
  return ending_of(update, worker, pool == nullptr ? nullptr : pool->spec.get(), state_.settings.launch);
}

void TaskTracker::apply_to_ended(Worker& worker, const event::Update& update) {
  if (update.state == TaskState::kUnreachable) return;
  if (!is_terminal(update.state)) {
    if (state_.reconciler.kill({update.task_id, update.agent_id}))
      state_.ledger.log("worker.returned", worker.pool, "its task still runs, and is killed", "", worker.id);
    return;
  }
  // Reconciliation told of the end first, but only the agent knows the cause.
  if (!worker.message.starts_with("Reconciliation") || update.uuid.empty() ||
      update.state == TaskState::kKilled)
    return;
  const Ending ending = ending_for(worker, update);
  if (Pool* pool = state_.ledger.pool_of(worker); pool != nullptr && pool->last_failed_worker == worker.id) {
    pool->last_failure = ending.message;
    state_.ledger.touch(*pool);
  }
  state_.ledger.change(worker, [&](Worker& edited) {
    edited.message = ending.message;
    if (ending.state == edited.state) edited.reason = ending.reason;
  });
}

void TaskTracker::apply_to_stopping(Worker& worker, const event::Update& update) {
  if (refuses_launch(update)) {
    // The KILL's own answer settles it.
    state_.reconciler.kill(task_of(worker));
  } else if (is_terminal(update.state) || update.state == TaskState::kUnreachable) {
    keeper_.end(worker, {WorkerState::kStopped, worker.reason, worker.message, update.uuid.empty()});
  }
}

void TaskTracker::apply_to_placed(Worker& worker, const event::Update& update) {
  if (is_terminal(update.state)) return apply_end(worker, update);
  if (update.state == TaskState::kUnreachable) {
    if (worker.state != WorkerState::kUnreachable)
      state_.ledger.set_state(worker, WorkerState::kUnreachable, message_of(update));
  } else if (update.state == TaskState::kRunning || update.state == TaskState::kKilling) {
    if (worker.state == WorkerState::kLaunching) {
      const double seconds = to_seconds(state_.now - worker.created_at);
      const auto& bounds = Counters::kLatencyBounds;
      ++state_.counters.latency_buckets[static_cast<size_t>(
          std::lower_bound(bounds.begin(), bounds.end(), seconds) - bounds.begin())];
      state_.counters.latency_sum += seconds;
    }
    if (worker.state != WorkerState::kRunning) state_.ledger.set_state(worker, WorkerState::kRunning, "");
    note_health(worker, update);
  } else if (worker.state == WorkerState::kUnreachable) {
    state_.ledger.set_state(worker, WorkerState::kLaunching, "");
  } else if (worker.state == WorkerState::kLaunching &&
             state_.now - worker.changed_at >= state_.settings.launch_timeout) {
    keeper_.handle_end(
        worker,
        {WorkerState::kFailed, EndReason::kLaunchTimeout,
         fmt::format("still staging after {}", format_duration(state_.settings.launch_timeout)), true});
    state_.reconciler.kill(task_of(worker));
  }
}

// An update without a verdict leaves the last one standing.
void TaskTracker::note_health(Worker& worker, const event::Update& update) {
  const Health health = !update.healthy   ? worker.health
                        : *update.healthy ? Health::kPassing
                                          : Health::kFailing;
  if (health == worker.health && (worker.is_ready() || !worker.message.empty())) return;
  const Pool* pool = state_.ledger.pool_of(worker);
  const PoolSpec* spec = pool != nullptr && pool->revision == worker.revision ? pool->spec.get() : nullptr;
  const bool was_ready = worker.is_ready();
  state_.ledger.change(worker, [&](Worker& edited) {
    edited.health = health;
    edited.message = edited.is_ready() ? "" : why_not_ready(edited, spec);
  });
  if (worker.is_ready() != was_ready)
    state_.ledger.log(was_ready ? "worker.unready" : "worker.ready", worker.pool, worker.message, "",
                      worker.id);
}

void TaskTracker::apply_end(Worker& worker, const event::Update& update) {
  if (update.state == TaskState::kKilled && update.healthy == false) note_health(worker, update);
  if (!refuses_launch(update) || worker.state == WorkerState::kLaunching)
    keeper_.handle_end(worker, ending_for(worker, update));
  if (refuses_launch(update)) state_.reconciler.ask(task_of(worker));
}

}  // namespace offergate
