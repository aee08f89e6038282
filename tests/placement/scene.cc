#include "scene.h"

#include <fmt/core.h>

namespace offergate {

AgentInfo agent_named(const std::string& hostname, const std::string& attributes) {
  AgentInfo agent{.id = hostname, .hostname = hostname};
  for (Term& term : parse_terms(attributes)) agent.attributes[term.name] = std::move(term.value);
  return agent;
}

Aggregate aggregate_of(const std::string& resources) {
  Resources entries;
  for (Term& term : parse_terms(resources))
    entries.push_back({term.name, std::move(term.value), std::make_shared<const Origin>(Origin{term.role})});
  return Aggregate(std::move(entries));
}

Node& Scene::agent(const std::string& hostname, const std::string& resources, const std::string& attributes) {
  return agent(agent_named(hostname, attributes), resources);
}

Node& Scene::agent(AgentInfo info, const std::string& resources) {
  const Aggregate& stock = stocks_.emplace_back(aggregate_of(resources));
  return nodes.emplace_back(
      Node{&agents_.emplace_back(std::move(info)), stock.scalars(), &stock.ports(), stock.scalars().gpus});
}

void Scene::earmark(Node& node, const std::string& resources) {
  Keep keep{Keep::Kind::kEarmark};
  if (!resources.empty()) keep.amounts = Request{aggregate_of(resources).scalars()};
  node.keeps = &keeps_.emplace_back(1, keep);
}

Demand& Scene::pool(const std::string& resources, const Wish& wish) {
  return demands.emplace_back(
      Demand{&requests_.emplace_back(Request{aggregate_of(resources).scalars(), wish.ports}),
             &rules_.emplace_back(compile_rules(wish.strategy, wish.constraints, wish.spark, wish.gang)),
             wish.count});
}

void Scene::remember(const std::string& resources, const Wish& wish) {
  const Demand& demand = pool(resources, wish);
  history_.record(*demand.request, *demand.rules, demand.count);
  demands.pop_back();
}

Match Scene::run() const {
  return match({nodes.begin(), nodes.end()}, std::vector(demands.begin(), demands.end()), policy, history_,
               true);
}

Hosts Scene::hosts(size_t pool) const { return hosts(run().placements, pool); }

Hosts Scene::hosts(const std::vector<Placement>& placements, size_t pool) const {
  Hosts names;
  for (const Placement& placement : placements) {
    if (placement.demand == pool) names.push_back(nodes[placement.node].agent->hostname);
  }
  return names;
}

std::map<std::string, int> Scene::counts(size_t pool) const {
  std::map<std::string, int> workers;
  for (const std::string& hostname : hosts(pool)) ++workers[hostname];
  return workers;
}

std::vector<std::string> Scene::reasons(size_t pool) const {
  for (const Shortfall& shortfall : run().waiting) {
    if (shortfall.demand == pool) return lines_of(*shortfall.reasons);
  }
  return {};
}

std::vector<std::string> lines_of(const std::vector<Reason>& reasons) {
  std::vector<std::string> lines;
  for (const Reason& reason : reasons)
    lines.push_back(fmt::format("{}/{}: {}", reason.reason, reason.agents, reason.message));
  return lines;
}

}  // namespace offergate
