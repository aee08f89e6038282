#include "deactivation.h"

#include "allocator.h"
#include "events.h"
#include "maintenance.h"
#include "offergate/base/error.h"
#include "role_names.h"
#include "tasks.h"

namespace offergate::local {
namespace {

Agent& agent_of(Cluster& cluster, const std::string& agent_id) {
  const auto found = cluster.agents_by_id.find(agent_id);
  if (found == cluster.agents_by_id.end() || found->second->is_gone)
    reject("there is no agent {}; take an id from GET_AGENTS", quote(agent_id));
  return *found->second;
}

}  // namespace

void deactivate_agent(Cluster& cluster, const std::string& agent_id) {
  Agent& agent = agent_of(cluster, agent_id);
  agent.deactivated = true;
  rescind_offers(cluster, [&](const Offer& offer) { return offer.agent == &agent; });
  for (auto& [id, framework] : cluster.frameworks) rescind_inverse_offer(framework, agent);
}

void drain_agent(Cluster& cluster, const std::string& agent_id, std::optional<Duration> longest_grace) {
  deactivate_agent(cluster, agent_id);
  Agent& agent = agent_of(cluster, agent_id);
  agent.drain_ordered = true;
  kill_tasks_on(cluster, agent, longest_grace.value_or(Duration::max()));
}

void reactivate_agent(Cluster& cluster, const std::string& agent_id) {
  Agent& agent = agent_of(cluster, agent_id);
  if (!agent.deactivated) reject("agent {} is active already", quote(agent_id));
  if (agent.is_draining())
    reject("agent {} is still draining; wait until GET_AGENTS shows it as DRAINED", quote(agent_id));
  agent.deactivated = agent.drain_ordered = false;
  queue_agent(cluster, agent);
}

void mark_agent_gone(Cluster& cluster, const std::string& agent_id) {
  const auto found = cluster.agents_by_id.find(agent_id);
  if (found == cluster.agents_by_id.end()) refuse(Refusal::Kind::kNotFound, "there is no such agent");
  Agent& agent = *found->second;
  if (agent.is_gone) return;
  lose_tasks_on(cluster, agent);
  deactivate_agent(cluster, agent_id);
  agent.is_gone = true;
  // Its reservations no longer count against a quota.
  for (const Term& term : agent.spec.resources.entries()) {
    const auto quota = cluster.quotas.find(top_role(term.role));
    if (quota != cluster.quotas.end()) quota->second.charged.add(term.name, -term.value.scalar);
  }
  agent.spec.resources = {};
  cluster.quota_has_new_room = true;
  for (const auto& [id, framework] : cluster.frameworks) {
    if (framework.stream) framework.stream->send(failure_event(agent_id));
  }
}

}  // namespace offergate::local
