#pragma once

#include "node_list.h"

// Whether work would fit if nothing ran on the agents.
namespace offergate {

// What to make of agents that are cordoned, drained or down for maintenance.
enum class Closed { kLeftOut, kOpened };

// How many of the work's workers the agents would hold.
int room_when_empty(const NodeList& agents, const Work& work, const PlacementPolicy& policy, Closed closed);
// The same for the open agents that the book knows. It finds room for a single worker without a full pass.
int room_when_empty(const OfferBook& book, const Work& work, const PlacementPolicy& policy);

}  // namespace offergate
