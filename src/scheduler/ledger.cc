#include "ledger.h"

#include <fmt/core.h>

#include <algorithm>

namespace offergate {
namespace {

constexpr size_t kEventsKept = 10'000;
constexpr size_t kEndedKept = 10'000;
constexpr Duration kEndedKeptFor = 24h;
constexpr size_t kGuardedKept = 100'000;
// As long as Mesos itself waits for an unreachable agent.
constexpr Duration kGuardedKeptFor = 14 * 24h;

void update(WorkerSet& set, Worker& worker, int sign) {
  if (sign > 0) {
    set.emplace(worker.serial, &worker);
  } else {
    set.erase(worker.serial);
  }
}

bool same_workers(const WorkerSpec& a, const WorkerSpec& b) { return a == b; }

}  // namespace

Milli Pool::gpus_at(int workers, Milli each) const {
  const int unplaced = std::max(0, workers - (static_cast<int>(placed.size()) - moving));
  return std::max(workers * each, placed_gpus + unplaced * each);
}

std::vector<Worker*> listed(const WorkerSet& workers) {
  std::vector<Worker*> list;
  list.reserve(workers.size());
  for (const auto& [serial, worker] : workers) list.push_back(worker);
  return list;
}

Ledger::Ledger(const SchedulerSettings& settings, StoredState stored, uint64_t seed, const Time& now)
    : settings_(settings),
      now_(now),
      random_(seed),
      framework_(std::move(stored.framework)),
      cordons_(stored.cordons.begin(), stored.cordons.end()),
      events_(stored.events.begin(), stored.events.end()) {
  for (PoolRecord& record : stored.pools) {
    Pool& pool = pools_[record.spec->id];
    pool.blueprint = reopen_blueprint(record.spec, settings.admission.steps);
    pool.lease_until = now + record.spec->lease.value_or(0s);
    last_serial_ = std::max(last_serial_, record.serial);
    static_cast<PoolRecord&>(pool) = std::move(record);
    charge_owner(pool);
  }
  std::stable_sort(stored.workers.begin(), stored.workers.end(),
                   [](const Worker& a, const Worker& b) { return a.changed_at < b.changed_at; });
  for (Worker& record : stored.workers) {
    Worker& worker = workers_[record.id];
    worker = std::move(record);
    last_serial_ = std::max(last_serial_, worker.serial);
    index(worker, +1);
    if (is_final(worker.state)) remember_end(worker);
  }
}

void Ledger::set_framework(const FrameworkRecord& framework) {
  if (framework != framework_) changes_.framework = framework_ = framework;
}

void Ledger::set_cordon(const std::string& hostname, bool cordoned) {
  if (cordoned) {
    cordons_.insert(hostname);
  } else {
    cordons_.erase(hostname);
  }
  changes_.cordons.emplace(cordons_.begin(), cordons_.end());
}

Pool* Ledger::find_pool(const std::string& id) {
  const auto found = pools_.find(id);
  return found == pools_.end() ? nullptr : &found->second;
}

Pool* Ledger::pool_of(const Worker& worker) {
  Pool* pool = find_pool(worker.pool);
  return pool != nullptr && pool->serial < worker.serial ? pool : nullptr;
}

Pool& Ledger::add_pool(const BlueprintPtr& blueprint) {
  Pool& pool = pools_[blueprint->spec->id];
  pool.spec = blueprint->spec;
  pool.blueprint = blueprint;
  pool.serial = ++last_serial_;
  pool.created_at = now_;
  touch(pool);
  return pool;
}

void Ledger::remove_pool(Pool& pool) {
  pool.count = 0;
  touch(pool);
  pools_.erase(pools_.find(pool.id()));
}

bool Ledger::set_blueprint(Pool& pool, const BlueprintPtr& blueprint) {
  set_waiting(pool, false);
  auto replaced = std::exchange(pool.spec, blueprint->spec);
  pool.blueprint = blueprint;
  set_waiting(pool, !pool.pending.empty());
  touch(pool);
  if (same_workers(*replaced, *pool.spec)) return false;

  ++pool.revision;
  pool.outdated = static_cast<int>(pool.placed.size());
  // Taking a change back spares the workers that it had not reached.
  if (pool.previous_spec && same_workers(*pool.previous_spec, *pool.spec)) {
    for (Worker* worker : listed(pool.placed)) {
      if (worker->revision == pool.revision - 2)
        change(*worker, [&](Worker& edited) { edited.revision = pool.revision; });
    }
  }
  pool.previous_spec = std::move(replaced);
  return true;
}

void Ledger::touch(Pool& pool) {
  dirty_pools_.insert(pool.id());
  charge_owner(pool);
}

void Ledger::charge_owner(Pool& pool) {
  const Milli gpus = pool.gpus_at(pool.count, pool.blueprint->sizing.request.scalars.gpus);
  if (gpus != pool.charged_gpus) gpus_by_owner_[pool.owner] += gpus - std::exchange(pool.charged_gpus, gpus);
}

Milli Ledger::gpus_of_owner(const std::string& owner) const {
  const auto found = gpus_by_owner_.find(owner);
  return found == gpus_by_owner_.end() ? 0 : found->second;
}

void Ledger::set_waiting(Pool& pool, bool waits) {
  for (PoolSet* pools : {&waiting_, &waiting_by_role_[pool.spec->role]}) {
    if (waits) {
      pools->try_emplace(pool.serial, &pool);
    } else {
      pools->erase(pool.serial);
    }
  }
}

Worker* Ledger::find_worker(const std::string& id) {
  const auto found = workers_.find(id);
  return found == workers_.end() ? nullptr : &found->second;
}

Worker& Ledger::add_worker(const std::string& pool, const std::string& id) {
  std::string key = id;
  while (key.empty() || (id.empty() && workers_.contains(key)))
    key = fmt::format("{:.100}-{:012x}", pool, random_() >> 16U);
  Worker& worker = workers_[key];
  worker = {.id = key,
            .pool = pool,
            .serial = ++last_serial_,
            .created_at = now_,
            .changed_at = now_,
            .named_by_client = !id.empty()};
  if (const Pool* owning = pool_of(worker)) worker.owner = owning->owner;
  index(worker, +1);
  dirty_workers_.emplace(worker.serial, &worker);
  return worker;
}

void Ledger::set_state(Worker& worker, WorkerState state, const std::string& message) {
  change(worker, [&](Worker& edited) {
    edited.state = state;
    edited.message = message;
  });
}

void Ledger::index(Worker& worker, int sign) {
  const auto state = static_cast<size_t>(worker.state);
  counts_[state] += sign;
  if (is_final(worker.state)) return;
  update(by_state_[state], worker, sign);
  if (worker.agent) {
    gpus_in_use_ += sign * worker.gpus;
    WorkerSet& neighbours = by_agent_[worker.agent->id];
    update(neighbours, worker, sign);
    if (neighbours.empty()) by_agent_.erase(worker.agent->id);
  }
  Pool* pool = pool_of(worker);
  if (pool == nullptr) return;
  pool->states[state] += sign;
  if (worker.state == WorkerState::kPending) {
    update(pool->pending, worker, sign);
    set_waiting(*pool, !pool->pending.empty());
  } else if (is_active(worker.state)) {
    update(pool->placed, worker, sign);
    if (worker.state == WorkerState::kRunning && !worker.is_ready()) update(pool->unready, worker, sign);
    if (worker.moving) {
      pool->moving += sign;
    } else {
      pool->placed_gpus += sign * worker.gpus;
    }
    charge_owner(*pool);
    if (worker.revision != pool->revision) pool->outdated += sign;
  }
}

void Ledger::time_readiness(Worker& worker, bool was_ready) const {
  if (worker.is_ready() == was_ready) return;
  if (!was_ready) worker.ready_at = now_;
  if (was_ready && now_ - worker.ready_at >= settings_.stable_after) worker.proven = true;
}

void Ledger::changed(Worker& worker, WorkerState before) {
  dirty_workers_.emplace(worker.serial, &worker);
  if (worker.state == before) return;
  worker.changed_at = now_;
  if (is_final(worker.state)) remember_end(worker);
  const bool tells_place = worker.message.empty() && worker.agent;
  log(fmt::format("worker.{}", name_of(worker.state)), worker.pool,
      tells_place ? "on " + worker.agent->hostname : worker.message, "", worker.id);
}

void Ledger::remember_end(Worker& worker) {
  (worker.named_by_client || worker.may_return ? ended_but_guarded_ : ended_).push_back(&worker);
}

std::vector<Worker*> Ledger::in_state(WorkerState state) const {
  return listed(by_state_.at(static_cast<size_t>(state)));
}

std::vector<Worker*> Ledger::on_agent(const std::string& agent_id) const {
  const auto found = by_agent_.find(agent_id);
  return found == by_agent_.end() ? std::vector<Worker*>() : listed(found->second);
}

void Ledger::log(std::string type, const std::string& pool, std::string message, const std::string& actor,
                 const std::string& worker) {
  const uint64_t number = events_.empty() ? 1 : events_.back().number + 1;
  events_.push_back({number, now_, std::move(type), pool, worker, std::move(message), actor});
  changes_.events.push_back(events_.back());
  if (events_.size() > kEventsKept) events_.pop_front();
}

void Ledger::prune() {
  const auto forget_old = [&](std::deque<Worker*>& ended, size_t most, Duration longest) {
    while (!ended.empty() && (ended.size() > most || now_ - ended.front()->changed_at > longest)) {
      Worker& worker = *ended.front();
      ended.pop_front();
      index(worker, -1);
      dirty_workers_.erase(worker.serial);
      changes_.removed_workers.push_back(worker.id);
      workers_.erase(changes_.removed_workers.back());
    }
  };
  forget_old(ended_, kEndedKept, kEndedKeptFor);
  forget_old(ended_but_guarded_, kGuardedKept, kGuardedKeptFor);
}

Changes Ledger::take_changes() {
  Changes changes = std::exchange(changes_, {});
  for (const std::string& id : std::exchange(dirty_pools_, {})) {
    if (const Pool* pool = find_pool(id)) {
      changes.pools.push_back(static_cast<const PoolRecord&>(*pool));
    } else {
      changes.removed_pools.push_back(id);
    }
  }
  changes.workers.reserve(dirty_workers_.size());
  for (const auto& [serial, worker] : std::exchange(dirty_workers_, {})) changes.workers.push_back(*worker);
  changes.oldest_event = events_.empty() ? 0 : events_.front().number;
  return changes;
}

}  // namespace offergate
