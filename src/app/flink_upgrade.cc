#include "flink_upgrade.h"

#include <algorithm>
#include <optional>

#include "embedded.h"
#include "offergate/base/error.h"
#include "offergate/spec/flink_conf.h"
#include "offergate/spec/flink_memory.h"

namespace offergate::app {
namespace {

using Found = std::optional<Upgrade>;

std::string last_part(const std::string& dotted) { return dotted.substr(dotted.rfind('.') + 1); }

// A key that the file also has under the new name keeps that value.
Upgrade unless_set(TextMap options, const TextMap& all) {
  const std::string first = options.begin()->first;
  std::erase_if(options, [&](const auto& option) { return all.contains(option.first); });
  return {options, options.empty() ? first + " overrides it; remove it" : ""};
}

Found upgrade_memory(const std::string& key, const std::string& value, const TextMap& all) {
  if (key == "taskmanager.heap.size" || key == "taskmanager.heap.mb") {
    const std::optional<std::string> total = legacy_total_memory(with_current_names(all));
    if (!total || (key.ends_with(".mb") && all.contains("taskmanager.heap.size")))
      return Upgrade{.problem = "a newer key sizes the TaskManager, so Flink 1.13 ignores it too; remove it"};
    return Upgrade{{{"taskmanager.memory.process.size", *total}}};
  }
  if (key == "jobmanager.heap.size") return unless_set({{"jobmanager.memory.process.size", value}}, all);
  if (key == "jobmanager.heap.mb") return unless_set({{"jobmanager.memory.process.size", value + "m"}}, all);
  if (key != "taskmanager.network.numberOfBuffers") return std::nullopt;
  const TextMap current = with_current_names(all);
  for (const std::string part : {"min", "max", "fraction"}) {
    if (current.contains("taskmanager.memory.network." + part))
      return Upgrade{.problem = "taskmanager.memory.network." + part + " overrides it; remove it"};
  }
  const std::string segment = value_of(all, "taskmanager.memory.segment-size");
  const int64_t buffers = to_integer(value).value_or(0);
  if (buffers < 1 || buffers > INT32_MAX) reject("{} is not a number of buffers", quote(value));
  const std::string size = format_size(
      buffers * std::min<int64_t>(parse_flink_size(segment.empty() ? "32k" : segment), INT32_MAX));
  return Upgrade{{{"taskmanager.memory.network.min", size}, {"taskmanager.memory.network.max", size}}};
}

// The old back ends also decided where checkpoints go.
Found upgrade_state_backend(const std::string& key, const std::string& value, const TextMap& all) {
  if (key != "state.backend" && key != "state.backend.type") return std::nullopt;
  const std::string name = value.starts_with("org.apache.flink.") ? last_part(value) : lower(value);
  if (name == "RocksDBStateBackendFactory") return Upgrade{{{key, "rocksdb"}}};
  const bool in_memory = name == "jobmanager" || name == "MemoryStateBackendFactory";
  if (!in_memory && name != "filesystem" && name != "FsStateBackendFactory") return std::nullopt;
  Upgrade upgrade{{{key, "hashmap"}}};
  if (!all.contains("state.checkpoint-storage") && !all.contains("execution.checkpointing.storage"))
    upgrade.options["execution.checkpointing.storage"] = in_memory ? "jobmanager" : "filesystem";
  return upgrade;
}

Found upgrade_reporter(const std::string& key, const std::string& value, const TextMap& all) {
  const std::vector<std::string> parts = split(key, '.');
  if (!key.starts_with("metrics.reporter.") || parts.size() != 4) return std::nullopt;
  const std::string prefix = "metrics.reporter." + parts[2] + ".";
  const std::string reporter = value_of(all, prefix + "class") + value_of(all, prefix + "factory.class");
  if (parts[3] == "class") {
    const bool is_flinks =
        value.starts_with("org.apache.flink.metrics.") &&
        contains({"DatadogHttpReporter", "GraphiteReporter", "InfluxdbReporter", "JMXReporter",
                  "PrometheusReporter", "PrometheusPushGatewayReporter", "Slf4jReporter", "StatsDReporter"},
                 last_part(value));
    if (is_flinks) return unless_set({{prefix + "factory.class", value + "Factory"}}, all);
    return Upgrade{.problem =
                       "Flink 2.2 makes reporters only through factories; set " + prefix + "factory.class"};
  }
  if (reporter.find("PushGateway") != std::string::npos && (parts[3] == "host" || parts[3] == "port")) {
    const std::string url =
        fmt::format("http://{}:{}", value_of(all, prefix + "host"), value_of(all, prefix + "port"));
    return unless_set({{prefix + "hostUrl", url}}, all);
  }
  if (reporter.find("Datadog") != std::string::npos && parts[3] == "tags")
    return unless_set({{prefix + "scope.variables.additional", value}}, all);
  return std::nullopt;
}

Found upgrade_renamed(const std::string& key, const std::string& value, const TextMap& all) {
  if (key == "security.ssl.enabled")
    return unless_set({{"security.ssl.internal.enabled", value}, {"security.ssl.rest.enabled", value}}, all);
  if (key == "state.backend.rocksdb.checkpointdir")
    return unless_set({{"state.backend.rocksdb.localdir", value}}, all);
  if (key == "cluster.evenly-spread-out-slots")
    return unless_set({{"taskmanager.load-balance.mode", lower(value) == "true" ? "SLOTS" : "NONE"}}, all);
  if (key == "jobmanager.scheduler" && contains({"ng", "legacy"}, lower(value)))
    return Upgrade{{{key, "Default"}}};
  if (key == "taskmanager.numberOfTaskSlots" && to_integer(value) == -1) return Upgrade{{{key, "1"}}};
  if (key == "state.backend.rocksdb.options-factory" && value.ends_with(".DefaultConfigurableOptionsFactory"))
    return Upgrade{.problem = "that class is gone, and Flink 2.2 applies its options by itself; remove it"};
  return std::nullopt;
}

// Jobs, connectors and plugins have keys too, so only Flink's own families are judged.
bool is_unknown_to_flink(const std::string& key) {
  static const std::vector<std::string> known = split(embedded_files().at("src/app/flink_keys.txt"), '\n');
  const std::vector<std::string> families{"akka",
                                          "blob",
                                          "classloader",
                                          "client",
                                          "cluster",
                                          "env",
                                          "execution",
                                          "fine-grained",
                                          "heartbeat",
                                          "high-availability",
                                          "historyserver",
                                          "jobmanager",
                                          "metrics",
                                          "parallelism",
                                          "pekko",
                                          "pipeline",
                                          "query",
                                          "queryable-state",
                                          "recovery",
                                          "resourcemanager",
                                          "rest",
                                          "restart-strategy",
                                          "security",
                                          "slot",
                                          "slotmanager",
                                          "state",
                                          "task",
                                          "taskmanager",
                                          "web"};
  const bool has_free_name =
      key.starts_with("metrics.reporter.") || key.starts_with("security.delegation.token.provider.");
  return contains(families, key.substr(0, key.find('.'))) && !has_free_name && !contains(known, key);
}

}  // namespace

Upgrade upgrade_option(const std::string& key, const std::string& value, const TextMap& all) {
  for (const auto upgrade : {upgrade_memory, upgrade_state_backend, upgrade_reporter, upgrade_renamed}) {
    if (Found found = upgrade(key, value, all)) return std::move(*found);
  }
  if (key.starts_with("yarn.") || key.starts_with("kubernetes."))
    return {.problem = "it concerns another resource manager; remove it"};
  if (!is_unknown_to_flink(key)) return {{{key, value}}};
  return {{{key, value}},
          "Flink 2.2 has no such key and ignores it; it stays in the files in case your job reads it, so see "
          "Flink's release notes for a successor"};
}

}  // namespace offergate::app
