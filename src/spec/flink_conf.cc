#include "offergate/spec/flink_conf.h"

#include <fmt/core.h>

#include <array>

namespace offergate {
namespace {

// The old name, then the current one.
constexpr std::array<std::pair<const char*, const char*>, 11> kRenamed{
    {{"taskmanager.memory.size", "taskmanager.memory.managed.size"},
     {"taskmanager.network.memory.fraction", "taskmanager.memory.network.fraction"},
     {"taskmanager.network.memory.min", "taskmanager.memory.network.min"},
     {"taskmanager.network.memory.max", "taskmanager.memory.network.max"},
     {"taskmanager.maxRegistrationDuration", "taskmanager.registration.timeout"},
     {"env.java.opts", "env.java.opts.all"},
     {"security.keytab", "security.kerberos.login.keytab"},
     {"security.principal", "security.kerberos.login.principal"},
     {"recovery.mode", "high-availability.type"},
     {"high-availability", "high-availability.type"},
     {"recovery.zookeeper.quorum", "high-availability.zookeeper.quorum"}}};

}  // namespace

TextMap with_current_names(TextMap conf) {
  for (const auto& [old_name, name] : kRenamed) {
    if (auto entry = conf.extract(old_name)) conf.emplace(name, std::move(entry.mapped()));
  }
  return conf;
}

TextMap merged_conf(const FlinkSpec& flink) {
  TextMap conf = flink.conf;
  conf.insert(flink.file_conf.begin(), flink.file_conf.end());
  return with_current_names(std::move(conf));
}

std::string value_of(const TextMap& conf, std::string_view key) {
  const auto found = conf.find(key);
  return found == conf.end() ? "" : found->second;
}

bool is_highly_available(const TextMap& conf) {
  return !contains({"", "none", "standalone"}, lower(value_of(conf, "high-availability.type")));
}

bool serves_rest_over_tls(const TextMap& conf) {
  const char* key =
      conf.contains("security.ssl.rest.enabled") ? "security.ssl.rest.enabled" : "security.ssl.enabled";
  return lower(value_of(conf, key)) == "true";
}

std::optional<std::string> legacy_total_memory(const TextMap& conf) {
  if (conf.contains("taskmanager.memory.process.size") || conf.contains("taskmanager.memory.flink.size") ||
      (conf.contains("taskmanager.memory.task.heap.size") &&
       conf.contains("taskmanager.memory.managed.size")))
    return std::nullopt;
  if (conf.contains("taskmanager.heap.size")) return conf.at("taskmanager.heap.size");
  if (conf.contains("taskmanager.heap.mb")) return conf.at("taskmanager.heap.mb") + "m";
  return std::nullopt;
}

std::optional<Duration> parse_flink_duration(std::string_view text) {
  static const std::array<std::pair<const char*, Duration>, 5> units{
      {{",ms,milli,millis,millisecond,milliseconds", 1ms},
       {"s,sec,secs,second,seconds", 1s},
       {"m,min,minute,minutes", 1min},
       {"h,hour,hours", 1h},
       {"d,day,days", 24h}}};
  text = trim(text);
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::optional<int64_t> number = to_integer(text.substr(0, digits));
  if (!number) return std::nullopt;
  constexpr Duration kLongest = 3650 * 24h;
  for (const auto& [spellings, unit] : units) {
    if (contains(split(spellings, ','), lower(trim(text.substr(digits)))))
      return std::min(*number, kLongest / unit) * unit;
  }
  return std::nullopt;
}

std::string describe_jobmanager(const FlinkSpec& flink) {
  const TextMap shown = with_current_names(flink.conf);
  if (is_highly_available(merged_conf(flink))) {
    const std::string quorum = value_of(shown, "high-availability.zookeeper.quorum");
    return quorum.empty() ? "the JobManager that its high-availability service names"
                          : fmt::format("the JobManager that ZooKeeper at {} names", printable(quorum));
  }
  std::string address = flink.jobmanager;
  if (address.empty() && shown.contains("jobmanager.rpc.address")) {
    const std::string port = value_of(shown, "jobmanager.rpc.port");
    address = shown.at("jobmanager.rpc.address") + (port.empty() ? "" : ":" + port);
  }
  if (address.empty()) return "the JobManager that flink.file_conf names";
  const bool has_port = address.find(':') != std::string::npos && !address.ends_with(']');
  return fmt::format("the JobManager at {}{}", printable(address), has_port ? "" : ":6123");
}

}  // namespace offergate
