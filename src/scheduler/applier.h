#pragma once

#include "decide.h"
#include "state.h"
#include "steps.h"

namespace offergate {

// Carries out what the controllers and decide() return: it changes the records and queues the calls.
class Applier {
 public:
  explicit Applier(State& state) : state_(state) {}

  void apply(Steps steps);
  std::vector<UnaskedEnd> take_unasked_ends() { return std::exchange(unasked_ends_, {}); }
  // Makes the reservation agree with what the application keeps.
  void keep_room(const Application& application);
  // The same for a pool's claim.
  void keep_room(const Pool& pool);
  void remove(const Application& application, EndReason reason, const std::string& why);

  // In applier_decision.cc.
  void apply(const Decision& decision, const Snapshot& snapshot);
  // Ends the reservations that have run out or lost an agent, and returns the former.
  std::vector<Reservation> end_stale_reservations(bool checks_agents);
  void end_needless_spacers();

 private:
  void apply(const step::AddWorkers& add);
  void apply(step::SaveWorker& save);
  void apply(const step::Stop& stop);
  void apply(const step::End& end);
  void apply(step::SavePool& save);
  void apply(const step::SetSpec& set);
  void apply(const step::SaveApplication& save);
  void apply(const step::RemoveApplication& removal);
  void apply(const step::RemovePool& remove);
  void apply(const step::FailClaim& fail);
  void apply(const step::BlameAgent& blame);
  void apply(const step::SuspectPorts& suspect) { state_.book.suspect_ports_of(*suspect.worker); }
  void apply(const step::Kill& kill);
  void apply(const step::Ask& ask) { state_.reconciler.ask(ask.task); }
  void apply(const step::AddOrphan& add);
  void apply(const step::Log& log);

  using Launches = std::map<size_t, std::vector<TaskLaunch>>;  // By node.
  Launches launch(const Decision& decision, const Snapshot& snapshot);
  TaskLaunch launch(const Decision::Spacer& spacer, const Snapshot& snapshot);
  void answer(const Decision& decision, const NodeList& agents, Launches launches);
  void set_rest(const Pool& pool, Purpose purpose, const Rest& rest);

  State& state_;
  std::vector<UnaskedEnd> unasked_ends_;
};

}  // namespace offergate
