#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "offergate/base/text.h"

namespace offergate {

// The memory half of Flink's WorkerResourceSpec, in bytes.
struct WorkerSizes {
  int64_t task_heap = 0;
  int64_t task_off_heap = 0;
  int64_t network = 0;
  int64_t managed = 0;
  bool operator==(const WorkerSizes&) const = default;
};

// Flink's TaskExecutorProcessSpec. Sizes are bytes.
struct ProcessSpec : WorkerSizes {
  int64_t framework_heap = 0;
  int64_t framework_off_heap = 0;
  int64_t metaspace = 0;
  int64_t overhead = 0;
  double cpu = 1;
  int slots = 1;
  std::map<std::string, int64_t> extended;

  int64_t total_flink() const {
    return framework_heap + framework_off_heap + task_heap + task_off_heap + network + managed;
  }
  int64_t total_process() const { return total_flink() + metaspace + overhead; }
  std::vector<std::string> jvm_args() const;
  // Flink's -D options as Flink prints them, so `external-resources` comes in shell quotes.
  TextMap dynamic_configs() const;
};

// A number as Java reads it, which may end in f or d.
std::optional<double> parse_java_number(std::string_view text);

// A size by Flink's own rules: whole digits, and no unit means bytes.
int64_t parse_flink_size(std::string_view text);

// Derives every size from a Flink configuration, byte for byte as Flink does, and refuses what Flink
// refuses. With `worker`, its four sizes are taken as they are.
ProcessSpec derive_process_spec(const TextMap& conf, const std::optional<WorkerSizes>& worker = std::nullopt);

// The amounts of the resources that `external-resources` lists.
std::map<std::string, int64_t> external_resources(const TextMap& conf);

}  // namespace offergate
