#include "flink_options.h"

#include <algorithm>
#include <filesystem>

#include "jvm_options.h"
#include "offergate/spec/admission.h"
#include "offergate/spec/application_spec.h"
#include "offergate/spec/flink_conf.h"

namespace offergate {
namespace {

constexpr std::string_view kTaskName = "_TASK_";
constexpr size_t kLongestLabel = 63;

bool is_this_machine(std::string_view host) {
  return lower(host) == "localhost" || host.starts_with("127.") || host == "::1";
}

// A process must listen where it tells others to reach it. Flink's stock configuration binds to localhost.
void bind_for(const std::string& host, const TextMap& conf, const char* key, TextMap& options) {
  const std::string bind_host = value_of(conf, key);
  if (!bind_host.empty() && !is_this_machine(bind_host)) return;
  if (is_this_machine(host)) {
    if (host != bind_host) options[key] = host;
  } else if (!bind_host.empty()) {
    options[key] = "0.0.0.0";
  }
}

void set_addresses(const TextMap& conf, const LaunchTarget& target, TextMap& options) {
  std::string host = value_of(conf, "taskmanager.host");
  if (host.empty()) {
    host = options["taskmanager.host"] = host_of(*target.agent);
  } else if (const auto given = options.find("taskmanager.host"); given != options.end()) {
    for (size_t at = 0; (at = given->second.find(kTaskName)) != std::string::npos;)
      given->second.replace(at, kTaskName.size(), dns_label(target.worker_id));
  }
  bind_for(host, conf, "taskmanager.bind-host", options);
}

void add_own_keys(const PoolSpec& spec, const TextMap& conf, TextMap& options) {
  for (const auto& [key, value] : spec.flink->file_conf) options.erase(key);
  for (const auto& [key, value] : spec.flink->conf) {
    if (!is_jvm_options_key(key)) options[key] = value;
  }
  for (const char* key : kKeysOfFiles) {
    const std::string path = value_of(conf, key);
    if (std::string copy = path.empty() ? "" : fetched_copy(spec, path); !copy.empty())
      options[key] = std::move(copy);
  }
}

void add_ports(const Sizing& sizing, const LaunchTarget& target, TextMap& options) {
  for (size_t i = 0; i < target.ports.size(); ++i) {
    if (!sizing.port_names[i].empty()) options[sizing.port_names[i]] = std::to_string(target.ports[i]);
  }
}

}  // namespace

std::string dns_label(std::string_view worker_id) {
  // The end of an id is what makes it unique.
  std::string label = lower(worker_id.substr(worker_id.size() - std::min(worker_id.size(), kLongestLabel)));
  std::replace_if(
      label.begin(), label.end(), [](char c) { return c == '.' || c == '_'; }, '-');
  label.erase(0, label.find_first_not_of('-'));
  return label.erase(label.find_last_not_of('-') + 1);
}

bool advertises_task_name(const FlinkSpec& flink) {
  return value_of(flink.conf, "taskmanager.host").find(kTaskName) != std::string::npos;
}

std::string fetched_copy(const WorkerSpec& spec, const std::string& path) {
  std::vector<std::string> places = spec.files;
  for (const Uri& uri : spec.uris) places.push_back(place_in_sandbox(uri));
  if (contains(places, path)) return path;
  const auto found = std::find_if(places.begin(), places.end(), [&](const std::filesystem::path& place) {
    return place.filename() == std::filesystem::path(path).filename();
  });
  return found == places.end() ? "" : *found;
}

// Defaults, then the user's keys, then what must be exactly so.
TextMap taskmanager_options(const PoolSpec& spec, const TextMap& conf, const Sizing& sizing,
                            const LaunchTarget& target) {
  TextMap options{{"internal.taskmanager.node-id", target.agent->id}};
  if (sizing.request.scalars.gpus > 0) {
    options["external-resource.gpu.driver-factory.class"] =
        "org.apache.flink.externalresource.gpu.GPUDriverFactory";
    // Flink splits this path at spaces, and a sandbox's own path may hold some.
    options["external-resource.gpu.param.discovery-script.path"] = "/proc/self/cwd/conf/gpus.sh";
  }
  add_own_keys(spec, conf, options);
  set_addresses(conf, target, options);
  if (const std::string& address = target.jobmanager.empty() ? spec.flink->jobmanager : target.jobmanager;
      !address.empty()) {
    const HostPort jobmanager = parse_host_port(address, 6123);
    options["jobmanager.rpc.address"] = jobmanager.host;
    options["jobmanager.rpc.port"] = std::to_string(jobmanager.port);
  }
  for (const auto& [key, value] : sizing.process->dynamic_configs()) options[key] = value;
  std::erase(options["external-resources"], '"');
  add_ports(sizing, target, options);
  options["taskmanager.resource-id"] = target.worker_id;
  return options;
}

TextMap jobmanager_options(const PoolSpec& spec, const TextMap& conf, const Sizing& sizing,
                           const LaunchSettings& settings, const LaunchTarget& target) {
  TextMap options;
  add_own_keys(spec, conf, options);
  const std::string& host = host_of(*target.agent);
  options["jobmanager.rpc.address"] = options["rest.address"] = host;
  bind_for(host, conf, "jobmanager.bind-host", options);
  // The gateway does not need the REST port, so a user may keep it on localhost.
  if (!conf.contains("rest.bind-address")) bind_for(host, conf, "rest.bind-address", options);
  for (const auto& [key, value] : sizing.jobmanager->dynamic_configs()) options[key] = value;
  add_ports(sizing, target, options);
  options["rest.bind-port"] = options.at("rest.port");
  options["high-availability.jobmanager.port"] = options.at("jobmanager.rpc.port");
  options["jobmanager.resource-id"] = target.worker_id;
  if (guards_rest_port(*spec.flink, settings)) options[kRestGuardKey] = "true";
  options["offergate.cluster-id"] = taskmanager_pool_id(spec.application);
  return options;
}

}  // namespace offergate
