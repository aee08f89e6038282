#pragma once

#include "offergate/app/settings.h"
#include "offergate/store/store.h"

namespace offergate::app {

// Stores who the framework is. Refuses settings under which the stored workers would be lost or doubled.
void claim_framework(Store& store, const Settings& settings);
// The part of that which changes nothing.
void check_claim(const FrameworkRecord& stored, const Settings& settings);

}  // namespace offergate::app
