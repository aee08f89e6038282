#pragma once

#include "offergate/model/application.h"

// What an application's JobManager and the gateway say to each other.
namespace offergate {

enum class JobStatus {
  kAsking,    // For its orders.
  kClaiming,  // It has put its name into the state_dir, and has seen the others there.
  kFound,     // It knows where the job would start.
  kStarting,
  kRunning,
  kStopped,  // With a savepoint that the gateway did not order.
  kFinished,
  kFailed,       // Flink has given the job up.
  kCannotStart,  // The jar, the class, the state_dir, or state that does not fit.
  kStateLost,
  kAborted  // Another try would repeat output.
};
constexpr std::array<std::string_view, 11> kJobStatusNames{
    "asking",   "claiming", "found",        "starting",   "running", "stopped",
    "finished", "failed",   "cannot_start", "state_lost", "aborted"};

// Another application's name in a state_dir, with the way in which it spells that folder.
struct FolderClaim {
  std::string identity;
  std::string state_dir;
};

struct CheckpointReport {
  int completed = 0;
  int failed_in_a_row = 0;
  std::string last_error;
  std::optional<Duration> since_last;
  Duration overdue_after{};  // Zero when the job takes none.
};

struct SavepointOutcome {
  int number = 0;
  StatePoint state;  // Without a path when it failed.
  std::string error;
};

// Each report is whole, so one may be lost or repeated.
struct JobReport {
  JobStatus status = JobStatus::kAsking;
  std::string message;
  bool keeps_records = true;  // False from the driver of the released main.
  std::vector<FolderClaim> rivals;
  std::vector<std::string> marks;  // Names in the paths of state that has no records.
  int64_t run = 0;
  StatePoint origin;
  bool has_begun = false;  // A task may have run.
  bool listens = false;
  bool guards_rest = false;
  std::string jar;  // Both are digests.
  std::string jar_at_source;
  std::string job_id;
  std::optional<int> jobs;
  bool is_batch = false;
  int parallelism = 0;
  Duration running_for{};  // Without a restart.
  int restarts = 0;
  std::string last_exception;
  StatePoint newest;  // This run's last checkpoint, or the savepoint that stopped it.
  std::optional<CheckpointReport> checkpoints;
  std::vector<Operator> operators;  // Only after a change.
  std::vector<std::string> new_operators;
  std::vector<std::string> dropped_operators;
  std::optional<SavepointOutcome> savepoint;
  std::vector<std::string> disposed;
};

struct JobOrders {
  enum class Action { kWait, kClaim, kLook, kRun };

  struct Start {
    std::string identity;
    std::shared_ptr<const Version> version;
    Lineage lineage;
    int64_t last_run = 0;
    bool forgets_jobs = false;  // Those that Flink's high availability would bring back.
  };

  Action action = Action::kWait;
  std::string access_salt;     // What the credential of its REST port is made from.
  std::optional<Start> start;  // For kClaim and kLook.
  // For kRun.
  std::optional<Savepoint> savepoint;
  bool native_savepoint = false;
  bool wants_checkpoint = false;
  std::vector<std::string> dispose;
  std::vector<std::string> keep_states;
  std::vector<std::string> keep_jars;
  uint64_t pool_changes = 0;  // While it stays the same, the driver need not list its TaskManagers.
};

}  // namespace offergate
