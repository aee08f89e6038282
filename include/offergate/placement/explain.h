#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "offergate/placement/demand.h"

namespace offergate {

// The tests that an agent must pass.
enum class Test {
  // No wait changes the outcome of these.
  kRegion,
  kFilter,
  kGpuAgent,
  // The agent is closed, to all or to this pool.
  kUnscreened,
  kCordon,
  kMaintenance,
  kDeactivated,
  kDrained,
  kCounter,
  kAvoided,
  kEarmark,
  kReserved,
  kHeld,
  kGuarantees,
  // It lacks room.
  kGpus,
  kCpus,
  kMem,
  kDisk,
  kCustom,
  kPortCount,
  kNamedPort,
  kPassed
};

// The agents that fail one test. Each agent counts once.
struct Obstacle {
  Test test = Test::kPassed;
  size_t which = 0;  // The index of the constraint, custom resource or port that failed.
  int agents = 0;
  const AgentInfo* nearest = nullptr;  // The one that came nearest to passing, and what it has.
  Milli most = 0;
  bool lasts = false;      // None of them could ever hold the worker.
  bool too_large = false;  // Nor could any other that its constraints allow.
  bool beside_special_disks = false;
  bool beside_smaller = false;  // Some could never hold the worker, and may have more free than the nearest.
  bool has_room = false;        // One of them would hold the worker now, if it were open to it.
  std::vector<std::string> on_offer;  // The values or ports that exist, where none is the wanted one.
};

struct Diagnosis {
  std::vector<Obstacle> obstacles;  // The one to act on comes first.
  std::vector<size_t> fitting;      // The nodes on which one more worker fits.
};

// Puts one worker of `demand` through the matcher's own tests on every node.
Diagnosis diagnose(std::span<const Node> nodes, const Demand& demand, const PlacementPolicy& policy);

std::vector<Reason> describe(std::span<const Obstacle> obstacles, const Request& request, const Rules& rules);
// For a gang of which only `room_for` workers fit, on so many `agents`.
std::vector<Reason> describe_gang(std::span<const Obstacle> obstacles, const Request& request,
                                  const Rules& rules, int workers, int room_for, int agents);

struct Explanation {
  std::vector<Reason> reasons;
  std::vector<size_t> fitting;
};

// A diagnosis in words.
Explanation explain(std::span<const Node> nodes, const Demand& demand, const PlacementPolicy& policy);

}  // namespace offergate
