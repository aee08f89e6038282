#pragma once

#include <deque>
#include <memory>

#include "offergate/scheduler/core.h"
#include "support/memory_store.h"
#include "world.h"

namespace offergate::simulation {

// What is left of earlier leaders on the store: cores that froze and still think that they lead, and commits
// that got no answer and are still on their way.
class Predecessors {
 public:
  Predecessors(World& world, MemoryStore& store) : world_(world), store_(store) {}

  void freeze(std::unique_ptr<Core> core, int64_t epoch) { frozen_.push_back({std::move(core), epoch}); }
  void delay(Changes changes, int64_t epoch) { delayed_.push_back({std::move(changes), epoch}); }
  // Now and then one of them reaches the store. True when it did.
  bool stir();

 private:
  struct Frozen {
    std::unique_ptr<Core> core;
    int64_t epoch;
  };
  struct Delayed {
    Changes changes;
    int64_t epoch;
  };

  Changes wake(Core& core);

  World& world_;
  MemoryStore& store_;
  std::deque<Frozen> frozen_;
  std::deque<Delayed> delayed_;
};

}  // namespace offergate::simulation
