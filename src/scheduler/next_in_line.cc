#include <algorithm>

#include "controllers.h"
#include "guarantees.h"

// A team's limit frees up a worker at a time, so small requests would pass a large one for ever. The first
// large one therefore keeps what it needs of the limit.
namespace offergate {
namespace {

constexpr size_t kWaitersLookedAt = 64;
constexpr int kMostDoublingsOfSpell = 4;
constexpr Duration kFitKnownFor = 30s;

// What the team runs may never end, so each spell is followed by a pause that is as long. Spells grow as
// those of an earmark do.
bool is_in_spell(Duration waited, Duration starvation_after) {
  Duration spell = 2 * std::max<Duration>(starvation_after, 5s);
  for (int doublings = 0; doublings < kMostDoublingsOfSpell && waited >= 2 * spell; ++doublings) {
    waited -= 2 * spell;
    spell *= 2;
  }
  return waited % (2 * spell) < spell;
}

int workers_at_once(const Pool& pool) {
  const bool needs_all = pool.compiled->rules.gang || !pool.spec->application.empty();
  return needs_all ? static_cast<int>(pool.pending.size()) : 1;
}

Use need_of(const Pool& pool) { return Use().add(pool.each(), workers_at_once(pool)); }

bool fits_empty_cluster(State& state, const Pool& pool) {
  Waiter::Fit& fit = state.queue.waiter(pool).fit;
  if (state.now >= fit.known_until || fit.revision != pool.revision)
    fit = {could_ever_fit(state, pool.compiled, workers_at_once(pool)), pool.revision,
           state.now + kFitKnownFor};
  return fit.fits;
}

std::optional<NextInLine> first_large_request(State& state, const LaunchQueue::Line& line) {
  const std::string& owner = line.begin()->second->pool->owner;
  if (!state.records.is_held_back(owner)) return std::nullopt;
  const std::vector<OwnerLimit> limits = limits_of(owner, state.records.teams(), state.settings.gpu_caps);
  std::vector<const Pool*> pools;
  for (auto entry = line.begin(); entry != line.end() && pools.size() < kWaitersLookedAt; ++entry)
    pools.push_back(entry->second->pool);
  // Each test of the empty cluster may take a pass over the agents.
  int tests_left = 1;
  for (auto next = pools.begin(); next != pools.end(); ++next) {
    const Pool& pool = **next;
    const Use need = need_of(pool);
    const auto is_past = [&](const OwnerLimit& limit) { return need.*limit.part > limit.most; };
    const auto could_be_passed = [&](const OwnerLimit& limit) {
      return std::any_of(next + 1, pools.end(), [&](const Pool* later) {
        const Milli less = later->each().*limit.part;
        return less > 0 && less < need.*limit.part;
      });
    };
    const Duration waited = state.now - pool.oldest_pending().created_at;
    const Waiter::Fit& fit = state.queue.waiter(pool).fit;
    // A claim has its part of the limit already.
    if (pool.claimed() > 0 || std::ranges::any_of(limits, is_past) ||
        std::ranges::none_of(limits, could_be_passed) ||
        !is_in_spell(waited, state.settings.starvation_after))
      continue;
    if (state.now >= fit.known_until && tests_left-- <= 0 && !fit.fits) continue;
    if (!fits_empty_cluster(state, pool)) continue;
    return NextInLine{holder_name(*pool.spec),
                      waited >= state.settings.starvation_after ? pool.rank() : pool.rank().last_alike(),
                      need};
  }
  return std::nullopt;
}

}  // namespace

bool choose_next_in_line(State& state) {
  std::map<std::string, NextInLine, std::less<>> chosen;
  for (const auto& [role, lines] : state.queue.lines()) {
    for (const auto& [team, line] : lines) {
      const std::optional<NextInLine> next = team == 0 ? std::nullopt : first_large_request(state, line);
      if (!next) continue;
      NextInLine& known = chosen.try_emplace(line.begin()->second->pool->owner, *next).first->second;
      if (next->rank < known.rank) known = *next;
    }
  }
  return std::exchange(state.next_in_line, chosen) != chosen;
}

}  // namespace offergate
