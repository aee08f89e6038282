#pragma once

#include <string_view>
#include <unordered_map>

#include "offergate/model/protocol.h"

// A master's listings, of which a capacity reading is made. Each decoder refuses a malformed one.
namespace offergate::mesos {

struct AgentListing {
  event::Capacity capacity;
  Amounts allocated;  // Over all agents and the roles that the listing shows, without what is revocable.
};

// What roles use on one agent that the master's ACLs keep out of GET_AGENTS.
struct HiddenUse {
  Amounts scalars;
  Ranges ports;
};
using HiddenUses = std::unordered_map<std::string, HiddenUse>;  // By agent id.

// GET_AGENTS.
AgentListing decode_agents(std::string_view reply, const std::vector<std::string>& roles);
// GET /roles: the limits of `roles` and their ancestors. A master before 1.9 has none.
std::vector<Quota> decode_quotas(std::string_view reply, const std::vector<std::string>& roles);
// The same reply, with the agents that our roles' reservations are on. A master before 1.9 tells too little.
RoleStandings decode_standings(std::string_view reply, const std::vector<std::string>& roles,
                               const std::string& framework_id, const std::vector<AgentCapacity>& agents);
// GET /tasks.
std::vector<TaskSize> decode_task_sizes(std::string_view reply, const std::string& framework_id,
                                        const std::vector<std::string>& task_ids);
// GET /metrics/snapshot: the CPUs, memory, disk and GPUs that all roles use.
Amounts decode_cluster_use(std::string_view reply);
// GET /slaves. Hidden roles are taken to use their own reservations first, as the master does not tell.
HiddenUses decode_hidden_uses(std::string_view reply);

}  // namespace offergate::mesos
