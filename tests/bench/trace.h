#pragma once

#include <cstdint>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "offergate/base/units.h"
#include "offergate/resources/amounts.h"

namespace offergate::bench {

using Random = std::mt19937_64;

struct Machine {
  Amounts size;
  std::string model;  // Empty without GPUs.
};

struct Task {
  Amounts size;
  std::vector<std::string> models;  // Empty when any will do.
  bool is_best_effort = false;
  Duration runs_for{};
};

struct Trace {
  std::vector<Machine> machines;
  std::vector<Task> tasks;
  std::vector<Task> tasks_naming_models;
};

// Reads the three CSV files of Alibaba's "openb" trace. A share of a GPU counts as a whole one.
Trace read_trace(const std::filesystem::path& folder);
// A cluster and a workload that owe nothing to that trace. Each seed gives other machine and task types.
Trace synthetic_trace(uint64_t seed);
// In a random order, with at most `most_machines` of the machines.
Trace shuffled(Trace trace, uint64_t seed, size_t most_machines);

}  // namespace offergate::bench
