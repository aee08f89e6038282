#pragma once

#include "offergate/base/text.h"

namespace offergate {

// Flink's JobManagerProcessSpec. Sizes are bytes.
struct JobManagerMemory {
  int64_t heap = 0;
  int64_t off_heap = 0;
  int64_t metaspace = 0;
  int64_t overhead = 0;
  bool limits_direct_memory = false;

  int64_t total_process() const { return heap + off_heap + metaspace + overhead; }
  std::vector<std::string> jvm_args() const;
  TextMap dynamic_configs() const;
};

// Derives every size from a Flink configuration as Flink does, and refuses what Flink refuses.
JobManagerMemory derive_jobmanager_memory(const TextMap& conf);

}  // namespace offergate
