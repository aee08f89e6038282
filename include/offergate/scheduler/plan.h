#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "offergate/model/protocol.h"
#include "offergate/placement/demand_history.h"
#include "offergate/scheduler/settings.h"
#include "offergate/scheduler/views.h"

namespace offergate {

// What the live matcher would do with some pools, without waiting for better offers.
struct Plan {
  struct Placed {
    std::string pool;
    std::string role;
    std::shared_ptr<const AgentInfo> agent;
    Resources resources;
  };
  struct Waiting {
    std::string pool;
    int count = 0;
    std::vector<Reason> reasons;
    int claimed = 0;  // Of those, how many would get the room of victims.
  };

  // A worker that would be stopped, so that workers of `for_pool` can start.
  struct Victim {
    std::string worker;
    std::string owner;
    std::shared_ptr<const AgentInfo> agent;
    std::string for_pool;
  };

  std::vector<Placed> placements;
  std::vector<Waiting> waiting;
  Duration::rep match_microseconds = 0;
  std::vector<Victim> victims;
};

// Reads a clock, in microseconds. The scheduler has none of its own.
using Stopwatch = std::function<int64_t()>;

// What the next round would do with `pools` if they were created now, and all free room were offered. They
// come oldest first, each with its role, and with its owner if `owners` has any. Refuses a plan that takes
// too long.
Plan dry_run(PlanningView view, std::span<const CompiledSpecPtr> pools, const PlacementPolicy& policy,
             const Stopwatch& stopwatch, std::span<const std::string> owners = {});

// The same with no other work waiting, and with `history` as it is.
Plan plan_on_view(const ClusterView& cluster, std::span<const CompiledSpecPtr> pools,
                  const PlacementPolicy& policy, const DemandHistory& history, const Stopwatch& stopwatch);

// A pool without a role may use the offers of any.
Plan plan_on_offers(std::vector<Offer> offers, std::span<const CompiledSpecPtr> pools,
                    const SchedulerSettings& settings, Time now, const Stopwatch& stopwatch);

}  // namespace offergate
