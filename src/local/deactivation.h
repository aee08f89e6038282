#pragma once

#include "cluster.h"

// An operator takes an agent out of the offers, empties it, brings it back or removes it. All refuse an
// unknown agent.
namespace offergate::local {

void deactivate_agent(Cluster& cluster, const std::string& agent_id);
// Also kills its tasks.
void drain_agent(Cluster& cluster, const std::string& agent_id, std::optional<Duration> longest_grace);
// Refuses an agent that is active or still draining.
void reactivate_agent(Cluster& cluster, const std::string& agent_id);
// Its tasks are gone at once, and it never returns.
void mark_agent_gone(Cluster& cluster, const std::string& agent_id);

}  // namespace offergate::local
