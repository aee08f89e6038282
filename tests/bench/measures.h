#pragma once

#include "offergate/scheduler/plan.h"
#include "placers.h"

namespace offergate::bench {

struct Outcome {
  double figure;
  double mean_wait;  // In rounds, of all the tasks that were placed while the figure was counted.
};

// Places tasks until they ask for 60% of the GPUs, and counts the agents that can still take a task of
// 8 GPUs, 64 CPUs and 256 GiB.
Outcome headroom(const Trace& trace, Placer& placer, uint64_t seed);

// Places tasks, a third of which name GPU models, until they ask for 90% of the GPUs. Returns the
// percentage of those GPUs that is granted.
Outcome models(const Trace& trace, Placer& placer, uint64_t seed);

// 30 rounds, in each of which a tenth of the running tasks end and new ones arrive until 98% of the GPUs are
// asked for. Returns the percentage of 4- and 8-GPU tasks that is placed, from round 11 on.
Outcome churn(const Trace& trace, Placer& placer, uint64_t seed);

// One plan of all the trace's tasks, ready to be timed again and again.
class TimedPlan {
 public:
  TimedPlan(const Trace& trace, int copies, bool sizes_differ);

  // The plan's own match_ms.
  double run(const Stopwatch& stopwatch);
  size_t pools() const { return pools_.size(); }
  size_t agents() const { return cluster_.size(); }

 private:
  Cluster cluster_;
  std::vector<CompiledSpecPtr> pools_;
};

}  // namespace offergate::bench
