#pragma once

#include <yaml-cpp/yaml.h>

#include <string>

#include "offergate/codec/json.h"
#include "offergate/codec/yaml_spacing.h"

namespace offergate::app {

// Refuses malformed text, naming the line. Blank text gives a null node.
YAML::Node parse_yaml(const std::string& text);
inline int line_of(const YAML::Node& node) { return node.Mark().line + 1; }
// A plain scalar becomes a number, a boolean or null where JSON would read it as one.
Json yaml_to_json(const YAML::Node& node);
std::string json_to_yaml(const Json& value);

}  // namespace offergate::app
