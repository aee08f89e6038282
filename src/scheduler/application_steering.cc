#include <fmt/core.h>

#include "application_change.h"
#include "application_facts.h"
#include "controllers.h"
#include "growth_limits.h"
#include "offergate/scheduler/insight.h"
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

// One that has run without a setback so far may finish its time. The time without a master does not count,
// nor that for which it is pre-empted.
bool has_failed_trial(const State& state, const Application& application) {
  return application.is_on_trial() && !pending_change(application) && application.preempted.empty() &&
         state.subscribed() &&
         state.now - std::max(application.trial_began, state.link.since) >=
             application.wanted->upgrade_timeout &&
         !(is_running(state, application) && application.setbacks == 0);
}

Steps end_trial(const State& state, const Application& application) {
  const ClusterView cluster = view_cluster(state);
  const std::string why =
      WaitExplainer(cluster, state.settings.placement).message_of(view_of(state, application));
  return change(state, application, [&](ApplicationChange& edit) {
    edit.roll_back(fmt::format("it was not running and stable within {}{}{}",
                               format_duration(application.wanted->upgrade_timeout), why.empty() ? "" : ": ",
                               why));
  });
}

Steps follow_lost_jobmanager(const State& state, const Application& application, const Worker* worker) {
  const bool was_not_launched = worker != nullptr && worker->reason == EndReason::kLaunchFailed;
  std::string cause = fmt::format("the JobManager {} {}: {}", application.jobmanager,
                                  was_not_launched ? "could not be launched" : "ended",
                                  worker == nullptr ? "it is no longer known" : worker->message);
  if (was_not_launched && jar_on_agent(*application.deployed.spec) != application.deployed->jar)
    cause += "; check that the agents can fetch the jar " + application.deployed->jar;
  return change(state, application, [&](ApplicationChange& edit) {
    edit.suffer(was_not_launched ? Setback::kLaunchFailed : Setback::kLostJobManager, cause);
  });
}

bool needs_savepoint(const Application& application, SavepointCause cause) {
  if (!application.deployed->keeps_state() || application.asked) return false;
  const Upgrade mode = application.wanted->upgrade;
  if (mode == Upgrade::kStateless && cause <= SavepointCause::kSuspend) return false;
  // A run without a checkpoint has nothing else to hand over.
  return mode != Upgrade::kCheckpoint || cause >= SavepointCause::kMove ||
         application.latest.run < application.run || application.latest.checkpoint == 0;
}

Steps make_change(const State& state, const Application& application, SavepointCause cause) {
  const bool is_out_of_time = application.leaves_by != Time() && state.now >= application.leaves_by;
  if (application.may_run && needs_savepoint(application, cause) && !is_out_of_time) {
    // A silent JobManager's job may well run. Only a restart gives up on it.
    if (is_heard(state, application) ? application.taking.has_value()
                                     : application.restart_for != SavepointCause::kRestart)
      return {};
    if (is_running(state, application))
      return change(state, application, [&](ApplicationChange& edit) { edit.order_savepoint(cause); });
  }
  return change(state, application, [](ApplicationChange& edit) { edit.end_run_as_planned(); });
}

Steps steer_due(const State& state, const Application& application) {
  const bool is_new_version = application.wanted.number != application.deployed.number;
  const Pool& jobmanagers = jobmanagers_of(state, application);
  const bool may_start = state.now >= application.retry_at &&
                         workers_within_cap(state, jobmanagers, *jobmanagers.compiled, 1) == 1;
  if (!application.wanted->suspended && !is_new_version && !may_start) return {};
  return change(state, application, [&](ApplicationChange& edit) {
    const bool starts_afresh = application.wanted->upgrade == Upgrade::kStateless && application.run > 0;
    if ((application.wanted->suspended || is_new_version) && starts_afresh && !application.asked &&
        !application.rolled_back)
      edit.ask_for("");
    if (!application.wanted->suspended) return edit.start_run();
    edit.end_run(Stage::kSuspended, "");
    edit.log("application.suspended", "");
  });
}

// They start while their JobManager does, which shortens the pause.
Steps add_taskmanagers(const State& state, const Application& application) {
  const Pool& pool = taskmanagers_of(state, application);
  return change(state, application, [&](ApplicationChange& edit) {
    edit.next.taskmanagers_due = false;
    if (!application.deployed->is_session())
      edit.steps.emplace_back(
          step::AddWorkers{&pool, workers_within_cap(state, pool, *pool.compiled, application.taskmanagers)});
  });
}

Steps steer_started(const State& state, const Application& application) {
  const Worker* jobmanager = state.records.find_worker(application.jobmanager);
  if (jobmanager == nullptr || !is_active(jobmanager->state))
    return follow_lost_jobmanager(state, application, jobmanager);
  if (const std::optional<SavepointCause> cause = pending_change(application))
    return make_change(state, application, *cause);
  if (application.taskmanagers_due && jobmanager->state == WorkerState::kRunning)
    return add_taskmanagers(state, application);
  const std::optional<Duration> interval = application.wanted->savepoints.interval;
  if (interval && !application.taking && state.now - application.last_savepoint_at >= *interval &&
      is_running(state, application))
    return change(state, application,
                  [](ApplicationChange& edit) { edit.order_savepoint(SavepointCause::kInterval); });
  return {};
}

}  // namespace

Steps renew_room(const State& state, const Application& application) {
  if (application.kept_agents.empty()) return {};
  return change(state, application, [&](ApplicationChange& edit) { edit.next.kept_since = state.now; });
}

Steps steer(const State& state, const Application& application) {
  switch (application.stage) {
    case Stage::kDue:
      return has_failed_trial(state, application) ? end_trial(state, application)
                                                  : steer_due(state, application);
    case Stage::kStarted:
      return has_failed_trial(state, application) ? end_trial(state, application)
                                                  : steer_started(state, application);
    case Stage::kSuspended:
      if (application.wanted->suspended) return {};
      return change(state, application, [&](ApplicationChange& edit) {
        edit.next.stage = Stage::kDue;
        edit.next.trial_began = state.now;
        edit.log("application.resumed", "");
      });
    case Stage::kFinished:
    case Stage::kFailed: break;
  }
  return {};
}

}  // namespace offergate
