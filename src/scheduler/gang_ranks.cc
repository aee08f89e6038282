#include "gang_ranks.h"

#include <algorithm>

namespace offergate {

std::vector<int> free_ranks(const Pool& gang, size_t count) {
  std::set<int> taken;
  for (const WorkerSet* workers : {&gang.pending, &gang.placed}) {
    for (const auto& [serial, worker] : *workers) {
      if (!worker->moving) taken.insert(worker->rank);
    }
  }
  std::vector<int> ranks;
  const auto try_rank = [&](int rank) {
    if (ranks.size() < count && taken.insert(rank).second) ranks.push_back(rank);
  };
  for (auto last = gang.vacated_ranks.rbegin(); last != gang.vacated_ranks.rend(); ++last) {
    if (*last < gang.count) try_rank(*last);
  }
  // From the top, because a lower rank that is free belongs to a worker that is done.
  for (int rank = gang.count - 1; rank >= 0; --rank) try_rank(rank);
  for (int rank = gang.count; ranks.size() < count; ++rank) try_rank(rank);
  std::sort(ranks.begin(), ranks.end());
  return ranks;
}

TextMap gang_variables(const Pool& gang) {
  std::vector<std::string> peers(static_cast<size_t>(gang.count));
  for (const auto& [serial, worker] : gang.placed) {
    if (worker->moving || worker->rank < 0) continue;
    const auto rank = static_cast<size_t>(worker->rank);
    peers.resize(std::max(peers.size(), rank + 1));
    const AgentInfo& agent = *worker->agent;
    peers[rank] = agent.ip.empty() ? agent.hostname : agent.ip;
    if (!gang.spec->ports.empty() && !worker->ports.empty())
      peers[rank] += ":" + std::to_string(worker->ports.front().second);
  }
  TextMap variables{{"OFFERGATE_SIZE", std::to_string(peers.size())}};
  // Only a stored pool can be larger, and its list would pass Linux's limit on one variable.
  if (peers.size() <= kLargestGang) variables["OFFERGATE_PEERS"] = join(peers, ",");
  return variables;
}

}  // namespace offergate
