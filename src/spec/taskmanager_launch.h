#pragma once

#include "offergate/spec/launch_command.h"

namespace offergate {

// Makes `command` start a TaskManager, and check that it is registered.
void add_taskmanager(const PoolSpec& spec, const Sizing& sizing, const LaunchSettings& settings,
                     const LaunchTarget& target, LaunchCommand& command);

// Why the start script gave up with that exit status, or "".
std::string explain_start_failure(const WorkerSpec& spec, const LaunchSettings& settings, int status);

}  // namespace offergate
