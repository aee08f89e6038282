#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "offergate/model/application.h"
#include "offergate/resources/agent.h"
#include "offergate/spec/pool_spec.h"

// What outlives the gateway's process.
namespace offergate {

enum class WorkerState {
  kPending,
  kLaunching,
  kRunning,
  kUnreachable,
  kStopping,
  kFinished,
  kFailed,
  kStopped,
  kLost
};
constexpr std::array<std::string_view, 9> kWorkerStateNames{
    "pending", "launching", "running", "unreachable", "stopping", "finished", "failed", "stopped", "lost"};
constexpr bool is_final(WorkerState state) { return state >= WorkerState::kFinished; }
// Pending, or launched and still wanted.
constexpr bool is_active(WorkerState state) { return state < WorkerState::kStopping; }
constexpr std::string_view name_of(WorkerState state) {
  return kWorkerStateNames.at(static_cast<size_t>(state));
}
// Refuses an unknown name.
WorkerState parse_worker_state(std::string_view name);

// What a worker's health check last said.
enum class Health { kUnchecked, kAwaited, kPassing, kFailing };
constexpr std::array<std::string_view, 4> kHealthNames{"unchecked", "awaited", "passing", "failing"};
constexpr std::string_view name_of(Health health) { return kHealthNames.at(static_cast<size_t>(health)); }

// Why a worker ended, or is being stopped. docs/failures.md explains each.
enum class EndReason {
  kUnknown,
  kCompleted,
  kExited,
  kUnhealthy,
  kOutOfMemory,
  kOutOfDisk,
  kLaunchFailed,
  kLaunchTimeout,
  kPendingTimeout,
  kLaunchLost,
  kAgentLost,
  kDrained,
  kKilled,
  kPreempted,
  kFrameworkRemoved,
  kRequested,
  kScaledDown,
  kPoolDeleted,
  kLeaseExpired,
  kReplaced,
  kMoved,
  kGang,
  kApplication,
  kRestarted
};
constexpr std::array<std::string_view, 24> kEndReasonNames{
    "unknown",     "completed",     "exited",         "unhealthy",       "out_of_memory",
    "out_of_disk", "launch_failed", "launch_timeout", "pending_timeout", "launch_lost",
    "agent_lost",  "drained",       "killed",         "preempted",       "framework_removed",
    "requested",   "scaled_down",   "pool_deleted",   "lease_expired",   "replaced",
    "moved",       "gang",          "application",    "restarted"};
constexpr std::string_view name_of(EndReason reason) {
  return kEndReasonNames.at(static_cast<size_t>(reason));
}

// The room that a pool's waiting workers have been promised, which other workers are stopping to free.
struct Claim {
  struct Place {
    std::string agent_id;
    int workers = 0;
    bool operator==(const Place&) const = default;
  };

  std::vector<Place> places;         // Sorted by agent. Empty when there is no claim.
  std::vector<std::string> awaited;  // The workers whose end frees that room.
  bool has_evicted = false;          // Some of those were stopped for it.
  int revision = 0;                  // Of the pool.
  Time since;
  Time until;

