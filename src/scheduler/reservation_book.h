#pragma once

#include <optional>
#include <set>

#include "offergate/scheduler/reservation.h"

namespace offergate {

// The reservations in force.
class ReservationBook {
 public:
  // Since they were last taken.
  struct Changes {
    std::vector<Reservation> made;
    bool released_agents = false;
    bool rest_of_all_began = false;
  };

  explicit ReservationBook(const Time& now) : now_(now) {}

  const Reservations& all() const { return all_; }
  // After a reservation of which there is one at a time, no pool of its team gets one before this.
  Time rest_of_team(uint32_t team) const {
    const auto found = rests_of_teams_.find(team);
    return found == rests_of_teams_.end() ? Time() : found->second;
  }

  // When each agent's last reservation ran out, of those that bind the same priority.
  const std::map<std::string, LettingGo>& agents_let_go() const { return agents_let_go_; }

  // Makes it, or replaces the pool's own of that purpose. True when it is new. Where the same priority is
  // bound, an agent has only one, so that no row of them closes it for ever.
  bool set(Reservation reservation);
  void release(Purpose purpose, const std::string& pool);
  // Those that follow the queue.
  void release_all_of(const std::string& pool);
  // Ends and returns those whose deadline has come.
  std::vector<Reservation> take_lapsed();
  Changes take_changes() { return std::exchange(changes_, {}); }

 private:
  const Time& now_;
  Reservations all_;
  std::map<uint32_t, Time> rests_of_teams_;
  std::map<std::string, LettingGo> agents_let_go_;
  Time next_deadline_ = Time::max();  // Or earlier.
  Changes changes_;
};

// The rest that follows `before` when a reservation runs out.
Rest rest_after(const Reservation& lapsed, const Rest& before);

}  // namespace offergate
