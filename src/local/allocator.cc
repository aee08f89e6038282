#include "allocator.h"

#include <algorithm>

#include "events.h"
#include "quotas.h"

namespace offergate::local {
namespace {

constexpr size_t kMostOffersInEvent = 200;
constexpr size_t kMostAgentsAtOnce = 1000;
// Mesos offers nothing that has less than both.
constexpr Milli kLeastCpus = 10;
constexpr Milli kLeastMem = 32 * kUnit;

struct Taker {
  Framework* framework;
  Role* role;
};

std::vector<Taker> takers_in_turn(Cluster& cluster) {
  std::vector<Taker> takers;
  for (auto& [id, framework] : cluster.frameworks) {
    for (Role& role : framework.roles) {
      if (!role.suppressed) takers.push_back({&framework, &role});
    }
  }
  std::sort(takers.begin(), takers.end(), [](Taker a, Taker b) { return a.role->turn < b.role->turn; });
  return takers;
}

bool worth_offering(const ResourceBag& resources) {
  return resources.scalar("cpus") >= kLeastCpus || resources.scalar("mem") >= kLeastMem;
}

bool may_see(const Cluster& cluster, const FrameworkInfo& info, const Agent& agent) {
  const bool remote = !agent.spec.region.empty() && agent.spec.region != cluster.region;
  return !agent.deactivated && (info.gpu_resources || !agent.has_gpus) && (info.region_aware || !remote);
}

bool is_filtered(const Role& role, Agent& agent, const ResourceBag& resources) {
  const auto found = role.filters.find(&agent);
  return found != role.filters.end() &&
         std::any_of(found->second.begin(), found->second.end(),
                     [&](const Filter& filter) { return filter.declined.contains(resources); });
}

void expire_filters(Cluster& cluster, Role& role) {
  role.next_expiry = Time::max();
  for (auto& [agent, filters] : role.filters) {
    if (std::erase_if(filters, [&](const Filter& filter) { return filter.until <= cluster.now; }) > 0)
      cluster.to_offer_soon.insert(agent);
    for (const Filter& filter : filters) role.next_expiry = std::min(role.next_expiry, filter.until);
  }
}

bool is_named(const Role& role, const std::vector<std::string>& names) {
  return names.empty() || contains(names, role.name);
}

// The first agents take all the room, so each time another is first. Mesos shuffles them.
void queue_for_quota(Cluster& cluster) {
  const size_t first = ++cluster.first_for_quota;
  for (size_t i = 0; i < cluster.agents.size(); ++i)
    queue_agent(cluster, cluster.agents[(first + i) % cluster.agents.size()]);
}

void release(Cluster& cluster, const Offer& offer) {
  offer.agent->free.add(offer.resources);
  refund_quota(cluster, offer.role->name, offer.resources);
}

}  // namespace

void allocate(Cluster& cluster) {
  const std::vector<Taker> takers = takers_in_turn(cluster);
  std::map<Framework*, std::string> lists;
  for (size_t seen = 0, made = 0; !cluster.to_offer.empty() && seen < kMostAgentsAtOnce; ++seen) {
    Agent& agent = *cluster.to_offer.front();
    // Each agent goes round the takers, so whatever one lets go is offered to all others before it returns.
    const auto next = std::partition_point(
        takers.begin(), takers.end(), [&](Taker taker) { return taker.role->turn <= agent.last_served; });
    const auto first = static_cast<size_t>(next - takers.begin());
    bool served = false;
    for (size_t i = 0; i < takers.size() && made < kMostOffersInEvent && worth_offering(agent.free); ++i) {
      const auto [framework, role] = takers[(first + i) % takers.size()];
      if (!may_see(cluster, framework->info, agent)) continue;
      Offer offer{framework, role, &agent, agent.free.open_to(role->name)};
      cut_to_quota(cluster, role->name, offer.resources);
      if (!worth_offering(offer.resources) || is_filtered(*role, agent, offer.resources)) continue;
      agent.free.take(offer.resources);
      charge_quota(cluster, role->name, offer.resources);
      // Only the first gets the unreserved part, so only that uses up a turn.
      if (!std::exchange(served, true)) agent.last_served = role->turn;
      std::string id = next_offer_id(cluster);
      append_offer(lists[framework], id, offer);
      cluster.offers.emplace(std::move(id), std::move(offer));
      ++made;
    }
    if (made == kMostOffersInEvent) break;  // The agent stays queued for the takers that it has not reached.
    agent.queued = false;
    cluster.to_offer.pop_front();
  }
  for (const auto& [framework, list] : lists) framework->stream->send(offers_event(list));
}

void begin_round(Cluster& cluster) {
  for (auto& [id, framework] : cluster.frameworks) {
    for (Role& role : framework.roles) {
      if (role.next_expiry <= cluster.now) expire_filters(cluster, role);
    }
  }
  if (std::exchange(cluster.quota_has_new_room, false)) queue_for_quota(cluster);
  for (Agent* agent : std::exchange(cluster.to_offer_soon, {})) queue_agent(cluster, *agent);
}

void queue_agent(Cluster& cluster, Agent& agent) {
  if (!std::exchange(agent.queued, true)) cluster.to_offer.push_back(&agent);
}

void queue_all_agents(Cluster& cluster) {
  for (Agent& agent : cluster.agents) queue_agent(cluster, agent);
}

std::string next_offer_id(Cluster& cluster) {
  return cluster.id + "-O" + std::to_string(cluster.offers_made++);
}

std::optional<Offer> redeem(Cluster& cluster, const Framework& framework, const std::string& offer_id) {
  const auto found = cluster.offers.find(offer_id);
  if (found == cluster.offers.end() || found->second.framework != &framework) return std::nullopt;
  return std::move(cluster.offers.extract(found).mapped());
}

void give_back(Cluster& cluster, Offer offer, Duration refuse, bool launched) {
  Agent& agent = *offer.agent;
  release(cluster, offer);
  if (refuse > 0s) {
    const Time until = cluster.now + refuse;
    std::vector<Filter>& filters = offer.role->filters[&agent];
    std::erase_if(filters, [&](const Filter& older) {
      return older.until <= until && offer.resources.contains(older.declined);
    });
    filters.push_back({std::move(offer.resources), until});
    offer.role->next_expiry = std::min(offer.role->next_expiry, until);
  }
  if (refuse > 0s || launched) return queue_agent(cluster, agent);
  cluster.to_offer_soon.insert(&agent);
}

void rescind_offers(Cluster& cluster, const std::function<bool(const Offer&)>& chosen) {
  std::erase_if(cluster.offers, [&](const auto& entry) {
    const auto& [id, offer] = entry;
    if (!chosen(offer)) return false;
    if (offer.framework->stream) offer.framework->stream->send(rescind_event(id));
    release(cluster, offer);
    queue_agent(cluster, *offer.agent);
    return true;
  });
}

void revive(Cluster& cluster, Framework& framework, const std::vector<std::string>& roles) {
  for (Role& role : framework.roles) {
    if (!is_named(role, roles)) continue;
    role.suppressed = false;
    role.filters.clear();
  }
  queue_all_agents(cluster);
}

void suppress(Framework& framework, const std::vector<std::string>& roles) {
  for (Role& role : framework.roles) role.suppressed |= is_named(role, roles);
}

}  // namespace offergate::local
