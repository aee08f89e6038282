#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "offergate/base/text.h"
#include "offergate/codec/json.h"

namespace offergate::app {

struct FlinkFile {
  TextMap options;
  std::vector<std::string> warnings;
};

// Reads flink-conf.yaml as Flink 1.13 does, line by line, a nested config.yaml as YAML, and the -D options of
// a Marathon app.
FlinkFile read_flink_file(const std::filesystem::path& path);

// {"settings", "pool", "jobmanager_config", "carried", "not_carried", "warnings"}, with secrets masked.
// Refuses a value that flink-mesos would refuse. With `out`, also writes offergate.yaml, application.json,
// pool.json, config.yaml and any mesos.secret into that folder, with their secrets, overwriting nothing.
Json import_flink(const FlinkFile& file, const std::filesystem::path& out);

}  // namespace offergate::app
