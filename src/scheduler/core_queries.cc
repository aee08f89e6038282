#include <algorithm>

#include "core_parts.h"
#include "queue_window.h"
#include "snapshots.h"

namespace offergate {
namespace {

// Explaining the wait of a gang takes a match or two.
constexpr size_t kVisitsForGang = 30;

// Adds the workers that pass the filter, up to one more than the page holds.
template <typename Map>
void collect(const Map& workers, const WorkerFilter& filter, const PageQuery& query,
             std::vector<const Worker*>& found) {
  const size_t most = found.size() + query.limit + 1;
  for (auto entry = workers.upper_bound(query.after); entry != workers.end() && found.size() < most;
       ++entry) {
    const Worker* worker = nullptr;
    if constexpr (std::is_pointer_v<typename Map::mapped_type>) {
      worker = entry->second;
    } else {
      worker = &entry->second;
    }
    if (!filter.states.empty() && std::count(filter.states.begin(), filter.states.end(), worker->state) == 0)
      continue;
    if (!filter.pool.empty() && worker->pool != filter.pool) continue;
    if (filter.agent_id.empty() || (worker->agent && worker->agent->id == filter.agent_id))
      found.push_back(worker);
  }
}

}  // namespace

PoolView Core::pool(const std::string& id) const { return view_of(parts_->state, parts_->pool(id)); }

Page<PoolView> Core::pools(const PageQuery& query) const {
  const auto& all = parts_->state.records.pools();
  Page<PoolView> page;
  int64_t bytes = 0;
  size_t visits = 0;
  auto entry = all.upper_bound(query.after);
  for (; entry != all.end() && page.items.size() < query.limit && bytes < kMostSpecBytesPerPage &&
         visits < kMostVisitsPerPage;
       ++entry) {
    const Pool& pool = entry->second;
    page.items.push_back(view_of(parts_->state, pool));
    bytes += pool.compiled->bytes;
    if (!pool.pending.empty())
      visits += parts_->state.book.rows().size() * (pool.compiled->rules.gang ? kVisitsForGang : 1);
  }
  page.more = entry != all.end();
  return page;
}

std::vector<CompiledSpecPtr> Core::blueprints(bool with_workers_only) const {
  std::vector<CompiledSpecPtr> all;
  for (const auto& [id, pool] : parts_->state.records.pools()) {
    if (!with_workers_only || pool.active() > 0) all.push_back(pool.compiled);
  }
  return all;
}

bool Core::is_drained_by_mesos(const std::string& worker) const {
  const Worker* found = parts_->state.records.find_worker(worker);
  if (found == nullptr || !found->agent || !is_active(found->state))
    refuse(Refusal::Kind::kGone, "{} is no longer wanted, and must exit", quote(worker));
  return parts_->state.book.is_drained_by_mesos(found->agent->id);
}

WorkerView Core::worker(const std::string& id) const { return view_of(parts_->state, parts_->worker(id)); }

Page<WorkerView> Core::workers(const WorkerFilter& filter, const PageQuery& query) const {
  const Records& records = parts_->state.records;
  std::vector<const Worker*> found;
  if (const Pool* pool = records.find_pool(filter.pool)) {
    collect(pool->live, filter, query, found);
    if (filter.states.empty() || std::any_of(filter.states.begin(), filter.states.end(), is_final))
      collect(pool->ended, filter, query, found);
    std::sort(found.begin(), found.end(), [](const Worker* a, const Worker* b) { return a->id < b->id; });
  } else if (filter.pool.empty() || filter.states.empty() ||
             !std::all_of(filter.states.begin(), filter.states.end(), is_active)) {
    // No active worker outlives its pool, but the others are still listed under its id.
    collect(records.workers(), filter, query, found);
  }
  Page<WorkerView> page{.more = found.size() > query.limit};
  found.resize(std::min(found.size(), query.limit));
  page.items.reserve(found.size());
  for (const Worker* worker : found) page.items.push_back(view_of(parts_->state, *worker));
  return page;
}

Page<Orphan> Core::orphans(const PageQuery& query) const {
  const State& state = parts_->state;
  Page<Orphan> page;
  auto entry = state.orphans.upper_bound(query.after);
  for (; entry != state.orphans.end() && page.items.size() < query.limit; ++entry) {
    Orphan& orphan = page.items.emplace_back(entry->second);
    if (const BookRow* row = state.book.find(orphan.agent_id)) orphan.hostname = row->agent->hostname;
  }
  page.more = entry != state.orphans.end();
  return page;
}

EventPage Core::events(std::optional<uint64_t> after, size_t limit, const EventFilter& filter) const {
  return parts_->state.events.read(after, limit, filter);
}

ClusterView Core::cluster() const { return view_cluster(parts_->state); }

PlanningView Core::planning_view() const { return view_for_planning(parts_->state); }

const LinkView& Core::link() const { return parts_->state.link; }

StatusView Core::status() const {
  const State& state = parts_->state;
  return {state.link,           state.records.pools().size(), state.records.counts(),
          state.orphans.size(), state.records.gpus_in_use(),  state.counters};
}

const DemandHistory& Core::history() const { return parts_->state.history; }

}  // namespace offergate
