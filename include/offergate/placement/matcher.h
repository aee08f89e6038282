#pragma once

#include <memory>
#include <span>
#include <vector>

#include "offergate/placement/demand.h"
#include "offergate/placement/demand_history.h"
#include "offergate/placement/explain.h"

namespace offergate {

struct Placement {
  size_t demand = 0;
  size_t node = 0;
  bool operator==(const Placement&) const = default;
};

struct Shortfall {
  enum class Cause {
    kNoRoom,
    kPatience,  // An offer would do, but a better agent is free.
    kGathering  // A gang that has found part of its room.
  };

  size_t demand = 0;
  int count = 0;
  Cause cause = Cause::kNoRoom;
  std::shared_ptr<const std::vector<Reason>> reasons;      // Null unless asked for.
  std::shared_ptr<const std::vector<Obstacle>> obstacles;  // Likewise.
  int room_for = 0;                                        // Of a gang's workers, on so many agents.
  int agents_with_room = 0;
};

// The demands that got their whole turn.
struct Served {
  size_t prefix = 0;        // All before this one,
  std::vector<bool> later;  // and these, by index, where shares took turns.

  bool has(size_t demand) const { return demand < prefix || (demand < later.size() && later[demand]); }
};

struct Match {
  std::vector<Placement> placements;
  std::vector<Shortfall> waiting;
  std::vector<Placement> kept;     // Offers that a patient worker falls back on, or that a gang has gathered.
  std::vector<Placement> awaited;  // The better agents that patient workers wait for.
  Served served;
};

// What one team holds, of firm work, or one owner of preemptible work. Below its guarantee `gpus` is
// negative.
struct Share {
  Milli gpus = 0;
  Milli cpus = 0;
  double weight = 1;
};

struct MatchOptions {
  bool finds_obstacles = false;
  // The match ends early once it has done this much. A gang is never cut short.
  int64_t most_placements = INT64_MAX;
  int64_t most_steps = INT64_MAX;  // A step is about one test of one node.
  // With these, demands take turns by share, the firm ones first. The next worker is that of the share that
  // holds least for its weight, and each share has an equal part of the steps. A demand that is not yet
  // `served` may then have placements.
  std::span<const Share> shares;
};

// Places `demands` in the order given on the offered `nodes`, which all belong to one role. What cannot be
// placed blocks nothing, and at most one gang gathers. Equal input gives equal output.
Match match(std::vector<Node> nodes, std::span<const Demand> demands, const PlacementPolicy& policy,
            const DemandHistory& history, const MatchOptions& options);
// The same without limits, and with each shortfall's obstacles in words.
Match match(std::vector<Node> nodes, std::span<const Demand> demands, const PlacementPolicy& policy,
            const DemandHistory& history, bool with_reasons);

}  // namespace offergate
