#pragma once

#include <string>

#include "offergate/base/text.h"

namespace offergate::app {

// What one of Flink 1.13's own options must become to have its old effect in Flink 2.2.
struct Upgrade {
  TextMap options;
  std::string problem;  // Why nothing has that effect, with what to do. `options` may still keep the key.
};

// `all` is the configuration that the option came from.
Upgrade upgrade_option(const std::string& key, const std::string& value, const TextMap& all);

}  // namespace offergate::app
