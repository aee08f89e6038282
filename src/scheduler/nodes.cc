#include "nodes.h"

#include <algorithm>

namespace offergate {

Node& NodeList::add(const AgentRow& row, const Aggregate& stock) {
  const Aggregate& open =
      stock.has_reservations() ? narrowed_.emplace_back(stock.open_to({&role_, 1})) : stock;
  rows.push_back(&row);
  stocks.push_back(&open);
  return nodes.emplace_back(Node{.agent = row.agent.get(),
                                 .free = open.scalars(),
                                 .ports = &open.ports(),
                                 .total_gpus = std::max(row.most_gpus, open.scalars().gpus),
                                 .remote = row.remote,
                                 .block = row.block,
                                 .has_special_disks = open.has_special_disks()});
}

Demand demand_of(const PoolView& pool) {
  Demand demand{.request = &pool.blueprint->sizing.request,
                .rules = &pool.blueprint->rules,
                .count = pool.workers[static_cast<size_t>(WorkerState::kPending)],
                .avoided = pool.avoided,
                .yields_earmark = pool.yields_earmark};
  for (const auto& peer : pool.peers) demand.peers.push_back(peer.get());
  return demand;
}

}  // namespace offergate
