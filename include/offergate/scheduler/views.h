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
#include "offergate/scheduler/allowances.h"
#include "offergate/scheduler/blueprint.h"
#include "offergate/scheduler/reservation.h"
#include "offergate/scheduler/tenancy.h"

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
  size_t slot = 0;                    // Its number in FilterVerdicts.
  std::optional<Time> drained_since;  // By the operator, through this gateway.
  Time last_end_at;                   // Of a worker of ours.
  std::vector<int> suspect_ports;     // Young workers failed with these. The longest ago comes first.

  bool is_withdrawn() const { return block == Block::kDeactivated || block == Block::kDrained; }
};

enum class LinkState { kConnecting, kSubscribed, kRemoved, kSuperseded };

struct LinkView {
  LinkState state = LinkState::kConnecting;
  std::string problem = "not yet subscribed to a Mesos master";  // Empty when subscribed.
  std::string framework_id;
  std::string master_url;
  std::string master_version;
  Time since;
  bool lacks_storage = false;  // Then that is the problem, and the gateway has left the master for it.
};

struct ClusterView {
  std::shared_ptr<const std::vector<AgentRow>> agents;  // Sorted by id.
  bool is_capacity = false;                             // Otherwise it is what was offered to us.
  Time refreshed_at;
  std::map<std::string, Time> last_offer_by_role;  // Has every subscribed role.
  LinkView link;
  Time now;
  Reservations reservations;
  std::vector<Quota> quotas;
  Allowances allowances;
};

// What a planned change does to the workers that its pools have now.
struct Turnover {
  struct Leaver {
    WorkerRecord worker;
    CompiledSpecPtr compiled;  // Its own spec, or else the pool's present one.
    Amounts size;              // What it is known to hold.
    bool changes_role = false;
  };

  std::vector<Leaver> leaving;
  std::map<std::string, std::vector<std::shared_ptr<const AgentInfo>>> staying;  // Their agents, by pool.
  std::string closed_host;  // One that is planned to be drained.
};

// The pools of one owner as they should be once some of their workers have stopped.
struct Relaunch {
  std::string owner;
  std::vector<CompiledSpecPtr> pools;
  Turnover turnover;
  int growth = 0;  // Further workers of the first pool that wait, and take free room first.
};

// Why a planned pool could not be created.
struct PoolRefusal {
  std::string pool;
  std::string message;
};

// All that a dry run needs to decide as the next round would.
struct PlanningView {
  ClusterView cluster;
  std::vector<Work> waiting;  // The front of each role's queue.
  DemandHistory history;
  std::shared_ptr<const Tenancy> tenancy;  // Null when no worker is preemptible.
  Turnover turnover;
  std::vector<Relaunch> under_way;
};

struct WorkerView {
  WorkerRecord record;                // Its agent is as the master last described it.
  std::optional<Window> maintenance;  // Of its agent.
  bool draining = false;              // It should leave, because that window is near or the agent is drained.
  std::string application;
  CompiledSpecPtr wants;  // Its pool's spec, while it is pending.
};

struct LaunchingSpecs {
  std::vector<std::shared_ptr<const PoolSpec>> specs;
  std::string salt;  // As in a LaunchTarget.
};

// What keeps a pool with pending workers out of the launch queue.
enum class Hindrance { kInvalid, kBackoff, kVictimsStopping, kLastRunStopping };

struct PoolView {
  PoolRecord record;
  CompiledSpecPtr blueprint;
  StateCounts workers{};  // Counts of those that have not ended.
  int outdated = 0;       // Launched from an earlier revision.
  int moving = 0;
  std::optional<Time> lease_until;
  bool finished = false;     // All of its workers are done, and are known to have ended cleanly.
  std::string lack_of_room;  // Why its rollout or its move has yet to stop workers.
  // These are set while workers wait.
  Time waiting_since;
  std::optional<Work> work;
  std::optional<Hindrance> hindrance;

  int ready = 0;
  std::string why_not_ready;                      // Of the oldest worker that runs and is not ready.
  std::shared_ptr<const WorkerView> last_failed;  // Null once that worker is forgotten.
  bool finds_no_victims = false;  // It is within its guarantee, and the last search found no set.
  bool may_claim_again = true;
  Time wasted_evictions_until;  // It stops nobody before this, as its workers keep failing.
  std::string rival_warning;    // Set where another framework can take the room that it waits for.
  std::string taken_on;         // The host where one has taken the room of its application.
  int claim_awaits = 0;         // Workers that have yet to end for its claim.
};

enum class Phase { kStarting, kRunning, kUpgrading, kSuspended, kFinished, kFailed };
constexpr std::array<std::string_view, 6> kPhaseNames{"starting",  "running",  "upgrading",
                                                      "suspended", "finished", "failed"};

struct ApplicationView {
  ApplicationRecord record;
  Phase phase = Phase::kStarting;
  std::string_view activity;  // What phase `upgrading` is about.
  Trouble trouble = Trouble::kNone;
  std::string message;       // Without the reasons for which its workers wait.
  std::string rest_address;  // HOST:PORT, once Flink listens there.
  Time reported_at;
  PoolView jobmanagers;
  PoolView taskmanagers;
  std::string lack_of_room;  // Why its change or its move has yet to stop the job.
};

// What the metrics tell of one application.
struct ApplicationFigures {
  std::string id;
  std::string owner;
  Phase phase = Phase::kStarting;
  bool is_up = false;
  bool is_degraded = false;
  bool was_rolled_back = false;
  bool savepoint_failed = false;
  int restarts = 0;
  int parallelism = 0;
  CheckpointTally checkpoints;
  Time checkpointed_at;
};

// What clearing a pool's back-off has ended.
struct Cleared {
  bool backoff = false;
  bool rollout = false;
  bool avoided_agents = false;
  bool timed_out = false;
  bool claims = false;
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
  std::map<std::string, uint64_t> preempted;           // Workers, by owner.
  std::map<std::string, uint64_t> failed_claims;       // Likewise.
};

struct StatusView {
  LinkView link;
  size_t pools = 0;
  StateCounts workers{};
  size_t orphans = 0;
  Milli gpus_in_use = 0;
  Counters counters;
};

struct TeamsView {
  Allowances allowances;
  std::string warning;  // Set while the guarantees exceed the cluster.
};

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
  std::vector<std::string> pools;  // Empty for all.
  std::string worker;              // Likewise.
};

}  // namespace offergate
