#pragma once

#include <tuple>

#include "offergate/model/versions.h"

// What is stored of an application, in parts with one job each.
namespace offergate {

// A complete checkpoint or savepoint.
struct StatePoint {
  std::string path;  // Empty for no state at all.
  int64_t run = 0;   // Each JobManager that may start the job has a run, with a higher number.
  int64_t checkpoint = 0;
  bool is_savepoint = false;

  bool is_later_than(const StatePoint& other) const {
    return std::tie(run, checkpoint) > std::tie(other.run, other.checkpoint);
  }
  bool operator==(const StatePoint&) const = default;
};

// src/scheduler/application_stages.h has the moves between them.
enum class Stage {
  kDue,      // It needs a JobManager.
  kStarted,  // It has one.
  kSuspended,
  kStopped,  // With a savepoint, through Flink's own API.
  kFinished,
  kFailed
};
constexpr std::array<std::string_view, 6> kStageNames{"due",     "started",  "suspended",
                                                      "stopped", "finished", "failed"};

struct CheckpointTally {
  int completed = 0;
  int failed_in_a_row = 0;
  std::string last_error;
  bool is_overdue = false;
  bool is_off = false;  // The job takes none.
  bool operator==(const CheckpointTally&) const = default;
};

// The present JobManager, or what is left of the last one.
struct Run {
  std::string jobmanager;  // Its worker, in Stage::kStarted.
  bool may_run = false;    // It has said where it starts, and that is stored.
  int64_t number = 0;      // Of the last one that might run.
  std::string restored_from;
  std::string job_id;
  bool listens = false;      // On Flink's REST port.
  bool guards_rest = false;  // It asks its REST clients for the application's credential.
  bool is_batch = false;
  std::optional<int> jobs;  // That have not ended. A driver of the released main does not count them.
  int parallelism = 0;
  int restarts = 0;  // By Flink itself.
  CheckpointTally checkpoints;
  std::vector<std::string> new_operators;
  bool operator==(const Run&) const = default;
};

// What to do when the job's operators and those of its state differ.
enum class Fit {
  kReport,  // New operators start empty, and the status names them.
  kKeep,    // A rollback, in which no operator may lose its state.
  kDrop     // A forced one.
};
constexpr std::array<std::string_view, 3> kFitNames{"report", "keep", "drop"};

// State to start from in place of the newest. It is spent once a run above `after_run` has begun.
struct StateRequest {
  std::string path;  // Empty for no state at all.
  int64_t after_run = 0;
  bool operator==(const StateRequest&) const = default;
};

// The line of descent, as far as the gateway has heard. The records in the state_dir may be ahead of it.
struct Lineage {
  std::string dir;  // The state_dir of the last run that has begun,
  int64_t run = 0;  // its number,
  std::string origin;
  bool is_unrecorded = false;  // and whether a release without records ran it.
  StatePoint newest;
  int written_by = 0;  // The version whose job wrote that, where known.
  Time checkpointed_at;
  std::vector<std::string> other_dirs;  // Where a later run may have begun.
  std::optional<StateRequest> request;
  Fit fit = Fit::kReport;

  bool holds(const std::string& state_dir) const {
    return state_dir == dir || contains(other_dirs, state_dir);
  }
  bool operator==(const Lineage&) const = default;
};

// How the deployed version has done.
struct Trial {
  Time began;
  bool has_run = false;        // From the present line of state.
  int setbacks = 0;            // Since it was deployed or last stable.
  std::string rollback_cause;  // Why the gateway put this version back, until the user's next change.
  bool operator==(const Trial&) const = default;
};

// Why an application is degraded.
enum class Trouble {
  kNone,
  kFailed,
  kDown,
  kRestarts,
  kFailingCheckpoints,
  kOverdueCheckpoint,
  kNoCheckpoints
};
constexpr std::array<std::string_view, 7> kTroubleNames{
    "none", "failed", "down", "restarts", "failing_checkpoints", "overdue_checkpoint", "no_checkpoints"};

struct Failures {
  int in_a_row = 0;       // Flink's restarts, and runs that ended early.
  int runs_in_a_row = 0;  // Only the latter, which the back-off goes by.
  int restarts = 0;       // Ever.
  std::vector<Time> recent;
  std::string last;  // Why the last run ended, until the job is stable again.
  std::string last_exception;
  Time retry_at;
  Trouble announced = Trouble::kNone;
  bool operator==(const Failures&) const = default;
};

enum class SavepointCause {
  kRequest,
  kFound,
  kInterval,
  kUpgrade,
  kSuspend,
  kRestart,
  kMove,
  kPreemption,
  kDelete
};
constexpr std::array<std::string_view, 9> kSavepointCauseNames{
    "request", "found", "interval", "upgrade", "suspend", "restart", "move", "preemption", "delete"};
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

struct Savepoints {
  std::vector<Savepoint> taken;  // Oldest first.
  std::optional<Savepoint> taking;
  int last_number = 0;
  Time last_try_at;
  std::string error;
  std::vector<std::string> to_dispose;

  bool is_stopping_job() const { return taking && stops_job(taking->cause); }
  bool operator==(const Savepoints&) const = default;
};

// A stop that is wanted or under way, beside those that a change of the spec calls for.
struct Interruption {
  std::optional<SavepointCause> wanted;     // A restart, a move or the deletion.
  std::optional<SavepointCause> under_way;  // From a planned stop until the job runs again.
  Time preempted_at;                        // Set while it has its grace.
  std::string preempted;                    // Why it had to leave, until its job runs again.
  bool operator==(const Interruption&) const = default;
};

// What it needs of the cluster to start again.
struct Room {
  struct Size {
    int64_t cpus = 0;  // These four are in thousandths.
    int64_t mem = 0;
    int64_t disk = 0;
    int64_t gpus = 0;
    int ports = 0;
    bool operator==(const Size&) const = default;
  };

  bool is_held = false;                  // The job of this run has had all its workers.
  std::vector<std::string> kept_agents;  // Sorted. Where it ran, while it starts again.
  std::vector<Size> kept_sizes;          // What it had on each. Earlier formats did not store them.
  Time left_at;
  Time kept_since;       // That, or the beginning of a later trial.
  int taskmanagers = 0;  // How many its job had.
  bool taskmanagers_due = false;

  void keep_nothing() {
    kept_agents.clear();
    kept_sizes.clear();
  }
  bool operator==(const Room&) const = default;
};

struct ApplicationRecord {
  std::string identity;      // Unlike the id, no other application has it, on any gateway.
  std::string cluster_name;  // For Flink's high availability.
  std::string owner;
  Time created_at;
  int spec_changes = 0;

  Stage stage = Stage::kDue;
  Versions versions;
  Run run;
  Lineage lineage;
  Trial trial;
  Failures failures;
  Savepoints savepoints;
  Interruption interruption;
  Room room;

  const std::string& id() const { return wanted().id; }
  const ApplicationSpec& wanted() const { return *versions.wanted.spec; }
  const ApplicationSpec& deployed() const { return *versions.deployed.spec; }
  bool is_being_preempted() const { return interruption.preempted_at != Time(); }
  bool is_being_deleted() const { return interruption.wanted == SavepointCause::kDelete; }
  bool operator==(const ApplicationRecord&) const = default;
};

}  // namespace offergate
