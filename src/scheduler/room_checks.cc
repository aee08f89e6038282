#include "room_checks.h"

#include "room_plan.h"
#include "state.h"

namespace offergate {
namespace {

constexpr Duration kLongestWaitForReading = 3s;
constexpr Duration kRecheckAfter = 2s;
// An application asks with each report of its JobManager.
constexpr Duration kForgottenAfter = 4s;

}  // namespace

bool RoomChecks::passes(const State& state, const std::string& holder, const std::string& owner,
                        const std::function<std::string()>& find_lack, Duration delay) {
  Check& check = checks_[holder];
  check.asked_at = state.now;
  if (!state.subscribed()) {
    check = {.asked_at = state.now, .lack = kMasterIsAway};
    return false;
  }
  if (check.began == Time()) {
    check = {.began = state.now, .asked_at = state.now};
    if (state.reader.can_renew()) check.awaits_reading_until = state.now + kLongestWaitForReading;
  }
  // Readings and plans cost more on a large cluster, so they come less often there.
  const auto agents = std::ssize(state.book.rows());
  const bool is_fresh =
      state.book.is_capacity() && state.book.refreshed_at() + Duration(agents / 2) >= check.began;
  if (!is_fresh && state.now < check.awaits_reading_until && !state.reader.is_forbidden()) {
    wishes_reading_ = true;
    return false;
  }
  if (state.book.is_capacity() && state.now < check.began + delay) return false;
  if (!check.lack.empty()) {
    Time& turn = next_turn_[owner];
    if (state.now < std::max(turn, check.checked_at + kRecheckAfter)) return false;
    turn = state.now + Duration(1 + agents / 20);
  }
  check.checked_at = state.now;
  check.lack = find_lack();
  if (!check.lack.empty()) return false;
  checks_.erase(holder);
  return true;
}

std::string RoomChecks::lack_of(const std::string& holder) const {
  const auto found = checks_.find(holder);
  return found == checks_.end() ? "" : found->second.lack;
}

void RoomChecks::prune(Time now) {
  std::erase_if(checks_, [&](const auto& entry) { return now - entry.second.asked_at > kForgottenAfter; });
  std::erase_if(next_turn_, [&](const auto& entry) { return entry.second <= now; });
}

}  // namespace offergate
