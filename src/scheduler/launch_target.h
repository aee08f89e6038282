#pragma once

#include "state.h"

// What a launched worker's command is built from.
namespace offergate {

// For the keys of a pool's files, and of an application's REST port.
std::string access_salt(const State& state, const Pool& pool);
// Whether a worker that is launched now gets the TLS key of its application's cluster.
bool gets_cluster_key(const State& state, const Pool& pool);
// What all workers of the pool share.
LaunchTarget common_target(const State& state, const Pool& pool);
LaunchTarget target_of(const State& state, const Worker& worker, LaunchTarget common);

}  // namespace offergate
