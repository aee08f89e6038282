#include "node_list.h"

#include <algorithm>
#include <numeric>

namespace offergate {

const Aggregate& NodeList::narrowed(const Aggregate& stock) {
  return stock.has_reservations() ? narrowed_.emplace_back(stock.open_to({&role, 1})) : stock;
}

Node& NodeList::add(const AgentRow& row, const Aggregate& stock) {
  const Aggregate& open = narrowed(stock);
  rows.push_back(&row);
  stocks.push_back(&open);
  return nodes.emplace_back(Node{.agent = row.agent.get(),
                                 .free = open.scalars(),
                                 .ports = &open.ports(),
                                 .total_gpus = std::max(row.most_gpus, open.scalars().gpus),
                                 .remote = row.remote,
                                 .block = row.block,
                                 .has_special_disks = open.has_special_disks(),
                                 .slot = row.slot});
}

void NodeList::add_known(const AgentRow& row, const Aggregate& stock) {
  if (row.confirmed || row.is_withdrawn())
    add(row, stock).capacity = row.total ? &narrowed(*row.total) : nullptr;
}

std::optional<size_t> NodeList::find(const std::string& agent_id) const {
  const auto found = std::partition_point(nodes.begin(), nodes.end(),
                                          [&](const Node& node) { return node.agent->id < agent_id; });
  if (found == nodes.end() || found->agent->id != agent_id) return std::nullopt;
  return found - nodes.begin();
}

void NodeList::heed(const Reservations& reservations, std::span<const Quota> quotas) {
  limit_by(quotas);
  for (const auto& [key, reservation] : reservations) {
    if (reservation.claimant && reservation.role == role) {
      const int workers = std::accumulate(reservation.places.begin(), reservation.places.end(), 0);
      for (QuotaLimit& limit : limits)
        limit.claimed += workers * reservation.claimant->sizing.request.scalars.get(limit.resource);
    }
    for (size_t i = 0; i < reservation.agents.size(); ++i) {
      const std::optional<size_t> node = find(reservation.agents[i]);
      if (!node) continue;
      keep(*node, {terms_of(reservation.purpose).kind, reservation.binding(),
                   reservation.amounts.empty() ? std::nullopt : std::optional(reservation.amounts.at(i)),
                   reservation.holder, reservation.yields_to_guarantee});
    }
  }
}

void NodeList::keep(size_t node, Keep keep) {
  keeps_[node].push_back(std::move(keep));
  nodes[node].keeps = &keeps_[node];
}

void NodeList::limit_by(std::span<const Quota> quotas) {
  for (const Quota& quota : quotas) {
    // Mesos does not hold a role to the quota of its parent.
    if (quota.role != role) continue;
    for (const auto& [resource, limit] : quota.limits)
      limits.push_back({quota.role, resource, limit, std::max<Milli>(0, limit - quota.used.get(resource))});
  }
  if (limits.empty()) return;
  // Mesos has already charged for what is reserved, whether a task uses it or not.
  for (const Aggregate* stock : stocks) {
    if (!stock->has_reservations()) continue;
    for (const Resource& entry : stock->entries()) {
      for (QuotaLimit& limit : limits) {
        if (limit.resource == entry.name && entry.origin->plain && !entry.origin->reserved_for.empty())
          limit.left += entry.value.scalar;
      }
    }
  }
}

NodeList free_room(const ClusterView& cluster, const std::string& role) {
  NodeList list(role);
  list.nodes.reserve(cluster.agents->size());
  for (const AgentRow& row : *cluster.agents) list.add_known(row, *row.free);
  list.heed(cluster.reservations, cluster.quotas);
  return list;
}

Demand demand_of(const Work& work) {
  Demand demand{
      .request = &work.request(),
      .rules = &work.compiled->rules,
      .count = work.count,
      .avoided = work.avoided,
      .rank = work.rank,
      .verdicts = work.verdicts.get(),
      .is_explained = work.is_explained,
      .holder = work.claimed > 0 ? holder_name(*work.compiled->spec) : work.compiled->spec->application};
  for (const auto& peer : work.peers) demand.peers.push_back(peer.get());
  return demand;
}

Demand demand_of(const Work& work, const Allowances& allowances) {
  Demand demand = demand_of(work);
  demand.rank.guaranteed = allowances.is_guaranteed(work);
  if (!work.rank.preemptible && allowances.protects_others_from(work.owner))
    demand.ledger = allowances.ledger.get();
  return demand;
}

std::vector<Cut> cut_placements(const NodeList& list, std::span<const Work> queue,
                                std::span<const Placement> placements) {
  std::map<size_t, std::vector<size_t>> by_node;
  for (size_t i = 0; i < placements.size(); ++i) by_node[placements[i].node].push_back(i);
  std::vector<Cut> all(placements.size());
  for (const auto& [node, indexes] : by_node) {
    std::vector<const Request*> requests;
    for (size_t i : indexes) requests.push_back(&queue[placements[i].demand].request());
    std::vector<Cut> cuts = list.stocks[node]->cut(requests, list.rows[node]->suspect_ports);
    for (size_t i = 0; i < cuts.size(); ++i) all[indexes[i]] = std::move(cuts[i]);
  }
  return all;
}

}  // namespace offergate
