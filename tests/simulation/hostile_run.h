#pragma once

#include "world.h"

namespace offergate::simulation {

// A cluster without faults, on which hostile teams do what they may to one that keeps within its guarantee.
// Throws when that team is made to wait, loses its turn or loses its history.
void run_hostile_seed(World& world);

}  // namespace offergate::simulation