  int workers() const {
    int sum = 0;
    for (const Place& place : places) sum += place.workers;
    return sum;
  }
  bool operator==(const Claim&) const = default;
};

struct PoolRecord {
  std::shared_ptr<const PoolSpec> spec;  // Its role is always set.
  uint64_t serial = 0;                   // Pools and workers are numbered in the order of their making.
  int count = 0;
  int done = 0;  // Workers that ended and, by the pool's rules, are not replaced.
  int revision = 1;
  std::string owner;      // A team, or the name of the token that made it.
  std::string files_key;  // Random; part of the URL of the pool's own files.
  Time created_at;
  int failures = 0;  // In a row.
  Time backoff_until;
  std::string last_failure;
  bool rollout_halted = false;
  std::string last_failed_worker;  // The one that `last_failure` is about, if it was launched.
  int timed_out = 0;               // Those of `done` that met the pending timeout.
  int spec_version =
      1;  // Counts every change to the spec, where `revision` counts those that replace workers.
  Claim claim;
  int failed_claims = 0;   // In a row: workers were stopped for it, and the room did not come.
  Time claims_rest_until;  // Time::max() while another framework would take the room again.
  bool operator==(const PoolRecord&) const = default;
};

struct WorkerRecord {
  std::string id;
  std::string pool;
  uint64_t serial = 0;
  WorkerState state = WorkerState::kPending;
  int revision = 0;                        // Of the pool, at launch.
  std::shared_ptr<const AgentInfo> agent;  // Null until launched.
  std::vector<std::pair<std::string, int>> ports;
  Milli cpus = 0;  // What it reserved at launch.
  Milli mem = 0;
  Milli gpus = 0;
  std::string message;
  Time created_at;
  Time launched_at;
  Time changed_at;  // Of the state.
  bool named_by_client = false;
  bool moving = false;      // Runs until its replacement does, and no longer counts towards the pool.
  bool may_return = false;  // Its end was inferred, not reported by its agent.
  std::string owner;        // Of its pool.
  Health health = Health::kUnchecked;
  Time ready_at;  // When it last turned ready. Zero if it never has.
  // It stayed ready for long enough to count as stable, before `ready_at` or up to its end.
  bool proven = false;
  EndReason reason = EndReason::kUnknown;
  int rank = -1;                 // In its gang, from 0.
  bool preemptible = false;      // As its pool was while it was active.
  Duration grace{};              // From SIGTERM to SIGKILL, as it was launched.
  Time owned_since;              // Set when it was handed to its owner after its launch.
  bool has_cluster_key = false;  // Its Flink talks TLS under a key that the gateway has made.
  Milli disk = 0;                // Not stored. After a restart it is that of its pool.

  Amounts size() const { return {cpus, mem, disk, gpus}; }
  void set_size(const Amounts& to) {
    std::tie(cpus, mem, disk, gpus) = std::tie(to.cpus, to.mem, to.disk, to.gpus);
  }
  bool has_run() const {
    return ready_at != Time() || health == Health::kFailing || state == WorkerState::kRunning;
  }
  bool is_ready() const {
    return state == WorkerState::kRunning && (health == Health::kUnchecked || health == Health::kPassing);
  }
};

// A time for which a worker held its resources for one owner. It is stored once it is over.
struct Stint {
  std::string owner;
  std::string pool;
  std::string gpu_model;
  Time began;
  Time ended;
  Milli cpus = 0;
  Milli mem = 0;
  Milli gpus = 0;
  bool operator==(const Stint&) const = default;
};

struct EventRecord {
  uint64_t number = 0;
  Time time;
  std::string type;
  std::string pool;
  std::string worker;
  std::string message;
  std::string actor;  // The token's name, for a change that a request made.
  std::string owner;  // Of its worker or pool at the time.

  // Exceptions and paths can hold a credential. Other messages quote only what Mesos is told too.
  bool may_quote_job() const { return type.starts_with("application."); }
};

struct FrameworkRecord {
  std::string id;  // Empty before the first subscription.
  std::string user;
  std::string principal;
  bool in_process = false;  // It belongs to the built-in master inside the gateway.
  bool tearing_down = false;
  std::string access_key;  // Part of the URLs of files and of REST credentials, once it has been rotated.
  bool operator==(const FrameworkRecord&) const = default;
};

// When each began, by host name.
using Drains = std::map<std::string, Time>;

struct StoredState {
  FrameworkRecord framework;
  std::vector<PoolRecord> pools;
  std::vector<WorkerRecord> workers;
  std::vector<EventRecord> events;   // Oldest first.
  std::vector<std::string> cordons;  // Host names.
  std::vector<ApplicationRecord> applications;
  Drains drains;
};

// One transaction.
struct Changes {
  std::optional<FrameworkRecord> framework;
  std::vector<PoolRecord> pools;
  std::vector<std::string> removed_pools;
  std::vector<WorkerRecord> workers;
  std::vector<std::string> removed_workers;
  std::vector<EventRecord> events;
  std::vector<EventRecord> revised_events;
  std::vector<uint64_t> removed_events;
  std::optional<std::vector<std::string>> cordons;
  std::vector<ApplicationRecord> applications;
  std::vector<std::string> removed_applications;
  std::vector<Stint> stints;  // Each comes with its worker's row, so that no time counts twice.
  Time oldest_stint;          // Those that ended before this go.
  std::optional<Drains> drains;

  bool empty() const {
    return !framework && !cordons && !drains && pools.empty() && removed_pools.empty() && workers.empty() &&
           removed_workers.empty() && events.empty() && revised_events.empty() && removed_events.empty() &&
           applications.empty() && removed_applications.empty();
  }
};

}  // namespace offergate
