#include "application_status.h"

#include <fmt/core.h>

#include "application_facts.h"
#include "snapshots.h"

namespace offergate {
namespace {

// Restarts are repeated while the last few lie within so many times stable_after.
constexpr int kRestartWindow = 10;

bool has_workers(const State& state, const Application& application) {
  return !jobmanagers_of(state, application).live.empty() ||
         !taskmanagers_of(state, application).live.empty();
}

std::string seconds_of(Duration duration) {
  return format_duration(std::chrono::ceil<std::chrono::seconds>(duration));
}

std::string describe_silence(const State& state, const Application& application) {
  const Worker* worker = state.records.find_worker(application.run.jobmanager);
  if (worker == nullptr || !worker->agent) return "";
  const std::string& host = worker->agent->hostname;
  if (worker->state == WorkerState::kLaunching) return "the JobManager is being launched on " + host;
  if (worker->state == WorkerState::kUnreachable)
    return fmt::format("the JobManager's agent {} is unreachable", host);
  const Duration silence = state.now - std::max({application.heard.at, worker->changed_at, state.link.since});
  if (silence < 3 * kLongestSilence && application.heard.at == Time())
    return fmt::format("waiting for the JobManager on {} to report", host);
  return fmt::format(
      "the job's state is unknown, since the JobManager on {} has not reported for {}; it must be able to "
      "reach {}, which advertise_url sets",
      host, seconds_of(silence), state.settings.launch.driver_url);
}

std::string lack_before_stop(const State& state, const Application& application) {
  return is_running(state, application) ? state.room_checks.lack_of(application.id()) : "";
}

std::string describe_run(const State& state, const Application& application) {
  if (!is_heard(state, application)) return describe_silence(state, application);
  const Savepoints& savepoints = application.savepoints;
  if (savepoints.is_stopping_job())
    return fmt::format("stopping the job with a savepoint ({})", name_of(savepoints.taking->cause));
  if (const std::string lack = lack_before_stop(state, application); !lack.empty())
    return fmt::format("its {} waits and the job runs on, since {}",
                       pending_change(application) ? "change" : "move", lack);
  if (savepoints.taking && pending_change(application))
    return "waiting for the savepoint that is being taken";
  if (application.heard.status == JobStatus::kRunning) return "";
  if (!application.run.may_run)
    return has_predecessors(state, application) ? "waiting for the last run's workers to end"
                                                : "looking for the job's state";
  const Pool& taskmanagers = taskmanagers_of(state, application);
  if (taskmanagers.failures == 0 || taskmanagers.ready() > 0) return application.heard.message;
  return fmt::format("{}; a TaskManager failed: {}", application.heard.message, taskmanagers.last_failure);
}

std::string describe_wait_for_start(const State& state, const Application& application) {
  if (application.failures.retry_at > state.now)
    return "the next try is in " + seconds_of(application.failures.retry_at - state.now);
  return "the next try is now";
}

std::string describe_stage(const State& state, const Application& application) {
  switch (application.stage) {
    case Stage::kStarted: return describe_run(state, application);
    case Stage::kDue: return describe_wait_for_start(state, application);
    case Stage::kSuspended: return has_workers(state, application) ? "stopping its workers" : "";
    case Stage::kStopped:
      return fmt::format(
          "the job was stopped through Flink; `offergate resume {}` goes on from its savepoint {}",
          application.id(), application.lineage.newest.path);
    case Stage::kFinished: return "the job has finished, and is not run again";
    case Stage::kFailed: break;
  }
  return "";
}

std::string describe_application(const State& state, const Application& application, Trouble trouble) {
  const bool runs = is_running(state, application);
  // While it does not run, its last failure and its stage tell more of those troubles.
  std::vector<std::string> parts{application.trial.rollback_cause, runs ? "" : application.failures.last,
                                 application.interruption.preempted, describe_stage(state, application),
                                 trouble == Trouble::kFailed ? "" : describe_trouble(application, trouble)};
  std::erase(parts, "");
  return join(parts, "; ");
}

// What phase `upgrading` is about.
std::optional<SavepointCause> activity_of(const State& state, const Application& application) {
  if (application.stage == Stage::kSuspended || application.stage == Stage::kStopped)
    return has_workers(state, application) ? std::optional(SavepointCause::kSuspend) : std::nullopt;
  if (application.stage == Stage::kStarted) {
    if (const std::optional<SavepointCause> cause = pending_change(application)) return cause;
    if (application.savepoints.is_stopping_job()) return application.savepoints.taking->cause;
  }
  return application.interruption.under_way;
}

std::string_view name_of_activity(const Application& application, std::optional<SavepointCause> cause) {
  if (!cause) return "";
  const Versions& versions = application.versions;
  switch (*cause) {
    case SavepointCause::kSuspend: return "suspending";
    case SavepointCause::kRestart: return "restarting";
    case SavepointCause::kMove: return "moving";
    case SavepointCause::kPreemption: return "preempting";
    case SavepointCause::kDelete: return "deleting";
    default: return versions.wanted.number < versions.last_number ? "rolling_back" : "upgrading";
  }
}

}  // namespace

Phase phase_of(const State& state, const Application& application) {
  if (application.stage == Stage::kFinished) return Phase::kFinished;
  if (application.stage == Stage::kFailed) return Phase::kFailed;
  if (activity_of(state, application)) return Phase::kUpgrading;
  if (application.stage == Stage::kSuspended || application.stage == Stage::kStopped)
    return Phase::kSuspended;
  return is_running(state, application) ? Phase::kRunning : Phase::kStarting;
}

Trouble trouble_of(const State& state, const Application& application) {
  if (application.stage == Stage::kFailed) return Trouble::kFailed;
  if (application.stage > Stage::kStarted) return Trouble::kNone;
  const ApplicationSpec& spec = application.wanted();
  const Failures& failures = application.failures;
  // A new core does not know for how long it has been down, only that this was announced.
  if (!is_running(state, application) &&
      (failures.announced == Trouble::kDown ||
       state.uptime.since(application.up_at) >= spec.upgrade_timeout + kLongestSilence))
    return Trouble::kDown;
  const CheckpointTally& checkpoints = application.run.checkpoints;
  if (checkpoints.failed_in_a_row >= kMostSetbacks) return Trouble::kFailingCheckpoints;
  if (failures.in_a_row >= kMostSetbacks ||
      (std::ssize(failures.recent) == kMostSetbacks &&
       state.now - failures.recent.front() < kRestartWindow * spec.stable_after))
    return Trouble::kRestarts;
  if (checkpoints.is_overdue) return Trouble::kOverdueCheckpoint;
  const bool should_checkpoint = application.deployed().keeps_state() && !application.run.is_batch;
  return should_checkpoint && checkpoints.is_off ? Trouble::kNoCheckpoints : Trouble::kNone;
}

std::string describe_trouble(const Application& application, Trouble trouble) {
  const Failures& failures = application.failures;
  const CheckpointTally& checkpoints = application.run.checkpoints;
  switch (trouble) {
    case Trouble::kNone: break;
    case Trouble::kFailed: return "it has failed";
    case Trouble::kDown:
      return "the job has not run for over " + format_duration(application.wanted().upgrade_timeout);
    case Trouble::kRestarts:
      return failures.last == failures.last_exception
                 ? "the job keeps restarting"
                 : "the job keeps restarting, last after " + failures.last_exception;
    case Trouble::kFailingCheckpoints:
      return fmt::format("{} checkpoints in a row have failed: {}", checkpoints.failed_in_a_row,
                         checkpoints.last_error);
    case Trouble::kOverdueCheckpoint: return "a checkpoint is overdue";
    case Trouble::kNoCheckpoints:
      return "the job takes no checkpoints, so a crash repeats all its work; set "
             "execution.checkpointing.interval";
  }
  return "";
}

ApplicationView view_of(const State& state, const Application& application) {
  const Trouble trouble = trouble_of(state, application);
  return {static_cast<const ApplicationRecord&>(application),
          phase_of(state, application),
          name_of_activity(application, activity_of(state, application)),
          trouble,
          describe_application(state, application, trouble),
          application.run.listens ? address_of_jobmanager(state, application.id(), "rest.port") : "",
          application.heard.at,
          view_of(state, jobmanagers_of(state, application)),
          view_of(state, taskmanagers_of(state, application)),
          lack_before_stop(state, application)};
}

}  // namespace offergate
