#pragma once

#include "cluster.h"

// An operator takes an agent out of the offers, empties it, or brings it back. All refuse an unknown agent.
namespace offergate::local {

void deactivate_agent(Cluster& cluster, const std::string& agent_id);
// Also kills its tasks.
void drain_agent(Cluster& cluster, const std::string& agent_id, std::optional<Duration> longest_grace);
// Refuses an agent that is active or still draining.
void reactivate_agent(Cluster& cluster, const std::string& agent_id);

}  // namespace offergate::local
