#include "offergate/spec/legacy_keys.h"

#include <algorithm>

#include "offergate/base/error.h"
#include "offergate/spec/flink_memory.h"

namespace offergate {
namespace {

constexpr std::string_view kTasks = "mesos.resourcemanager.tasks.";
constexpr std::string_view kHostAttribute = "mesos.constraints.hard.hostattribute";
constexpr std::string_view kNetworkName = "mesos.resourcemanager.network.resource.name";

// flink-mesos took a negative amount of anything but GPUs for none.
double amount_of(const std::string& value, double most) {
  const std::optional<double> number = parse_java_number(value);
  if (!number || *number > most) reject("{} is not a number from 0 to {}", quote(value), most);
  return std::max(0.0, *number);
}

int64_t whole_amount_of(const std::string& value, int64_t most, bool may_be_negative) {
  const std::optional<int64_t> number = to_integer(value);
  if (!number || *number > most || (*number < 0 && !may_be_negative))
    reject("{} is not a whole number from 0 to {}", quote(value), most);
  return std::max<int64_t>(0, *number);
}

std::vector<std::string> items_of(const std::string& value) {
  std::vector<std::string> items = split(value, ',');
  std::erase(items, "");
  return items;
}

std::vector<std::pair<std::string, std::string>> pairs_of(const std::string& value, char separator) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string& item : items_of(value)) {
    const size_t at = item.find(separator);
    // An option of Docker may have an empty value.
    if (at == 0 || at >= item.size() - (separator == '=' ? 0 : 1))
      reject("{} is not key{}value", quote(item.substr(0, at)), separator);
    pairs.emplace_back(trim(item.substr(0, at)), trim(item.substr(at + 1)));
  }
  return pairs;
}

// `unset` is what the field holds when nobody gave it.
template <typename Field, typename Given>
std::string assign(Field& field, const Given& value, const char* name, const Field& unset = Field{}) {
  if (field != unset && field != value) reject("disagrees with the field {}; keep only one of them", name);
  field = value;
  return name;
}

std::string apply_container_key(std::string_view name, const std::string& value, Container& container) {
  if (name == "type") {
    if (value != "mesos" && value != "docker")
      reject("{} is not a containerizer; use mesos or docker", quote(value));
    return assign(container.docker, value == "docker", "container.type");
  }
  if (name == "image.name") return assign(container.image, value, "container.image");
  if (name == "volumes") {
    for (const std::string& item : items_of(value)) container.volumes.push_back(parse_volume(item));
    return "container.volumes";
  }
  if (name == "docker.parameters") {
    for (auto& parameter : pairs_of(value, '=')) container.parameters.push_back(std::move(parameter));
    return "container.parameters";
  }
  if (name == "docker.force-pull-image") {
    if (lower(value) != "true" && lower(value) != "false")
      reject("{} is neither true nor false", quote(value));
    return assign(container.force_pull, lower(value) == "true", "container.force_pull");
  }
  reject("flink-mesos 1.13 has no such option; remove it");
}

std::string apply_size_key(std::string_view name, const std::string& value, const TextMap& all,
                           WorkerSpec& spec) {
  if (name == "cpus") {
    const double cpus = amount_of(value, 100'000);
    if (all.contains("taskmanager.cpu.cores")) return "taskmanager.cpu.cores, which overrides it";
    return cpus == 0 ? "cpus (one for each slot)" : assign(spec.cpus, cpus, "cpus");
  }
  if (name == "gpus") {
    const auto gpus = static_cast<int>(whole_amount_of(value, 1024, false));
    return gpus == 0 ? "gpus" : assign(spec.gpus, gpus, "gpus");
  }
  if (name == "disk") return assign(spec.disk, whole_amount_of(value, int64_t{1} << 30, true) * kMiB, "disk");
  const auto renamed = all.find(kNetworkName);
  const double bandwidth = amount_of(value, 1e9);
  if (bandwidth == 0) return "resources";
  return assign(spec.resources[renamed == all.end() ? "network" : renamed->second], bandwidth, "resources");
}

}  // namespace

bool is_legacy_task_key(std::string_view key) {
  return key.starts_with(kTasks) || key.starts_with("mesos.constraints.") || key == kNetworkName;
}

Volume parse_volume(std::string_view text) {
  std::vector<std::string> parts = split(text, ':');
  while (!parts.empty() && parts.back().empty()) parts.pop_back();
  Volume volume;
  if (parts.size() > 1 && (lower(parts.back()) == "ro" || lower(parts.back()) == "rw")) {
    volume.read_only = lower(parts.back()) == "ro";
    parts.pop_back();
  }
  if (parts.empty() || parts.size() > 2 || contains(parts, "")) {
    reject("{} is not a volume; write it as [host:]container[:RO|RW]", quote(text));
  }
  volume.container_path = parts.back();
  if (parts.size() == 2) volume.host_path = parts.front();
  return volume;
}

std::string apply_legacy_key(const std::string& key, const std::string& value, const TextMap& all,
                             WorkerSpec& spec) {
  if (key == kNetworkName) return "resources";
  if (key == kHostAttribute) {
    for (const auto& [name, wanted] : pairs_of(value, ':'))
      spec.placement.constraints.push_back({name, "IS", wanted});
    return "placement.constraints";
  }
  const std::string_view name = key.starts_with(kTasks) ? std::string_view(key).substr(kTasks.size()) : "";
  if (name == "cpus" || name == "gpus" || name == "disk" || name == "network.bandwidth") {
    return apply_size_key(name, value, all, spec);
  }
  if (name.starts_with("container.")) {
    Container container = spec.container.value_or(Container{});
    std::string field = apply_container_key(name.substr(name.find('.') + 1), value, container);
    if (container != Container{}) spec.container = container;
    return field;
  }
  if (name == "port-assignments") {
    for (const std::string& item : items_of(value)) spec.ports.push_back({item});
    return "ports";
  }
  if (name == "uris") {
    for (const std::string& item : items_of(value)) spec.uris.push_back({.value = item});
    return "uris";
  }
  if (name == "labels") {
    for (const auto& [label, text] : pairs_of(value, ':')) assign(spec.labels[label], text, "labels");
    return "labels";
  }
  if (name == "user") return assign(spec.user, value, "user");
  if (name == "hostname")
    return assign(spec.flink->conf["taskmanager.host"], value, "flink.conf taskmanager.host");
  if (name == "bootstrap-cmd") {
    reject(
        "offergate runs no shell text; fetch files with uris, set variables with env, or put the step in a "
        "container image");
  }
  if (name == "taskmanager-cmd")
    reject("offergate starts the JVM itself; choose the install with flink.home and flink.java_home");
  if (name == "mem") reject("Flink 1.13 ignores it; set taskmanager.memory.process.size");
  reject("flink-mesos 1.13 has no such option; remove it");
}

void fold_legacy_keys(WorkerSpec& spec) {
  if (!spec.flink) return;
  const TextMap all = spec.flink->conf;
  for (const auto& entry : all) {
    if (!is_legacy_task_key(entry.first)) continue;
    within("flink.conf: " + printable(entry.first),
           [&] { return apply_legacy_key(entry.first, entry.second, all, spec); });
    spec.flink->conf.erase(entry.first);
  }
}

}  // namespace offergate
