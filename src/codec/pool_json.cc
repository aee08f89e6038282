#include "offergate/codec/pool_json.h"

#include <algorithm>
#include <array>

#include "field_readers.h"
#include "health_check_json.h"
#include "offergate/base/error.h"
#include "offergate/spec/admission.h"
#include "offergate/spec/legacy_keys.h"
#include "text_maps.h"

namespace offergate {
namespace {

// What people bring from a Marathon app, and where it goes in a pool.
constexpr std::array<std::pair<const char*, const char*>, 12> kMarathonFields{
    {{"cmd", R"(use command.argv, like "command": {"argv": ["sh", "-c", "sleep 60"]})"},
     {"args", R"(use command.argv, like "command": {"argv": ["sleep", "60"]})"},
     {"mem", R"(use memory, with a unit, like "memory": "128m")"},
     {"instances", "use count"},
     {"constraints",
      R"(use placement.constraints, like "placement": {"constraints": [["hostname", "UNIQUE"]]})"},
     {"healthChecks",
      R"(use health_check, like "health_check": {"http": {"port": "http", "path": "/ping"}})"},
     {"portDefinitions", R"(use ports, like "ports": [{"name": "http"}])"},
     {"fetch", "use uris"},
     {"acceptedResourceRoles", "use role"},
     {"taskKillGracePeriodSeconds", R"(use kill_grace, with a unit, like "kill_grace": "30s")"},
     {"unreachableStrategy", R"(use unreachable_grace, like "unreachable_grace": "5m")"},
     {"upgradeStrategy", "use rollout_batch"}}};

const std::vector<std::string>& restart_names() {
  static const std::vector<std::string> names{"always", "on-failure", "never"};
  return names;
}

FlinkSpec read_flink(const Field& object) {
  FlinkSpec flink;
  Fields(object)
      .on("jobmanager",
          [&](const Field& field) {
            flink.jobmanager = field.name();
            field.check([&] {
              if (parse_host_port(flink.jobmanager, 6123).port == 0)
                reject("port 0 is not a port; the usual one is 6123");
            });
          })
      .on("slots", into_int(flink.slots, 1, 100'000))
      .on("worker",
          [&](const Field& field) {
            WorkerSizes& sizes = flink.worker.emplace();
            Fields(field)
                .require("task_heap", into_size(sizes.task_heap))
                .on("task_off_heap", into_size(sizes.task_off_heap))
                .require("network", into_size(sizes.network))
                .on("managed", into_size(sizes.managed))
                .finish();
          })
      .on("conf", into_flink_conf(flink.conf))
      .on("file_conf", into_flink_conf(flink.file_conf))
      .on("home", into_name(flink.home, kLongestPath))
      .on("java_home", into_name(flink.java_home, kLongestPath))
      .finish();
  return flink;
}

std::vector<std::string> read_command(const Field& object) {
  std::vector<std::string> argv;
  if (object.json().is_string() || object.json().is_array())
    object.fail(R"(write it like {"argv": ["sleep", "60"]})");
  Fields(object).require("argv", into_argv(argv)).finish();
  return argv;
}

PortSpec read_port(const Field& object) {
  PortSpec port;
  Fields(object).on("name", into_name(port.name)).on("port", into_int(port.port, 0, 65535)).finish();
  if (port.name.find('=') != std::string::npos) object.fail("a port's name cannot hold '='; remove it");
  return port;
}

PlacementSpec read_placement(const Field& object) {
  PlacementSpec placement;
  Fields(object)
      .on("strategy", into_name(placement.strategy))
      .on("constraints",
          [&](const Field& field) {
            if (field.json().is_string()) {
              placement.constraint_text = field.name(kLongestPath);
              return;
            }
            field.each_item(kMostShortList, [&](const Field& item) {
              if (item.json().is_string()) {
                // One of Spark's clauses among Marathon's lists.
                placement.constraint_text +=
                    (placement.constraint_text.empty() ? "" : ";") + item.name(kLongestPath);
                if (placement.constraint_text.find(':') == std::string::npos)
                  item.fail(R"(each constraint is a list of its own, like [["rack", "IS", "r1"]])");
                if (placement.constraint_text.size() > kLongestPath)
                  field.fail(
                      fmt::format("the clauses are too long together; use at most {} bytes", kLongestPath));
                return;
              }
              std::vector<std::string>& words = placement.constraints.emplace_back();
              item.each_item(3, [&](const Field& word) { words.push_back(word.loose_text(kLongestPath)); });
            });
          })
      .on("gang", into_bool(placement.gang))
      .on("restart_together", into_bool(placement.restart_together))
      .finish();
  return placement;
}

Uri read_uri(const Field& item) {
  if (item.json().is_string()) return {.value = item.name(kLongestPath)};
  Uri uri;
  Fields(item)
      .require("value", into_name(uri.value, kLongestPath))
      .on("output_file", into_name(uri.output_file, kLongestPath))
      .on("executable", into_bool(uri.executable))
      .on("extract", into_bool(uri.extract))
      .on("cache", into_bool(uri.cache))
      .finish();
  return uri;
}

Volume read_volume(const Field& item) {
  if (item.json().is_string()) {
    const std::string text = item.name(kLongestPath);
    return within(item.path(), [&] { return parse_volume(text); });
  }
  Volume volume;
  Fields(item)
      .on("host_path", into_name(volume.host_path, kLongestPath))
      .require("container_path", into_name(volume.container_path, kLongestPath))
      .on("mode",
          [&](const Field& field) {
            volume.read_only = field.choice({"RW", "RO"}) == 1;
          })
      .finish();
  if (volume.container_path.empty()) item.fail("container_path is empty; name where the volume appears");
  return volume;
}

Container read_container(const Field& object) {
  Container container;
  Fields(object)
      .on("type",
          [&](const Field& field) {
            container.docker = field.choice({"mesos", "docker"}) == 1;
          })
      .on("image",
          [&](const Field& field) {
            container.image = field.name(kLongestPath);
            if (container.image.starts_with('-')) field.fail("an image's name cannot begin with '-'");
          })
      .instead_of("docker",
                  R"(use container.type and container.image, like {"type": "docker", "image": "flink"})")
      .on("force_pull", into_bool(container.force_pull))
      .on("volumes",
          [&](const Field& field) {
            field.each_item(kMostShortList,
                            [&](const Field& item) { container.volumes.push_back(read_volume(item)); });
          })
      .on("parameters",
          [&](const Field& field) {
            if (field.json().is_object()) {
              field.each_member(kMostShortList, [&](const std::string& key, const Field& value) {
                container.parameters.emplace_back(key, value.loose_text());
              });
              return;
            }
            field.each_item(kMostShortList, [&](const Field& item) {
              auto& parameter = container.parameters.emplace_back();
              Fields(item)
                  .require("key", into_name(parameter.first))
                  .require("value", [&](const Field& value) { parameter.second = value.loose_text(); })
                  .finish();
            });
          })
      .finish();
  return container;
}

void read_custom_resources(const Field& object, PoolSpec& spec) {
  object.each_member(kMostShortList, [&](const std::string& name, const Field& amount) {
    if (contains({"cpus", "mem", "disk", "gpus", "ports"}, name)) {
      amount.fail(fmt::format("has a field of its own; use {}", name == "mem" ? "memory" : name));
    }
    spec.resources[name] = amount.number(0, 1e9);
  });
}

void drop_empty_members(Json& object) {
  for (auto member = object.begin(); member != object.end();) {
    member = member->empty() || *member == "" ? object.erase(member) : std::next(member);
  }
}

Json flink_to_json(const FlinkSpec& flink, Secrets secrets) {
  Json object{{"jobmanager", flink.jobmanager},
              {"home", flink.home},
              {"java_home", flink.java_home},
              {"conf", flink.conf},
              {"file_conf", flink.file_conf}};
  for (Json& value : object["file_conf"]) {
    if (secrets == Secrets::kForReply) value = kHidden;
  }
  if (flink.slots) object["slots"] = *flink.slots;
  if (flink.worker) {
    object["worker"] = {{"task_heap", format_size(flink.worker->task_heap)},
                        {"task_off_heap", format_size(flink.worker->task_off_heap)},
                        {"network", format_size(flink.worker->network)},
                        {"managed", format_size(flink.worker->managed)}};
  }
  drop_empty_members(object);
  return object;
}

Json container_to_json(const Container& container) {
  Json object{{"type", container.docker ? "docker" : "mesos"},
              {"image", container.image},
              {"force_pull", container.force_pull}};
  for (const Volume& volume : container.volumes) {
    Json item{{"host_path", volume.host_path},
              {"container_path", volume.container_path},
              {"mode", volume.read_only ? "RO" : "RW"}};
    drop_empty_members(item);
    object["volumes"].push_back(item);
  }
  for (const auto& [key, value] : container.parameters)
    object["parameters"].push_back({{"key", key}, {"value", value}});
  drop_empty_members(object);
  return object;
}

Json placement_to_json(const PlacementSpec& placement) {
  Json constraints = placement.constraints;
  if (placement.constraints.empty() && !placement.constraint_text.empty()) {
    constraints = placement.constraint_text;
  } else if (!placement.constraint_text.empty()) {
    constraints.push_back(placement.constraint_text +
                          (placement.constraint_text.find(':') == std::string::npos ? ":" : ""));
  }
  Json object;
  object["strategy"] = placement.strategy;
  object["gang"] = placement.gang;
  object["constraints"] = std::move(constraints);
  if (placement.restart_together) object["restart_together"] = true;
  return object;
}

}  // namespace

PoolSpec read_pool(const Field& pool) {
  PoolSpec spec;
  const auto ignore = [](const Field&) {};
  Fields fields(pool);
  for (const auto& [name, advice] : kMarathonFields) fields.instead_of(name, advice);
  fields
      .on("id",
          [&](const Field& field) {
            spec.id = field.text();
            field.check([&] { check_id(spec.id); });
          })
      .on("count", into_int(spec.count, 0, kMostWorkersPerPool))
      .on("cpus",
          [&](const Field& field) {
            spec.cpus = field.number(0, 100'000);
            if (spec.cpus == 0) field.fail("must be above 0; a fraction like 0.1 will do");
          })
      .on("gpus", into_int(spec.gpus, 0, 1024))
      .on("memory",
          [&](const Field& field) {
            spec.memory = field.size();
            if (spec.memory == 0) field.fail("must be above 0; write it like 2g");
          })
      .on("disk", into_size(spec.disk))
      .on("resources", [&](const Field& field) { read_custom_resources(field, spec); })
      .on("flink", [&](const Field& field) { spec.flink = read_flink(field); })
      .on("command", [&](const Field& field) { spec.argv = read_command(field); })
      .on("ports",
          [&](const Field& field) {
            field.each_item(kMostShortList,
                            [&](const Field& item) { spec.ports.push_back(read_port(item)); });
          })
      .on("placement", [&](const Field& field) { spec.placement = read_placement(field); })
      .on("role", into_name(spec.role))
      .on("priority", into_int(spec.priority, -1'000'000, 1'000'000))
      .on("preemptible", into_bool(spec.preemptible))
      .on("env", into_text_map(spec.env))
      .on("labels", into_text_map(spec.labels))
      .on("user", into_name(spec.user))
      .on("uris",
          [&](const Field& field) {
            field.each_item(kMostShortList, [&](const Field& item) { spec.uris.push_back(read_uri(item)); });
          })
      .on("files",
          [&](const Field& field) {
            field.each_item(kMostShortList, [&](const Field& item) { spec.files.push_back(item.name()); });
          })
      .on("container", [&](const Field& field) { spec.container = read_container(field); })
      .on("health_check", [&](const Field& field) { spec.health_check = read_health_check(field); })
      .on("restart",
          [&](const Field& field) { spec.restart = static_cast<Restart>(field.choice(restart_names())); })
      .on("managed_by",
          [&](const Field& field) {
            spec.owner_managed = field.choice({"gateway", "owner"}) == 1;
          })
      .on("pending_timeout", into_duration(spec.pending_timeout, 1ms))
      .on("unreachable_grace", into_duration(spec.unreachable_grace))
      .on("kill_grace", into_duration(spec.kill_grace))
      .on("lease", into_duration(spec.lease, 1s))
      .on("rollout_batch", into_int(spec.rollout_batch, 0, kMostWorkersPerPool))
      .on("application", into_name(spec.application))
      .on("owner", ignore)
      .on("status", ignore)
      .finish();
  if (spec.flink) spec.flink->is_jobmanager = !spec.application.empty() && spec.application == spec.id;
  if (pool.is_stored()) return spec;
  const std::string prefix = pool.path().empty() ? "" : pool.path() + ".";
  if (spec.flink && !spec.argv.empty())
    reject("{}command: a pool runs either flink or a command; remove one", prefix);
  if (!spec.flink && spec.argv.empty()) {
    reject(
        R"({}flink: a pool needs something to run; add "flink": {{"jobmanager": "host:6123"}} or "command": {{"argv": [...]}})",
        prefix);
  }
  const std::optional<FlinkSpec> as_given = spec.flink;
  fold_legacy_keys(spec);
  if (spec.flink == as_given) return spec;
  // What came by a mesos.* key must pass the checks of its field too.
  const Json folded = pool_to_json(spec, Secrets::kStored);
  return within(prefix + "flink.conf: after moving the mesos.* keys to their fields",
                [&] { return read_pool(Field(folded, "")); });
}

void unmask_file_conf(Json& spec, const Json& stored) {
  for (const std::string prefix : {"", "/jobmanager", "/taskmanager"}) {
    const Json::json_pointer conf(prefix + "/flink/file_conf");
    if (!stored.contains(conf)) continue;
    for (const auto& member : stored.at(conf).items()) {
      const Json::json_pointer key = conf / member.key();
      if (spec.contains(key) && spec.at(key) == kHidden) spec[key] = member.value();
    }
  }
}

Json pool_to_json(const PoolSpec& spec, Secrets secrets) {
  Json pool{{"id", spec.id},
            {"application", spec.application},
            {"role", spec.role},
            {"priority", spec.priority},
            {"user", spec.user},
            {"files", spec.files},
            {"restart", restart_names()[static_cast<size_t>(spec.restart)]},
            {"managed_by", spec.owner_managed ? "owner" : "gateway"},
            {"placement", placement_to_json(spec.placement)},
            {"labels", spec.labels},
            {"env", spec.env},
            {"unreachable_grace", format_duration(spec.unreachable_grace)},
            {"kill_grace", format_duration(spec.kill_grace)}};
  if (spec.preemptible) pool["preemptible"] = true;
  if (spec.count) pool["count"] = *spec.count;
  if (spec.cpus) pool["cpus"] = json_number(*spec.cpus);
  if (spec.gpus) pool["gpus"] = *spec.gpus;
  if (spec.memory) pool["memory"] = format_size(*spec.memory);
  if (spec.disk > 0) pool["disk"] = format_size(spec.disk);
  if (spec.pending_timeout) pool["pending_timeout"] = format_duration(*spec.pending_timeout);
  if (spec.lease) pool["lease"] = format_duration(*spec.lease);
  if (spec.rollout_batch > 0) pool["rollout_batch"] = spec.rollout_batch;
  for (const auto& [name, amount] : spec.resources) pool["resources"][name] = json_number(amount);
  for (const PortSpec& port : spec.ports) {
    Json item{{"name", port.name}};
    if (port.port != 0) item["port"] = port.port;
    pool["ports"].push_back(item);
  }
  for (const Uri& uri : spec.uris) {
    Json item{
        {"value", uri.value}, {"executable", uri.executable}, {"extract", uri.extract}, {"cache", uri.cache}};
    if (!uri.output_file.empty()) item["output_file"] = uri.output_file;
    pool["uris"].push_back(item);
  }
  if (spec.container) pool["container"] = container_to_json(*spec.container);
  if (spec.health_check) pool["health_check"] = health_check_to_json(*spec.health_check);
  drop_empty_members(pool);
  if (spec.flink) {
    pool["flink"] = flink_to_json(*spec.flink, secrets);
  } else {
    pool["command"]["argv"] = spec.argv;
  }
  return pool;
}

}  // namespace offergate
