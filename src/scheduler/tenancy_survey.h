#pragma once

#include "state.h"

namespace offergate {

Tenancy survey_tenancy(const State& state);

}  // namespace offergate
