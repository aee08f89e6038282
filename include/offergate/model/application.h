#pragma once

#include <tuple>

#include "offergate/spec/application_spec.h"

// What is stored of an application, and what its JobManager and the gateway say to each other.
namespace offergate {

// A complete checkpoint or savepoint.
struct StatePoint {
  std::string path;  // Empty for no state at all.
  int64_t run = 0;   // Each JobManager that may start the job begins a run, with a higher number.
  int64_t checkpoint = 0;
  bool is_savepoint = false;

  bool is_later_than(const StatePoint& other) const {
    return std::tie(run, checkpoint) > std::tie(other.run, other.checkpoint);
  }
  bool operator==(const StatePoint&) const = default;
};

enum class SavepointCause { kRequest, kFound, kInterval, kUpgrade, kSuspend, kRestart, kMove, kPreemption };
constexpr std::array<std::string_view, 8> kSavepointCauseNames{
    "request", "found", "interval", "upgrade", "suspend", "restart", "move", "preemption"};
constexpr std::string_view name_of(SavepointCause cause) {
  return kSavepointCauseNames.at(static_cast<size_t>(cause));
}
constexpr bool is_automatic(SavepointCause cause) { return cause >= SavepointCause::kInterval; }
constexpr bool stops_job(SavepointCause cause) { return cause >= SavepointCause::kUpgrade; }

struct Savepoint {
  int number = 0;
  SavepointCause cause = SavepointCause::kRequest;
  Time time;
  std::string path;  // Empty while it is being taken.
  bool operator==(const Savepoint&) const = default;
};

// A spec with the number of its version. Specs that differ only outside ApplicationVersion share one.
struct NumberedSpec {
  int number = 0;  // 0 for none.
  std::shared_ptr<const ApplicationSpec> spec;

  const ApplicationSpec* operator->() const { return spec.get(); }
  bool operator==(const NumberedSpec&) const = default;
};

enum class Stage {
  kDue,      // It needs a JobManager.
  kStarted,  // It has one.
  kSuspended,
  kFinished,
  kFailed
};
constexpr std::array<std::string_view, 5> kStageNames{"due", "started", "suspended", "finished", "failed"};

struct ApplicationRecord {
  NumberedSpec wanted;
  NumberedSpec deployed;  // Of the present or the last JobManager.
  NumberedSpec good;      // What a rollback returns to.
  int last_version = 1;
  int spec_changes = 0;
  std::string owner;
  Time created_at;

  Stage stage = Stage::kDue;
  std::string jobmanager;  // Its worker, in kStarted.
  bool may_run = false;    // That JobManager has said where it starts, and that is stored.
  int64_t run = 0;
  std::string job_id;
  std::string restored_from;
  std::optional<SavepointCause> restart_for;  // The job is to be stopped and started again.
  bool is_upgrading = false;                  // From a planned stop until the job runs again.

  StatePoint latest;                 // The newest that the gateway has heard of. A later one may exist.
  std::string latest_dir;            // The state_dir of that line of state,
  int64_t latest_dir_run = 0;        // and the last run that began there.
  std::optional<std::string> asked;  // What to start from instead, until a job has run from it.
  int64_t asked_run = 0;             // The first run that began from that.

  bool has_run = false;  // The deployed version has run from the present line of state.
  int setbacks = 0;      // Since it was deployed or last stable.
  int job_restarts = 0;  // By Flink itself, in this run.
  Time trial_began;
  bool rolled_back = false;
  std::string rollback_cause;
  std::string last_failure;
  int failures = 0;  // Runs in a row that ended early.
  Time retry_at;

  std::vector<Savepoint> savepoints;  // Oldest first.
  std::optional<Savepoint> taking;
  int last_savepoint = 0;
  Time last_savepoint_at;  // Of the last try.
  std::string savepoint_error;
  std::vector<std::string> to_dispose;

  bool holds_room = false;               // The job of this run has had all its workers.
  std::vector<std::string> kept_agents;  // Sorted. Where it ran, while it starts again.
  Time kept_since;
  int taskmanagers = 0;  // How many its job had.
  bool taskmanagers_due = false;

  Time leaves_by;         // Set while it is being pre-empted. Its savepoint has until then.
  std::string preempted;  // Why it had to leave, until its job runs again.

  const std::string& id() const { return wanted->id; }
  // A little longer than a trial, so that the room is still there for a rollback.
  Time kept_until() const { return kept_since + wanted->upgrade_timeout + 10s; }
  // It may still be rolled back.
  bool is_on_trial() const { return good.number != 0 && good.number != deployed.number; }
  bool operator==(const ApplicationRecord&) const = default;
};

enum class JobStatus {
  kAsking,  // For its orders.
  kFound,   // It knows where the job would start.
  kStarting,
  kRunning,
  kFinished,
  kFailed,       // Flink has given the job up.
  kCannotStart,  // The jar, the class, the state_dir, or state that does not fit.
  kStateLost
};
constexpr std::array<std::string_view, 8> kJobStatusNames{"asking",   "found",  "starting",     "running",
                                                          "finished", "failed", "cannot_start", "state_lost"};

struct SavepointOutcome {
  int number = 0;
  StatePoint state;  // Without a path when it failed.
  std::string error;
};

// Each report is whole, so one may be lost or repeated.
struct JobReport {
  JobStatus status = JobStatus::kAsking;
  std::string message;
  int64_t run = 0;
  StatePoint origin;
  std::string job_id;
  Duration running_for{};  // Without a restart.
  int restarts = 0;
  StatePoint newest;
  std::optional<SavepointOutcome> savepoint;
  std::vector<std::string> disposed;
};

struct JobOrders {
  enum class Action { kWait, kLook, kRun };

  Action action = Action::kWait;
  std::shared_ptr<const ApplicationSpec> spec;
  // For kLook: take the newest state in `look_in` that is later than `known`, or else that.
  StatePoint known;
  std::string look_in;
  bool is_exact = false;  // Take `known`, whatever else there is.
  int64_t last_run = 0;
  int64_t expected_run = 0;   // A folder without this run or a later one is not the same folder.
  bool forgets_jobs = false;  // Those that Flink's high availability would bring back.
  // For kRun.
  std::optional<Savepoint> savepoint;
  bool native_savepoint = false;
  std::vector<std::string> dispose;
  uint64_t pool_changes = 0;  // While it stays the same, the driver need not list its TaskManagers.
};

}  // namespace offergate
