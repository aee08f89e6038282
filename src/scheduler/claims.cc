#include "claims.h"

#include <fmt/core.h>

#include <algorithm>

#include "application_change.h"
#include "application_facts.h"
#include "rival_frameworks.h"

namespace offergate {
namespace {

constexpr int kMostDoublings = 10;
// Such a pool never stops claiming for good, since the cause of its failures may pass by itself.
constexpr int kMostDoublingsAfterWaste = 5;

void add_places(Claim& claim, const std::string& agent_id, int workers) {
  auto place = std::partition_point(claim.places.begin(), claim.places.end(),
                                    [&](const Claim::Place& known) { return known.agent_id < agent_id; });
  if (place == claim.places.end() || place->agent_id != agent_id)
    place = claim.places.insert(place, {agent_id});
  place->workers += workers;
  if (place->workers <= 0) claim.places.erase(place);
}

void shrink_to(Claim& claim, size_t workers) {
  for (auto excess = claim.workers() - static_cast<int64_t>(workers); excess > 0; --excess)
    add_places(claim, std::string(claim.places.back().agent_id), -1);
  if (claim.places.empty()) claim = {};
}

// For an active worker. Null when it works for none.
const Application* application_of(const State& state, const Worker& worker) {
  return state.applications.find(state.records.pool_of(worker)->spec->application);
}

bool keeps_failing(const State& state, const Pool& pool) {
  const Application* application = state.applications.find(pool.spec->application);
  return pool.failures > 0 || (application != nullptr && application->failures.runs_in_a_row > 0);
}

void forget_failures(PoolState& pool) {
  pool.failed_claims = 0;
  pool.claims_rest_until = {};
}

void evict(const State& state, const Tenancy& tenancy, const Tenancy::Unit& unit, const std::string& why,
           Steps& steps) {
  const Tenancy::Lease& lease = tenancy.leases[unit.lease];
  if (lease.is_application) {
    ApplicationChange change(state, *state.applications.find(lease.id));
    change.preempt(why);
    for (Step& step : std::move(change).finish()) steps.push_back(std::move(step));
    return;
  }
  for (const Tenancy::Tenant& tenant : tenancy.tenants_of(unit))
    steps.emplace_back(step::Stop{state.records.find_worker(tenant.id), EndReason::kPreempted, why});
  const Pool& pool = *state.records.find_pool(lease.id);
  if (pool.restarts_together()) steps.emplace_back(edit(pool, [](PoolState& next) { next.done = 0; }));
}

// The last moment at which a worker that the claim waits for should end. Null when all have ended.
std::optional<Time> last_due(const State& state, const Claim& claim) {
  std::optional<Time> last;
  for (const std::string& id : claim.awaited) {
    const Worker* worker = state.records.find_worker(id);
    if (worker == nullptr || is_final(worker->state)) continue;
    const Application* application = is_active(worker->state) ? application_of(state, *worker) : nullptr;
    const bool takes_savepoint = application != nullptr && application->is_being_preempted();
    last = std::max(last.value_or(Time()), takes_savepoint ? leaves_by(state, *application) + worker->grace
                                                           : due_to_end(state, *worker));
  }
  return last;
}

const Claim::Place* closed_place(const State& state, const Claim& claim) {
  const auto found = std::find_if(claim.places.begin(), claim.places.end(), [&](const Claim::Place& place) {
    const BookRow* row = state.book.find(place.agent_id);
    if (row == nullptr) return state.book.is_capacity();
    return row->block != Block::kNone || (state.book.is_capacity() && !row->confirmed);
  });
  return found == claim.places.end() ? nullptr : &*found;
}

// `rests` is false where another agent may well do better at once.
Steps give_up(const State& state, const Pool& pool, const std::string& cause, bool rests) {
  const SchedulerSettings& settings = state.settings;
  PoolState next = pool;
  next.claim = {};
  if (!pool.claim.has_evicted) {
    if (rests) next.claims_rest_until = state.now + settings.preemption_offer_wait;
    return {step::SavePool{&pool, std::move(next)}};
  }
  const Duration rest =
      rests ? settings.preemption_backoff * (1 << std::min(pool.failed_claims, kMostDoublings)) : 0s;
  next.claims_rest_until = state.now + rest;
  std::string sequel =
      rests ? "it pre-empts again in " + format_duration(rest) : "it looks for other victims";
  if (++next.failed_claims >= settings.preemption_tries) {
    sequel = "it pre-empts no more until its back-off is cleared";
  } else if (rests && rival_warning(state, pool)) {
    // The next victim's room would go the same way.
    next.claims_rest_until = Time::max();
    sequel = "it pre-empts no more until Mesos keeps room for its role, or its back-off is cleared";
  }
  return {step::FailClaim{&pool, cause + "; " + sequel}, step::SavePool{&pool, std::move(next)}};
}

}  // namespace

Steps make_claim(const State& state, const Snapshot& snapshot, const Decision::Claiming& claiming) {
  const Tenancy& tenancy = *snapshot.tenancy;
  const Pool& pool = *state.records.find_pool(snapshot.queue[claiming.work].pool());
  PoolState next = pool;
  Claim& claim = next.claim;
  if (claim.places.empty()) claim = {.revision = pool.revision, .since = state.now};
  // follow_claim corrects this once the victims are stopping.
  claim.until = state.now + state.settings.preemption_grace + state.settings.preemption_offer_wait;
  std::set<std::string> awaited(claim.awaited.begin(), claim.awaited.end());
  for (size_t node : claiming.nodes) {
    const std::string& agent_id = snapshot.agents.nodes[node].agent->id;
    add_places(claim, agent_id, 1);
    for (const auto& [serial, worker] : state.records.on_agent(agent_id)) {
      if (is_leaving(state, *worker)) awaited.insert(worker->id);
    }
  }
  Steps steps;
  const std::string why =
      fmt::format("pre-empted for pool {}{}", pool.id(), pool.owner.empty() ? "" : " of " + pool.owner);
  size_t victims = 0;
  for (size_t index : claiming.units) {
    const Tenancy::Unit& unit = tenancy.units[index];
    evict(state, tenancy, unit, why, steps);
    for (const Tenancy::Tenant& tenant : tenancy.tenants_of(unit)) awaited.insert(tenant.id);
    victims += unit.count;
  }
  claim.awaited.assign(awaited.begin(), awaited.end());
  claim.has_evicted |= victims > 0;
  steps.emplace_back(step::Log{
      "pool.claimed", pool.id(),
      fmt::format("room for {} of its workers, by pre-empting {}", claiming.nodes.size(), victims)});
  steps.emplace_back(step::SavePool{&pool, std::move(next)});
  return steps;
}

step::SavePool redeem_claim(const State& state, const Pool& pool, std::span<const Worker* const> launched) {
  return edit(pool, [&](PoolState& next) {
    // One claim is redeemed in several rounds, and counts once.
    if (pool.claim.has_evicted && pool.evicted_at < pool.claim.since) {
      next.evictions_in_a_row = keeps_failing(state, pool) ? pool.evictions_in_a_row + 1 : 1;
      next.evicted_at = state.now;
    }
    for (const Worker* worker : launched) add_places(next.claim, worker->agent->id, -1);
    shrink_to(next.claim, pool.pending.size());
    if (next.claim.places.empty()) forget_failures(next);
  });
}

Steps follow_claim(const State& state, const Pool& pool) {
  if (pool.claim.places.empty()) {
    if (pool.claims_rest_until == Time::max() && state.reader.standing_of(pool.spec->role) != nullptr &&
        !rival_warning(state, pool))
      return {edit(pool, [&](PoolState& next) { next.claims_rest_until = state.now; })};
    if (pool.failed_claims == 0 || !pool.pending.empty()) return {};
    return {edit(pool, forget_failures)};
  }
  Claim claim = pool.claim;
  shrink_to(claim, claim.revision == pool.revision ? pool.pending.size() : 0);
  if (claim.places.empty()) return {edit(pool, [](PoolState& next) { next.claim = {}; })};
  if (const Claim::Place* place = closed_place(state, claim))
    return give_up(state, pool, fmt::format("agent {} is gone or closed", place->agent_id), false);
  const std::optional<Time> due = last_due(state, claim);
  const Duration wait = state.settings.preemption_offer_wait;
  claim.until = due ? *due + wait : std::min(claim.until, state.now + wait);
  if (state.now >= claim.until) {
    if (due) return give_up(state, pool, "a worker that it waited for has not ended in time", false);
    return give_up(state, pool, "the freed room was not offered, so another framework may have taken it",
                   true);
  }
  if (claim == pool.claim) return {};
  return {edit(pool, [&](PoolState& next) { next.claim = std::move(claim); })};
}

Steps renew_claim(const State& state, const Pool& pool) {
  if (pool.claim.places.empty()) return {};
  return {edit(pool, [&](PoolState& next) {
    next.claim.until = last_due(state, pool.claim).value_or(state.now) + state.settings.preemption_offer_wait;
  })};
}

Time wasted_evictions_until(const State& state, const Pool& pool) {
  if (pool.evictions_in_a_row == 0 || !keeps_failing(state, pool)) return {};
  return pool.evicted_at + state.settings.preemption_backoff *
                               (1 << std::min(pool.evictions_in_a_row - 1, kMostDoublingsAfterWaste));
}

bool may_claim(const State& state, const Pool& pool) {
  return pool.failed_claims < state.settings.preemption_tries &&
         state.now >= std::max(pool.claims_rest_until, wasted_evictions_until(state, pool));
}

// Its KILL may not have gone out before the present subscription.
Time due_to_end(const State& state, const Worker& worker) {
  return state.uptime.deadline(std::max(worker.changed_at, state.link.since), worker.grace);
}

// To wait for it is no slower than to evict another.
bool is_leaving(const State& state, const Worker& worker) {
  if (worker.state != WorkerState::kStopping) {
    const Application* application = worker.preemptible ? application_of(state, worker) : nullptr;
    return application != nullptr && application->is_being_preempted();
  }
  const Time due = due_to_end(state, worker);
  return state.now < due + state.settings.preemption_offer_wait &&
         (worker.reason == EndReason::kPreempted || due <= state.now + state.settings.preemption_grace);
}

Time victims_given_up_at(const State& state, const Pool& pool) {
  Time last;
  for (const auto& [serial, worker] : pool.preempted)
    last = std::max(last, due_to_end(state, *worker) + state.settings.preemption_offer_wait);
  return last;
}

int count_awaited(const State& state, const Claim& claim) {
  return static_cast<int>(
      std::count_if(claim.awaited.begin(), claim.awaited.end(), [&](const std::string& id) {
        const Worker* worker = state.records.find_worker(id);
        return worker != nullptr && !is_final(worker->state);
      }));
}

}  // namespace offergate
