#include "reservation_book.h"

#include <algorithm>

namespace offergate {
namespace {

// Where all pools rest, the one that failed sits out this much longer, so that the next turn is another's.
constexpr Duration kHeadStartOfOthers = 5s;
constexpr Duration kLettingGoKeptFor = 24h;

}  // namespace

bool ReservationBook::set(Reservation reservation) {
  next_deadline_ = std::min(next_deadline_, reservation.until);
  if (terms_of(reservation.purpose).binds_same_priority()) {
    changes_.released_agents |=
        std::erase_if(all_, [&](const auto& other) {
          const std::vector<std::string>& agents = other.second.agents;
          return other.first.first == reservation.purpose &&
                 std::find_first_of(agents.begin(), agents.end(), reservation.agents.begin(),
                                    reservation.agents.end()) != agents.end();
        }) > 0;
  }
  const auto [entry, added] = all_.try_emplace({reservation.purpose, reservation.pool});
  const std::vector<std::string>& before = entry->second.agents;
  changes_.released_agents |=
      !std::includes(reservation.agents.begin(), reservation.agents.end(), before.begin(), before.end()) ||
      (!added && (entry->second.amounts != reservation.amounts ||
                  entry->second.yields_to_guarantee != reservation.yields_to_guarantee));
  // The offers of a claim's further agents may be behind a filter too.
  if (added || (reservation.claimant && reservation.until > entry->second.until))
    changes_.made.push_back(reservation);
  entry->second = std::move(reservation);
  return added;
}

void ReservationBook::release(Purpose purpose, const std::string& pool) {
  if (all_.empty()) return;
  const auto ended = all_.extract({purpose, pool});
  if (ended.empty()) return;
  changes_.released_agents = true;
  const ReservationTerms& terms = terms_of(purpose);
  if (!terms.one_at_a_time) return;
  const Duration lasted = std::min(now_, ended.mapped().until) - ended.mapped().since;
  rests_of_teams_[ended.mapped().rank.team] = now_ + terms.rest_factor * lasted;
  changes_.rest_of_all_began = true;
}

void ReservationBook::release_all_of(const std::string& pool) {
  for (size_t purpose = 0; purpose < kReservationTerms.size(); ++purpose) {
    if (!kReservationTerms.at(purpose).is_exclusive()) release(static_cast<Purpose>(purpose), pool);
  }
}

std::vector<Reservation> ReservationBook::take_lapsed() {
  std::vector<Reservation> lapsed;
  if (now_ < next_deadline_) return lapsed;
  next_deadline_ = Time::max();
  for (const auto& [key, reservation] : all_) {
    if (reservation.until <= now_) {
      lapsed.push_back(reservation);
    } else {
      next_deadline_ = std::min(next_deadline_, reservation.until);
    }
  }
  std::erase_if(agents_let_go_,
                [&](const auto& entry) { return now_ - entry.second.time > kLettingGoKeptFor; });
  for (const Reservation& reservation : lapsed) {
    release(reservation.purpose, reservation.pool);
    if (!terms_of(reservation.purpose).binds_same_priority()) continue;
    for (const std::string& agent_id : reservation.agents)
      agents_let_go_[agent_id] = {now_, reservation.rank.team};
  }
  return lapsed;
}

Rest rest_after(const Reservation& lapsed, const Rest& before) {
  const ReservationTerms& terms = terms_of(lapsed.purpose);
  const Duration pause = terms.rest_factor * (lapsed.until - lapsed.since) *
                         (1 << std::min(before.lapses, terms.most_doublings));
  return {.until = lapsed.until + pause + (terms.one_at_a_time ? kHeadStartOfOthers : 0s),
          .lapses = before.lapses + 1,
          .last_agent = lapsed.agents.empty() ? "" : lapsed.agents.front(),
          .had_room = before.had_room};
}

}  // namespace offergate
