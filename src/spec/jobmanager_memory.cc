#include "offergate/spec/jobmanager_memory.h"

#include "memory_keys.h"
#include "offergate/base/error.h"
#include "offergate/base/units.h"
#include "offergate/spec/flink_conf.h"

namespace offergate {
namespace {

int64_t left_of(int64_t total, int64_t taken) {
  if (taken <= total) return total - taken;
  reject(
      "too little memory for a JobManager: its fixed parts need {} of {}; raise the total (Flink's own is "
      "1600m)",
      in_mib(taken), in_mib(total));
}

}  // namespace

JobManagerMemory derive_jobmanager_memory(const TextMap& conf) {
  const MemoryKeys keys(conf, "jobmanager.memory.");
  JobManagerMemory memory{
      .heap = keys.size("heap.size"),
      .off_heap = keys.size("off-heap.size", 128 * kMiB),
      .metaspace = keys.metaspace(),
      .limits_direct_memory =
          lower(value_of(conf, "jobmanager.memory.enable-jvm-direct-memory-limit")) == "true"};
  if (keys.has("flink.size") && keys.has("heap.size")) {
    const int64_t rest = left_of(keys.size("flink.size"), memory.heap);
    if (keys.has("off-heap.size") && rest != memory.off_heap)
      reject(
          "jobmanager.memory.flink.size is not the sum of heap.size and off-heap.size; set only two of them");
    memory.off_heap = rest;
  } else if (keys.has("flink.size")) {
    memory.heap = left_of(keys.size("flink.size"), memory.off_heap);
  } else if (!keys.has("heap.size")) {
    memory.overhead = keys.overhead().share_of(keys.size("process.size"));
    memory.heap = left_of(keys.size("process.size"), memory.total_process());
    return memory;
  }
  memory.overhead = keys.overhead_around(memory.total_process());
  return memory;
}

std::vector<std::string> JobManagerMemory::jvm_args() const {
  std::vector<std::string> arguments{fmt::format("-Xmx{}", heap), fmt::format("-Xms{}", heap)};
  if (limits_direct_memory) arguments.push_back(fmt::format("-XX:MaxDirectMemorySize={}", off_heap));
  arguments.push_back(fmt::format("-XX:MaxMetaspaceSize={}", metaspace));
  return arguments;
}

TextMap JobManagerMemory::dynamic_configs() const {
  TextMap configs;
  for (const auto& [name, bytes] :
       {std::pair("heap.size", heap), std::pair("off-heap.size", off_heap),
        std::pair("jvm-metaspace.size", metaspace), std::pair("jvm-overhead.min", overhead),
        std::pair("jvm-overhead.max", overhead)})
    configs[fmt::format("jobmanager.memory.{}", name)] = fmt::format("{}b", bytes);
  return configs;
}

}  // namespace offergate
