#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "offergate/model/protocol.h"
#include "offergate/model/records.h"
#include "offergate/placement/demand_history.h"
#include "offergate/scheduler/blueprint.h"
#include "offergate/scheduler/reservation.h"

// Copies of the core's state. They own what they show, so a reader can take its time on another thread.
namespace offergate {

using StateCounts = std::array<int, kWorkerStateNames.size()>;

struct Avoidance {
  std::string pool;
  Time until;
};

// One agent in the offer view.
struct AgentRow {
  std::shared_ptr<const AgentInfo> agent;
  std::shared_ptr<const Aggregate> total;  // Null unless the master told us its capacity.
  std::shared_ptr<const Aggregate> free;   // Never null.
  std::shared_ptr<const Aggregate> held;   // Null unless we hold an offer now.
  std::shared_ptr<const Aggregate> last_offer;
  Time held_since;
  Time last_offer_at;
  const char* fate = "";  // Of the last offer: "held", "accepted", "rescinded" or a reason to decline.
  Milli most_gpus = 0;    // The most that it was ever seen to have.
  bool confirmed = true;  // By the last refresh.
  bool remote = false;
  bool cordoned = false;
  Block block = Block::kNone;
  std::optional<Window> maintenance;
  std::vector<Avoidance> avoided;
  size_t slot = 0;  // Its number in FilterVerdicts.

  bool is_withdrawn() const { return block == Block::kDeactivated || block == Block::kDrained; }
};

// What may still be launched, whatever room there is.
struct Allowances {
  std::map<std::string, Milli> gpus_by_owner;  // Has the owners with a cap.
  int64_t launch_weight = kLaunchBudget;
};

// The waiting workers of one pool.
struct Work {
  CompiledSpecPtr compiled;
  Rank rank;
  int count = 0;
  std::string owner;
  Time waiting_since;
  std::vector<std::shared_ptr<const AgentInfo>> peers;  // Set when the rules need them.
  std::vector<std::string> avoided;
  std::shared_ptr<const FilterVerdicts> verdicts;
  bool is_explained = true;

  const std::string& pool() const { return compiled->spec->id; }
  const Request& request() const { return compiled->sizing.request; }
};

// The agent of a reservation for starving work.
struct Earmark {
  std::string agent_id;
  std::string pool;
};

enum class LinkState { kConnecting, kSubscribed, kRemoved, kSuperseded };

struct LinkView {
  LinkState state = LinkState::kConnecting;
  std::string problem = "not yet subscribed to a Mesos master";  // Empty when subscribed.
  std::string framework_id;
  std::string master_url;
  std::string master_version;
  Time since;
};

struct ClusterView {
  std::shared_ptr<const std::vector<AgentRow>> agents;  // Sorted by id.
  bool is_capacity = false;                             // Otherwise it is what was offered to us.
  Time refreshed_at;
  std::optional<Earmark> earmark;                  // That of the highest rank.
  std::map<std::string, Time> last_offer_by_role;  // Has every subscribed role.
  LinkView link;
  Time now;
  Reservations reservations;
  std::vector<Quota> quotas;
  Allowances allowances;
};

// All that a dry run needs to decide as the next round would.
struct PlanningView {
  ClusterView cluster;
  std::vector<Work> waiting;  // The front of each role's queue.
  DemandHistory history;
};

struct WorkerView {
  WorkerRecord record;                // Its agent is as the master last described it.
  std::optional<Window> maintenance;  // Of its agent.
  bool draining = false;              // That window is near enough that the worker should leave.
  std::string application;
};

struct PoolView {
  PoolRecord record;
  CompiledSpecPtr blueprint;
  StateCounts workers{};  // Counts of those that have not ended.
  int outdated = 0;       // Launched from an earlier revision.
  int moving = 0;
  std::optional<Time> lease_until;
  // These are set while workers wait.
  Time waiting_since;
  Time patient_until;
  bool gathering = false;
  bool yields_earmark = false;
  std::vector<std::shared_ptr<const AgentInfo>> peers;
  std::vector<std::string> avoided;

  int ready = 0;
  std::string why_not_ready;                      // Of the oldest worker that runs and is not ready.
  std::shared_ptr<const WorkerView> last_failed;  // Null once that worker is forgotten.
  Rank rank;                                      // Both are set while workers wait.
  std::shared_ptr<const FilterVerdicts> verdicts;
};

enum class Phase { kStarting, kRunning, kUpgrading, kSuspended, kFinished, kFailed };
constexpr std::array<std::string_view, 6> kPhaseNames{"starting",  "running",  "upgrading",
                                                      "suspended", "finished", "failed"};

struct ApplicationView {
  ApplicationRecord record;
  Phase phase = Phase::kStarting;
  std::string message;       // Without the reasons for which its workers wait.
  std::string rest_address;  // HOST:PORT, once its JobManager is launched.
  Time reported_at;
  PoolView jobmanagers;
  PoolView taskmanagers;
};

// A task of our framework that the database never knew.
struct Orphan {
  std::string id;
  std::string agent_id;
  std::string hostname;
  Time seen_at;
  std::optional<Amounts> size;  // Once the master has told it.
};

struct Counters {
  static constexpr std::array<double, 9> kLatencyBounds{0.05, 0.25, 1, 2.5, 5, 15, 60, 300, 1800};

  uint64_t offers = 0;
  uint64_t revives = 0;
  uint64_t subscriptions = 0;
  uint64_t launches = 0;
  std::map<std::string_view, uint64_t> declines;
  std::array<uint64_t, kWorkerStateNames.size()> ended{};
  // Seconds from a worker's request to its first TASK_RUNNING. The last bucket is for longer ones.
  std::array<uint64_t, kLatencyBounds.size() + 1> latency_buckets{};
  double latency_sum = 0;
  std::map<std::string, uint64_t> application_events;  // By type.
};

struct StatusView {
  LinkView link;
  size_t pools = 0;
  StateCounts workers{};
  size_t orphans = 0;
  Milli gpus_in_use = 0;
  Counters counters;
};

using PhaseCounts = std::array<int, kPhaseNames.size()>;

// Part of a list that is sorted by id.
template <typename Item>
struct Page {
  std::vector<Item> items;
  bool more = false;
};

struct EventPage : Page<EventRecord> {
  bool truncated = false;  // Events that were asked for may have been forgotten.
  uint64_t last = 0;       // Where the next page begins.
};

struct PageQuery {
  std::string after;
  size_t limit = 1000;
};

struct WorkerFilter {
  std::string pool;                 // Empty for all.
  std::vector<WorkerState> states;  // Likewise.
  std::string agent_id;             // Likewise.
};

struct EventFilter {
  std::string pool;    // Empty for all.
  std::string worker;  // Likewise.
};

}  // namespace offergate
