#pragma once

#include "offergate/spec/launch_command.h"

namespace offergate {

constexpr std::string_view kPortIsTaken =
    "a port that Mesos offered is in use on the agent; keep other programs out of the agent's port range";

// The pool's `env`, with the variables that its keys stand for.
TextMap flink_variables(const PoolSpec& spec);
bool fetches_flink_files(const PoolSpec& spec, const LaunchSettings& settings);

// Makes `command` start a TaskManager or a JobManager, and check that it works.
void add_flink(const PoolSpec& spec, const Sizing& sizing, const LaunchSettings& settings,
               const LaunchTarget& target, LaunchCommand& command);

// Why the start script gave up with that exit status, or "".
std::string explain_start_failure(const WorkerSpec& spec, const LaunchSettings& settings, int status);

}  // namespace offergate
