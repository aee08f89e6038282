#pragma once

#include "world.h"

namespace offergate::simulation {

// One life of a cluster: requests and faults, then peace. Throws at the first broken invariant.
void run_seed(World& world);

}  // namespace offergate::simulation
