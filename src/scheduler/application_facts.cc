#include "application_facts.h"

#include <fmt/core.h>

#include "snapshots.h"

namespace offergate {
namespace {

// A JobManager reports every second.
constexpr Duration kLongestSilence = 10s;

bool has_workers(const State& state, const Application& application) {
  return !jobmanagers_of(state, application).live.empty() ||
         !taskmanagers_of(state, application).live.empty();
}

std::string seconds_of(Duration duration) {
  return format_duration(std::chrono::ceil<std::chrono::seconds>(duration));
}

std::string describe_silence(const State& state, const Application& application) {
  const Worker* worker = state.records.find_worker(application.jobmanager);
  if (worker == nullptr || !worker->agent) return "";
  const std::string& host = worker->agent->hostname;
  if (worker->state == WorkerState::kLaunching) return "the JobManager is being launched on " + host;
  if (worker->state == WorkerState::kUnreachable)
    return fmt::format("the JobManager's agent {} is unreachable", host);
  const Duration silence =
      state.now - std::max({application.reported_at, worker->changed_at, state.link.since});
  if (silence < 3 * kLongestSilence && application.reported_at == Time())
    return fmt::format("waiting for the JobManager on {} to report", host);
  return fmt::format(
      "the job's state is unknown, since the JobManager on {} has not reported for {}; it must be able to "
      "reach {}",
      host, seconds_of(silence), state.settings.launch.driver_url);
}

std::string describe_run(const State& state, const Application& application) {
  if (!is_heard(state, application)) return describe_silence(state, application);
  if (application.taking && stops_job(application.taking->cause))
    return fmt::format("stopping the job with a savepoint ({})", name_of(application.taking->cause));
  if (application.taking && pending_change(application))
    return "waiting for the savepoint that is being taken";
  if (application.status == JobStatus::kRunning) return "";
  if (!application.may_run)
    return has_predecessors(state, application) ? "waiting for the last run's workers to end"
                                                : "looking for the job's state";
  const Pool& taskmanagers = taskmanagers_of(state, application);
  if (taskmanagers.failures == 0 || taskmanagers.ready() > 0) return application.status_message;
  return fmt::format("{}; a TaskManager failed: {}", application.status_message, taskmanagers.last_failure);
}

std::string describe_stage(const State& state, const Application& application) {
  switch (application.stage) {
    case Stage::kStarted: return describe_run(state, application);
    case Stage::kDue:
      if (application.retry_at > state.now)
        return "the next try is in " + seconds_of(application.retry_at - state.now);
      return "the JobManager's GPUs would pass the GPU cap of " + quote(application.owner);
    case Stage::kSuspended: return has_workers(state, application) ? "stopping its workers" : "";
    case Stage::kFinished: return "the job has finished, and is not run again";
    case Stage::kFailed: break;
  }
  return "";
}

std::string describe_application(const State& state, const Application& application) {
  std::vector<std::string> parts{application.rollback_cause, "", application.preempted,
                                 describe_stage(state, application)};
  if (!is_running(state, application)) parts[1] = application.last_failure;
  std::erase(parts, "");
  return join(parts, "; ");
}

}  // namespace

const Pool& jobmanagers_of(const State& state, const Application& application) {
  return state.records.pools().at(application.id());
}

const Pool& taskmanagers_of(const State& state, const Application& application) {
  return state.records.pools().at(taskmanager_pool_id(application.id()));
}

std::string address_of_jobmanager(const State& state, const std::string& application, std::string_view port) {
  const Application* found = state.applications.find(application);
  const Worker* worker = found == nullptr ? nullptr : state.records.find_worker(found->jobmanager);
  if (worker == nullptr) return "";
  for (const auto& [name, number] : worker->ports) {
    if (name == port) return address_on(*worker->agent, number);
  }
  return "";
}

int taskmanagers_needed(const ApplicationSpec& spec, const CompiledSpec& taskmanager) {
  if (spec.is_session() || !taskmanager.sizing.process) return 0;
  return (spec.parallelism.value_or(1) - 1) / taskmanager.sizing.process->slots + 1;
}

Milli gpus_lacking(const State& state, const Application& application) {
  const Pool& pool = taskmanagers_of(state, application);
  const int64_t needed = application.taskmanagers > 0
                             ? application.taskmanagers
                             : std::max(1, taskmanagers_needed(*application.deployed.spec, *pool.compiled));
  const Pool& jobmanagers = jobmanagers_of(state, application);
  return std::max(std::ssize(pool.pending), needed - std::ssize(pool.placed)) * pool.compiled->gpus() +
         std::ssize(jobmanagers.pending) * jobmanagers.compiled->gpus();
}

bool is_heard(const State& state, const Application& application) {
  return application.stage == Stage::kStarted && state.now - application.reported_at <= kLongestSilence;
}

bool is_running(const State& state, const Application& application) {
  if (!is_heard(state, application) || application.status != JobStatus::kRunning) return false;
  const Worker* worker = state.records.find_worker(application.jobmanager);
  return worker != nullptr && is_active(worker->state);
}

bool has_predecessors(const State& state, const Application& application) {
  // By name, since those of a deleted application with this id count too.
  const std::string taskmanagers = taskmanager_pool_id(application.id());
  const WorkerSet& stopping = state.records.in_state(WorkerState::kStopping);
  return std::any_of(stopping.begin(), stopping.end(), [&](const auto& entry) {
    return entry.second->pool == application.id() || entry.second->pool == taskmanagers;
  });
}

std::optional<SavepointCause> pending_change(const Application& application) {
  if (application.wanted->suspended) return SavepointCause::kSuspend;
  if (application.wanted.number != application.deployed.number) return SavepointCause::kUpgrade;
  if (application.leaves_by != Time()) return SavepointCause::kPreemption;
  return application.restart_for;
}

Phase phase_of(const State& state, const Application& application) {
  switch (application.stage) {
    case Stage::kFinished: return Phase::kFinished;
    case Stage::kFailed: return Phase::kFailed;
    case Stage::kSuspended: return has_workers(state, application) ? Phase::kUpgrading : Phase::kSuspended;
    case Stage::kDue:
    case Stage::kStarted: break;
  }
  const bool is_stopping = application.taking && stops_job(application.taking->cause);
  if (application.is_upgrading || is_stopping ||
      (application.stage == Stage::kStarted && pending_change(application)))
    return Phase::kUpgrading;
  return is_running(state, application) ? Phase::kRunning : Phase::kStarting;
}

ApplicationView view_of(const State& state, const Application& application) {
  return {static_cast<const ApplicationRecord&>(application),
          phase_of(state, application),
          describe_application(state, application),
          address_of_jobmanager(state, application.id(), "rest.port"),
          application.reported_at,
          view_of(state, jobmanagers_of(state, application)),
          view_of(state, taskmanagers_of(state, application))};
}

}  // namespace offergate
