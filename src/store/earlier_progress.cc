#include "earlier_progress.h"

#include <map>

#include "record_json.h"

namespace offergate {
namespace {

template <typename Value>
Value member(const Json& progress, const char* name) {
  Value value{};
  record_json::read(progress.at(name), value);
  return value;
}

auto reader_of(const Json& progress) {
  return [&progress](const char* name, auto& value) { record_json::read(progress.at(name), value); };
}

void read_parts(const Json& progress, ApplicationRecord& application) {
  const auto read = reader_of(progress);
  read("owner", application.owner);
  read("created_at", application.created_at);
  read("spec_changes", application.spec_changes);
  read("stage", application.stage);
  read("wanted", application.versions.wanted.number);
  read("deployed", application.versions.deployed.number);
  read("good", application.versions.good.number);
  read("last_version", application.versions.last_number);
  read("jobmanager", application.run.jobmanager);
  read("may_run", application.run.may_run);
  read("run", application.run.number);
  read("job_id", application.run.job_id);
  read("restored_from", application.run.restored_from);
  read("job_restarts", application.run.restarts);
  read("trial_began", application.trial.began);
  read("has_run", application.trial.has_run);
  read("setbacks", application.trial.setbacks);
  read("rollback_cause", application.trial.rollback_cause);
  read("failures", application.failures.in_a_row);
  read("failures", application.failures.runs_in_a_row);
  read("last_failure", application.failures.last);
  read("retry_at", application.failures.retry_at);
  read("savepoints", application.savepoints.taken);
  read("taking", application.savepoints.taking);
  read("last_savepoint", application.savepoints.last_number);
  read("last_savepoint_at", application.savepoints.last_try_at);
  read("savepoint_error", application.savepoints.error);
  read("to_dispose", application.savepoints.to_dispose);
  read("restart_for", application.interruption.wanted);
  // The grace starts again with the gateway, so any time will do.
  read("leaves_by", application.interruption.preempted_at);
  read("preempted", application.interruption.preempted);
  read("holds_room", application.room.is_held);
  read("kept_agents", application.room.kept_agents);
  read("kept_since", application.room.kept_since);
  read("taskmanagers", application.room.taskmanagers);
  read("taskmanagers_due", application.room.taskmanagers_due);
  if (member<bool>(progress, "is_upgrading")) application.interruption.under_way = SavepointCause::kUpgrade;
}

// Those releases knew no more of a run than that it might start, so each such run counts as begun.
Lineage lineage_of(const Json& progress, const ApplicationRecord& application) {
  Lineage lineage{.dir = member<std::string>(progress, "latest_dir"),
                  .run = member<int64_t>(progress, "latest_dir_run"),
                  .is_unrecorded = true,
                  .newest = member<StatePoint>(progress, "latest")};
  const Run& run = application.run;
  const std::string origin = run.restored_from == "empty" ? "" : run.restored_from;
  lineage.origin = run.number == lineage.run ? origin : lineage.newest.path;
  const auto asked = member<std::optional<std::string>>(progress, "asked");
  if (asked && member<int64_t>(progress, "asked_run") == 0) {
    lineage.request = {*asked, run.number};
  } else if (asked) {
    lineage = {.dir = application.deployed().state_dir,
               .run = run.number,
               .origin = origin,
               .is_unrecorded = true,
               .newest = {origin}};
  }
  if (application.deployed().is_session()) lineage.dir.clear();
  return lineage;
}

void make_history(ApplicationRecord& application) {
  Versions& versions = application.versions;
  std::map<int, Version> history;
  const auto add = [&](const NumberedSpec& numbered, VersionOutcome outcome) -> Version& {
    Version& version = history[numbered.number];
    std::tie(version.number, version.spec, version.outcome) =
        std::tie(numbered.number, numbered.spec, outcome);
    version.created_at = application.created_at;
    return version;
  };
  add(versions.wanted, VersionOutcome::kPending);
  if (versions.good.number != 0) add(versions.good, VersionOutcome::kReplaced).was_stable = true;
  add(versions.deployed, application.stage == Stage::kFailed     ? VersionOutcome::kFailed
                         : application.stage == Stage::kFinished ? VersionOutcome::kFinished
                                                                 : VersionOutcome::kCurrent)
      .restored_from = application.run.restored_from;
  int before = 0;
  for (auto& [number, version] : history) {
    version.based_on = std::exchange(before, number);
    versions.history.push_back(std::make_shared<const Version>(std::move(version)));
  }
}

// They took a job that was stopped through Flink for a finished one. Its savepoint was in no list.
bool was_stopped_through_flink(const ApplicationRecord& application) {
  const StatePoint& newest = application.lineage.newest;
  const std::vector<Savepoint>& taken = application.savepoints.taken;
  return application.stage == Stage::kFinished && newest.is_savepoint &&
         newest.run == application.run.number &&
         std::ranges::find(taken, newest.path, &Savepoint::path) == taken.end();
}

}  // namespace

void read_earlier_progress(const Json& progress, ApplicationRecord& application) {
  read_parts(progress, application);
  application.identity =
      fmt::format("{}-{:x}", application.id(), application.created_at.time_since_epoch().count());
  // Only Flink's high availability can bring back jobs that have no state_dir, and it knows them by this
  // name.
  application.cluster_name = application.deployed().keeps_state() ? application.identity : application.id();
  application.run.listens = application.run.may_run;
  application.lineage = lineage_of(progress, application);
  if (was_stopped_through_flink(application)) application.stage = Stage::kStopped;
  make_history(application);
}

}  // namespace offergate
