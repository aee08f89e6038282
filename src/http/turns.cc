#include "offergate/http/turns.h"

#include <algorithm>

#include "offergate/http/core_access.h"

namespace offergate::http {
namespace {

constexpr Duration kShortWait = 2s;
// Longer than any one answer takes, and shorter than proxies wait.
constexpr Duration kWaitForFirstTurn = 20s;

}  // namespace

int Turns::held_by(const std::string& party) const {
  const auto found = held_.find(party);
  return found == held_.end() ? 0 : found->second;
}

Turns::Queue::const_iterator Turns::next_in_line() const {
  const auto has_its_half = [&](const std::string& party) {
    return party != kOperatorParty && held_by(party) >= std::max(1, count_ / 2);
  };
  const auto next = std::ranges::min_element(waiting_, {}, [&](const std::string& party) {
    return std::tuple(has_its_half(party), held_by(party), party == last_served_);
  });
  return taken_ < count_ && !has_its_half(*next) ? next : waiting_.end();
}

Turns::Turn Turns::wait_for_turn(const std::string& party, bool is_patient) {
  std::unique_lock lock(mutex_);
  const bool is_first = held_by(party) == 0 && std::ranges::count(waiting_, party) == 0;
  const auto place = waiting_.insert(waiting_.end(), party);
  const Duration longest = !is_patient ? 0s : is_first ? kWaitForFirstTurn : kShortWait;
  const bool has_turn = changed_.wait_for(lock, longest, [&] { return next_in_line() == place; });
  waiting_.erase(place);
  changed_.notify_all();
  if (!has_turn) return nullptr;
  ++taken_;
  ++held_[last_served_ = party];
  return {this, [party](Turns* turns) {
            const std::lock_guard again(turns->mutex_);
            --turns->taken_;
            if (--turns->held_[party] == 0) turns->held_.erase(party);
            turns->changed_.notify_all();
          }};
}

Turns::Turn Turns::take(const std::string& party) {
  Turn turn = wait_for_turn(party, true);
  if (!turn)
    refuse(Refusal::Kind::kUnavailable, "the gateway is busy with other {}; try again in a moment", kind_);
  return turn;
}

Turns::Turn Turns::take_if_free(const std::string& party) { return wait_for_turn(party, false); }

}  // namespace offergate::http
