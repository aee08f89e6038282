#include <fmt/core.h>

#include <algorithm>

#include "application_change.h"
#include "application_facts.h"
#include "controllers.h"

// What follows from a JobManager's report, and what it is told in return.
namespace offergate {
namespace {

// Those that a user asked for stay on disk when they leave the list.
constexpr size_t kMostSavepointsListed = 200;
constexpr Duration kMoveRetryAfter = 1min;

void note_state(Application& next, const StatePoint& state) {
  if (!state.path.empty() && state.is_later_than(next.latest)) next.latest = state;
}

// Once this is stored, the JobManager may start the job.
void begin_run(const State& state, const JobReport& report, ApplicationChange& change) {
  Application& next = change.next;
  next.may_run = true;
  next.taskmanagers_due = false;
  next.run = report.run;
  next.restored_from = name_of_state(report.origin.path);
  next.last_savepoint_at = state.now;
  const std::string& state_dir = next.deployed->state_dir;
  const bool is_asked = next.asked && report.origin.path == *next.asked;
  if (is_asked && next.asked_run == 0) next.asked_run = report.run;
  if (!is_asked) {
    change.ask_for(std::nullopt);
    next.latest = report.origin;
    next.latest_dir_run = report.run;
    // In another folder, only this run and later ones are ours.
    if (std::exchange(next.latest_dir, state_dir) != state_dir)
      next.latest = {report.origin.path, report.run};
  }
  const auto is_origin = [&](const Savepoint& savepoint) { return savepoint.path == report.origin.path; };
  if (!is_asked && report.origin.is_savepoint &&
      std::none_of(next.savepoints.begin(), next.savepoints.end(), is_origin))
    next.savepoints.push_back({++next.last_savepoint, SavepointCause::kFound, state.now, report.origin.path});
  change.log("application.started",
             fmt::format("run {} of version {} begins from {}", next.run, next.deployed.number,
                         report.origin.path.empty() ? "empty state" : report.origin.path),
             next.jobmanager);
}

// From here on, what was asked for is the line of state, and the earlier one is left behind.
void adopt_asked_state(ApplicationChange& change) {
  Application& next = change.next;
  if (!next.asked || next.asked_run == 0) return;
  next.latest = {*next.asked, next.asked_run};
  next.latest_dir = next.deployed->state_dir;
  next.latest_dir_run = next.run;
  change.ask_for(std::nullopt);
}

void prune_savepoints(Application& next) {
  std::vector<Savepoint>& all = next.savepoints;
  auto excess =
      std::count_if(all.begin(), all.end(), [](const Savepoint& one) { return is_automatic(one.cause); }) -
      next.wanted->savepoints.keep;
  const auto last_stop =
      std::find_if(all.rbegin(), all.rend(), [](const Savepoint& one) { return stops_job(one.cause); });
  const std::string before_trial = next.is_on_trial() && last_stop != all.rend() ? last_stop->path : "";
  std::erase_if(all, [&](const Savepoint& one) {
    const bool is_in_use =
        contains({next.restored_from, next.latest.path, next.asked.value_or(""), before_trial}, one.path);
    if (!is_automatic(one.cause) || excess-- <= 0 || is_in_use) return false;
    next.to_dispose.push_back(one.path);
    return true;
  });
  if (all.size() <= kMostSavepointsListed) return;
  all.erase(
      std::find_if(all.begin(), all.end(), [](const Savepoint& one) { return !is_automatic(one.cause); }));
}

void follow_failed_savepoint(SavepointCause cause, const std::string& error, ApplicationChange& change) {
  Application& next = change.next;
  next.savepoint_error = error;
  change.log("application.savepoint_failed", error, next.jobmanager);
  if (!stops_job(cause)) return;
  // Who asks for a restart wants one, and the latest checkpoint will do.
  if (std::exchange(next.restart_for, std::nullopt) == SavepointCause::kRestart ||
      cause == SavepointCause::kPreemption)
    return change.end_run_as_planned();
  if (cause <= SavepointCause::kSuspend && pending_change(next)) {
    change.take_back(
        next.deployed, false,
        fmt::format("the {} was called off, and version {} runs on, because its savepoint failed: {}",
                    cause == SavepointCause::kSuspend ? "suspension" : "upgrade", next.deployed.number,
                    error));
  }
}

void follow_savepoint(const State& state, const SavepointOutcome& outcome, ApplicationChange& change) {
  Application& next = change.next;
  if (!next.taking || next.taking->number != outcome.number) return;
  const SavepointCause cause = next.taking->cause;
  next.taking.reset();
  if (outcome.state.path.empty()) return follow_failed_savepoint(cause, outcome.error, change);
  next.savepoint_error.clear();
  next.savepoints.push_back({outcome.number, cause, state.now, outcome.state.path});
  note_state(next, outcome.state);
  prune_savepoints(next);
  change.log("application.savepoint", fmt::format("{} ({})", outcome.state.path, name_of(cause)),
             next.jobmanager);
  if (stops_job(cause)) change.end_run_as_planned();
}

bool must_move(const State& state, const Application& application) {
  if (!application.deployed->keeps_state() || state.now - application.move_tried_at < kMoveRetryAfter)
    return false;
  const auto is_draining = [&](const auto& entry) { return state.book.must_be_left(*entry.second->agent); };
  const WorkerSet& jobmanagers = jobmanagers_of(state, application).placed;
  const WorkerSet& taskmanagers = taskmanagers_of(state, application).placed;
  return std::any_of(jobmanagers.begin(), jobmanagers.end(), is_draining) ||
         std::any_of(taskmanagers.begin(), taskmanagers.end(), is_draining);
}

void follow_running(const State& state, const Application& before, const JobReport& report,
                    ApplicationChange& change) {
  Application& next = change.next;
  if (before.status != JobStatus::kRunning && (before.reported_at != Time() || !before.has_run))
    change.log("application.running", next.job_id, next.jobmanager);
  // Flink's high availability may have had later state than the gateway knew.
  next.restored_from = name_of_state(report.origin.path);
  next.has_run = next.holds_room = true;
  next.is_upgrading = false;
  next.kept_agents.clear();
  if (next.leaves_by == Time() && !std::exchange(next.preempted, "").empty()) next.trial_began = state.now;
  if (report.running_for >= next.wanted->stable_after) {
    if (next.is_on_trial()) change.log("application.stable", fmt::format("version {}", next.deployed.number));
    next.good = next.deployed;
    next.setbacks = next.failures = 0;
    next.last_failure.clear();
  }
  if (pending_change(next) || !must_move(state, next)) return;
  next.restart_for = SavepointCause::kMove;
  next.move_tried_at = state.now;
  change.log("application.moving", "one of its agents is drained, or about to go down for maintenance");
}

}  // namespace

Steps follow_report(const State& state, const Application& application, const JobReport& report) {
  ApplicationChange change(state, application);
  Application& next = change.next;
  next.status = report.status;
  next.status_message = report.message;
  next.reported_at = state.now;
  if (!next.may_run && report.run > next.run) begin_run(state, report, change);
  if (next.may_run) {
    next.job_id = report.job_id;
    const bool has_worked = report.status == JobStatus::kRunning || !report.newest.path.empty() ||
                            report.status == JobStatus::kFinished;
    if (has_worked && next.asked_run != 0) adopt_asked_state(change);
    note_state(next, report.newest);
    std::erase_if(next.to_dispose, [&](const std::string& path) { return contains(report.disposed, path); });
    if (report.savepoint) follow_savepoint(state, *report.savepoint, change);
  }
  if (next.stage == Stage::kStarted && report.status < JobStatus::kFinished)
    change.count_restarts(report.restarts, report.message);
  if (next.stage != Stage::kStarted) return std::move(change).finish();

  switch (report.status) {
    case JobStatus::kRunning:
      if (next.may_run) follow_running(state, application, report, change);
      break;
    case JobStatus::kFinished:
      next.last_failure.clear();
      change.log("application.finished", next.job_id, next.jobmanager);
      change.end_run(Stage::kFinished, "its application finished");
      break;
    case JobStatus::kFailed: change.suffer(Setback::kJobFailed, report.message); break;
    case JobStatus::kCannotStart: change.suffer(Setback::kCannotStart, report.message); break;
    case JobStatus::kStateLost: change.suffer(Setback::kStateLost, report.message); break;
    case JobStatus::kAsking:
    case JobStatus::kFound:
    case JobStatus::kStarting: break;
  }
  return std::move(change).finish();
}

JobOrders orders_for(const State& state, const Application& application) {
  if (application.may_run) {
    return {.action = JobOrders::Action::kRun,
            .savepoint = application.taking,
            .native_savepoint = application.wanted->savepoints.native,
            .dispose = application.to_dispose,
            .pool_changes = state.records.find_pool(taskmanager_pool_id(application.id()))->changes};
  }
  if (has_predecessors(state, application)) return {};
  const ApplicationSpec& spec = *application.deployed.spec;
  JobOrders orders{.action = JobOrders::Action::kLook,
                   .spec = application.deployed.spec,
                   .known = application.latest,
                   .look_in = application.latest_dir,
                   .last_run = application.run,
                   .expected_run = application.asked ? application.asked_run : application.latest_dir_run,
                   .forgets_jobs = !spec.is_session() && (spec.keeps_state() || !application.has_run)};
  if (application.latest_dir.empty() && application.latest.path.empty())
    orders.known.path = first_savepoint(spec);
  if (!application.asked) return orders;
  orders.known = {*application.asked, application.asked_run};
  orders.look_in = spec.state_dir;
  orders.is_exact = application.asked_run == 0;
  orders.forgets_jobs = !spec.is_session();
  return orders;
}

}  // namespace offergate
