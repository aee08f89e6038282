#include <fmt/core.h>

#include "application_change.h"
#include "application_facts.h"
#include "application_status.h"
#include "application_trial.h"
#include "controllers.h"
#include "offergate/scheduler/insight.h"
#include "relaunch.h"
#include "snapshots.h"

// What an application does next, as its spec, its workers and the time require.
namespace offergate {
namespace {

template <typename Edit>
Steps change(const State& state, const Application& application, const Edit& edit) {
  ApplicationChange change(state, application);
  edit(change);
  return std::move(change).finish();
}

Steps end_trial(const State& state, const Application& application) {
  const ClusterView cluster = view_cluster(state);
  std::string why = WaitExplainer(cluster, state.settings.placement).message_of(view_of(state, application));
  if (why.empty()) why = application.run.checkpoints.last_error;
  return change(state, application, [&](ApplicationChange& edit) {
    edit.roll_back(fmt::format("it was not running and stable within {}{}{}",
                               format_duration(application.wanted().upgrade_timeout), why.empty() ? "" : ": ",
                               why));
  });
}

Steps follow_lost_jobmanager(const State& state, const Application& application, const Worker* worker) {
  const bool was_not_launched = worker != nullptr && worker->reason == EndReason::kLaunchFailed;
  std::string cause = fmt::format("the JobManager {} {}: {}", application.run.jobmanager,
                                  was_not_launched ? "could not be launched" : "ended",
                                  worker == nullptr ? "it is no longer known" : worker->message);
  if (was_not_launched && jar_on_agent(application.deployed()) != application.deployed().jar)
    cause += "; check that the agents can fetch the jar " + application.deployed().jar;
  const Setback setback = was_not_launched                                    ? Setback::kLaunchFailed
                          : worker != nullptr && lacked_port(worker->message) ? Setback::kPortTaken
                                                                              : Setback::kLostJobManager;
  return change(state, application, [&](ApplicationChange& edit) { edit.suffer(setback, cause); });
}

// Such a driver would guess its origin, so it is told none. One that had been told before the gateway was
// upgraded has a moment to answer.
bool has_outdated_driver(const State& state, const Application& application, const Worker& jobmanager) {
  return !application.run.may_run && !application.heard.keeps_records &&
         state.uptime.since(jobmanager.changed_at) >= kLongestSilence;
}

Steps make_change(const State& state, const Application& application, SavepointCause cause) {
  const bool is_late = application.is_being_preempted() && state.now >= leaves_by(state, application);
  if (needs_savepoint(application, cause) && !is_late) {
    // A silent JobManager's job may well run. Only a restart gives up on it.
    if (is_heard(state, application) ? application.savepoints.taking.has_value()
                                     : application.interruption.wanted != SavepointCause::kRestart)
      return {};
    if (is_running(state, application))
      return change(state, application, [&](ApplicationChange& edit) { edit.order_savepoint(cause); });
  }
  return change(state, application, [](ApplicationChange& edit) { edit.end_run_as_planned(); });
}

Steps steer_due(const State& state, const Application& application) {
  if (application.wanted().suspended)
    return change(state, application, [](ApplicationChange& edit) { edit.suspend(); });
  if (!application.versions.is_changing() && state.now < application.failures.retry_at) return {};
  return change(state, application, [](ApplicationChange& edit) { edit.start_run(); });
}

// They start while their JobManager does, which shortens the pause.
Steps add_taskmanagers(const State& state, const Application& application) {
  const Pool& pool = taskmanagers_of(state, application);
  return change(state, application, [&](ApplicationChange& edit) {
    edit.next.room.taskmanagers_due = false;
    if (!application.deployed().is_session())
      edit.steps.emplace_back(step::AddWorkers{&pool, application.room.taskmanagers});
  });
}

Steps steer_started(const State& state, const Application& application) {
  const Worker* jobmanager = state.records.find_worker(application.run.jobmanager);
  if (jobmanager == nullptr || !is_active(jobmanager->state))
    return follow_lost_jobmanager(state, application, jobmanager);
  // A move is asked for only once it has room.
  if (const std::optional<SavepointCause> cause = pending_change(application);
      cause && (cause == SavepointCause::kMove || !waits_for_room(state, application, *cause)))
    return make_change(state, application, *cause);
  if (has_outdated_driver(state, application, *jobmanager)) {
    return change(state, application, [](ApplicationChange& edit) {
      edit.suffer(
          Setback::kLaunchFailed,
          "its offergate-flink.jar is from an earlier release; if this repeats, update artifacts.driver");
    });
  }
  if (application.room.taskmanagers_due && jobmanager->state == WorkerState::kRunning)
    return add_taskmanagers(state, application);
  const std::optional<Duration> interval = application.wanted().savepoints.interval;
  if (interval && !application.savepoints.taking &&
      state.now - application.savepoints.last_try_at >= *interval && is_running(state, application) &&
      !application.run.is_batch)
    return change(state, application,
                  [](ApplicationChange& edit) { edit.order_savepoint(SavepointCause::kInterval); });
  return {};
}

Steps steer_stage(const State& state, const Application& application) {
  const bool is_suspended = application.wanted().suspended;
  switch (application.stage) {
    case Stage::kDue: return steer_due(state, application);
    case Stage::kStarted: return steer_started(state, application);
    case Stage::kSuspended:
      if (is_suspended) return {};
      return change(state, application, [](ApplicationChange& edit) {
        edit.revive();
        edit.log("application.resumed", "");
      });
    case Stage::kStopped:
      return is_suspended ? change(state, application, [](ApplicationChange& edit) { edit.suspend(); })
                          : Steps();
    case Stage::kFinished:
    case Stage::kFailed: break;
  }
  return {};
}

Steps finish_deletion(const Application& application) {
  const StatePoint& newest = application.lineage.newest;
  const char* kind =
      newest.is_savepoint ? "its state stays on disk; its savepoint is " : "its last known state is ";
  return {step::Log{"application.deleted", application.id(), newest.path.empty() ? "" : kind + newest.path,
                    "", application.deleted_by},
          step::RemoveApplication{&application}};
}

Steps announce_health(const State& state, const Application& application) {
  const Trouble trouble = trouble_of(state, application);
  if (trouble == application.failures.announced) return {};
  return change(state, application, [&](ApplicationChange& edit) {
    edit.next.failures.announced = trouble;
    if (trouble > Trouble::kFailed) edit.log("application.degraded", describe_trouble(application, trouble));
    if (trouble == Trouble::kNone && is_running(state, application)) edit.log("application.recovered", "");
  });
}

}  // namespace

Steps steer(const State& state, const Application& application) {
  if (application.is_being_deleted() && application.stage != Stage::kStarted)
    return finish_deletion(application);
  if (has_failed_trial(state, application)) return end_trial(state, application);
  Steps steps = steer_stage(state, application);
  return steps.empty() ? announce_health(state, application) : steps;
}

}  // namespace offergate
