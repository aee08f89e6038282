#include "application_savepoints.h"

#include <fmt/core.h>

#include "application_facts.h"
#include "application_versions.h"

namespace offergate {
namespace {

// Those that a user asked for stay on disk when they leave the list.
constexpr size_t kMostSavepointsListed = 200;

void add_origins(const Application& application, std::vector<std::string>& paths) {
  const Lineage& lineage = application.lineage;
  paths.insert(paths.end(), {lineage.origin, lineage.newest.path, application.run.restored_from});
  if (lineage.request) paths.push_back(lineage.request->path);
  if (lineage.run == 0) paths.push_back(first_savepoint(application.wanted()));
}

void dispose(const std::string& path, Application& next) {
  next.savepoints.to_dispose.push_back(path);
  for (size_t i = 0; i < next.versions.history.size(); ++i) {
    if (const Version& version = *next.versions.history[i]; version.savepoint == path)
      next.versions.edit(version.number, [](Version& edited) { edited.savepoint.clear(); });
  }
}

void prune_savepoints(const State& state, Application& next) {
  std::vector<Savepoint>& all = next.savepoints.taken;
  auto excess = std::ranges::count_if(all, is_automatic, &Savepoint::cause) - next.wanted().savepoints.keep;
  const std::vector<std::string> in_use =
      excess > 0 ? states_in_use(state, next) : std::vector<std::string>();
  std::erase_if(all, [&](const Savepoint& one) {
    if (!is_automatic(one.cause) || excess-- <= 0 || contains(in_use, one.path)) return false;
    dispose(one.path, next);
    return true;
  });
  if (all.size() <= kMostSavepointsListed) return;
  const auto oldest = std::ranges::find_if_not(all, is_automatic, &Savepoint::cause);
  if (oldest != all.end()) all.erase(oldest);
}

void call_off(SavepointCause cause, const std::string& error, ApplicationChange& change) {
  Application& next = change.next;
  Versions& versions = next.versions;
  if (versions.is_changing()) {
    set_outcome(versions, versions.wanted.number, VersionOutcome::kCalledOff, error);
    change.ask_for(std::nullopt);
    next.lineage.fit = Fit::kReport;
  }
  change.take_back(
      versions.deployed,
      fmt::format("the {} was called off, and version {} runs on, because its savepoint failed: {}",
                  cause == SavepointCause::kSuspend ? "suspension" : "upgrade", versions.deployed.number,
                  error));
}

void follow_failed_savepoint(SavepointCause cause, const std::string& error, ApplicationChange& change) {
  Application& next = change.next;
  next.savepoints.error = error;
  change.log("application.savepoint_failed", error, next.run.jobmanager);
  // A deletion that came meanwhile has a try of its own.
  if (!stops_job(cause) || (next.is_being_deleted() && cause != SavepointCause::kDelete)) return;
  // Who asks for a restart wants one, and the latest checkpoint will do.
  if (std::exchange(next.interruption.wanted, std::nullopt) == SavepointCause::kRestart ||
      cause == SavepointCause::kPreemption)
    return change.end_run_as_planned();
  if (cause <= SavepointCause::kSuspend && pending_change(next)) call_off(cause, error, change);
}

}  // namespace

void follow_savepoint(const State& state, const SavepointOutcome& outcome, ApplicationChange& change) {
  Application& next = change.next;
  Savepoints& savepoints = next.savepoints;
  if (!savepoints.taking || savepoints.taking->number != outcome.number) return;
  const SavepointCause cause = savepoints.taking->cause;
  const std::string& path = outcome.state.path;
  savepoints.taking.reset();
  if (path.empty()) return follow_failed_savepoint(cause, outcome.error, change);
  savepoints.error.clear();
  savepoints.taken.push_back({outcome.number, cause, state.now, path});
  // Any other savepoint has committed no output, so it is no part of the line.
  if (stops_job(cause)) {
    next.lineage.newest = outcome.state;
    next.lineage.written_by = next.versions.deployed.number;
    next.versions.edit(next.versions.deployed.number, [&](Version& version) { version.savepoint = path; });
  }
  prune_savepoints(state, next);
  change.log("application.savepoint", fmt::format("{} ({})", path, name_of(cause)), next.run.jobmanager);
  if (stops_job(cause)) change.end_run_as_planned();
}

std::vector<std::string> states_in_use(const State& state, const Application& application) {
  std::vector<std::string> paths;
  for (const auto& [id, other] : state.applications.all()) {
    if (id != application.id()) add_origins(other, paths);
  }
  std::erase_if(paths, [&](const std::string& path) {
    return application.lineage.dir.empty() || !path.starts_with(application.lineage.dir);
  });
  add_origins(application, paths);
  const Versions& versions = application.versions;
  if (versions.is_on_trial()) paths.push_back(versions.find(versions.good.number)->savepoint);
  std::erase_if(paths, [](const std::string& path) { return path.empty() || path == "empty"; });
  return paths;
}

}  // namespace offergate
