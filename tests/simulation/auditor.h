#pragma once

#include <map>
#include <set>
#include <string>

#include "fairness.h"

namespace offergate::simulation {

// Sees all that goes into and out of the core, and checks what must hold at every step.
class Auditor {
 public:
  Auditor(World& world, const SchedulerSettings& settings, const MemoryStore& store)
      : world_(world), settings_(settings), store_(store) {}

  void note_event(const Event& event);
  void forget_offers();
  // Before the commit.
  void check_changes(const Changes& changes);
  // After it.
  void check_output(const Output& output, const Core& core);
  // What the core shows is what a restart would find.
  void check_mirror(const Core& core) const;

 private:
  struct Held {
    Offer offer;
    Time since;
  };

  Offer answer(const std::string& offer_id);
  Holding check_accept(const call::Accept& accept);
  void check_launch(const TaskLaunch& launch, const Offer& offer);
  void check_counts() const;
  std::vector<Holding> holdings() const;

  World& world_;
  const SchedulerSettings& settings_;
  const MemoryStore& store_;
  std::map<std::string, Held> held_;
  std::set<std::string> inverse_offers_;
  std::set<std::string> launched_;
  std::set<std::string> bad_news_;  // Tasks that the master has called ended or unreachable.
  std::set<std::string> ending_updates_;
  bool framework_removed_ = false;
  Fairness fairness_{world_, settings_, store_};
};

}  // namespace offergate::simulation
