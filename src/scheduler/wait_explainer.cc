#include <fmt/core.h>

#include <algorithm>

#include "nodes.h"
#include "offergate/placement/explain.h"
#include "offergate/placement/matcher.h"
#include "offergate/scheduler/insight.h"

namespace offergate {
namespace {

std::string rounded_up(Duration duration) {
  return format_duration(std::chrono::ceil<std::chrono::seconds>(duration));
}

bool is_shortage(const Reason& reason) {
  return reason.message.starts_with("needs ") || reason.reason == "ports";
}

std::optional<Reason> port_that_no_agent_has(const std::vector<Node>& agents, const Request& request) {
  const auto is_named = [](int port) { return port != 0; };
  if (std::none_of(request.ports.begin(), request.ports.end(), is_named)) return std::nullopt;
  Ranges offered;
  for (const Node& agent : agents) offered.add(*agent.ports);
  for (const int port : request.ports) {
    if (!is_named(port) || offered.contains(port)) continue;
    constexpr size_t kLongestList = 200;
    return Reason{"too_large", static_cast<int>(agents.size()),
                  fmt::format("no agent offers port {}; their ports are {}", port,
                              offered.empty() ? "none" : cut_to(offered.text(), kLongestList))};
  }
  return std::nullopt;
}

}  // namespace

struct WaitExplainer::RoleNodes {
  NodeList free;
  NodeList whole;
};

WaitExplainer::WaitExplainer(const ClusterView& cluster, const PlacementPolicy& policy)
    : cluster_(cluster), policy_(policy) {}
WaitExplainer::~WaitExplainer() = default;

const WaitExplainer::RoleNodes& WaitExplainer::nodes_for(const std::string& role) {
  std::unique_ptr<RoleNodes>& known = roles_[role];
  if (known) return *known;
  known = std::make_unique<RoleNodes>(RoleNodes{NodeList(role), NodeList(role)});
  for (const AgentRow& row : *cluster_.agents) {
    if (!row.confirmed) continue;
    known->free.add(row, *row.free).earmarked =
        cluster_.earmark && cluster_.earmark->agent_id == row.agent->id;
    Node& whole = known->whole.add(row, whole_of(row));
    whole.block = Block::kNone;
    whole.remote = false;
  }
  return *known;
}

Reason WaitExplainer::no_offers(const PoolView& pool, size_t agents_with_room) const {
  const std::string& role = pool.record.spec->role;
  const Time last = cluster_.last_offer_by_role.at(role);
  const std::string room =
      agents_with_room == 0 ? "" : fmt::format("{} of the agents have room, but ", agents_with_room);
  return {
      "no_offers", static_cast<int>(agents_with_room),
      fmt::format(
          "{}the master has offered nothing that fits to role {} (last offer: {}); if this lasts, the role's "
          "quota may be used up, another framework may hold the offers, or no agent is registered",
          room, quote(role), last == Time() ? "never" : rounded_up(cluster_.now - last) + " ago")};
}

std::vector<Reason> WaitExplainer::why_no_room(const PoolView& pool) {
  const RoleNodes& role = nodes_for(pool.record.spec->role);
  if (role.free.nodes.empty()) return {no_offers(pool, 0)};
  const Demand demand = demand_of(pool);
  auto [reasons, fitting] = explain(role.free.nodes, demand, policy_);

  if (demand.rules->gang && !fitting.empty()) {
    const Match trial = match(role.free.nodes, {&demand, 1}, policy_, {}, true);
    if (!trial.waiting.empty()) return *trial.waiting.front().reasons;
    reasons.insert(
        reasons.begin(),
        {"gang", static_cast<int>(fitting.size()),
         pool.gathering
             ? "gathering offers until all workers can start together"
             : "there is room, but it has not been offered all at once; the gang will gather again"});
  } else if (!fitting.empty() && pool.patient_until > cluster_.now) {
    reasons.insert(reasons.begin(), {"patience", static_cast<int>(fitting.size()),
                                     fmt::format("waiting up to {} more for a better agent that is free",
                                                 rounded_up(pool.patient_until - cluster_.now))});
  } else if (!fitting.empty()) {
    reasons.insert(reasons.begin(), no_offers(pool, fitting.size()));
  } else if (cluster_.is_capacity && std::any_of(reasons.begin(), reasons.end(), is_shortage)) {
    if (std::optional<Reason> port = port_that_no_agent_has(role.whole.nodes, *demand.request))
      return {*port};
    const Rules no_rules;
    const Explanation when_empty =
        explain(role.whole.nodes, {.request = demand.request, .rules = &no_rules}, {});
    if (when_empty.fitting.empty()) {
      std::vector<std::string> shortages;
      for (const Reason& reason : when_empty.reasons) shortages.push_back(reason.message);
      reasons.insert(reasons.begin(), {"too_large", static_cast<int>(role.whole.nodes.size()),
                                       "larger than any agent, even an empty one: " + join(shortages, "; ")});
    }
  } else if (!cluster_.is_capacity &&
             cluster_.last_offer_by_role.at(pool.record.spec->role) < pool.waiting_since) {
    reasons.insert(reasons.begin(), no_offers(pool, 0));
  }
  return reasons;
}

std::vector<Reason> WaitExplainer::why(const PoolView& pool) {
  const PoolRecord& record = pool.record;
  if (pool.workers[static_cast<size_t>(WorkerState::kPending)] == 0) return {};
  if (!pool.blueprint->fault.empty()) {
    return {{"invalid", 0,
             "this release cannot launch the stored spec, so PUT a corrected one: " + pool.blueprint->fault}};
  }
  if (cluster_.link.state != LinkState::kSubscribed) return {{"disconnected", 0, cluster_.link.problem}};
  if (!cluster_.last_offer_by_role.contains(record.spec->role)) {
    return {{"role", 0,
             fmt::format("the gateway no longer subscribes to role {}; give the pool another",
                         quote(record.spec->role))}};
  }
  if (record.backoff_until > cluster_.now) {
    return {
        {"backoff", 0,
         fmt::format("the next try is in {}, after {} in a row ended early; the last: {}",
                     rounded_up(record.backoff_until - cluster_.now), record.failures, record.last_failure)}};
  }
  return why_no_room(pool);
}

}  // namespace offergate
