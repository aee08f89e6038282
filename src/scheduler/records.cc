#include "records.h"

#include <algorithm>

// The framework and the pools. records_workers.cc has the workers, and records_owners.cc their owners.
namespace offergate {
namespace {

void bring_to_present(Worker& worker, Time now) {
  for (Time* time :
       {&worker.created_at, &worker.launched_at, &worker.changed_at, &worker.ready_at, &worker.owned_since})
    *time = std::min(*time, now);
}

}  // namespace

Records::Records(const SchedulerSettings& settings, StoredState& stored, EventLog& events, uint64_t seed,
                 const Time& now)
    : settings_(settings),
      events_(events),
      now_(now),
      random_(seed),
      framework_(std::move(stored.framework)),
      closed_{{stored.cordons.begin(), stored.cordons.end()}, std::move(stored.drains)},
      teams_(std::make_shared<const Teams>(settings.teams)) {
  // The machine's clock may have been set back since the last event.
  const Duration set_back = events.last_time() - now;
  for (PoolRecord& record : stored.pools) {
    Pool& pool = pools_[record.spec->id];
    pool.compiled = compile_stored_spec(record.spec, settings.admission.steps);
    pool.lease_until = now + record.spec->lease.value_or(0s);
    last_serial_ = std::max(last_serial_, record.serial);
    static_cast<PoolRecord&>(pool) = std::move(record);
    pool.team = number_of_team(*teams_, pool.owner);
    for (Time* until : {&pool.backoff_until, &pool.claims_rest_until}) {
      if (set_back <= 0s || *until <= now || *until == Time::max()) continue;
      *until -= set_back;
      unstored_pools_.insert(pool.id());
    }
    note_change(pool);
  }
  std::stable_sort(stored.workers.begin(), stored.workers.end(),
                   [](const Worker& a, const Worker& b) { return a.changed_at < b.changed_at; });
  for (Worker& record : stored.workers) {
    Worker& worker = workers_[record.id];
    worker = std::move(record);
    bring_to_present(worker, now);
    last_serial_ = std::max(last_serial_, worker.serial);
    const Pool* pool = pool_of(worker);
    // Earlier formats did not store it.
    if (worker.grace == 0s && pool != nullptr && worker.agent && !worker.preemptible)
      worker.grace = pool->spec->kill_grace;
    if (pool != nullptr && worker.agent) worker.disk = pool->compiled->sizing.request.scalars.disk;
    enrol(worker, const_cast<Pool*>(pool));
  }
}

std::vector<const Pool*> Records::listed(const PoolSet& pools) {
  std::vector<const Pool*> list;
  list.reserve(pools.size());
  for (const auto& [serial, pool] : pools) list.push_back(pool);
  return list;
}

void Records::set_framework(const FrameworkRecord& framework) {
  if (framework != framework_) changes_.framework = framework_ = framework;
}

bool Records::set_cordon(const std::string& hostname, bool cordoned) {
  std::set<std::string>& cordons = closed_.cordons;
  if (cordoned ? !cordons.insert(hostname).second : cordons.erase(hostname) == 0) return false;
  changes_.cordons.emplace(cordons.begin(), cordons.end());
  return true;
}

bool Records::set_drain(const std::string& hostname, bool drained) {
  Drains& drains = closed_.drains;
  if (drained ? !drains.emplace(hostname, now_).second : drains.erase(hostname) == 0) return false;
  changes_.drains = drains;
  // So that each driver lists its workers again, and sees which must leave.
  for (const auto& [serial, worker] :
       on_agents([&](const AgentInfo& agent) { return agent.hostname == hostname; })) {
    if (const Pool* pool = pool_of(*worker)) note_change(const_cast<Pool&>(*pool));
  }
  return true;
}

const Pool* Records::find_pool(const std::string& id) const {
  const auto found = pools_.find(id);
  return found == pools_.end() ? nullptr : &found->second;
}

const Pool* Records::pool_of(const Worker& worker) const {
  const Pool* pool = find_pool(worker.pool);
  return pool != nullptr && pool->serial < worker.serial ? pool : nullptr;
}

const Pool& Records::add_pool(const CompiledSpecPtr& compiled, const std::string& owner,
                              const std::string& files_key) {
  Pool& pool = pools_[compiled->spec->id];
  pool.spec = compiled->spec;
  pool.compiled = compiled;
  pool.serial = ++last_serial_;
  pool.owner = owner;
  pool.team = number_of_team(*teams_, owner);
  pool.files_key = files_key;
  pool.created_at = now_;
  pool.lease_until = now_ + pool.spec->lease.value_or(0s);
  unstored_pools_.insert(pool.id());
  return pool;
}

void Records::remove_pool(const Pool& pool) {
  book(const_cast<Pool&>(pool), 0);
  to_count_.erase(pool.serial);
  changed_.erase(pool.serial);
  unstored_pools_.insert(pool.id());
  pools_.erase(pools_.find(pool.id()));
}

bool Records::set_spec(const Pool& given, const CompiledSpecPtr& compiled) {
  Pool& pool = const_cast<Pool&>(given);
  if (!same_but_for_count(*compiled->spec, *pool.spec)) ++pool.spec_version;
  const std::optional<int> spared = pool.revision_spared_by(*compiled->spec);
  const auto replaced = std::exchange(pool.spec, compiled->spec);
  CompiledSpecPtr previous = std::exchange(pool.compiled, compiled);
  unstored_pools_.insert(pool.id());
  note_change(pool);
  if (replaced->preemptible != pool.spec->preemptible) {
    for (const auto& [serial, worker] : WorkerSet(pool.placed))
      change(*worker, [&](Worker& edited) { edited.preemptible = pool.spec->preemptible; });
    allowance_grown_ = true;
  }
  if (same_workers(*replaced, *pool.spec)) return false;

  ++pool.revision;
  pool.outdated = static_cast<int>(pool.placed.size());
  for (const auto& [serial, worker] : spared ? pool.placed : WorkerSet()) {
    if (worker->revision == spared) change(*worker, [&](Worker& edited) { edited.revision = pool.revision; });
  }
  pool.previous = std::move(previous);
  return true;
}

void Records::save(const Pool& given, PoolState state) {
  Pool& pool = const_cast<Pool&>(given);
  if (static_cast<const PoolRecord&>(state) != pool) unstored_pools_.insert(pool.id());
  if (state.count != pool.count) pool.vacated_ranks.clear();
  static_cast<PoolState&>(pool) = std::move(state);
  note_change(pool);
}

void Records::note_change(Pool& pool) {
  ++pool.changes;
  to_count_.try_emplace(pool.serial, &pool);
  changed_.try_emplace(pool.serial, &pool);
  book(pool, 1);
}

Changes Records::take_changes() {
  Changes changes = std::exchange(changes_, {});
  for (const std::string& id : std::exchange(unstored_pools_, {})) {
    if (const Pool* pool = find_pool(id)) {
      changes.pools.push_back(static_cast<const PoolRecord&>(*pool));
    } else {
      changes.removed_pools.push_back(id);
    }
  }
  changes.workers.reserve(unstored_workers_.size());
  for (const auto& [serial, worker] : std::exchange(unstored_workers_, {}))
    changes.workers.push_back(*worker);
  events_.take_changes(changes);
  return changes;
}

}  // namespace offergate
