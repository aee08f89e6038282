#include "state.h"

#include <algorithm>
#include <tuple>

namespace offergate {

bool State::yields_earmark(const Pool& pool) const {
  if (!earmark || earmark->pool == pool.id() || pool.pending.empty()) return false;
  const auto holder = ledger.pools().find(earmark->pool);
  if (holder == ledger.pools().end() || holder->second.pending.empty()) return false;
  return pool.spec->priority <= holder->second.spec->priority &&
         pool.oldest_pending().serial > holder->second.oldest_pending().serial;
}

void State::want_offers(const Pool& pool) {
  rematch = true;
  if (!may_launch(pool)) return;
  manners.want(pool.spec->role);
  busy_by_role_[pool.spec->role] = pool.serial;
}

std::vector<std::string> State::busy_roles() {
  std::vector<std::string> busy;
  const auto is_ready = [&](const auto& entry) { return may_launch(*entry.second); };
  for (auto role = busy_by_role_.begin(); role != busy_by_role_.end();) {
    const PoolSet& pools = ledger.waiting_by_role().at(role->first);
    auto ready = std::find_if(pools.lower_bound(role->second), pools.end(), is_ready);
    if (ready == pools.end()) ready = std::find_if(pools.begin(), pools.end(), is_ready);
    if (ready == pools.end()) {
      role = busy_by_role_.erase(role);
    } else {
      role->second = ready->first;
      busy.push_back((role++)->first);
    }
  }
  return busy;
}

std::vector<Pool*> State::in_launch_order(const std::string& role) const {
  const auto waiting = ledger.waiting_by_role().find(role);
  if (waiting == ledger.waiting_by_role().end()) return {};
  std::vector<std::tuple<int64_t, uint64_t, Pool*>> ranked;
  for (const auto& [serial, pool] : waiting->second) {
    if (may_launch(*pool))
      ranked.emplace_back(-int64_t{pool->spec->priority}, pool->pending.begin()->first, pool);
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<Pool*> pools;
  pools.reserve(ranked.size());
  for (const auto& [priority, age, pool] : ranked) pools.push_back(pool);
  return pools;
}

Demand State::demand_for(const Pool& pool) const {
  Demand demand{.request = &pool.blueprint->sizing.request,
                .rules = &pool.blueprint->rules,
                .count = static_cast<int>(pool.pending.size()),
                .avoided = book.avoided_by(pool.id()),
                .yields_earmark = yields_earmark(pool)};
  if (!demand.rules->needs_peers()) return demand;
  for (const auto& [serial, worker] : pool.placed) {
    if (!worker->moving) demand.peers.push_back(worker->agent.get());
  }
  return demand;
}

PoolView State::view_of(const Pool& pool) const {
  PoolView view{.record = static_cast<const PoolRecord&>(pool),
                .blueprint = pool.blueprint,
                .workers = pool.states,
                .outdated = pool.outdated,
                .moving = pool.moving};
  view.ready = pool.ready();
  if (!pool.unready.empty()) view.why_not_ready = pool.unready.begin()->second->message;
  if (const auto failed = ledger.workers().find(pool.last_failed_worker); failed != ledger.workers().end())
    view.last_failed = std::make_shared<const WorkerView>(view_of(failed->second));
  if (pool.spec->lease) view.lease_until = pool.lease_until;
  if (pool.pending.empty()) return view;
  view.waiting_since = pool.oldest_pending().created_at;
  view.patient_until = pool.patient_until;
  view.gathering = gathering_gang == pool.id();
  view.yields_earmark = yields_earmark(pool);
  view.avoided = book.avoided_by(pool.id());
  if (!pool.blueprint->rules.needs_peers()) return view;
  for (const auto& [serial, worker] : pool.placed) {
    if (!worker->moving) view.peers.push_back(worker->agent);
  }
  return view;
}

WorkerView State::view_of(const Worker& worker) const {
  WorkerView view{worker};
  if (!worker.agent) return view;
  if (const BookRow* row = book.find(worker.agent->id)) view.record.agent = row->agent;
  if (is_final(worker.state)) return view;
  view.maintenance = book.window(worker.agent->id);
  view.draining = book.is_draining(worker.agent->id);
  return view;
}

ClusterView State::view_cluster() const {
  return {
      book.snapshot(), book.is_capacity(), book.refreshed_at(), earmark, manners.last_offers(), link, now};
}

}  // namespace offergate
