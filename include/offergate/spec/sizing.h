#pragma once

#include <optional>
#include <string>
#include <vector>

#include "offergate/resources/aggregate.h"
#include "offergate/spec/container_size.h"
#include "offergate/spec/jobmanager_memory.h"
#include "offergate/spec/pool_spec.h"

namespace offergate {

// A worker spec worked out into numbers.
struct Sizing {
  std::optional<ProcessSpec> process;  // Set for a TaskManager.
  double cpus = 0;                     // As asked for, before rounding.
  int64_t memory_bytes = 0;            // Likewise.
  ContainerSize container;
  Request request;
  std::vector<std::string> port_names;  // One for each of request.ports: the spec's own, then Flink's.
  std::optional<JobManagerMemory> jobmanager;

  // The place in `port_names` of a port that goes by its name, or as PORT0, PORT1 and so on.
  std::optional<size_t> find_port(std::string_view name) const;
};

// Refuses sizes that Flink would refuse, and two fields that disagree about one size.
Sizing size_worker(const WorkerSpec& spec, const SizeSteps& steps);

}  // namespace offergate
