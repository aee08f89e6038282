#pragma once

#include <map>
#include <optional>

#include "ledger.h"
#include "manners.h"
#include "offer_book.h"
#include "offergate/placement/demand_history.h"
#include "reconciler.h"

namespace offergate {

// What the parts of the core share.
struct State {
  State(const SchedulerSettings& given, StoredState stored, uint64_t seed, Time start)
      : settings(given),
        now(start),
        started(start),
        ledger(given, std::move(stored), seed, now),
        book(given, ledger.cordons(), now),
        manners(given, now),
        reconciler(now) {
    for (const auto& [serial, pool] : ledger.waiting()) want_offers(*pool);
  }

  bool subscribed() const { return link.state == LinkState::kSubscribed; }
  bool may_launch(const Pool& pool) const {
    return !pool.pending.empty() && pool.backoff_until <= now && pool.blueprint->fault.empty();
  }
  // Later work of no higher priority leaves the earmarked agent alone.
  bool yields_earmark(const Pool& pool) const;

  // Must follow whatever lets a pool launch: offers for its work may have been turned down.
  void want_offers(const Pool& pool);
  // Something has opened up for any pool.
  void want_all_offers() {
    manners.want_all();
    rematch = true;
  }
  // Those with a worker that could be launched now.
  std::vector<std::string> busy_roles();
  // The role's pools with such a worker: higher priority first, then older.
  std::vector<Pool*> in_launch_order(const std::string& role) const;
  // Points into the pool and its workers.
  Demand demand_for(const Pool& pool) const;

  PoolView view_of(const Pool& pool) const;
  WorkerView view_of(const Worker& worker) const;
  ClusterView view_cluster() const;

  const SchedulerSettings& settings;
  Time now;
  const Time started;
  Ledger ledger;
  OfferBook book;
  Manners manners;
  Reconciler reconciler;
  DemandHistory history;
  LinkView link;
  Counters counters;
  std::map<std::string, Orphan> orphans;
  std::optional<Earmark> earmark;
  std::string gathering_gang;
  Time view_awaited_until;  // Set while a view that is too old to place by is being read.
  bool rematch = false;     // Offers or demand have changed since the last match.
  std::vector<Call> calls;

 private:
  // The serial of a pool that could launch when last seen, so that pools in back-off are not scanned each
  // time.
  std::map<std::string, uint64_t> busy_by_role_;
};

inline TaskRef task_of(const Worker& worker) { return {worker.id, worker.agent ? worker.agent->id : ""}; }

}  // namespace offergate
