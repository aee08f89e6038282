#pragma once

#include <memory>
#include <span>
#include <vector>

#include "cluster.h"

namespace offergate::bench {

struct Running {
  const Task* task;
  size_t machine;
  int rounds_waited = 0;  // With the one that placed it. 0 when the offer was at hand on arrival.
  size_t pool = 0;
};

// A placement rule at work on one cluster.
class Placer {
 public:
  explicit Placer(Cluster& cluster) : cluster_(cluster) {}
  virtual ~Placer() = default;
  Placer(const Placer&) = delete;
  Placer& operator=(const Placer&) = delete;

  // Starts what it can of `arrivals`, which come oldest first. The others are dropped.
  virtual std::vector<Running> place(std::span<const Task* const> arrivals) = 0;
  virtual void end(const Running& running) { cluster_.end(*running.task, running.machine); }
  Cluster& cluster() { return cluster_; }

 private:
  Cluster& cluster_;
};

enum class Rule { kRoundRobin, kFirstFit, kBestFit, kFgd, kOurs };

// Every free agent is on offer. Ours gets all arrivals in one plan, as `offergate plan` would. Only FGD is
// told the `workload` that the arrivals are drawn from.
std::unique_ptr<Placer> on_all_offers(Rule rule, Cluster& cluster, std::span<const Task> workload);

// One arrival at a time, which waits for at most kMostRounds rounds. In each, a random third of the free
// agents is on offer. Ours is the scheduler's core, with its default settings and a round a second.
constexpr int kMostRounds = 15;
std::unique_ptr<Placer> on_partial_offers(Rule rule, Cluster& cluster, std::span<const Task> workload,
                                          uint64_t seed);

}  // namespace offergate::bench
