#pragma once

#include "world.h"

namespace offergate::simulation {

// A cluster without faults, on which every action is first previewed. What the preview said would stop must
// be what stops.
void run_preview_seed(World& world);

}  // namespace offergate::simulation
