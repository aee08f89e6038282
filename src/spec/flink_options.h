#pragma once

#include "offergate/spec/launch_command.h"

// What a TaskManager or a JobManager is told in Flink's own keys.
namespace offergate {

// Makes the driver ask REST clients for the application's credential.
constexpr const char* kRestGuardKey = "offergate.guard-rest";

inline const std::string& host_of(const AgentInfo& agent) {
  return agent.ip.empty() ? agent.hostname : agent.ip;
}

// A worker's id as Mesos-DNS would spell it in a host name.
std::string dns_label(std::string_view worker_id);
// Whether the TaskManager advertises a name that holds its task's.
bool advertises_task_name(const FlinkSpec& flink);

// The keys that go on the command line. `conf` is merged_conf(spec.flink).
TextMap taskmanager_options(const PoolSpec& spec, const TextMap& conf, const Sizing& sizing,
                            const LaunchTarget& target);
TextMap jobmanager_options(const PoolSpec& spec, const TextMap& conf, const Sizing& sizing,
                           const LaunchSettings& settings, const LaunchTarget& target);

// Where the agent puts the one of the pool's `files` and `uris` that has the file name of `path`, or "".
std::string fetched_copy(const WorkerSpec& spec, const std::string& path);

}  // namespace offergate
