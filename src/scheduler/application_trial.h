#pragma once

#include "state.h"

namespace offergate {

// Whether a new version has used up its time to become stable, and is to be rolled back.
bool has_failed_trial(const State& state, const Application& application);

}  // namespace offergate
