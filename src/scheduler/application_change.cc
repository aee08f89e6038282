#include "application_change.h"

#include <fmt/core.h>

#include "application_facts.h"
#include "application_room.h"
#include "application_stages.h"
#include "application_versions.h"
#include "controllers.h"

namespace offergate {

void ApplicationChange::set_pool_specs() {
  const Pool& jobmanagers = jobmanagers_of(state_, next);
  const Pool& taskmanagers = taskmanagers_of(state_, next);
  const auto [jobmanager, taskmanager] = compile_pools(state_, next);
  steps.emplace_back(step::SetSpec{&jobmanagers, jobmanager});
  steps.emplace_back(step::SetSpec{&taskmanagers, taskmanager});
  next.room.taskmanagers = taskmanagers_after_change(state_, next, *taskmanager, next.room.taskmanagers);
}

void ApplicationChange::deploy() {
  // What it has borrowed does not become firm by being kept.
  if (next.deployed().preemptible && !next.wanted().preemptible) next.room.keep_nothing();
  set_pool_specs();
  Versions& versions = next.versions;
  if (is_fresh_start(next) && !next.lineage.request) ask_for("");
  if (versions.current().outcome == VersionOutcome::kCurrent)
    set_outcome(versions, versions.deployed.number,
                versions.wanted.number < versions.deployed.number ? VersionOutcome::kRolledBack
                                                                  : VersionOutcome::kReplaced);
  // A version that was replaced before it was stable is still better than none.
  const bool has_kept_state = !next.deployed().keeps_state() || next.lineage.newest.run == next.run.number;
  if (next.trial.has_run && ((next.trial.setbacks == 0 && has_kept_state) || versions.good.number == 0) &&
      versions.current().outcome == VersionOutcome::kReplaced)
    versions.good = versions.deployed;
  versions.deployed = versions.wanted;
  versions.changed_jar.clear();
  versions.edit(versions.deployed.number, [](Version& version) {
    version.outcome = VersionOutcome::kCurrent;
    version.restored_from.clear();
  });
  next.trial = {.began = state_.now, .rollback_cause = next.trial.rollback_cause};
  next.failures = {.restarts = next.failures.restarts,
                   .last_exception = next.failures.last_exception,
                   .announced = next.failures.announced};
  next.run.new_operators.clear();
  next.room.kept_since = state_.now;
  log("application.deployed", fmt::format("version {}", versions.deployed.number));
}

void ApplicationChange::start_run() {
  // The pools' new specs come first, so that the next step sees them.
  if (next.versions.is_changing()) return deploy();
  const Pool& jobmanagers = jobmanagers_of(state_, next);
  if (next.failures.runs_in_a_row == 0) {
    for (const Pool* pool : {&jobmanagers, &taskmanagers_of(state_, next)})
      steps.emplace_back(edit(*pool, forgive));
  }
  move_to(Stage::kStarted, next);
  set_outcome(next.versions, next.versions.deployed.number, VersionOutcome::kCurrent);
  next.interruption.wanted.reset();
  next.run = {.number = next.run.number,
              .restored_from = next.run.restored_from,
              .is_batch = next.run.is_batch,
              .jobs = 0,
              .new_operators = next.run.new_operators};
  next.room.taskmanagers_due = next.failures.runs_in_a_row <= 1;
  steps.emplace_back(step::AddWorkers{&jobmanagers, 1});
}

void ApplicationChange::end_run(Stage stage, const std::string& why) {
  const Pool& taskmanagers = taskmanagers_of(state_, next);
  const bool is_preempted = next.is_being_preempted();
  Room& room = next.room;
  Interruption& interruption = next.interruption;
  // A job that keeps failing would otherwise keep room for ever.
  const bool ran = std::exchange(room.is_held, false) &&
                   (next.failures.runs_in_a_row < kMostSetbacks || pending_change(next));
  for (const Pool* pool : {&jobmanagers_of(state_, next), &taskmanagers}) {
    stop_all(pool->pending, EndReason::kApplication, why, steps);
    stop_all(pool->placed, is_preempted ? EndReason::kPreempted : EndReason::kApplication,
             is_preempted ? interruption.preempted : why, steps);
  }
  if (ran) note_room_of_run(state_, next);
  if (stage != Stage::kDue || is_preempted) room.keep_nothing();
  room.taskmanagers_due = false;

  if (stage != Stage::kDue) interruption.preempted.clear();
  if (stage != Stage::kDue || is_preempted) interruption.under_way.reset();
  interruption.preempted_at = {};
  next.is_forced = false;
  next.move_tried_at = {};
  if (next.savepoints.taking && !next.savepoints.is_stopping_job())
    next.savepoints.error = "the JobManager ended before it answered";
  next.savepoints.taking.reset();

  move_to(stage, next);
  next.run.jobmanager.clear();
  next.run.may_run = next.run.listens = next.run.checkpoints.is_overdue = false;
  if (stage != Stage::kDue && stage != Stage::kFailed) next.run.checkpoints.failed_in_a_row = 0;
  next.run.jobs = next.run.parallelism = 0;
  next.heard = {};
}

void ApplicationChange::end_run_as_planned() {
  const SavepointCause cause = pending_change(next).value_or(SavepointCause::kRestart);
  if (next.interruption.under_way || next.trial.has_run) next.interruption.under_way = cause;
  next.failures.retry_at = {};
  end_run(Stage::kDue, fmt::format("its application was stopped ({})", name_of(cause)));
}

void ApplicationChange::suspend() {
  if (suspends_without_state(next)) ask_for("");
  end_run(Stage::kSuspended, "");
  log("application.suspended", "");
}

void ApplicationChange::revive() {
  if (next.stage == Stage::kFinished) {
    // No rollback may run the finished job again.
    next.versions.good = {};
    next.trial.has_run = false;
  }
  move_to(Stage::kDue, next);
  next.failures.last.clear();
  next.trial.setbacks = next.failures.in_a_row = next.failures.runs_in_a_row = 0;
  next.trial.began = next.up_at = state_.now;
}

void ApplicationChange::preempt(const std::string& why) {
  next.interruption.preempted_at = state_.now;
  next.interruption.preempted = why;
  log("application.preempted", why);
}

void ApplicationChange::ask_for(std::optional<std::string> path) {
  next.lineage.request.reset();
  if (path) next.lineage.request = {std::move(*path), next.run.number};
}

void ApplicationChange::order_savepoint(SavepointCause cause) {
  next.savepoints.taking = Savepoint{++next.savepoints.last_number, cause, state_.now};
  next.savepoints.last_try_at = state_.now;
}

void ApplicationChange::log(std::string_view type, std::string message, const std::string& worker,
                            const std::string& actor) {
  steps.emplace_back(step::Log{std::string(type), next.id(), std::move(message), worker, actor});
}

Steps ApplicationChange::finish() && {
  steps.emplace_back(step::SaveApplication{std::make_shared<Application>(std::move(next))});
  return std::move(steps);
}

}  // namespace offergate
