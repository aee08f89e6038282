#include "state.h"

namespace offergate {

bool State::yields_earmark(const Pool& pool) const {
  if (!earmark || earmark->pool == pool.id() || pool.pending.empty()) return false;
  const auto holder = ledger.pools().find(earmark->pool);
  if (holder == ledger.pools().end() || holder->second.pending.empty()) return false;
  return pool.spec->priority <= holder->second.spec->priority &&
         pool.oldest_pending().serial > holder->second.oldest_pending().serial;
}

PoolView State::view_of(const Pool& pool) const {
  PoolView view{.record = static_cast<const PoolRecord&>(pool),
                .blueprint = pool.blueprint,
                .workers = pool.states,
                .outdated = pool.outdated,
                .moving = pool.moving};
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

ClusterView State::view_cluster() const {
  return {
      book.snapshot(), book.is_capacity(), book.refreshed_at(), earmark, manners.last_offers(), link, now};
}

}  // namespace offergate
