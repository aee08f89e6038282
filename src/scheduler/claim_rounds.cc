#include "claim_rounds.h"

#include <algorithm>

#include "claims.h"
#include "guarantees.h"
#include "queue_window.h"
#include "tenancy_survey.h"

namespace offergate {
namespace {

constexpr Duration kRoundInterval = 500ms;
constexpr size_t kLongestQueue = 1024;
constexpr int64_t kMostPatternsRunForClaim = 50;
// Capacity is read every 5 s while work waits. Our own launches and ends correct it, but not a quota's use.
constexpr Duration kOldestView = 6s;
constexpr Duration kOldestQuota = 1s;
// Where the master hides its capacity, work first waits for the offers that its REVIVE brings.
constexpr Duration kWaitForOffers = 5s;
// What is still free is offered again once our filter has run out.
constexpr Duration kOldestOffer = 2min + kWaitForOffers;

using Priorities = std::map<std::string_view, int>;

// Of each owner's preemptible workers.
Priorities lowest_priorities(const Records& records) {
  Priorities lowest;
  for (const auto& [id, pool] : records.pools()) {
    if (pool.placed.empty() || !pool.spec->preemptible) continue;
    int& known = lowest.try_emplace(pool.owner, INT32_MAX).first->second;
    known = std::min(known, pool.spec->priority);
  }
  return lowest;
}

// The rows of a master that hides its capacity: what was offered lately, and each agent of ours.
std::deque<AgentRow> offered_rows(const State& state, const Tenancy& tenancy) {
  static const auto kNothing = std::make_shared<const Aggregate>();
  std::map<std::string_view, AgentRow> rows;
  for (const Tenancy::Agent& agent : tenancy.agents) {
    const bool is_cordoned = state.records.closed_hosts().contains(agent.info->hostname);
    rows[agent.info->id] = {.agent = agent.info,
                            .free = kNothing,
                            .block = is_cordoned ? Block::kCordoned : Block::kNone,
                            .slot = state.book.slots().size()};
  }
  for (const auto& [id, row] : state.book.rows()) {
    const bool is_recent = row.confirmed && state.now - row.last_offer_at <= kOldestOffer;
    if (!is_recent && !rows.contains(id)) continue;
    rows[id] = row;
    if (!is_recent) rows[id].free = kNothing;
  }
  std::deque<AgentRow> sorted;
  for (auto& [id, row] : rows) sorted.push_back(std::move(row));
  return sorted;
}

}  // namespace

bool ClaimRounds::has_fresh_view(const std::string& role) const {
  if (state_.reader.is_forbidden()) return state_.now - state_.link.since >= kWaitForOffers;
  const std::vector<Quota>& quotas = state_.book.quotas();
  const bool has_quota =
      std::any_of(quotas.begin(), quotas.end(), [&](const Quota& quota) { return quota.role == role; });
  return state_.book.is_capacity() && state_.book.refreshed_at() >= state_.link.since &&
         state_.now - state_.book.refreshed_at() <= (has_quota ? kOldestQuota : kOldestView);
}

// Those whose team has some of its guarantee left, or has preemptible workers of lower priority.
std::vector<Work> ClaimRounds::claimants(const std::string& role) {
  std::optional<Priorities> lowest;
  const Allowances allowances = state_.records.allowances();
  const auto is_claimant = [&](const Waiter& waiter) {
    const Pool& pool = *waiter.pool;
    if (state_.now < waiter.rests[Purpose::kClaim].until || pool.claimed() == std::ssize(pool.pending) ||
        !may_claim(state_, pool) || (waiter.filters && waiter.filters->is_behind))
      return false;
    if (state_.reader.is_forbidden() && state_.now - pool.oldest_pending().created_at < kWaitForOffers)
      return false;
    const bool needs_gpus = pool.compiled->gpus() > 0 || !pool.spec->application.empty();
    if (needs_gpus && allowances.guarantee_left(pool.owner, pool.spec->preemptible) >=
                          std::max(pool.compiled->gpus(), kUnit))
      return true;
    if (!lowest) lowest = lowest_priorities(state_.records);
    return lowest->contains(pool.owner) && lowest->at(pool.owner) < pool.spec->priority;
  };
  return window_of(state_, role, {.most = kLongestQueue, .select = is_claimant, .first_team = rounds_++})
      .queue;
}

void ClaimRounds::run() {
  if (state_.now < next_round_ || state_.records.preemptible_workers() == 0) return;
  const auto& lines = state_.queue.lines();
  auto line = lines.upper_bound(last_role_);
  for (size_t tried = 0; tried < lines.size(); ++tried, ++line) {
    if (line == lines.end()) line = lines.begin();
    if (!has_fresh_view(line->first)) continue;
    next_round_ = state_.now + kRoundInterval;
    if (std::vector<Work> queue = claimants(line->first); !queue.empty()) {
      last_role_ = line->first;
      return run(last_role_, std::move(queue));
    }
  }
}

void ClaimRounds::run(const std::string& role, std::vector<Work> queue) {
  const Tenancy tenancy = survey_tenancy(state_);
  NodeList agents(role);
  std::deque<AgentRow> offered;
  if (state_.book.is_capacity()) {
    agents.nodes.reserve(state_.book.rows().size());
    for (const BookRow* row : state_.book.sorted_rows()) {
      if (row->confirmed && row->total) agents.add(*row, *row->free);
    }
  } else {
    offered = offered_rows(state_, tenancy);
    for (const AgentRow& row : offered) agents.add(row, *row.free);
    // An agent that has made no offer since the start has no verdicts, so cheap filters are run on the spot.
    for (Work& work : queue) {
      if (work.compiled->rules.pattern_size() <= kMostPatternsRunForClaim) work.verdicts.reset();
    }
  }
  agents.heed(state_.reservations.all(), state_.book.quotas());
  const Allowances allowances = allowances_of(state_);
  const Snapshot snapshot{state_.settings,
                          state_.now,
                          agents,
                          queue,
                          state_.history,
                          state_.reservations.all(),
                          allowances,
                          state_.book.is_capacity(),
                          {},
                          {},
                          &tenancy};
  const Decision decision = decide(Question::kClaim, snapshot);
  applier_.apply(decision, snapshot);
  for (const Decision::Claiming& claiming : decision.claims)
    applier_.apply(make_claim(state_, snapshot, claiming));
  if (decision.served.prefix < queue.size() || !decision.claims.empty()) next_round_ = state_.now;
}

}  // namespace offergate
