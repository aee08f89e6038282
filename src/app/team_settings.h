#pragma once

#include "offergate/codec/document.h"
#include "offergate/spec/admission.h"
#include "offergate/spec/team.h"

namespace offergate::app {

constexpr const char* kTeamsKey = "teams";

// Whether one team has a setting of that name.
bool is_team_key(const std::string& key);
// From the top level of the settings in `file`. Refuses with every fault and its line.
Teams read_teams(const std::string& file, const document::Node& root, const Admission& admission);

}  // namespace offergate::app
