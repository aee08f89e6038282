#pragma once

#include "offergate/scheduler/preview.h"

// Whether stopped workers could start again. These read only a view, so that previews can run them anywhere.
namespace offergate {

inline constexpr const char* kMasterIsAway = "the Mesos master is away";

// The cheap case: the successors fit into the room that their predecessors leave.
bool fits_own_room(const ClusterView& cluster, const Relaunch& relaunch, const PlacementPolicy& policy);

// Why they could not, or "". What the gateway cannot know counts as room.
std::string lack_of_room(const PlanningView& view, const Relaunch& relaunch, const PlacementPolicy& policy);

}  // namespace offergate
