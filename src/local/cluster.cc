#include "cluster.h"

#include <fmt/core.h>

#include "events.h"
#include "offergate/net/secrets.h"

namespace offergate::local {
namespace {

// All of 127.0.0.0/8 is this machine, so agents with equal port ranges need not clash.
std::string address_of(size_t agent) {
  const size_t block = agent / 254;
  return fmt::format("127.{}.{}.{}", block / 256, block % 256, agent % 254 + 1);
}

}  // namespace

std::string random_uuid() {
  std::string text = net::random_hex(16);
  for (const size_t place : {8, 13, 18, 23}) text.insert(place, 1, '-');
  return text;
}

Cluster::Cluster(std::vector<AgentSpec> specs, net::Endpoint address, Duration heartbeat_interval,
                 Runner* tasks_runner)
    : endpoint(std::move(address)),
      heartbeat(heartbeat_interval),
      runner(tasks_runner),
      id(random_uuid()),
      agents(specs.size()) {
  for (size_t i = 0; i < agents.size(); ++i) {
    Agent& agent = agents[i];
    agent.id = fmt::format("{}-S{}", id, i);
    agent.ip = address_of(i);
    agent.spec = std::move(specs[i]);
    agent.free = agent.spec.resources;
    agent.has_gpus = !agent.spec.devices.empty();
    describe_agent(agent, endpoint.port);
    agents_by_id[agent.id] = &agent;
    if (region.empty()) region = agent.spec.region;
  }
}

}  // namespace offergate::local
