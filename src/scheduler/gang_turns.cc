#include "gang_turns.h"

#include <algorithm>
#include <set>

#include "nodes.h"
#include "offergate/placement/matcher.h"

namespace offergate {
namespace {

// Four times the hold keeps gangs to a fifth of the time.
constexpr int kPauseFactor = 4;
constexpr int kMostPauseDoublings = 3;
// The gang that failed sits out this much longer than the others, so that the next turn is theirs.
constexpr Duration kHeadStartOfOthers = 5s;

}  // namespace

bool GangTurns::may_gather(const Pool& pool) const {
  if (!state_.gathering_gang.empty()) return state_.gathering_gang == pool.id();
  if (state_.book.is_capacity() && pool.gang_too_large_at > 0 &&
      pool.pending.size() >= pool.gang_too_large_at)
    return false;
  return state_.now >= std::max(paused_until_, pool.gather_after);
}

bool GangTurns::rule_out(Pool& pool) const {
  if (!state_.book.is_capacity()) return false;
  NodeList emptied(pool.spec->role);
  for (const auto& [id, row] : state_.book.rows()) {
    if (row.confirmed) emptied.add(row, whole_of(row));
  }
  const Demand demand = state_.demand_for(pool);
  if (match(emptied.nodes, {&demand, 1}, state_.settings.placement, {}, false).waiting.empty()) return false;
  pool.gang_too_large_at = pool.pending.size();
  pool.gang_had_room = false;
  return true;
}

void GangTurns::note_gathering(const Pool& pool) {
  if (!state_.gathering_gang.empty()) return;
  state_.gathering_gang = pool.id();
  began_ = state_.now;
  state_.manners.want(pool.spec->role);
  state_.manners.stay_lively(pool.spec->role, state_.now + state_.settings.gang_hold);
}

void GangTurns::note_launch(Pool& pool) {
  if (state_.gathering_gang == pool.id()) end_turn(false);
  pool.gang_failures = 0;
  pool.gang_had_room = false;
  pool.gang_too_large_at = 0;
  pool.gather_after = {};
}

void GangTurns::end_turn(bool failed) {
  const Duration pause = kPauseFactor * (state_.now - began_);
  paused_until_ = state_.now + pause;
  if (failed) failed_at_ = state_.now;
  if (Pool* gang = state_.ledger.find_pool(state_.gathering_gang); gang != nullptr && failed) {
    const int doublings = std::min(gang->gang_failures++, kMostPauseDoublings);
    gang->gather_after = state_.now + pause * (1 << doublings) + kHeadStartOfOthers;
  }
  state_.gathering_gang.clear();
  state_.rematch = true;
}

// Room comes free an agent at a time, and a paused gang declines each. Once there is enough, it asks again.
void GangTurns::look_for_room(const std::string& role) {
  std::vector<Pool*> gangs = state_.in_launch_order(role);
  std::erase_if(gangs, [&](const Pool* pool) { return !pool->blueprint->rules.gang || may_gather(*pool); });
  if (gangs.empty()) return;
  std::vector<Demand> demands;
  demands.reserve(gangs.size());
  for (const Pool* gang : gangs) demands.push_back(state_.demand_for(*gang));
  NodeList list(role);
  for (const auto& [id, row] : state_.book.rows()) {
    if (row.confirmed) list.add(row, *row.free).earmarked = state_.earmark && state_.earmark->agent_id == id;
  }
  const Match trial = match(list.nodes, demands, state_.settings.placement, state_.history, false);
  std::set<size_t> without_room;
  for (const Shortfall& shortfall : trial.waiting) without_room.insert(shortfall.demand);
  for (size_t i = 0; i < gangs.size(); ++i) {
    const bool has_room = !without_room.contains(i);
    if (std::exchange(gangs[i]->gang_had_room, has_room) || !has_room) continue;
    gangs[i]->gather_after = {};
    gangs[i]->gang_too_large_at = 0;
    state_.want_offers(*gangs[i]);
  }
}

void GangTurns::sweep(Time last_sweep) {
  const bool view_is_new = state_.book.is_capacity() && view_seen_ != state_.book.refreshed_at();
  view_seen_ = state_.book.refreshed_at();
  if (!state_.gathering_gang.empty()) {
    Pool* gang = state_.ledger.find_pool(state_.gathering_gang);
    const bool still_waits = gang != nullptr && state_.may_launch(*gang) && gang->blueprint->rules.gang &&
                             !(view_is_new && rule_out(*gang));
    if (!still_waits || state_.now - began_ >= state_.settings.gang_hold) end_turn(still_waits);
    return;
  }
  for (const auto& [serial, pool] : state_.ledger.waiting()) {
    const Time turn = std::max(paused_until_, pool->gather_after);
    if (turn > last_sweep && turn <= state_.now && pool->blueprint->rules.gang) state_.want_offers(*pool);
  }
  if (!view_is_new) return;
  for (const std::string& role : state_.busy_roles()) look_for_room(role);
}

}  // namespace offergate
