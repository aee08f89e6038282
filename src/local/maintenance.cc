#include "maintenance.h"

#include "allocator.h"
#include "events.h"

namespace offergate::local {
namespace {

// A new schedule is news to everyone, whatever they declined before.
void forget_answers(Framework& framework, Agent& agent) {
  for (Role& role : framework.roles) role.filters.erase(&agent);
  rescind_inverse_offer(framework, agent);
}

}  // namespace

void rescind_inverse_offer(Framework& framework, Agent& agent) {
  const auto notice = framework.notices.extract(&agent);
  if (notice && framework.inverse_offers.erase(notice.mapped().inverse_offer_id) > 0)
    framework.stream->send(rescind_inverse_offer_event(notice.mapped().inverse_offer_id));
}

void schedule_maintenance(Cluster& cluster, const std::vector<Downtime>& schedule) {
  TextMap by_machine;
  for (const Downtime& downtime : schedule)
    by_machine[downtime.hostname.empty() ? downtime.ip : downtime.hostname] = downtime.unavailability;
  std::set<const Agent*> changed;
  cluster.in_maintenance.clear();
  for (Agent& agent : cluster.agents) {
    auto found = by_machine.find(lower(agent.spec.hostname));
    if (found == by_machine.end()) found = by_machine.find(agent.ip);
    const std::string unavailability = found == by_machine.end() ? "" : found->second;
    if (!unavailability.empty()) cluster.in_maintenance.insert(&agent);
    if (std::exchange(agent.unavailability, unavailability) == unavailability) continue;
    changed.insert(&agent);
    queue_agent(cluster, agent);
    for (auto& [id, framework] : cluster.frameworks) forget_answers(framework, agent);
  }
  rescind_offers(cluster, [&](const Offer& offer) { return changed.contains(offer.agent); });
}

void send_inverse_offers(Cluster& cluster) {
  for (auto& [id, framework] : cluster.frameworks) {
    if (!framework.stream) continue;
    std::string list;
    for (Agent* agent : cluster.in_maintenance) {
      if (agent->deactivated || !framework.tasks_on.contains(agent)) continue;
      Notice& notice = framework.notices[agent];
      if (!notice.inverse_offer_id.empty() || notice.quiet_until > cluster.now) continue;
      notice.inverse_offer_id = next_offer_id(cluster);
      framework.inverse_offers[notice.inverse_offer_id] = agent;
      append_inverse_offer(list, notice.inverse_offer_id, framework, *agent);
    }
    if (!list.empty()) framework.stream->send(inverse_offers_event(list));
  }
}

void answer_inverse_offers(Cluster& cluster, Framework& framework, const Call& call) {
  for (const std::string& id : call.offer_ids) {
    if (const auto answered = framework.inverse_offers.extract(id))
      framework.notices[answered.mapped()] = {.quiet_until = cluster.now + call.refuse};
  }
}

}  // namespace offergate::local
