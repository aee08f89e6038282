#include "offergate/spec/container_size.h"

#include <algorithm>

#include "offergate/base/error.h"
#include "offergate/base/units.h"

namespace offergate {

int64_t SizeSteps::Scale::round_up(int64_t value) const {
  const int64_t unit = step.value_or(min);
  return (std::max(value, min) + unit - 1) / unit * unit;
}

ContainerSize SizeSteps::round_up(int64_t memory_bytes, double cpu_count) const {
  return {memory_mib.round_up((memory_bytes + kMiB - 1) / kMiB), cpus.round_up(to_milli_up(cpu_count))};
}

void SizeSteps::check(const ContainerSize& size) const {
  if (memory_mib.max && size.memory_mib > *memory_mib.max) {
    reject("memory: the container would need {}, above the maximum of {}; ask for less",
           format_size(size.memory_mib * kMiB), format_size(*memory_mib.max * kMiB));
  }
  if (cpus.max && size.cpus > *cpus.max) {
    reject("cpus: the container would need {}, above the maximum of {}; ask for fewer",
           format_milli(size.cpus), format_milli(*cpus.max));
  }
}

}  // namespace offergate
