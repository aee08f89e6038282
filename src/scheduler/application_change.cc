#include "application_change.h"

#include <fmt/core.h>

#include "application_facts.h"
#include "controllers.h"
#include "offergate/base/error.h"

namespace offergate {
namespace {

constexpr int kMostSetbacks = 3;

// What was admitted once must deploy, even if this release would refuse it. Its pool then says why it waits.
CompiledSpecPtr compile_pool(const State& state, const ApplicationSpec& spec, const Pool& present,
                             PoolSpec (*pool_of)(const ApplicationSpec&)) {
  try {
    return compile_stored_spec(std::make_shared<const PoolSpec>(pool_of(spec)),
                               state.settings.admission.steps);
  } catch (const Refusal& refusal) {
    return std::make_shared<const CompiledSpec>(CompiledSpec{.spec = present.spec, .fault = refusal.what()});
  }
}

}  // namespace

void ApplicationChange::deploy() {
  const Pool& jobmanagers = jobmanagers_of(state_, next);
  const Pool& taskmanagers = taskmanagers_of(state_, next);
  const CompiledSpecPtr taskmanager = compile_pool(state_, *next.wanted.spec, taskmanagers, taskmanager_pool);
  steps.emplace_back(
      step::SetSpec{&jobmanagers, compile_pool(state_, *next.wanted.spec, jobmanagers, jobmanager_pool)});
  steps.emplace_back(step::SetSpec{&taskmanagers, taskmanager});

  // A job that did not follow the parallelism before sets its own.
  const int needed = taskmanagers_needed(*next.wanted.spec, *taskmanager);
  const bool follows = next.taskmanagers == taskmanagers_needed(*next.deployed.spec, *taskmanagers.compiled);
  next.taskmanagers = follows ? needed : std::min(next.taskmanagers, needed);
  // A version that was replaced before it was stable is still better than none.
  if (next.has_run && (next.setbacks == 0 || next.good.number == 0)) next.good = next.deployed;
  // Until a job has run, the savepoint that it is to begin from can be corrected.
  if (next.good.number == 0 && next.latest.checkpoint == 0 &&
      first_savepoint(*next.wanted.spec) != first_savepoint(*next.deployed.spec)) {
    next.latest = {};
    next.latest_dir.clear();
  }
  next.deployed = next.wanted;
  next.has_run = false;
  next.setbacks = next.failures = 0;
  next.trial_began = next.kept_since = state_.now;
  next.last_failure.clear();
  log("application.deployed", fmt::format("version {}", next.deployed.number));
}

void ApplicationChange::start_run() {
  // The pools' new specs come first, so that the next step sees them.
  if (next.wanted.number != next.deployed.number) return deploy();
  const Pool& jobmanagers = jobmanagers_of(state_, next);
  if (next.failures == 0) {
    for (const Pool* pool : {&jobmanagers, &taskmanagers_of(state_, next)})
      steps.emplace_back(edit(*pool, forgive));
  }
  next.stage = Stage::kStarted;
  next.restart_for.reset();
  next.job_id.clear();
  next.job_restarts = 0;
  next.taskmanagers_due = next.failures <= 1;
  steps.emplace_back(step::AddWorkers{&jobmanagers, 1});
}

void ApplicationChange::end_run(Stage stage, const std::string& why) {
  const Pool& taskmanagers = taskmanagers_of(state_, next);
  const bool is_preempted = next.leaves_by != Time();
  std::set<std::string> agents(next.kept_agents.begin(), next.kept_agents.end());
  // A job that keeps failing would otherwise close agents for ever.
  const bool ran =
      std::exchange(next.holds_room, false) && (next.failures < kMostSetbacks || pending_change(next));
  for (const Pool* pool : {&jobmanagers_of(state_, next), &taskmanagers}) {
    stop_all(pool->pending, EndReason::kApplication, why, steps);
    stop_all(pool->placed, is_preempted ? EndReason::kPreempted : EndReason::kApplication,
             is_preempted ? next.preempted : why, steps);
    for (const auto& [serial, worker] : pool->placed) {
      if (ran) agents.insert(worker->agent->id);
    }
  }
  if (const Worker* ended = state_.records.find_worker(next.jobmanager);
      ran && ended != nullptr && ended->agent)
    agents.insert(ended->agent->id);
  if (ran) std::tie(next.taskmanagers, next.kept_since) = std::tuple(taskmanagers.active(), state_.now);
  if (stage != Stage::kDue || is_preempted) agents.clear();
  if (stage != Stage::kDue) next.preempted.clear();
  next.leaves_by = {};
  next.kept_agents.assign(agents.begin(), agents.end());

  if (next.taking && !stops_job(next.taking->cause))
    next.savepoint_error = "the JobManager ended before it answered";
  next.taking.reset();
  next.stage = stage;
  next.is_upgrading = next.is_upgrading && stage == Stage::kDue && !is_preempted;
  next.jobmanager.clear();
  next.may_run = next.taskmanagers_due = false;
  next.status = JobStatus::kAsking;
  next.reported_at = {};
}

void ApplicationChange::end_run_as_planned() {
  const SavepointCause cause = pending_change(next).value_or(SavepointCause::kRestart);
  next.is_upgrading = next.is_upgrading || next.has_run;
  next.retry_at = {};
  end_run(Stage::kDue, fmt::format("its application was stopped ({})", name_of(cause)));
}

void ApplicationChange::preempt(const std::string& why) {
  next.leaves_by = state_.now + state_.settings.grace_of(*taskmanagers_of(state_, next).spec);
  next.preempted = why;
  log("application.preempted", why);
}

void ApplicationChange::suffer(Setback setback, const std::string& cause) {
  const std::string worker = next.jobmanager;
  // A JobManager that dies while its job is being stopped has done what was asked.
  const bool was_leaving = pending_change(next).has_value();
  const bool is_final_try = ++next.setbacks >= kMostSetbacks;
  const bool is_decisive = setback >= Setback::kJobFailed || is_final_try;
  if (next.is_on_trial() && is_decisive && !was_leaving) return roll_back(cause);

  next.last_failure = cause;
  const bool cannot_start =
      setback == Setback::kCannotStart || (setback == Setback::kLaunchFailed && is_final_try);
  if (!was_leaving && (setback == Setback::kStateLost || (cannot_start && !next.has_run))) {
    if (next.asked && !next.asked->empty()) ask_for(std::nullopt);
    next.last_failure += fmt::format(
        R"(; no state was touched; mend the cause, then PUT the application or POST /v1/applications/{}/restart, with {{"from": PATH}} or {{"from": "empty"}} for other state)",
        next.id());
    log("application.failed", cause, worker);
    return end_run(Stage::kFailed, "its application failed");
  }
  next.is_upgrading = was_leaving || (next.is_upgrading && next.is_on_trial());
  end_run(Stage::kDue, "its application starts again");
  if (!was_leaving) next.retry_at = state_.now + state_.settings.backoff_after(++next.failures);
  log("application.restarting", cause, worker);
}

void ApplicationChange::count_restarts(int restarts, const std::string& cause) {
  if (restarts <= next.job_restarts) return;
  next.setbacks += restarts - std::exchange(next.job_restarts, restarts);
  if (next.is_on_trial() && next.setbacks >= kMostSetbacks && !pending_change(next)) roll_back(cause);
}

void ApplicationChange::roll_back(const std::string& cause) {
  const int failed = next.deployed.number;
  // The earlier version goes on from its own state, unless a version without state has run since.
  const bool starts_afresh =
      next.wanted->upgrade == Upgrade::kStateless && (next.has_run || !next.good->keeps_state());
  ask_for(starts_afresh ? std::optional<std::string>("") : std::nullopt);
  end_run(Stage::kDue, "its application was rolled back");
  take_back(next.good, false,
            fmt::format("version {} was rolled back to version {}: {}", failed, next.good.number, cause));
  next.has_run = false;
  next.is_upgrading = true;
  next.retry_at = {};
}

void ApplicationChange::take_back(const NumberedSpec& earlier, bool suspended, const std::string& cause) {
  ApplicationSpec spec = *earlier.spec;
  spec.suspended = suspended;
  next.wanted = {earlier.number, std::make_shared<const ApplicationSpec>(std::move(spec))};
  ++next.spec_changes;
  next.rolled_back = true;
  next.rollback_cause = cause;
  log("application.rolled_back", cause);
}

void ApplicationChange::ask_for(std::optional<std::string> path) {
  next.asked = std::move(path);
  next.asked_run = 0;
}

void ApplicationChange::order_savepoint(SavepointCause cause) {
  next.taking = Savepoint{++next.last_savepoint, cause, state_.now};
  next.last_savepoint_at = state_.now;
}

void ApplicationChange::log(std::string_view type, std::string message, const std::string& worker) {
  steps.emplace_back(step::Log{std::string(type), next.id(), std::move(message), worker});
}

Steps ApplicationChange::finish() && {
  steps.emplace_back(step::SaveApplication{std::make_shared<Application>(std::move(next))});
  return std::move(steps);
}

}  // namespace offergate
