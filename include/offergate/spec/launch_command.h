#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "offergate/resources/agent.h"
#include "offergate/spec/sizing.h"

namespace offergate {

// What the operator has set up for every launch.
struct LaunchSettings {
  std::string flink_home;
  std::string java_home;
  std::vector<Uri> flink_files;  // The served distribution, which lands in the sandbox under "flink/".
  std::map<std::string, Uri> named_files;
  std::string files_url;  // Where agents reach the gateway's files, without a final slash.
  // For an application's JobManager.
  std::optional<Uri> driver;
  std::string driver_url;
  std::function<std::string(const std::string& worker_id)> credential_of;
  std::function<std::vector<std::string>()> standby_urls;  // Of further gateways, without "/driver".
};

// A health check for one worker, with the number of its port.
struct LaunchCheck : HealthCheck {
  int port_number = 0;
};

// A process to start. Nothing that a user typed is shell text: `argv` is the argument list as it is.
struct LaunchCommand {
  std::vector<std::string> argv;
  TextMap env;
  std::vector<Uri> uris;
  std::string task_name;  // Empty for the pool's id.
  std::optional<LaunchCheck> check;
  std::optional<Container> container;  // Empty for the pool's own, as it is.
};

// The one worker that a command is for.
struct LaunchTarget {
  const std::string& worker_id;
  const std::string& files_key;  // The unguessable folder of the pool's own files.
  const AgentInfo& agent;
  const std::vector<int>& ports;
  std::string jobmanager;  // HOST:PORT, for an application's TaskManager.
};

// HOST:PORT as others reach the agent.
std::string address_on(const AgentInfo& agent, int port);

LaunchCommand build_command(const PoolSpec& spec, const Sizing& sizing, const LaunchSettings& settings,
                            const LaunchTarget& target);

// The files that carry `flink.file_conf` to a TaskManager, by name. None without it.
TextMap pool_files(const WorkerSpec& spec);

// What to add to Mesos's message about a worker's end, where its exit status has a known cause. Otherwise "".
std::string explain_exit(const WorkerSpec& spec, const LaunchSettings& settings, std::string_view message);
// Whether an ended worker's message, with that addition, says that it is a JobManager that could not bind a
// port. That is the agent's fault, and not the application's.
bool lacked_port(std::string_view message);

}  // namespace offergate
