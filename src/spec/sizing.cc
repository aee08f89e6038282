#include "offergate/spec/sizing.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "offergate/base/error.h"
#include "offergate/spec/flink_conf.h"

namespace offergate {
namespace {

constexpr std::array kJobManagerPorts{"jobmanager.rpc.port", "rest.port", "blob.server.port",
                                      "metrics.internal.query-service.port"};
constexpr std::array kTaskManagerPorts{"taskmanager.rpc.port", "taskmanager.data.port",
                                       "metrics.internal.query-service.port"};
constexpr int64_t kMostGpus = 1024;
constexpr int64_t kMostMibAdvised = 4 << 20;

// Puts one of our fields into the Flink key that means the same. Both may be given if they agree.
template <typename Parse>
void set_key(TextMap& conf, const std::string& key, std::string_view field, const std::string& value,
             Parse parse) {
  const std::string& held = conf.emplace(key, value).first->second;
  if (held != value && within("flink.conf: " + key, [&] { return parse(held); }) != parse(value)) {
    reject("{}: {} disagrees with {} = {} in flink.conf; keep only one of them", field, value, key,
           quote(held));
  }
}

TextMap effective_conf(const WorkerSpec& spec) {
  TextMap conf = with_current_names(spec.flink->conf);
  if (spec.memory)
    set_key(conf, "taskmanager.memory.process.size", "memory", format_size(*spec.memory), parse_flink_size);
  if (const auto total = legacy_total_memory(conf); total && !spec.flink->worker)
    conf["taskmanager.memory.process.size"] = *total;
  if (spec.cpus)
    set_key(conf, "taskmanager.cpu.cores", "cpus", fmt::format("{}", *spec.cpus), parse_java_number);
  if (spec.flink->slots) {
    set_key(conf, "taskmanager.numberOfTaskSlots", "flink.slots", std::to_string(*spec.flink->slots),
            to_integer);
  }
  // In Flink, a WorkerResourceSpec replaces the configuration's external resources.
  if (spec.flink->worker) {
    conf.erase("external-resources");
    conf.erase("external-resource.gpu.amount");
  }
  if (spec.gpus) {
    set_key(conf, "external-resource.gpu.amount", "gpus", std::to_string(*spec.gpus), to_integer);
    conf["external-resources"] += ";gpu";
  }
  return conf;
}

// The least process size above the given one that Flink accepts with the rest of this configuration.
std::string advise_memory(TextMap conf, const WorkerSpec& spec) {
  const auto is_enough = [&](int64_t mib) {
    conf["taskmanager.memory.process.size"] = format_size(mib * kMiB);
    try {
      derive_process_spec(conf, spec.flink->worker);
      return true;
    } catch (const Refusal&) {
      return false;
    }
  };
  int64_t too_little = spec.memory.value_or(0) / kMiB;
  int64_t enough = too_little + 1;
  // In small steps, because fixed parts also make a size too large.
  for (; !is_enough(enough); enough += enough / 16 + 1) {
    if (enough > kMostMibAdvised) return "";
    too_little = enough;
  }
  while (enough - too_little > 1) {
    const int64_t middle = std::midpoint(too_little, enough);
    (is_enough(middle) ? enough : too_little) = middle;
  }
  return fmt::format("; it needs at least {}", format_size(enough * kMiB));
}

int64_t gpus_of(const ProcessSpec& process, const TextMap& conf) {
  const auto found = process.extended.find("gpu");
  const int64_t gpus = found == process.extended.end() ? 0 : found->second;
  if (gpus > kMostGpus) reject("flink.conf: external-resource.gpu.amount: use at most {}", kMostGpus);
  const auto amount = conf.find("external-resource.gpu.amount");
  if (gpus == 0 && amount != conf.end() && to_integer(amount->second) != 0) {
    reject(
        "flink.conf: external-resource.gpu.amount has no effect unless it is a positive number and "
        "external-resources lists gpu; set the field gpus instead");
  }
  return gpus;
}

JobManagerMemory size_jobmanager(const WorkerSpec& spec) {
  constexpr const char* kTotal = "jobmanager.memory.process.size";
  TextMap conf = spec.flink->conf;
  if (spec.memory) set_key(conf, kTotal, "memory", format_size(*spec.memory), parse_flink_size);
  if (conf.contains("jobmanager.heap.size")) conf.emplace(kTotal, conf.at("jobmanager.heap.size"));
  return within("memory", [&] { return derive_jobmanager_memory(conf); });
}

void add_ports(std::span<const char* const> names, Sizing& sizing) {
  for (const char* name : names) {
    if (contains(sizing.port_names, name)) continue;
    sizing.port_names.emplace_back(name);
    sizing.request.ports.push_back(0);
  }
}

}  // namespace

std::optional<size_t> Sizing::find_port(std::string_view name) const {
  const auto named = std::find(port_names.begin(), port_names.end(), name);
  if (!name.empty() && named != port_names.end()) return named - port_names.begin();
  for (size_t i = 0; i < port_names.size(); ++i) {
    if (name == fmt::format("PORT{}", i)) return i;
  }
  return std::nullopt;
}

Sizing size_worker(const WorkerSpec& spec, const SizeSteps& steps) {
  Sizing sizing;
  int64_t gpus = spec.gpus.value_or(0);
  for (const PortSpec& port : spec.ports) {
    sizing.port_names.push_back(port.name);
    sizing.request.ports.push_back(port.port);
  }
  if (spec.flink && spec.flink->is_jobmanager) {
    sizing.cpus = spec.cpus.value_or(1);
    sizing.memory_bytes = sizing.jobmanager.emplace(size_jobmanager(spec)).total_process();
    add_ports(kJobManagerPorts, sizing);
  } else if (spec.flink) {
    const TextMap conf = effective_conf(spec);
    try {
      sizing.process = derive_process_spec(conf, spec.flink->worker);
    } catch (const Refusal& refusal) {
      const bool names_key = std::string_view(refusal.what()).starts_with("taskmanager.") ||
                             std::string_view(refusal.what()).starts_with("external-resource");
      if (names_key) reject("flink.conf: {}", refusal.what());
      reject("memory: {}{}", refusal.what(), spec.memory ? advise_memory(conf, spec) : "");
    }
    sizing.cpus = sizing.process->cpu;
    sizing.memory_bytes = sizing.process->total_process();
    gpus = gpus_of(*sizing.process, conf);
    add_ports(kTaskManagerPorts, sizing);
  } else {
    if (!spec.memory) reject("memory: a command needs a size; add it like \"memory\": \"512m\"");
    sizing.cpus = spec.cpus.value_or(1);
    sizing.memory_bytes = *spec.memory;
  }
  sizing.container = steps.round_up(sizing.memory_bytes, sizing.cpus);
  Amounts& scalars = sizing.request.scalars;
  scalars.cpus = sizing.container.cpus;
  scalars.mem = sizing.container.memory_mib * kUnit;
  scalars.disk = (spec.disk + kMiB - 1) / kMiB * kUnit;
  scalars.gpus = gpus * kUnit;
  for (const auto& [name, amount] : spec.resources) scalars.add(name, to_milli_up(amount));
  return sizing;
}

}  // namespace offergate
