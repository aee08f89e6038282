#include <stdexcept>

#include "core_parts.h"

// Counts everything afresh, and holds the indexes to it.
namespace offergate {
namespace {

void require(bool holds, std::string_view what, std::string_view subject = "") {
  if (!holds) throw std::logic_error(fmt::format("a broken invariant: {} {}", what, subject));
}

void check_pool(const State& state, const Pool& pool) {
  StateCounts states{};
  int moving = 0;
  int outdated = 0;
  std::set<int> ranks;
  for (const auto& [id, worker] : pool.live) {
    ++states[static_cast<size_t>(worker->state)];
    const bool is_placed = worker->agent && is_active(worker->state);
    require(pool.pending.contains(worker->serial) == (worker->state == WorkerState::kPending) &&
                pool.placed.contains(worker->serial) == is_placed,
            "the pool's sets disagree on", id);
    moving += is_placed && worker->moving ? 1 : 0;
    outdated += is_placed && worker->revision != pool.revision ? 1 : 0;
    if (pool.restarts_together() && is_placed && worker->revision == pool.revision)
      require(ranks.insert(worker->rank).second, "a rank is taken twice in", pool.id());
  }
  require(states == pool.states && moving == pool.moving && outdated == pool.outdated, "wrong counts in",
          pool.id());
  require(pool.active() == pool.count - pool.done, "too few or too many workers in", pool.id());
  require(pool.timed_out >= 0 && pool.timed_out <= pool.done, "more timed out than done in", pool.id());
  const Waiter* waiter = state.queue.find(pool);
  require((waiter != nullptr) == !pool.pending.empty(), "the queue is wrong about", pool.id());
  if (waiter == nullptr) return;
  require(waiter->wish.rank == pool.rank(), "a wrong rank for", pool.id());
  require(!waiter->wish.may_launch || pool.backoff_until <= state.now, "the queue ignores the back-off of",
          pool.id());
}

void check_reservations(const State& state) {
  std::map<std::pair<Purpose, uint32_t>, int> counts;
  for (const auto& [key, reservation] : state.reservations.all()) {
    const Pool* pool = state.records.find_pool(reservation.pool);
    const Waiter* waiter = pool == nullptr ? nullptr : state.queue.find(*pool);
    const bool has_work = key.first == Purpose::kUpgrade
                              ? state.applications.find(reservation.pool) != nullptr
                          : key.first == Purpose::kClaim ? pool != nullptr && !pool->claim.places.empty()
                                                         : waiter != nullptr && waiter->wish.may_launch;
    require(has_work, "a reservation without waiting work, of", reservation.pool);
    require(reservation.until >= state.now, "a reservation past its deadline, of", reservation.pool);
    require(++counts[{key.first, reservation.rank.team}] == 1 || !terms_of(key.first).one_at_a_time,
            "two reservations at once for", terms_of(key.first).name);
  }
}

void check_limit_use(const State& state) {
  std::map<std::string, LimitUse> rest = state.records.limit_use();
  for (const auto& [id, pool] : state.records.pools()) {
    LimitUse& use = rest[pool.owner];
    --use.pools;
    use.workers -= std::ssize(pool.pending) + std::ssize(pool.placed);
    use.spec_bytes -= pool.compiled->bytes;
  }
  for (const auto& [owner, use] : rest)
    require(use.pools == 0 && use.workers == 0 && use.spec_bytes == 0, "a wrong use of the limits by", owner);
}

void check_application(const State& state, const Application& application) {
  const Pool* jobmanagers = state.records.find_pool(application.id());
  const Pool* taskmanagers = state.records.find_pool(taskmanager_pool_id(application.id()));
  require(jobmanagers != nullptr && taskmanagers != nullptr, "no pools for", application.id());
  const Versions& versions = application.versions;
  for (const int number : {versions.wanted.number, versions.deployed.number, versions.good.number})
    require(number == 0 || versions.find(number) != nullptr, "a version that counts is not kept, of",
            application.id());
  const bool is_started = application.stage == Stage::kStarted;
  require(is_started == !application.run.jobmanager.empty() && jobmanagers->active() <= (is_started ? 1 : 0),
          "a stray JobManager of", application.id());
  require(is_started || (taskmanagers->active() == 0 && !application.savepoints.taking),
          "work outlives the JobManager of", application.id());
}

}  // namespace

void Core::check_invariants() const {
  const State& state = parts_->state;
  StateCounts counts{};
  Milli gpus = 0;
  std::map<std::string, Account, std::less<>> accounts;
  for (const auto& [id, worker] : state.records.workers()) {
    ++counts[static_cast<size_t>(worker.state)];
    const Pool* pool = state.records.pool_of(worker);
    require(pool != nullptr || !is_active(worker.state), "no pool for", id);
    require(pool == nullptr || (is_final(worker.state) ? pool->ended : pool->live).contains(id),
            "its pool does not list", id);
    if (is_final(worker.state) || !worker.agent) continue;
    gpus += worker.gpus;
    require(!is_active(worker.state) ||
                (worker.preemptible == pool->spec->preemptible && worker.owner == pool->owner),
            "its pool is of another kind or owner than", id);
    accounts[worker.owner].used += worker.gpus;
    if (!worker.moving || !is_active(worker.state)) accounts[worker.owner].launched.add(use_of(worker), 1);
    require(state.records.on_agent(worker.agent->id).contains(worker.serial), "its agent does not list", id);
  }
  require(counts == state.records.counts() && gpus == state.records.gpus_in_use(), "wrong totals");
  for (const auto& [id, pool] : state.records.pools()) {
    check_pool(state, pool);
    accounts[pool.owner].waiting.add(pool.each(), std::ssize(pool.pending));
    accounts[pool.owner].claimed.add(pool.each(), pool.claimed());
  }
  for (auto [owner, account] : state.records.allowances().accounts) {
    require(account.launch_weight >= 0, "a negative weight of launches for", owner);
    account.launch_weight = 0;
    require(std::exchange(accounts[owner], {}) == account, "a wrong account for", owner);
  }
  for (const auto& [owner, account] : accounts) require(account == Account{}, "no account for", owner);
  check_limit_use(state);
  for (const auto& [id, application] : state.applications.all()) check_application(state, application);
  check_reservations(state);
  std::map<std::string, size_t> offers;
  for (const auto& [id, row] : state.book.rows()) {
    for (const HeldOffers& holding : row.holdings) offers[holding.role] += holding.offers.size();
  }
  require(offers == state.book.offers_by_role() && (offers.empty() || state.subscribed()),
          "wrong count of held offers");
}

}  // namespace offergate
