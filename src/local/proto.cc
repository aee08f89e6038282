#include "proto.h"

#include <algorithm>
#include <cmath>

#include "offergate/codec/mesos_json.h"

namespace offergate::local {
namespace {

constexpr size_t kLongestText = size_t{1} << 20;
constexpr size_t kMostItems = 1'000'000;
constexpr double kLargestScalar = 1e12;

std::string path_of(const Field& object, const char* key) {
  return object.path().empty() ? key : object.path() + "." + key;
}

void read_amount(const Field& resource, Claim& claim) {
  Value& value = claim.term.value;
  value.kind =
      static_cast<Value::Kind>(required(resource, "type").choice({"SCALAR", "RANGES", "SET", "TEXT"}));
  if (const auto scalar = member(resource, "scalar"); scalar && value.kind == Value::Kind::kScalar) {
    const double number = required(*scalar, "value").number(-kLargestScalar, kLargestScalar);
    value.scalar = to_milli(number);
    if (number != 0 && value.scalar <= 0) claim.fault = "Invalid scalar resource: value <= 0";
  } else if (const auto ranges = member(resource, "ranges"); ranges && value.kind == Value::Kind::kRanges) {
    each(*ranges, "range", [&](const Field& item) {
      const auto bound = [&](const char* key) {
        return std::clamp<int64_t>(read_mesos_integer(required(item, key).json()), 0, int64_t{1} << 53);
      };
      const Range range{bound("begin"), bound("end")};
      if (range.begin > range.end) claim.fault = "Invalid ranges resource: begin > end";
      const int64_t before = value.ranges.count();
      value.ranges.add(range);
      if (value.ranges.count() - before < range.end - range.begin + 1)
        claim.fault = "Invalid ranges resource: overlapping ranges";
    });
  } else if (const auto set = member(resource, "set"); set && value.kind == Value::Kind::kSet) {
    each(*set, "item", [&](const Field& item) { value.items.push_back(text_of(item)); });
  } else {
    claim.fault = "The value does not match the type";
  }
}

Claim read_claim(const Field& resource) {
  Claim claim;
  claim.term.name = text_of(required(resource, "name"));
  read_amount(resource, claim);
  if (const auto allocation = member(resource, "allocation_info"))
    claim.allocated_to = text_at(*allocation, "role");
  claim.term.role = text_at(resource, "role");
  size_t reservations = 0;
  each(resource, "reservations", [&](const Field& reservation) {
    claim.term.role = text_at(reservation, "role");
    if (++reservations > 1 || text_at(reservation, "type") != "STATIC") claim.never_offered = true;
  });
  if (claim.term.role == "*") claim.term.role.clear();
  for (const char* key : {"reservation", "disk", "revocable", "shared", "provider_id"}) {
    if (member(resource, key)) claim.never_offered = true;
  }
  return claim;
}

void read_program(const Field& command, std::string& program, std::vector<std::string>& argv) {
  program = text_at(command, "value");
  if (flag_at(command, "shell", true)) {
    argv = {"sh", "-c", std::exchange(program, "/bin/sh")};
  } else {
    each(command, "arguments", [&](const Field& argument) { argv.push_back(text_of(argument)); });
    if (argv.empty()) argv.push_back(program);
  }
}

// Returns what Mesos would find wrong with it, or "".
std::string read_check(const Field& source, Check& check) {
  const std::string type = text_at(source, "type");
  if (!contains({"COMMAND", "HTTP", "TCP"}, type)) return "HealthCheck must specify 'type'";
  const auto details = member(source, lower(type).c_str());
  if (!details) return fmt::format("Expecting '{}' to be set for {} health check", lower(type), type);
  check.kind = static_cast<Check::Kind>(type.front());
  if (check.kind == Check::Kind::kCommand) {
    read_program(*details, check.program, check.argv);
  } else {
    check.port = static_cast<int>(required(*details, "port").integer(0, 65535));
    check.path = text_at(*details, "path");
  }
  if (!check.path.empty() && !check.path.starts_with('/'))
    return fmt::format("The path '{}' of HTTP health check must start with '/'", check.path);
  for (const auto& [key, target] :
       {std::pair("delay_seconds", &check.delay), std::pair("grace_period_seconds", &check.grace),
        std::pair("interval_seconds", &check.interval), std::pair("timeout_seconds", &check.timeout)}) {
    const auto seconds = member(source, key);
    if (seconds) *target = Duration(std::llround(seconds->number(-1e9, 1e9) * 1000));
    if (*target < 0s) return fmt::format("Expecting '{}' to be non-negative", key);
  }
  if (const auto failures = member(source, "consecutive_failures"))
    check.failures = failures->integer(0, UINT32_MAX);
  return "";
}

void read_command(const Field& command, TaskInfo& task) {
  Job& job = task.job;
  if (text_at(command, "value").empty())
    task.command_fault = "Task's `CommandInfo` is invalid: it has no value";
  read_program(command, job.program, job.argv);
  job.user = text_at(command, "user");
  if (const auto environment = member(command, "environment")) {
    each(*environment, "variables", [&](const Field& variable) {
      const std::string name = text_of(required(variable, "name"));
      if (name.empty() || name.find('=') != std::string::npos || !member(variable, "value")) {
        task.command_fault = fmt::format(
            "Task's `CommandInfo` is invalid: Environment variable '{}' needs a name without '=', and a "
            "value",
            name);
      }
      job.environment[name] = text_at(variable, "value");
    });
  }
  each(command, "uris", [&](const Field& uri) {
    job.downloads.push_back({text_of(required(uri, "value")), text_at(uri, "output_file"),
                             flag_at(uri, "executable", false), flag_at(uri, "extract", true),
                             flag_at(uri, "cache", false)});
  });
}

}  // namespace

std::optional<Field> member(const Field& object, const char* key) {
  if (!object.json().is_object()) object.fail("must be an object");
  const auto found = object.json().find(key);
  if (found == object.json().end() || found->is_null()) return std::nullopt;
  return Field(*found, path_of(object, key));
}

Field required(const Field& object, const char* key) {
  std::optional<Field> field = member(object, key);
  if (!field) reject("Missing required fields: {}", path_of(object, key));
  return std::move(*field);
}

void each(const Field& object, const char* key, const std::function<void(const Field&)>& read) {
  if (const auto list = member(object, key)) list->each_item(kMostItems, read);
}

std::string text_of(const Field& field) { return field.text(kLongestText); }

std::string text_at(const Field& object, const char* key) {
  const auto field = member(object, key);
  return field ? text_of(*field) : "";
}

bool flag_at(const Field& object, const char* key, bool otherwise) {
  const auto field = member(object, key);
  return field ? field->boolean() : otherwise;
}

std::string id_of(const Field& id) { return text_of(required(id, "value")); }

std::string id_at(const Field& object, const char* key) {
  const auto id = member(object, key);
  return id ? id_of(*id) : "";
}

int64_t nanoseconds_of(const Field& time) { return read_mesos_integer(required(time, "nanoseconds").json()); }

std::optional<Duration> kill_grace_of(const Field& owner) {
  const auto policy = member(owner, "kill_policy");
  const auto grace = policy ? member(*policy, "grace_period") : std::nullopt;
  if (!grace) return std::nullopt;
  // Within what a steady clock can add to the present.
  constexpr Duration kLongest = 24h * 3650;
  return std::min(kLongest, std::chrono::floor<Duration>(std::chrono::nanoseconds(nanoseconds_of(*grace))));
}

TaskInfo read_task(const Field& task) {
  text_of(required(task, "name"));
  TaskInfo info{.ref = {id_of(required(task, "task_id")), id_of(required(task, "agent_id"))},
                .kill_grace = kill_grace_of(task),
                .has_container = member(task, "container").has_value()};
  each(task, "resources", [&](const Field& resource) { info.claims.push_back(read_claim(resource)); });
  const auto command = member(task, "command");
  if (command.has_value() == member(task, "executor").has_value()) {
    info.command_fault =
        "Task should have at least one (but not both) of CommandInfo or ExecutorInfo present";
  } else if (command) {
    read_command(*command, info);
  } else {
    info.command_fault = "The built-in master runs no custom executor; give the task a command";
  }
  if (const auto check = member(task, "health_check")) {
    if (const std::string fault = read_check(*check, info.job.check); !fault.empty())
      info.command_fault = "Task uses invalid health check: " + fault;
  }
  return info;
}

}  // namespace offergate::local
