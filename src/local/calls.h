#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "job.h"
#include "offergate/resources/value.h"

// Calls as typed values. Reading needs no lock, and a malformed call is refused before it changes anything.
namespace offergate::local {

struct FrameworkInfo {
  std::string name;
  std::string user;
  std::string principal;
  std::vector<std::string> roles;
  Duration failover_timeout{};
  bool multi_role = false;
  bool gpu_resources = false;
  bool partition_aware = false;
  bool reservation_refinement = false;
  bool task_killing_state = false;
  bool region_aware = false;
  std::string fault;  // Mesos tells this in an ERROR event, after a 200.
};

// One resource of a task.
struct Claim {
  Term term;
  std::string allocated_to;  // Empty for the offer's role.
  std::string fault;
  bool never_offered = false;  // A dynamic reservation, a volume, or something revocable or shared.
};

struct TaskRef {
  std::string task_id;
  std::string agent_id;
};

struct TaskInfo {
  TaskRef ref;
  std::vector<Claim> claims;
  std::optional<Duration> kill_grace;
  bool has_container = false;
  std::string command_fault;
  Job job;
};

struct Call {
  enum class Type {
    kSubscribe,
    kTeardown,
    kAccept,
    kDecline,
    kAcceptInverseOffers,
    kDeclineInverseOffers,
    kRevive,
    kSuppress,
    kKill,
    kAcknowledge,
    kReconcile,
  };

  Type type = Type::kSubscribe;
  std::string framework_id;
  FrameworkInfo framework;
  std::vector<std::string> roles;  // To revive or suppress, also at subscription.
  std::vector<std::string> offer_ids;
  Duration refuse = 5s;
  std::vector<TaskInfo> launches;
  std::vector<TaskRef> tasks;  // Exactly one to kill or acknowledge.
  std::optional<Duration> kill_grace;
  std::string uuid;
};

struct Downtime {
  std::string hostname;  // In lower case. When empty, `ip` names the machine.
  std::string ip;
  std::string unavailability;  // Mesos's JSON.
};

using Limits = std::map<std::string, Milli>;

struct QuotaConfig {
  std::string role;
  Limits limits;  // None removes the quota.
};

struct OperatorCall {
  enum class Type {
    kGetAgents,
    kUpdateMaintenanceSchedule,
    kReadFile,
    kUpdateQuota,
    kDeactivateAgent,
    kReactivateAgent,
    kDrainAgent,
    kMarkAgentGone,
  };

  Type type = Type::kGetAgents;
  std::vector<Downtime> schedule;
  std::string path;
  int64_t offset = 0;
  std::optional<int64_t> length;
  std::vector<QuotaConfig> quotas;
  bool force = false;
  std::string agent_id;
  std::optional<Duration> longest_grace;
};

// Both refuse with the text of Mesos's 400.
Call read_call(std::string_view body);
OperatorCall read_operator_call(std::string_view body);

}  // namespace offergate::local
