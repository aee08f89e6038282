#pragma once

#include <string>

#include "offergate/app/settings.h"
#include "offergate/codec/json.h"

namespace offergate::app {

// What `POST /v1/plan` would answer for the pools in one file, with the offers in another.
Json plan_files(const std::string& offers_file, const std::string& pools_file, const Settings& settings);

}  // namespace offergate::app
