#pragma once

#include "state.h"

namespace offergate {

// The one place where changes have consequences for waiting work. It brings the queue and the reservations in
// line with the records, asks again for offers that may now be of use, and says whether to match again.
bool follow_changes(State& state);

}  // namespace offergate
