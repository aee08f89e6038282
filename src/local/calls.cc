#include "calls.h"

#include <algorithm>
#include <cmath>

#include "offergate/codec/mesos_json.h"
#include "proto.h"
#include "role_names.h"

namespace offergate::local {
namespace {

constexpr double kYearInSeconds = 365.0 * 24 * 3600;
constexpr size_t kMostLimits = 1000;
constexpr double kLargestLimit = 1e12;

Duration from_seconds(double seconds) {
  return Duration(std::llround(std::min(seconds, kYearInSeconds) * 1000));
}

std::vector<std::string> texts_at(const Field& object, const char* key) {
  std::vector<std::string> texts;
  each(object, key, [&](const Field& item) { texts.push_back(text_of(item)); });
  return texts;
}

// Reads a call in two steps, since Mesos words a fault of form and a fault of content differently.
class Reading {
 public:
  template <typename Read>
  Reading(std::string_view body, const char* call_name, const Read& read) {
    const Json document = within("Failed to parse body into JSON", [&] { return parse_json(body); });
    within("Failed to convert JSON into Call protobuf", [&] {
      try {
        read(Field(document, ""), *this);
      } catch (const Json::type_error&) {
        reject("a 64-bit number is neither a number nor text");
      }
    });
    if (!fault_.empty()) reject("Failed to validate {}: {}", call_name, fault_);
  }

  void object(const std::string& fault) {
    if (fault_.empty()) fault_ = fault;
  }

  std::optional<Field> expect(const Field& owner, const char* key) {
    std::optional<Field> field = member(owner, key);
    if (!field) object(fmt::format("Expecting '{}' to be present", key));
    return field;
  }

  // The place of the call's type in `known`.
  std::optional<size_t> type(const Field& call, const std::vector<std::string>& known) {
    const auto field = expect(call, "type");
    if (!field) return std::nullopt;
    const std::string name = text_of(*field);
    const auto found = std::find(known.begin(), known.end(), name);
    if (found != known.end()) return static_cast<size_t>(found - known.begin());
    object(
        fmt::format("the built-in master does not serve {}; it serves {}", quote(name), join(known, ", ")));
    return std::nullopt;
  }

