#include "application_lineage.h"

#include <fmt/core.h>

#include "application_facts.h"

namespace offergate {
namespace {

// One whose JobManager is about to claim it counts too, since that may have looked before this claim was
// written.
bool uses(const Application& application, const std::string& state_dir) {
  return application.lineage.holds(state_dir) ||
         (application.stage == Stage::kStarted && application.deployed().state_dir == state_dir);
}

bool is_rival(const Application& other, const JobReport& report) {
  const auto is_its_claim = [&](const FolderClaim& claim) {
    return claim.identity == other.identity && uses(other, claim.state_dir);
  };
  // The released main left no name in a folder, but its job ids and savepoints are unique.
  const auto is_its_mark = [&](const std::string& mark) {
    return mark == other.run.job_id || other.lineage.newest.path.find("/" + mark) != std::string::npos;
  };
  return std::ranges::any_of(report.rivals, is_its_claim) ||
         (other.lineage.is_unrecorded && std::ranges::any_of(report.marks, is_its_mark));
}

void note_savepoint_found(const State& state, const StatePoint& point, Savepoints& savepoints) {
  if (!point.is_savepoint ||
      std::ranges::find(savepoints.taken, point.path, &Savepoint::path) != savepoints.taken.end())
    return;
  savepoints.taken.push_back({++savepoints.last_number, SavepointCause::kFound, state.now, point.path});
}

void begin_line(const JobReport& report, Application& next) {
  Lineage& lineage = next.lineage;
  lineage.dir = next.deployed().keeps_state() ? next.deployed().state_dir : "";
  lineage.run = next.run.number;
  lineage.origin = report.origin.path;
  lineage.is_unrecorded = !report.keeps_records;
  // An origin is older than any state of this run, whichever run or application wrote it.
  lineage.newest = report.origin;
  lineage.newest.run = std::min(report.origin.run, lineage.run - 1);
  lineage.other_dirs.clear();
  if (lineage.request && lineage.request->after_run < lineage.run) {
    lineage.request.reset();
    lineage.written_by = 0;
  }
  if (lineage.fit == Fit::kKeep && !next.versions.is_changing()) lineage.fit = Fit::kReport;
  next.versions.edit(next.versions.deployed.number, [&](Version& version) {
    if (version.restored_from.empty()) version.restored_from = name_of_state(report.origin.path);
  });
}

}  // namespace

const Application* user_of_folder(const State& state, const std::string& state_dir,
                                  const std::string& other_than) {
  for (const auto& [id, application] : state.applications.all()) {
    const Versions& versions = application.versions;
    if (id == other_than) continue;
    if (folders_overlap(state_dir, application.lineage.dir)) return &application;
    for (const NumberedSpec* numbered : {&versions.wanted, &versions.deployed, &versions.good}) {
      if (numbered->spec && folders_overlap(state_dir, numbered->spec->state_dir)) return &application;
    }
  }
  return nullptr;
}

void follow_claim_of_folder(const State& state, const JobReport& report, ApplicationChange& change) {
  Application& next = change.next;
  const std::string state_dir = next.deployed().state_dir;
  if (next.lineage.holds(state_dir)) return;
  for (const auto& [id, other] : state.applications.all()) {
    if (id == next.id() || !is_rival(other, report)) continue;
    return change.suffer(
        Setback::kCannotStart,
        fmt::format("application {} keeps its state in {}, under another path; give each its own state_dir",
                    quote(id), state_dir));
  }
  next.lineage.other_dirs.push_back(state_dir);
}

void permit_run(const State& state, const JobReport& report, ApplicationChange& change) {
  Application& next = change.next;
  next.run.may_run = true;
  next.run.number = report.run;
  next.room.taskmanagers_due = false;
  next.savepoints.last_try_at = state.now;
  const bool was_named = (next.lineage.request && next.lineage.request->path == report.origin.path) ||
                         first_savepoint(next.deployed()) == report.origin.path ||
                         next.lineage.origin == report.origin.path;
  if (!was_named) note_savepoint_found(state, report.origin, next.savepoints);
  change.log("application.started",
             fmt::format("run {} of version {} begins from {}", report.run, next.versions.deployed.number,
                         report.origin.path.empty() ? "empty state" : report.origin.path),
             next.run.jobmanager);
}

void follow_lineage(const State& state, const JobReport& report, ApplicationChange& change) {
  Application& next = change.next;
  Lineage& lineage = next.lineage;
  // The program's code, or Flink's high availability, may have had state that the JobManager did not look
  // for.
  next.run.restored_from = name_of_state(report.origin.path);
  // A driver without records cannot tell when its first task starts.
  if (lineage.run < next.run.number && (report.has_begun || !report.keeps_records)) begin_line(report, next);
  const StatePoint& newest = report.newest;
  // Such a driver also takes its origin for a checkpoint of its own.
  if (lineage.run != next.run.number || newest.path.empty() || newest.path == lineage.origin) return;
  // A stop is the run's last word, even if a checkpoint has overtaken its savepoint.
  const bool has_stopped =
      lineage.newest.is_savepoint && lineage.newest.run == lineage.run && report.keeps_records;
  if (has_stopped || (!newest.is_savepoint && !newest.is_later_than(lineage.newest))) return;
  lineage.newest = newest;
  lineage.written_by = next.versions.deployed.number;
  if (!next.versions.is_changing()) lineage.fit = Fit::kReport;
  if (newest.is_savepoint && !next.savepoints.is_stopping_job())
    note_savepoint_found(state, newest, next.savepoints);
}

}  // namespace offergate
