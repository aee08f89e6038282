#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "offergate/resources/agent.h"
#include "offergate/resources/aggregate.h"
#include "offergate/spec/launch_command.h"

// What the gateway and a Mesos master say to each other, as typed values.
namespace offergate {

struct Offer {
  std::string id;
  std::string role;
  std::shared_ptr<const AgentInfo> agent;
  std::shared_ptr<const Aggregate> resources;
  std::optional<Window> unavailability;
};

struct InverseOffer {
  std::string id;
  std::string agent_id;
  Window window;
};

struct AgentCapacity {
  std::shared_ptr<const AgentInfo> agent;
  std::shared_ptr<const Aggregate> total;  // Without what is reserved for roles that are not ours.
  std::shared_ptr<const Aggregate> free;
};

// A registered agent that the master does not offer.
struct WithdrawnAgent : AgentCapacity {
  bool drained = false;  // Otherwise it is deactivated or disconnected.
};

// The most that Mesos lets a role and its descendants have.
struct Quota {
  std::string role;
  std::map<std::string, Milli> limits;  // A resource that is not listed has none.
  Amounts used;                         // By tasks and reservations, but not by offers.
};

struct TaskRef {
  std::string task_id;
  std::string agent_id;
};

// How one of our roles stands beside the cluster's other frameworks.
struct RoleStanding {
  bool has_rivals = false;  // Another framework is subscribed, in any role.
  bool is_shared = false;   // One is subscribed in this role.
  Amounts allocated;        // To the role's tasks.
  Amounts guarantee;        // Of its quota.
  Amounts secured;          // What Mesos keeps from other roles, by that guarantee or by reservations.
  Amounts total;            // Of all agents, as far as the role may use it.
};
using RoleStandings = std::map<std::string, RoleStanding>;

struct TaskSize {
  std::string task_id;
  Amounts scalars;
};

enum class TaskState {
  kStaging,
  kStarting,
  kRunning,
  kKilling,
  kUnreachable,
  // No task leaves the states from here on, though the master can be wrong about them.
  kFinished,
  kFailed,
  kKilled,
  kError,
  kDropped,
  kLost,
  kGone,
  kGoneByOperator,
  kUnknown
};
constexpr bool is_terminal(TaskState state) { return state >= TaskState::kFinished; }

namespace event {

struct Subscribed {
  std::string framework_id;
  std::string master_url;
  std::string version;
  std::string region;
  Duration heartbeat = 15s;
  uint64_t subscription = 0;  // Numbers the connection, so that no call crosses into the next one.
};
struct Offers {
  std::vector<Offer> offers;
};
struct Rescind {
  std::string offer_id;
};
struct InverseOffers {
  std::vector<InverseOffer> offers;
};
struct RescindInverseOffer {
  std::string offer_id;
};
struct Update {
  std::string task_id;
  TaskState state = TaskState::kUnknown;
  std::string agent_id;  // May be empty.
  std::string uuid;      // Empty when the master made the update up; those are not acknowledged.
  std::string message;
  std::string reason;           // The name of one of Mesos's TaskStatus::Reason.
  std::optional<bool> healthy;  // Set once the task's health check has had a say.
};
struct AgentFailure {
  std::string agent_id;
};
struct Error {
  std::string message;
  bool removed() const { return message == "Framework has been removed"; }
  bool failed_over() const { return message == "Framework failed over"; }
};
// A heartbeat, or an event that asks nothing of a framework without executors or operations.
struct Ignored {};

// The rest comes from the link, not from the stream.
struct Disconnected {
  std::string cause;
};
struct Capacity {
  std::vector<AgentCapacity> agents;
  std::vector<WithdrawnAgent> withdrawn;
  std::vector<Quota> quotas;    // Those that limit one of our roles.
  std::vector<TaskSize> tasks;  // Of those that the call named, as far as the master told.
  RoleStandings standings;      // Of those of our roles that the master shows.
};
struct NoCapacity {
  bool forbidden = false;
};
// The master has taken a call that the core would repeat.
struct Sent {
  std::vector<TaskRef> killed;
  std::vector<TaskRef> asked_about;
};

}  // namespace event

using Event =
    std::variant<event::Ignored, event::Subscribed, event::Offers, event::Rescind, event::InverseOffers,
                 event::RescindInverseOffer, event::Update, event::AgentFailure, event::Error,
                 event::Disconnected, event::Capacity, event::NoCapacity, event::Sent>;

// Its command is built from this after the commit, and off the core's thread.
struct TaskLaunch {
  std::shared_ptr<const PoolSpec> spec;
  std::shared_ptr<const Sizing> sizing;
  LaunchTarget target;
  Resources resources;
  // In place of the spec's. A KILL can name one too, but Mesos's default executor ignores that.
  std::optional<Duration> kill_grace;

  const std::string& id() const { return target.worker_id; }
  LaunchCommand command(const LaunchSettings& settings) const {
    return build_command(*spec, *sizing, settings, target);
  }
};

namespace call {

struct Accept {
  std::string agent_id;
  std::vector<std::string> offer_ids;
  std::vector<TaskLaunch> tasks;
  Duration refuse{};       // For what the tasks leave over.
  bool is_urgent = false;  // It has work within a guarantee, which waits for no other team's calls.
};
struct Decline {
  std::vector<std::string> offer_ids;
  Duration refuse{};
};
struct AcceptInverseOffers {
  std::vector<std::string> offer_ids;
  Duration refuse{};
};
struct Revive {
  std::vector<std::string> roles;
};
struct Suppress {
  std::vector<std::string> roles;
};
struct Kill {
  TaskRef task;
};
struct Acknowledge {
  TaskRef task;
  std::string uuid;
  TaskState state = TaskState::kRunning;  // That of the update.
};
// With no tasks, asks about all that the master knows.
struct Reconcile {
  std::vector<TaskRef> tasks;
};
struct Teardown {};
// Asks the operator API for agents and quotas, and for the sizes of these tasks.
struct ReadCapacity {
  std::vector<std::string> task_ids;
};

}  // namespace call

using Call =
    std::variant<call::Accept, call::Decline, call::AcceptInverseOffers, call::Revive, call::Suppress,
                 call::Kill, call::Acknowledge, call::Reconcile, call::Teardown, call::ReadCapacity>;

// What whoever has sent `call` owes the core.
inline std::optional<event::Sent> receipt_for(const Call& call) {
  if (const auto* kill = std::get_if<call::Kill>(&call)) return event::Sent{.killed = {kill->task}};
  if (const auto* ask = std::get_if<call::Reconcile>(&call)) return event::Sent{.asked_about = ask->tasks};
  return std::nullopt;
}

}  // namespace offergate
