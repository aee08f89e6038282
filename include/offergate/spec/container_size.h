#pragma once

#include <compare>
#include <cstdint>
#include <optional>

#include "offergate/resources/amounts.h"

namespace offergate {

// What a worker reserves in Mesos.
struct ContainerSize {
  int64_t memory_mib = 0;
  Milli cpus = 0;
  bool operator==(const ContainerSize&) const = default;
};

// The sizes that the operator allows. Specs that round to the same size are equivalent.
struct SizeSteps {
  struct Scale {
    int64_t min = 1;
    std::optional<int64_t> step;  // The minimum, when not set.
    std::optional<int64_t> max;

    // Raises `value` to the minimum, then to a multiple of the step.
    int64_t round_up(int64_t value) const;
  };

  Scale memory_mib;
  Scale cpus;
  bool match_cpus = true;  // When false, a look-up by size ignores CPUs.

  ContainerSize round_up(int64_t memory_bytes, double cpu_count) const;
  // Refuses a size above either maximum.
  void check(const ContainerSize& size) const;
};

}  // namespace offergate
