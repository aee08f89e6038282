#pragma once

#include <string>
#include <string_view>

#include "offergate/base/text.h"

// A Flink process's free-form JVM options, as lines of a Java argument file. Each ${NAME} in them is for the
// start script to fill in.
namespace offergate {

bool is_jvm_options_key(std::string_view key);

// From the keys that Flink's scripts apply to it, in their order. As there, FLINK_ENV_JAVA_OPTS and
// FLINK_ENV_JAVA_OPTS_TM or _JM in `env` take the place of their keys.
std::string jvm_option_lines(const TextMap& conf, const TextMap& env, bool is_jobmanager);
// Only what those variables leave of the keys.
std::string jvm_option_lines_beside(const TextMap& conf, const TextMap& env, bool is_jobmanager);

}  // namespace offergate
