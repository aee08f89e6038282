#pragma once

#include "offergate/app/settings.h"

namespace offergate::app {

// What these settings would refuse the teams: their new work, and changes to what they have stored.
std::vector<std::string> effects_on_teams(const Settings& settings, const std::vector<std::string>& names);

}  // namespace offergate::app
