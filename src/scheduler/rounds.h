#pragma once

#include "applier.h"

namespace offergate {

// Takes snapshots of the running gateway, has decide() answer them, and hands the answers to the applier. A
// long queue takes several rounds, which together are a pass over the offers that were held at its start.
class Rounds {
 public:
  Rounds(const State& state, Applier& applier) : state_(state), applier_(applier) {}

  void match_again();
  // From now on every offer goes back at once.
  void close() { closing_ = true; }

  // One round for each role that holds offers and is due. `lapsed` has the reservations that just ran out.
  void run(std::span<const Reservation> lapsed);
  bool has_more() const;
  // Looks at long waits, every few seconds and after each reading of capacity.
  void review();

 private:
  struct Pass {
    bool is_due = true;
    Time wake_at;
    std::optional<Rank> goes_on_at;
    uint64_t offers_seen = 0;
  };
  // Part of a role's line.
  struct Window {
    std::vector<Work> queue;
    std::vector<const Rests*> rests;
    std::optional<Rank> next;
  };

  void run(const std::string& role, Pass& pass, std::span<const Reservation> lapsed);
  bool review(const std::string& role);
  template <typename Select>
  Window window(const std::string& role, std::optional<Rank> from, size_t most, const Select& select) const;
  void add_other_borrowers(const std::string& role, Window& work) const;
  NodeList offered_room(const std::string& role, const Pass& pass, bool with_unoffered) const;
  Decision decide_and_apply(Question question, const NodeList& agents, const Window& window, LiveFacts live);

  const State& state_;
  Applier& applier_;
  std::map<std::string, Pass> passes_;
  bool closing_ = false;
  Time next_review_;
  Time view_reviewed_;
};

}  // namespace offergate
