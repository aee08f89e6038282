#pragma once

#include "applier.h"
#include "queue_window.h"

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
    QueueWindow::Cursors goes_on_at;  // Has the teams whose lines have not had their whole turn.
    uint64_t offers_seen = 0;
    bool others_are_due = false;  // The teams that have had theirs do not wait for the end of the pass.
  };

  void run(const std::string& role, Pass& pass, std::span<const Reservation> lapsed);
  void run_for_others(const std::string& role, const Pass& pass, std::span<const Reservation> lapsed);
  Decision launch(const std::string& role, const Pass& pass, const QueueWindow& window,
                  std::span<const Reservation> lapsed, bool goes_on);
  bool review(const std::string& role);
  size_t first_window_length(const std::string& role) const;
  void add_other_borrowers(const std::string& role, QueueWindow& work) const;
  NodeList offered_room(const std::string& role, const Pass& pass, bool with_unoffered) const;
  Decision decide_and_apply(Question question, const NodeList& agents, const QueueWindow& window,
                            LiveFacts live);

  const State& state_;
  Applier& applier_;
  std::map<std::string, Pass> passes_;
  bool closing_ = false;
  Time next_review_;
  Time view_reviewed_;
  size_t reviews_ = 0;
};

}  // namespace offergate
