#pragma once

#include <string>

#include "offergate/codec/json.h"

namespace offergate::app {

// A plain scalar becomes a number or a boolean where JSON would read it as one. The text is the program's
// own.
Json yaml_to_json(const std::string& text);
std::string json_to_yaml(const Json& value);

}  // namespace offergate::app
