#include <fmt/core.h>

#include "application_change.h"
#include "application_facts.h"
#include "application_versions.h"

// What follows when a run goes wrong: another try, a rollback, or the end.
namespace offergate {
namespace {

// A batch job that keeps failing on its input would repeat its side effects for ever.
constexpr int kRetriesOfBatchJob = 3;

bool is_out_of_retries(const Application& application) {
  const std::optional<int> retries = application.run.is_batch
                                         ? application.wanted().retries.value_or(kRetriesOfBatchJob)
                                         : application.wanted().retries;
  return retries && application.failures.in_a_row > *retries;
}

std::string without_retries(const Application& application, const std::string& cause) {
  return fmt::format("its retries are used up, at failure {} in a row: {}", application.failures.in_a_row,
                     cause);
}

}  // namespace

void ApplicationChange::count_failures(int count, const std::string& cause) {
  Failures& failures = next.failures;
  next.trial.setbacks += count;
  failures.in_a_row += count;
  failures.last_exception = cause;
  failures.recent.insert(failures.recent.end(), std::min(count, kMostSetbacks), state_.now);
  if (std::ssize(failures.recent) > kMostSetbacks)
    failures.recent.erase(failures.recent.begin(), failures.recent.end() - kMostSetbacks);
}

void ApplicationChange::fail(const std::string& cause) {
  const char* sequel = may_drop_request(next) ? "apply it again to start from the state that you named, or "
                                                "run `offergate restart {}` for its latest"
                                              : "apply it again or run `offergate restart {}`";
  next.failures.last =
      fmt::format("{}; mend the cause, then {}, with `--from PATH` or `--from empty` for other state", cause,
                  fmt::format(fmt::runtime(sequel), next.id()));
  set_outcome(next.versions, next.versions.deployed.number, VersionOutcome::kFailed, cause);
  log("application.failed", cause, next.run.jobmanager);
  end_run(Stage::kFailed, "its application failed");
}

void ApplicationChange::suffer(Setback setback, const std::string& cause) {
  const std::string worker = next.run.jobmanager;
  // A JobManager that dies while its job is being stopped has done what was asked.
  const bool was_leaving = pending_change(next).has_value();
  if (setback == Setback::kPortTaken) {
    next.trial.began = state_.now;
  } else {
    count_failures(1, cause);
  }
  if (!was_leaving && setback != Setback::kPortTaken) {
    const bool is_final_try = next.trial.setbacks >= kMostSetbacks;
    const bool cannot_start =
        setback == Setback::kCannotStart || (setback == Setback::kLaunchFailed && is_final_try);
    // An earlier version would run a job that has finished again.
    if (setback == Setback::kAborted) return fail(cause);
    if (next.versions.is_on_trial() &&
        (setback >= Setback::kJobFailed || is_final_try || is_out_of_retries(next)))
      return roll_back(cause);
    if (setback == Setback::kStateLost || (cannot_start && !next.trial.has_run))
      return fail(cause + "; no state was touched");
    if (is_out_of_retries(next)) return fail(without_retries(next, cause));
  }
  next.failures.last = cause;
  ++next.failures.restarts;
  if (was_leaving) next.interruption.under_way = pending_change(next);
  if (!was_leaving && !next.versions.is_on_trial()) next.interruption.under_way.reset();
  end_run(Stage::kDue, "its application starts again");
  if (!was_leaving)
    next.failures.retry_at = state_.now + state_.settings.backoff_after(++next.failures.runs_in_a_row);
  log("application.restarting", cause, worker);
}

void ApplicationChange::count_restarts(int restarts, const std::string& cause) {
  if (restarts <= next.run.restarts) return;
  const int count = restarts - std::exchange(next.run.restarts, restarts);
  count_failures(count, cause);
  next.failures.restarts += count;
  log("application.job_restarted", cause, next.run.jobmanager);
  if (pending_change(next)) return;
  if (next.versions.is_on_trial() && (next.trial.setbacks >= kMostSetbacks || is_out_of_retries(next)))
    return roll_back(cause);
  if (is_out_of_retries(next)) fail(without_retries(next, cause));
}

void ApplicationChange::roll_back(const std::string& cause) {
  Versions& versions = next.versions;
  const int failed = versions.deployed.number;
  // The earlier version goes on from its own state, unless a version without state has begun since.
  const bool has_begun_empty =
      next.wanted().upgrade == Upgrade::kStateless && versions.current().restored_from == "empty";
  const bool starts_afresh = has_begun_empty || !versions.good->keeps_state();
  ask_for(starts_afresh ? std::optional<std::string>("") : std::nullopt);
  next.lineage.fit = Fit::kKeep;
  end_run(Stage::kDue, "its application was rolled back");
  set_outcome(versions, failed, VersionOutcome::kRolledBack, cause);
  take_back(versions.good,
            fmt::format("version {} was rolled back to version {}: {}", failed, versions.good.number, cause));
  next.interruption.under_way = SavepointCause::kUpgrade;
  next.failures.retry_at = {};
}

void ApplicationChange::take_back(const NumberedSpec& earlier, const std::string& cause) {
  ApplicationSpec spec = *earlier.spec;
  spec.suspended = false;
  want_version(next.versions, earlier.number, std::make_shared<const ApplicationSpec>(std::move(spec)));
  ++next.spec_changes;
  next.trial.rollback_cause = cause;
  log("application.rolled_back", cause);
}

}  // namespace offergate
