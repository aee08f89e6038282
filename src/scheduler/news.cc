#include "news.h"

#include <algorithm>

#include "claims.h"
#include "guarantees.h"
#include "snapshots.h"

namespace offergate {
namespace {

// The last offers of a reservation may still be on their way at its deadline.
constexpr Duration kBurstAfterDeadline = 1s;

// Whether an offer that was of no use to `before` could be of use to `after`.
bool widens(const Wish& before, const Wish& after, const Rules& rules) {
  if (!after.may_launch) return false;
  return !before.may_launch || after.newest > before.newest || after.revision != before.revision ||
         after.rank.last_alike() < before.rank.last_alike() || after.rank.team != before.rank.team ||
         (!rules.counters.empty() && after.peer_changes != before.peer_changes) ||
         (rules.gang && (after.count < before.count || after.may_gather > before.may_gather ||
                         after.had_room > before.had_room));
}

// Reservations and rests are for the workers that waited then, with the spec and the priority of then.
void drop_outdated_reservations(State& state, const Pool& pool, const Wish& wish) {
  if (state.queue.find(pool) == nullptr) return;
  Waiter& waiter = state.queue.waiter(pool);
  const Wish& before = waiter.wish;
  const bool is_other_spec = wish.revision != before.revision;
  if (!wish.may_launch || is_other_spec || wish.rank.last_alike() != before.rank.last_alike())
    state.reservations.release_all_of(pool.id());
  if (is_other_spec || wish.rank.serial != before.rank.serial) {
    state.reservations.release(Purpose::kStarvation, pool.id());
    waiter.rests[Purpose::kStarvation] = waiter.rests[Purpose::kGang] = waiter.rests[Purpose::kClaim] = {};
  }
  if (wish.count < before.count && waiter.rests[Purpose::kGang].hopeless) waiter.rests[Purpose::kGang] = {};
}

// True when the held offers would now get another answer.
bool follow_pool(State& state, const Pool& pool) {
  if (pool.pending.empty()) {
    if (state.queue.find(pool) == nullptr) return false;
    state.reservations.release_all_of(pool.id());
    state.queue.remove(pool);
    return false;
  }
  Wish wish{.may_launch = !hindrance_of(state, pool),
            .role = pool.spec->role,
            .rank = pool.rank(),
            .revision = pool.revision,
            .count = pool.pending.size(),
            .newest = pool.pending.rbegin()->first,
            .peer_changes = pool.peer_changes};
  drop_outdated_reservations(state, pool, wish);
  const Waiter* known = state.queue.find(pool);
  const Rest rest = known == nullptr ? Rest{} : known->rests[Purpose::kGang];
  const Time gathers_from =
      pool.compiled->rules.gang ? std::max(rest.until, state.reservations.rest_of_team(pool.team)) : Time();
  wish.may_gather = gathers_from <= state.now;
  wish.had_room = rest.had_room;

  const Wish before = state.queue.update(pool, wish);
  if (wish.revision != before.revision) state.queue.waiter(pool).filters = state.screen.watch(pool.compiled);
  const Time launches_from = std::max(pool.backoff_until, victims_given_up_at(state, pool));
  const Time next_change = launches_from > state.now ? launches_from : gathers_from;
  if (next_change > state.now) state.queue.wake(pool, next_change);
  if (!widens(before, wish, pool.compiled->rules))
    return before.may_launch && (!wish.may_launch || wish.count < before.count);
  rests_on_guarantee(state, pool) ? state.flow.want_at_once(wish.role) : state.flow.want(wish.role);
  return true;
}

// True when agents have been released.
bool follow_reservations(State& state) {
  const ReservationBook::Changes changes = state.reservations.take_changes();
  for (const Reservation& made : changes.made) {
    // The agents that it hopes for may be behind a filter of ours.
    if (terms_of(made.purpose).hold != nullptr) state.flow.want(made.role, made.until + kBurstAfterDeadline);
  }
  if (changes.rest_of_all_began) {
    for (const auto& [serial, waiter] : state.queue.waiters()) {
      if (waiter.pool->compiled->rules.gang) follow_pool(state, *waiter.pool);
    }
  }
  return changes.released_agents;
}

// Mesos hands freed room out in its next round, so a role must be asking by then, and not only once the next
// JobManager is due.
std::vector<std::string> busy_roles(const State& state) {
  const Reservations& all = state.reservations.all();
  const auto keeps_room = [&](const std::string& role) {
    return std::any_of(all.lower_bound({Purpose::kUpgrade, ""}), all.end(), [&](const auto& entry) {
      const Reservation& kept = entry.second;
      return kept.purpose == Purpose::kUpgrade && kept.role == role &&
             std::ranges::any_of(kept.amounts, [](const Request& left) { return left.scalars != Amounts(); });
    });
  };
  std::vector<std::string> busy;
  for (const std::string& role : state.settings.admission.roles) {
    if (state.queue.lines().contains(role) || keeps_room(role)) busy.push_back(role);
  }
  return busy;
}

}  // namespace

bool follow_changes(State& state) {
  bool match_again = false;
  for (const Pool* pool : state.records.take_changed_pools()) match_again |= follow_pool(state, *pool);
  for (const Pool* pool : state.queue.take_due(state.now)) match_again |= follow_pool(state, *pool);
  match_again |= state.queue.take_shrank();
  match_again |= state.book.take_changed();
  match_again |= state.reader.take_reading_ended();

  bool opened = follow_reservations(state);
  opened |= state.book.take_opened();
  opened |= state.records.take_allowance_grown();
  opened |= choose_next_in_line(state);
  opened |= state.screen.advance(state.book.slots());
  for (const auto& [role, line] : state.queue.lines()) {
    if (opened) state.flow.want(role);
  }
  if (state.reader.take_look_began()) state.flow.want_all();
  match_again |= state.flow.set_busy_roles(busy_roles(state));
  return match_again || opened;
}

}  // namespace offergate