 private:
  std::string fault_;
};

std::string roles_fault(const Field& source, const FrameworkInfo& info) {
  if (info.multi_role && member(source, "role"))
    return "'FrameworkInfo.role' must not be set when the framework is MULTI_ROLE capable";
  if (!info.multi_role && !texts_at(source, "roles").empty())
    return "'FrameworkInfo.roles' must not be set when the framework is not MULTI_ROLE capable";
  for (const std::string& role : info.roles) {
    if (std::count(info.roles.begin(), info.roles.end(), role) > 1)
      return fmt::format("'FrameworkInfo.roles' contains duplicate items: {{ {} }}", role);
    if (const std::string fault = role_fault(role); !fault.empty()) {
      return (info.multi_role ? "'FrameworkInfo.roles' contains invalid role: "
                              : "'FrameworkInfo.role' is not a valid role: ") +
             fault;
    }
  }
  return "";
}

FrameworkInfo read_framework(const Field& source) {
  std::vector<std::string> capabilities;
  each(source, "capabilities", [&](const Field& item) { capabilities.push_back(text_at(item, "type")); });
  FrameworkInfo info{.name = text_of(required(source, "name")),
                     .user = text_of(required(source, "user")),
                     .principal = text_at(source, "principal"),
                     .roles = texts_at(source, "roles"),
                     .multi_role = contains(capabilities, "MULTI_ROLE"),
                     .gpu_resources = contains(capabilities, "GPU_RESOURCES"),
                     .partition_aware = contains(capabilities, "PARTITION_AWARE"),
                     .reservation_refinement = contains(capabilities, "RESERVATION_REFINEMENT"),
                     .task_killing_state = contains(capabilities, "TASK_KILLING_STATE"),
                     .region_aware = contains(capabilities, "REGION_AWARE")};
  if (!info.multi_role) info.roles = {member(source, "role") ? text_at(source, "role") : "*"};
  if (const auto timeout = member(source, "failover_timeout"))
    info.failover_timeout = from_seconds(timeout->number(0, HUGE_VAL));
  info.fault = roles_fault(source, info);
  return info;
}

void read_subscribe(const Field& body, Call& call, Reading& reading) {
  const Field source = required(body, "framework_info");
  call.framework = read_framework(source);
  call.roles = texts_at(body, "suppressed_roles");
  if (id_at(source, "id") != call.framework_id)
    reading.object("'framework_id' differs from 'subscribe.framework_info.id'");
  for (const std::string& role : call.roles) {
    if (call.framework.fault.empty() && !contains(call.framework.roles, role))
      call.framework.fault = fmt::format("Suppressed role '{}' is not contained in the list of roles", role);
  }
}

void read_answer(const Field& body, const char* ids_key, Call& call) {
  each(body, ids_key, [&](const Field& id) { call.offer_ids.push_back(id_of(id)); });
  const auto filters = member(body, "filters");
  const auto refuse = filters ? member(*filters, "refuse_seconds") : std::nullopt;
  // Mesos takes the default in place of a negative time.
  if (const double seconds = refuse ? refuse->number(-HUGE_VAL, HUGE_VAL) : -1; seconds >= 0)
    call.refuse = from_seconds(seconds);
}

void read_operations(const Field& body, Call& call, Reading& reading) {
  each(body, "operations", [&](const Field& operation) {
    if (!reading.type(operation, {"LAUNCH"})) return;
    each(required(operation, "launch"), "task_infos",
         [&](const Field& task) { call.launches.push_back(read_task(task)); });
  });
}

TaskRef read_ref(const Field& task) { return {id_of(required(task, "task_id")), id_at(task, "agent_id")}; }

void read_body(const Field& body, Call& call, Reading& reading) {
  switch (call.type) {
    case Call::Type::kSubscribe: return read_subscribe(body, call, reading);
    case Call::Type::kTeardown: return;
    case Call::Type::kAccept: read_operations(body, call, reading); [[fallthrough]];
    case Call::Type::kDecline: return read_answer(body, "offer_ids", call);
    case Call::Type::kAcceptInverseOffers:
    case Call::Type::kDeclineInverseOffers: return read_answer(body, "inverse_offer_ids", call);
    case Call::Type::kRevive:
    case Call::Type::kSuppress: call.roles = texts_at(body, "roles"); return;
    case Call::Type::kKill:
      call.kill_grace = kill_grace_of(body);
      return call.tasks.push_back(read_ref(body));
    case Call::Type::kAcknowledge:
      required(body, "agent_id");
      call.uuid = text_of(required(body, "uuid"));
      return call.tasks.push_back(read_ref(body));
    case Call::Type::kReconcile:
      return each(body, "tasks", [&](const Field& task) { call.tasks.push_back(read_ref(task)); });
  }
}

void read_window(const Field& window, std::vector<Downtime>& schedule, Reading& reading) {
  const Field time = required(window, "unavailability");
  std::string json =
      fmt::format(R"({{"start":{{"nanoseconds":{}}})", nanoseconds_of(required(time, "start")));
  if (const auto duration = member(time, "duration")) {
    if (nanoseconds_of(*duration) < 0) reading.object("Unavailability 'duration' is negative");
    json += fmt::format(R"(,"duration":{{"nanoseconds":{}}})", nanoseconds_of(*duration));
  }
  each(window, "machine_ids", [&](const Field& machine) {
    schedule.push_back({lower(text_at(machine, "hostname")), text_at(machine, "ip"), json + "}"});
    if (schedule.back().hostname.empty() && schedule.back().ip.empty())
      reading.object("Both 'hostname' and 'ip' for a machine are empty");
  });
}

void read_file_call(const Field& body, OperatorCall& call) {
  call.path = text_of(required(body, "path"));
  const auto count_of = [](const Field& field) {
    return std::max<int64_t>(0, read_mesos_integer(field.json()));
  };
  call.offset = count_of(required(body, "offset"));
  if (const auto length = member(body, "length")) call.length = count_of(*length);
}

QuotaConfig read_quota(const Field& source, Reading& reading) {
  QuotaConfig config{text_of(required(source, "role"))};
  reading.object(role_fault(config.role));
  if (top_role(config.role) != config.role)
    reading.object(
        fmt::format("only a top-level role can have a quota; name {}", quote(top_role(config.role))));
  if (const auto guarantees = member(source, "guarantees"); guarantees && !guarantees->json().empty())
    reading.object("the built-in master keeps no guarantees; give limits only");
  if (const auto limits = member(source, "limits")) {
    limits->each_member(kMostLimits, [&](const std::string& name, const Field& limit) {
      config.limits[name] = to_milli(required(limit, "value").number(0, kLargestLimit));
    });
  }
  return config;
}

void read_drain(const Field& body, OperatorCall& call, Reading& reading) {
  if (flag_at(body, "mark_gone", false))
    reading.object("the built-in master takes no 'mark_gone'; call MARK_AGENT_GONE after the drain");
  // Unlike a kill policy's, this time is a protobuf Duration.
  const auto grace = member(body, "max_grace_period");
  if (!grace) return;
  const auto part = [&](const char* key) {
    const auto field = member(*grace, key);
    return field ? static_cast<double>(read_mesos_integer(field->json())) : 0.0;
  };
  call.longest_grace = from_seconds(std::max(0.0, part("seconds") + part("nanos") / 1e9));
}

void read_operator_body(const Field& body, OperatorCall& call, Reading& reading) {
  switch (call.type) {
    case OperatorCall::Type::kGetAgents: return;
    case OperatorCall::Type::kUpdateMaintenanceSchedule:
      return each(required(body, "schedule"), "windows",
                  [&](const Field& window) { read_window(window, call.schedule, reading); });
    case OperatorCall::Type::kReadFile: return read_file_call(body, call);
    case OperatorCall::Type::kUpdateQuota:
      call.force = flag_at(body, "force", false);
      return each(body, "quota_configs",
                  [&](const Field& config) { call.quotas.push_back(read_quota(config, reading)); });
    case OperatorCall::Type::kDrainAgent: read_drain(body, call, reading); [[fallthrough]];
    case OperatorCall::Type::kDeactivateAgent:
    case OperatorCall::Type::kMarkAgentGone:
    case OperatorCall::Type::kReactivateAgent: call.agent_id = id_of(required(body, "agent_id"));
  }
}

}  // namespace

Call read_call(std::string_view body) {
  // In the order of Call::Type.
  static const std::vector<std::string> types{"SUBSCRIBE",
                                              "TEARDOWN",
                                              "ACCEPT",
                                              "DECLINE",
                                              "ACCEPT_INVERSE_OFFERS",
                                              "DECLINE_INVERSE_OFFERS",
                                              "REVIVE",
                                              "SUPPRESS",
                                              "KILL",
                                              "ACKNOWLEDGE",
                                              "RECONCILE"};
  Call call;
  const Reading done(body, "scheduler::Call", [&](const Field& message, Reading& reading) {
    const auto type = reading.type(message, types);
    if (!type) return;
    call.type = static_cast<Call::Type>(*type);
    call.framework_id = id_at(message, "framework_id");
    if (call.type != Call::Type::kSubscribe) reading.expect(message, "framework_id");
    const std::string key = lower(types[*type]);
    const bool may_lack_body = key == "teardown" || key == "revive" || key == "suppress";
    if (const auto part = may_lack_body ? member(message, key.c_str()) : reading.expect(message, key.c_str()))
      read_body(*part, call, reading);
  });
  return call;
}

OperatorCall read_operator_call(std::string_view body) {
  // In the order of OperatorCall::Type.
  static const std::vector<std::string> types{"GET_AGENTS",       "UPDATE_MAINTENANCE_SCHEDULE",
                                              "READ_FILE",        "UPDATE_QUOTA",
                                              "DEACTIVATE_AGENT", "REACTIVATE_AGENT",
                                              "DRAIN_AGENT",      "MARK_AGENT_GONE"};
  OperatorCall call;
  const Reading done(body, "master::Call", [&](const Field& message, Reading& reading) {
    const size_t type = reading.type(message, types).value_or(0);
    call.type = static_cast<OperatorCall::Type>(type);
    if (call.type == OperatorCall::Type::kGetAgents) return;
    if (const auto part = reading.expect(message, lower(types[type]).c_str()))
      read_operator_body(*part, call, reading);
  });
  return call;
}

}  // namespace offergate::local
