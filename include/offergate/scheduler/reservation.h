#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "offergate/scheduler/compiled_spec.h"
#include "offergate/scheduler/settings.h"

namespace offergate {

enum class Purpose { kPatience, kGang, kStarvation, kUpgrade, kClaim };

// How the reservations of one purpose behave.
struct ReservationTerms {
  std::string_view name;
  Keep::Kind kind = Keep::Kind::kBrief;
  Duration SchedulerSettings::*hold = nullptr;  // How long its agents' offers are held. Null for not at all.
  bool one_at_a_time = false;  // Then all pools of its team rest after it, and not only its own.
  int rest_factor = 0;         // A rest is this many times as long as the reservation lasted,
  int most_doublings = 0;      // and doubles with each one in a row that runs out.
  std::string_view event;      // Logged when one is made, with `news` after the host name.
  std::string_view news;

  // Younger work stays off too, and not only lower priority.
  constexpr bool binds_same_priority() const { return kind == Keep::Kind::kEarmark; }
  // It binds all other work, and follows the stored record of its application or pool, not the queue.
  constexpr bool is_exclusive() const { return kind >= Keep::Kind::kRestart; }
};

inline constexpr std::array kReservationTerms{
    ReservationTerms{.name = "patience", .hold = &SchedulerSettings::hold},
    // A rest of four times the hold keeps gangs to a fifth of the time.
    ReservationTerms{.name = "gang",
                     .hold = &SchedulerSettings::gang_hold,
                     .one_at_a_time = true,
                     .rest_factor = 4,
                     .most_doublings = 3},
    ReservationTerms{.name = "starvation",
                     .kind = Keep::Kind::kEarmark,
                     .rest_factor = 1,
                     .event = "agent.earmarked",
                     .news = "is kept for work that has waited too long"},
    ReservationTerms{.name = "upgrade", .kind = Keep::Kind::kRestart, .hold = &SchedulerSettings::hold},
    ReservationTerms{
        .name = "preemption", .kind = Keep::Kind::kClaim, .hold = &SchedulerSettings::gang_hold}};
constexpr const ReservationTerms& terms_of(Purpose purpose) {
  return kReservationTerms.at(static_cast<size_t>(purpose));
}

// Room that is kept for one pool's waiting workers or for an application, until a deadline. It binds only
// this gateway's work.
struct Reservation {
  std::string pool;
  Purpose purpose = Purpose::kPatience;
  std::string role;
  Rank rank;
  std::vector<std::string> agents;  // Sorted ids.
  Time since;
  Time until;
  // For a claim: its pool's spec, and how many workers it has a place for on each agent.
  CompiledSpecPtr claimant;
  std::vector<int> places;
  // What it keeps on each agent. One that lasts only seconds has none, and keeps its agents whole.
  std::vector<Request> amounts;
  std::string holder;  // Of an exclusive one.
  bool yields_to_guarantee = false;

  // Work that ranks after this stays off the agents.
  Rank binding() const { return terms_of(purpose).binds_same_priority() ? rank : rank.last_alike(); }
};
using Reservations = std::map<std::pair<Purpose, std::string>, Reservation>;  // By purpose and pool.

// Null when there is none.
inline const Reservation* find_reservation(const Reservations& all, Purpose purpose,
                                           const std::string& pool) {
  if (all.empty()) return nullptr;
  const auto found = all.find({purpose, pool});
  return found == all.end() ? nullptr : &found->second;
}

// When an earmark of that team ran out on an agent.
struct LettingGo {
  Time time;
  uint32_t team = 0;
};

// A time in which a pool gets no new reservation of one purpose.
struct Rest {
  Time until;
  int lapses = 0;          // Reservations in a row that ran out.
  std::string last_agent;  // Of the last of those.
  bool hopeless = false;   // Not even the empty cluster would hold the work, or no victims would make room.
  bool had_room = false;   // When it was last reviewed.
};

struct Rests {
  std::array<Rest, kReservationTerms.size()> by_purpose;
  Rest& operator[](Purpose purpose) { return by_purpose.at(static_cast<size_t>(purpose)); }
  const Rest& operator[](Purpose purpose) const { return by_purpose.at(static_cast<size_t>(purpose)); }
};

}  // namespace offergate
