#pragma once

#include "offergate/app/settings.h"

namespace offergate::app {

// For `offergate check`: a line for each team and each piece of stored work that these settings would refuse,
// or would run in a way that needs its owner's attention.
std::vector<std::string> effects_on_stored_work(const Settings& settings, const http::Guard& guard);

}  // namespace offergate::app
