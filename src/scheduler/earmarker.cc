#include "earmarker.h"

#include <algorithm>
#include <tuple>

#include "offergate/placement/explain.h"
#include "offergate/placement/matcher.h"

namespace offergate {
namespace {

constexpr Duration kSearchInterval = 5s;
// A try takes a pass over all agents, so work that no agent could hold is not tried often.
constexpr size_t kMostTriesPerSearch = 64;
constexpr Duration kRetryAfter = 1min;

}  // namespace

void Earmarker::sweep() {
  if (state_.earmark) {
    if (still_holds(*state_.earmark)) return;
    state_.earmark.reset();
    state_.want_all_offers();
  }
  if (state_.subscribed() && state_.now - last_search_ >= kSearchInterval) choose();
}

bool Earmarker::still_holds(const Earmark& earmark) const {
  const Pool* holder = state_.ledger.find_pool(earmark.pool);
  const BookRow* row = state_.book.find(earmark.agent_id);
  return row != nullptr && row->confirmed && row->block == Block::kNone && holder != nullptr &&
         holder->revision == revision_ && holder->pending.contains(worker_);
}

void Earmarker::choose() {
  last_search_ = state_.now;
  PoolSet starving;  // By the age of the worker.
  for (const auto& [serial, pool] : state_.ledger.waiting()) {
    if (state_.may_launch(*pool) && state_.now >= pool->next_earmark_search &&
        state_.now - pool->oldest_pending().created_at >= state_.settings.starvation_after)
      starving.emplace(pool->oldest_pending().serial, pool);
  }
  std::map<std::string, NodeList> by_role;
  size_t tries = 0;
  for (const auto& [age, pool] : starving) {
    const std::string& role = pool->spec->role;
    if (!by_role.contains(role)) by_role.emplace(role, emptied_agents(role));
    if (earmark_for(*pool, by_role.at(role))) return;
    if (starving.size() > kMostTriesPerSearch) pool->next_earmark_search = state_.now + kRetryAfter;
    if (++tries == kMostTriesPerSearch) return;
  }
}

NodeList Earmarker::emptied_agents(const std::string& role) const {
  NodeList list(role);
  for (const auto& [id, row] : state_.book.rows()) {
    if (!row.confirmed) continue;
    Node& node = list.add(row, row.total ? *row.total : *row.free);
    if (row.total) continue;
    // Without capacity figures, our own workers are all that we know could leave.
    for (const Worker* worker : state_.ledger.on_agent(id))
      node.free += Amounts{worker->cpus, worker->mem, 0, worker->gpus};
  }
  return list;
}

// Takes the agent that is nearest to having room.
bool Earmarker::earmark_for(const Pool& pool, const NodeList& agents) {
  const Demand demand = state_.demand_for(pool);
  const PlacementPolicy& policy = state_.settings.placement;
  const std::vector<size_t> fitting = explain(agents.nodes, demand, policy).fitting;
  if (fitting.empty()) return false;
  // A gang that is larger than the cluster would keep its agent for ever.
  if (demand.rules->gang && !match(agents.nodes, {&demand, 1}, policy, {}, false).waiting.empty())
    return false;
  const Amounts& wanted = pool.blueprint->sizing.request.scalars;
  const auto lacking = [&](size_t node) {
    const Amounts& free = agents.rows[node]->free->scalars();
    return std::tuple(std::max<Milli>(0, wanted.gpus - free.gpus),
                      std::max<Milli>(0, wanted.cpus - free.cpus), std::max<Milli>(0, wanted.mem - free.mem));
  };
  const size_t nearest = *std::min_element(fitting.begin(), fitting.end(),
                                           [&](size_t a, size_t b) { return lacking(a) < lacking(b); });
  const AgentInfo& agent = *agents.nodes[nearest].agent;
  state_.earmark = Earmark{agent.id, pool.id()};
  worker_ = pool.oldest_pending().serial;
  revision_ = pool.revision;
  state_.ledger.log("agent.earmarked", pool.id(),
                    agent.hostname + " is kept for work that has waited too long");
  return true;
}

}  // namespace offergate
