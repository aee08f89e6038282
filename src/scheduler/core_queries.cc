#include <algorithm>

#include "core_parts.h"

namespace offergate {
namespace {

// `view` returns nothing for an entry that the page leaves out.
template <typename Item, typename Map, typename View>
Page<Item> page_of(const Map& entries, const PageQuery& query, const View& view) {
  Page<Item> page;
  for (auto entry = entries.upper_bound(query.after); entry != entries.end() && !page.more; ++entry) {
    std::optional<Item> item = view(entry->second);
    if (!item) continue;
    page.more = page.items.size() == query.limit;
    if (!page.more) page.items.push_back(std::move(*item));
  }
  return page;
}

}  // namespace

PoolView Core::pool(const std::string& id) const { return parts_->view_of(parts_->pool(id)); }

Page<PoolView> Core::pools(const PageQuery& query) const {
  return page_of<PoolView>(parts_->ledger.pools(), query,
                           [&](const Pool& pool) { return parts_->view_of(pool); });
}

std::vector<BlueprintPtr> Core::blueprints(bool with_workers_only) const {
  std::vector<BlueprintPtr> all;
  for (const auto& [id, pool] : parts_->ledger.pools()) {
    if (!with_workers_only || pool.active() > 0) all.push_back(pool.blueprint);
  }
  return all;
}

WorkerView Core::worker(const std::string& id) const { return parts_->view_of(parts_->worker(id)); }

Page<WorkerView> Core::workers(const WorkerFilter& filter, const PageQuery& query) const {
  return page_of<WorkerView>(
      parts_->ledger.workers(), query, [&](const Worker& worker) -> std::optional<WorkerView> {
        if (!filter.states.empty() &&
            std::count(filter.states.begin(), filter.states.end(), worker.state) == 0)
          return std::nullopt;
        if (!filter.pool.empty() && worker.pool != filter.pool) return std::nullopt;
        if (!filter.agent_id.empty() && (!worker.agent || worker.agent->id != filter.agent_id))
          return std::nullopt;
        return parts_->view_of(worker);
      });
}

Page<Orphan> Core::orphans(const PageQuery& query) const {
  return page_of<Orphan>(parts_->orphans, query, [&](Orphan orphan) {
    if (const BookRow* row = parts_->book.find(orphan.agent_id)) orphan.hostname = row->agent->hostname;
    return orphan;
  });
}

Page<EventRecord> Core::events(std::optional<uint64_t> after, size_t limit, const EventFilter& filter) const {
  const auto& all = parts_->ledger.events();
  const auto collect = [&](auto first, auto last) {
    Page<EventRecord> page;
    for (auto event = first; event != last && !page.more; ++event) {
      if (!filter.pool.empty() && event->pool != filter.pool) continue;
      if (!filter.worker.empty() && event->worker != filter.worker) continue;
      page.more = page.items.size() == limit;
      if (!page.more) page.items.push_back(*event);
    }
    return page;
  };
  if (after) {
    const auto is_seen = [&](const EventRecord& event) { return event.number <= *after; };
    return collect(std::partition_point(all.begin(), all.end(), is_seen), all.end());
  }
  const Page<EventRecord> newest = collect(all.rbegin(), all.rend());
  return {{newest.items.rbegin(), newest.items.rend()}};
}

std::vector<std::string> Core::cordons() const {
  return {parts_->ledger.cordons().begin(), parts_->ledger.cordons().end()};
}

ClusterView Core::cluster() const { return parts_->view_cluster(); }

StatusView Core::status() const {
  const Parts& core = *parts_;
  return {core.link,           core.ledger.pools().size(), core.ledger.counts(),
          core.orphans.size(), core.ledger.gpus_in_use(),  core.counters};
}

const DemandHistory& Core::history() const { return parts_->history; }

}  // namespace offergate
