#pragma once

#include <functional>
#include <map>
#include <memory>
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
  std::map<std::string, Uri> named_files;  // Each value is the file's version, a slash and its name.
  std::string files_url;                   // Where agents reach the gateway's files, without a final slash.
  bool variables_in_tasks = false;         // In place of a file that the worker fetches.
  // A digest under the gateway's key, in hex.
  std::function<std::string(const std::string& text)> sign;
  // For an application.
  bool closes_flink_ports = false;
  std::optional<Uri> driver;
  std::string driver_url;
  std::function<std::string(const std::string& worker_id)> credential_of;
  std::function<std::string(const std::string& seed, const std::string& password)> key_store_of;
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
  std::optional<Container> container;
  // What Mesos must not see, by its place in the sandbox. `uris` has a download for each.
  TextMap private_files;
};

// The one worker that a command is for.
struct LaunchTarget {
  std::string worker_id;
  std::shared_ptr<const AgentInfo> agent;
  std::vector<int> ports;
  std::string salt;  // For the URLs of its files. It changes with its owner, and when the key is rotated.
  std::shared_ptr<const TextMap> gang_variables;
  int rank = -1;
  std::string jobmanager;   // HOST:PORT, for an application's TaskManager.
  std::string tls_cluster;  // Workers with the same one share a TLS key. Empty for none.
};

// HOST:PORT as others reach the agent.
std::string address_on(const AgentInfo& agent, int port);

// Equal input gives equal files, so they need not be kept until the agent asks for them.
LaunchCommand build_command(const PoolSpec& spec, const Sizing& sizing, const LaunchSettings& settings,
                            const LaunchTarget& target);

// Whether its launch fetches something from the gateway.
bool fetches_from_gateway(const PoolSpec& spec, const LaunchSettings& settings);
// Whether its own configuration switches the TLS between Flink's processes on or off.
bool decides_on_tls(const FlinkSpec& flink);
// Whether a JobManager that starts now asks its REST clients for the application's credential.
bool guards_rest_port(const FlinkSpec& flink, const LaunchSettings& settings);

// What to add to Mesos's message about a worker's end, where its exit status has a known cause. Otherwise "".
std::string explain_exit(const WorkerSpec& spec, const LaunchSettings& settings, std::string_view message);
// Whether an ended worker's message, with that addition, says that it is a JobManager that could not bind a
// port. That is the agent's fault, and not the application's.
bool lacked_port(std::string_view message);

}  // namespace offergate
