#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "earmarker.h"
#include "gang_turns.h"
#include "nodes.h"
#include "offergate/placement/matcher.h"
#include "state.h"

namespace offergate {

// Runs the matcher on the held offers, launches what it places, and returns what nobody can use.
class Dispatcher {
 public:
  explicit Dispatcher(State& state) : state_(state) {}

  // Does nothing unless offers or demand have changed, or a hold has run out.
  void dispatch();
  // Ends a gathering that has had its time, and earmarks an agent for starving work.
  void sweep(Time last_sweep);
  void stop_holding() { closing_ = true; }

 private:
  struct Round {
    std::string role;
    std::vector<Pool*> pools;  // In the order of `demands`.
    std::vector<Demand> demands;
    NodeList list;
    std::map<size_t, Duration> holds;  // How long each kept node may be held.
  };

  void dispatch_role(const std::string& role);
  void collect_demands(Round& round);
  Match match_round(Round& round);
  bool awaits_view(const Round& round, const Match& result);
  void note_waits(Round& round, const Match& result);
  void launch(Round& round, size_t node, const std::vector<Pool*>& pools,
              const std::vector<Worker*>& workers);
  void decline_rest(const Round& round, const std::set<size_t>& launched);

  State& state_;
  GangTurns gangs_{state_};
  Earmarker earmarker_{state_};
  Time next_match_;
  bool closing_ = false;
};

}  // namespace offergate
