#include <fmt/core.h>

#include <algorithm>

#include "application_facts.h"
#include "application_lineage.h"
#include "application_savepoints.h"
#include "application_versions.h"
#include "controllers.h"
#include "offergate/base/error.h"
#include "relaunch.h"

// What follows from a JobManager's report, and what it is told in return.
namespace offergate {
namespace {

constexpr Duration kMoveRetryAfter = 1min;

// Nothing can have run before the permission. Only a finish may be found on disk, by one that was told to
// look.
void check_order(const Application& application, const JobReport& report) {
  const JobStatus status = report.status;
  const bool may_have_finished =
      status == JobStatus::kFinished && application.run.number > 0 && application.deployed().keeps_state();
  if (application.run.may_run || status < JobStatus::kStarting || status > JobStatus::kFinished ||
      may_have_finished)
    return;
  refuse(Refusal::Kind::kConflict, "status: {} comes before the permission to run; report found first",
         kJobStatusNames.at(static_cast<size_t>(status)));
}

// A jar that differs from the version's own, of which there is no copy, is a version of its own.
void follow_jar(const State& state, const JobReport& report, ApplicationChange& change) {
  Versions& versions = change.next.versions;
  if (report.jar.empty()) return;
  if (const std::string known = versions.current().jar_digest;
      !known.empty() && known != report.jar && !versions.is_changing()) {
    set_outcome(versions, versions.deployed.number, VersionOutcome::kReplaced, "its jar has changed");
    if (!versions.is_on_trial()) versions.good = {};
    add_version(versions, versions.deployed.spec, "", state.now);
    versions.deployed = versions.wanted;
    set_outcome(versions, versions.deployed.number, VersionOutcome::kCurrent);
    change.log("application.jar_changed",
               fmt::format("the earlier jar is gone, so this one is version {}", versions.deployed.number));
  }
  if (versions.current().jar_digest.empty())
    versions.edit(versions.deployed.number, [&](Version& version) { version.jar_digest = report.jar; });
  const std::string changed = report.jar_at_source == report.jar ? "" : report.jar_at_source;
  if (std::exchange(versions.changed_jar, changed) != changed && !changed.empty())
    change.log("application.jar_changed",
               "the job runs on with the earlier jar; apply the application to try the new one");
}

void follow_operators(const JobReport& report, ApplicationChange& change) {
  Application& next = change.next;
  if (!report.operators.empty())
    next.versions.edit(next.versions.deployed.number,
                       [&](Version& version) { version.operators = report.operators; });
  // They are known once the job is submitted, which is before any task starts.
  if (report.job_id.empty() || !next.run.job_id.empty()) return;
  next.run.new_operators = report.new_operators;
  std::vector<std::string> parts;
  if (!report.new_operators.empty())
    parts.push_back("these start without state: " + join(report.new_operators, ", "));
  if (!report.dropped_operators.empty())
    parts.push_back("the state of these is dropped: " + join(report.dropped_operators, ", "));
  if (!parts.empty()) change.log("application.new_operators", join(parts, "; "), next.run.jobmanager);
}

// A driver without records tells only of its newest state.
CheckpointReport checkpoints_in(const JobReport& report, const Application& before, const Application& next,
                                Time now) {
  if (report.checkpoints || report.keeps_records) return report.checkpoints.value_or(CheckpointReport());
  const bool is_new =
      next.lineage.newest != before.lineage.newest && next.lineage.newest.run == next.run.number;
  CheckpointReport told{.completed = before.run.checkpoints.completed + (is_new ? 1 : 0),
                        .overdue_after = Duration::max()};
  if (told.completed > 0) told.since_last = is_new ? 0s : now - before.lineage.checkpointed_at;
  return told;
}

void follow_job(const State& state, const JobReport& report, const CheckpointReport& checkpoints,
                Application& next) {
  Run& run = next.run;
  const bool runs = report.status == JobStatus::kRunning;
  run.job_id = report.job_id;
  run.listens = report.listens || run.listens || runs;
  run.guards_rest = report.guards_rest;
  run.jobs = report.jobs;
  run.parallelism = runs ? report.parallelism : 0;
  if (report.checkpoints) run.is_batch = report.is_batch;
  if (checkpoints.completed > run.checkpoints.completed)
    next.lineage.checkpointed_at = state.now - checkpoints.since_last.value_or(0s);
  const bool is_off = report.checkpoints && checkpoints.overdue_after == 0s;
  const Duration without = std::min(report.running_for, checkpoints.since_last.value_or(Duration::max()));
  run.checkpoints = {checkpoints.completed, checkpoints.failed_in_a_row, checkpoints.last_error,
                     runs && checkpoints.overdue_after > 0s && without > checkpoints.overdue_after, is_off};
}

bool must_move(const State& state, const Application& application) {
  if (!application.deployed().keeps_state() || state.now - application.move_tried_at < kMoveRetryAfter)
    return false;
  const auto is_draining = [&](const auto& entry) { return state.book.must_be_left(*entry.second->agent); };
  return (std::ranges::any_of(jobmanagers_of(state, application).placed, is_draining) ||
          std::ranges::any_of(taskmanagers_of(state, application).placed, is_draining)) &&
         !waits_for_room(state, application, SavepointCause::kMove);
}

void become_stable(ApplicationChange& change) {
  Application& next = change.next;
  Versions& versions = next.versions;
  if (versions.is_on_trial())
    change.log("application.stable", fmt::format("version {}", versions.deployed.number));
  versions.good = versions.deployed;
  if (!versions.current().was_stable)
    versions.edit(versions.deployed.number, [](Version& version) { version.was_stable = true; });
  next.trial.setbacks = 0;
  // A batch job keeps nothing of its progress, so the time for which it ran ends no row of failures.
  if (next.run.is_batch) return;
  next.failures.in_a_row = next.failures.runs_in_a_row = 0;
  next.failures.last.clear();
}

void judge_stability(const JobReport& report, const CheckpointReport& checkpoints,
                     ApplicationChange& change) {
  Application& next = change.next;
  if (checkpoints.failed_in_a_row >= kMostSetbacks && next.versions.is_on_trial() && !pending_change(next))
    return change.roll_back(fmt::format("{} checkpoints in a row have failed: {}",
                                        checkpoints.failed_in_a_row, checkpoints.last_error));
  if (report.running_for < next.wanted().stable_after) return;
  const bool owes_checkpoint = next.deployed().keeps_state() && !next.run.checkpoints.is_off &&
                               !next.run.is_batch &&
                               checkpoints.since_last.value_or(Duration::max()) > report.running_for;
  next.heard.wants_checkpoint = owes_checkpoint && checkpoints.failed_in_a_row < kMostSetbacks;
  if (!owes_checkpoint) become_stable(change);
}

void follow_running(const State& state, const Application& before, ApplicationChange& change) {
  Application& next = change.next;
  if (before.heard.status != JobStatus::kRunning && (before.heard.at != Time() || !before.trial.has_run))
    change.log("application.running", next.run.job_id, next.run.jobmanager);
  next.up_at = state.now;
  next.trial.has_run = next.room.is_held = true;
  next.interruption.under_way.reset();
  next.room.keep_nothing();
  if (!next.is_being_preempted() && !std::exchange(next.interruption.preempted, "").empty())
    next.trial.began = state.now;
  if (pending_change(next) || !must_move(state, next)) return;
  next.interruption.wanted = SavepointCause::kMove;
  next.move_tried_at = state.now;
  change.log("application.moving", "one of its agents is drained, or about to go down for maintenance");
}

void follow_stop(ApplicationChange& change) {
  Application& next = change.next;
  const std::string& path = next.lineage.newest.path;
  next.versions.edit(next.versions.deployed.number, [&](Version& version) { version.savepoint = path; });
  change.log("application.stopped", "through Flink, with the savepoint " + path, next.run.jobmanager);
  if (pending_change(next)) return change.end_run_as_planned();
  change.end_run(Stage::kStopped, "its job was stopped through Flink");
}

void follow_finish(ApplicationChange& change) {
  Application& next = change.next;
  next.failures.last.clear();
  set_outcome(next.versions, next.versions.deployed.number, VersionOutcome::kFinished);
  change.log("application.finished", next.run.job_id, next.run.jobmanager);
  // A start from other state, asked for meanwhile, does not depend on how this run ended.
  const bool starts_again =
      is_fresh_start(next) || (next.lineage.request && next.lineage.request->after_run >= next.run.number);
  change.end_run(Stage::kFinished, "its application finished");
  if (starts_again) change.revive();
}

void follow_end_of_job(const JobReport& report, ApplicationChange& change) {
  switch (report.status) {
    case JobStatus::kStopped: return follow_stop(change);
    // To Flink, and so to a driver without records, a job that was stopped has finished.
    case JobStatus::kFinished:
      return report.newest.is_savepoint ? follow_stop(change) : follow_finish(change);
    case JobStatus::kFailed: return change.suffer(Setback::kJobFailed, report.message);
    case JobStatus::kCannotStart: return change.suffer(Setback::kCannotStart, report.message);
    case JobStatus::kStateLost: return change.suffer(Setback::kStateLost, report.message);
    case JobStatus::kAborted: return change.suffer(Setback::kAborted, report.message);
    default: return;
  }
}

void follow_permitted_run(const State& state, const Application& before, const JobReport& report,
                          ApplicationChange& change) {
  Application& next = change.next;
  const auto goes_on = [&] { return next.stage == Stage::kStarted; };
  follow_lineage(state, report, change);
  follow_jar(state, report, change);
  follow_operators(report, change);
  const CheckpointReport checkpoints = checkpoints_in(report, before, next, state.now);
  follow_job(state, report, checkpoints, next);
  std::erase_if(next.savepoints.to_dispose,
                [&](const std::string& path) { return contains(report.disposed, path); });
  if (report.savepoint) follow_savepoint(state, *report.savepoint, change);
  if (goes_on() && report.status <= JobStatus::kRunning)
    change.count_restarts(report.restarts,
                          report.last_exception.empty() ? report.message : report.last_exception);
  if (!goes_on() || report.status != JobStatus::kRunning) return;
  follow_running(state, before, change);
  judge_stability(report, checkpoints, change);
}

JobOrders orders_to_run(const State& state, const Application& application) {
  JobOrders orders{.action = JobOrders::Action::kRun,
                   .savepoint = application.savepoints.taking,
                   .native_savepoint = application.wanted().savepoints.native,
                   .wants_checkpoint = application.heard.wants_checkpoint,
                   .pool_changes = taskmanagers_of(state, application).changes};
  // A driver without records does not know which state refers to which.
  if (!application.heard.keeps_records || !application.deployed().keeps_state()) return orders;
  orders.dispose = application.savepoints.to_dispose;
  orders.keep_states = states_in_use(state, application);
  for (const auto& version : application.versions.history) {
    if (!version->jar_digest.empty() && !contains(orders.keep_jars, version->jar_digest))
      orders.keep_jars.push_back(version->jar_digest);
  }
  return orders;
}

}  // namespace

Steps follow_report(const State& state, const Application& application, const JobReport& report) {
  check_order(application, report);
  ApplicationChange change(state, application);
  Application& next = change.next;
  next.heard = {report.status, report.message, state.now, report.keeps_records};
  if (report.status == JobStatus::kClaiming) follow_claim_of_folder(state, report, change);
  if (report.status == JobStatus::kFound && !next.run.may_run && report.run > next.run.number)
    permit_run(state, report, change);
  if (next.run.may_run) follow_permitted_run(state, application, report, change);
  if (next.stage == Stage::kStarted) follow_end_of_job(report, change);
  return std::move(change).finish();
}

JobOrders orders_for(const State& state, const Application& application) {
  if (application.run.may_run) return orders_to_run(state, application);
  if (has_predecessors(state, application) || !application.heard.keeps_records) return {};
  const ApplicationSpec& spec = application.deployed();
  const Lineage& lineage = application.lineage;
  const bool must_claim = spec.keeps_state() && !lineage.holds(spec.state_dir);
  const Versions& versions = application.versions;
  return {.action = must_claim ? JobOrders::Action::kClaim : JobOrders::Action::kLook,
          .start = JobOrders::Start{
              .identity = application.identity,
              .version = *std::ranges::find(versions.history, versions.deployed.number, &Version::number),
              .lineage = lineage,
              .last_run = application.run.number,
              .forgets_jobs = !spec.is_session() &&
                              (spec.keeps_state() || !application.trial.has_run || lineage.request)}};
}

}  // namespace offergate
