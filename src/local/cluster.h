#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "agents.h"
#include "calls.h"
#include "offergate/net/message.h"
#include "stream.h"

// All that the master knows. The files that act on it use no socket, thread or clock.
namespace offergate::local {

struct Agent {
  std::string id;
  std::string ip;
  AgentSpec spec;    // Its `devices` are those that no task has.
  ResourceBag free;  // Neither offered nor used.
  ResourceBag used;
  bool has_gpus = false;
  std::string description;     // The JSON members that an Offer and an AgentInfo share.
  std::string url;             // JSON.
  std::string unavailability;  // JSON; empty unless maintenance is scheduled.
  uint64_t last_served = 0;    // The Role::turn that had the last offer.
  bool queued = false;
  bool deactivated = false;
  bool drain_ordered = false;
  bool is_gone = false;  // Then it is deactivated too, for good.
  size_t tasks = 0;      // Also those that have ended and wait for an acknowledgement.

  bool is_draining() const { return drain_ordered && tasks > 0; }
};

struct Quota {
  Limits limits;
  Amounts charged;  // Reservations, tasks and offers, of the role and its descendants.
};

struct Filter {
  ResourceBag declined;
  Time until;
};

// One role of one subscription.
struct Role {
  std::string name;
  uint64_t turn = 0;
  bool suppressed = false;
  std::unordered_map<Agent*, std::vector<Filter>> filters;
  Time next_expiry = Time::max();
};

// A framework's part in one agent's maintenance.
struct Notice {
  std::string inverse_offer_id;  // Empty once answered.
  Time quiet_until;
};

struct Framework {
  std::string id;
  FrameworkInfo info;
  std::shared_ptr<Stream> stream;  // Null while disconnected.
  std::vector<Role> roles;         // Empty while disconnected.
  Time next_heartbeat;
  Time disconnected_at;
  std::unordered_map<std::string, uint64_t> task_keys;
  std::unordered_map<Agent*, size_t> tasks_on;  // Counts those that have not ended.
  std::unordered_map<Agent*, Notice> notices;
  std::unordered_map<std::string, Agent*> inverse_offers;
};

struct Offer {
  Framework* framework = nullptr;
  Role* role = nullptr;
  Agent* agent = nullptr;
  ResourceBag resources;
};

// The views are of literals.
struct Status {
  std::string_view state;
  std::string message;
  std::string_view source = "SOURCE_MASTER";
  std::string_view reason;
  Time time;
  uint64_t serial = 0;  // 0 for one that takes no acknowledgement.
  std::optional<bool> healthy;
};

// Kept until it has ended and its last update is acknowledged.
struct Task {
  std::string id;
  Framework* framework = nullptr;  // Null once the framework is removed.
  Agent* agent = nullptr;
  std::string role;
  ResourceBag resources;
  std::vector<std::string> devices;
  Duration kill_grace{};
  std::string_view state = "TASK_STAGING";  // The latest that the framework was sent.
  std::vector<Status> unacknowledged;       // Only the first has been sent.
  Time resend_at;
  std::optional<bool> healthy;  // In the latest update.
  bool killing = false;
  bool killed_by_check = false;
  bool ended = false;
};

struct Cluster {
  // Without a runner, a task is running as soon as it is launched.
  Cluster(std::vector<AgentSpec> specs, net::Endpoint address, Duration heartbeat_interval,
          Runner* tasks_runner);

  net::Endpoint endpoint;
  Duration heartbeat;
  Runner* runner;
  std::function<void(const Agent&)> before_launch;  // May be empty.
  std::string id;                                   // New at each start.
  std::string region;
  Time now;

  std::vector<Agent> agents;  // Never resized.
  std::unordered_map<std::string_view, Agent*> agents_by_id;
  std::deque<Agent*> to_offer;     // At once.
  std::set<Agent*> to_offer_soon;  // In the next round.
  std::set<Agent*> in_maintenance;

  std::map<std::string, Quota, std::less<>> quotas;  // By role.
  bool quota_has_new_room = false;                   // Since the last round.
  size_t first_for_quota = 0;  // The agent that was last offered first when a quota had new room.

  std::map<std::string, Framework> frameworks;
  std::deque<std::string> removed_frameworks;
  std::unordered_map<std::string, Offer> offers;
  std::unordered_map<uint64_t, Task> tasks;
  std::deque<std::pair<Time, uint64_t>> resends;  // Tasks to look at, earliest first.

  uint64_t frameworks_made = 0;
  uint64_t offers_made = 0;
  uint64_t last_serial = 0;  // Of tasks, statuses and roles' turns.
};

// A random UUID in its usual spelling.
std::string random_uuid();

}  // namespace offergate::local
