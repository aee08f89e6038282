#include "offergate/spec/flink_memory.h"

#include <algorithm>

#include "memory_keys.h"
#include "offergate/base/error.h"
#include "offergate/base/units.h"

namespace offergate {
namespace {

constexpr std::string_view kPrefix = "taskmanager.memory.";

// What `total` has left after the components that `spec` already holds.
int64_t remainder_of(int64_t total, const ProcessSpec& spec) {
  if (spec.total_flink() <= total) return total - spec.total_flink();
  reject(
      "too little memory for Flink: its parts need {} but only {} is left after the JVM's own needs; "
      "shrink a part, or raise the total",
      in_mib(spec.total_flink()), in_mib(total));
}

void divide_flink_memory(const MemoryKeys& keys, int64_t total, ProcessSpec& spec) {
  spec.managed = keys.has("managed.size") ? keys.size("managed.size") : keys.managed().share_of(total);
  if (keys.has("task.heap.size")) {
    spec.task_heap = keys.size("task.heap.size");
    spec.network = keys.network().checked(remainder_of(total, spec));
  } else {
    spec.network = keys.network().share_of(total);
    spec.task_heap = remainder_of(total, spec);
  }
}

void divide_process_memory(const MemoryKeys& keys, ProcessSpec& spec) {
  const int64_t process = keys.size("process.size");
  spec.overhead = keys.overhead().share_of(process);
  if (process < spec.metaspace + spec.overhead) {
    reject("too little memory for Flink: the JVM's metaspace and overhead alone need {}; raise the total",
           in_mib(spec.metaspace + spec.overhead));
  }
  divide_flink_memory(keys, process - spec.metaspace - spec.overhead, spec);
}

void read_slots_and_cpu(const TextMap& conf, ProcessSpec& spec) {
  if (const auto slots = conf.find("taskmanager.numberOfTaskSlots"); slots != conf.end()) {
    const int64_t value = to_integer(slots->second).value_or(0);
    if (value < 1 || value > 100'000) {
      reject("{}: {} is not a slot count; use a whole number from 1 to 100000", slots->first,
             quote(slots->second));
    }
    spec.slots = static_cast<int>(value);
  }
  spec.cpu = spec.slots;
  if (const auto cores = conf.find("taskmanager.cpu.cores"); cores != conf.end()) {
    spec.cpu = parse_java_number(cores->second).value_or(0);
    if (spec.cpu <= 0 || spec.cpu > 100'000) {
      reject("{}: {} is not a CPU count; use a number above 0, up to 100000", cores->first,
             quote(cores->second));
    }
  }
}

}  // namespace

std::optional<double> parse_java_number(std::string_view text) {
  text = trim(text);
  if (!text.empty() && std::string_view("fFdD").find(text.back()) != std::string_view::npos)
    text.remove_suffix(1);
  return to_number(text);
}

int64_t parse_flink_size(std::string_view text) {
  text = trim(text);
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string unit = lower(trim(text.substr(digits)));
  int shift = 0;
  for (const char* spellings :
       {",b,bytes", "k,kb,kibibytes", "m,mb,mebibytes", "g,gb,gibibytes", "t,tb,tebibytes"}) {
    if (digits > 0 && contains(split(spellings, ','), unit)) {
      const auto number = to_integer(text.substr(0, digits));
      if (!number || *number > (kUnbounded >> shift)) reject("{} is too large", quote(text));
      return *number << shift;
    }
    shift += 10;
  }
  reject("Flink cannot read the size {}; use a whole number with b, k, m, g or t, like 1536m", quote(text));
}

std::map<std::string, int64_t> external_resources(const TextMap& conf) {
  std::map<std::string, int64_t> amounts;
  const auto listed = conf.find("external-resources");
  if (listed == conf.end()) return amounts;
  // Flink takes both "a;b" and the YAML list "[a, b]".
  std::string names = listed->second;
  std::erase_if(names, [](char c) { return c == '[' || c == ']' || c == '"' || c == '\''; });
  std::replace(names.begin(), names.end(), ',', ';');
  for (const std::string& name : split(names, ';')) {
    const auto entry = conf.find("external-resource." + name + ".amount");
    if (entry == conf.end()) continue;
    const auto amount = to_integer(entry->second);
    if (!amount) reject("{}: {} is not a whole number", entry->first, quote(entry->second));
    if (*amount > 0) amounts[name] = *amount;
  }
  return amounts;
}

ProcessSpec derive_process_spec(const TextMap& conf, const std::optional<WorkerSizes>& worker) {
  const MemoryKeys keys(conf, kPrefix);
  ProcessSpec spec;
  read_slots_and_cpu(conf, spec);
  spec.extended = external_resources(conf);
  spec.framework_heap = keys.size("framework.heap.size", 128 * kMiB);
  spec.framework_off_heap = keys.size("framework.off-heap.size", 128 * kMiB);
  spec.task_off_heap = keys.size("task.off-heap.size");
  spec.metaspace = keys.metaspace();

  if (worker) {
    static_cast<WorkerSizes&>(spec) = *worker;
  } else if (keys.has("flink.size")) {
    divide_flink_memory(keys, keys.size("flink.size"), spec);
  } else if (keys.has("task.heap.size") && keys.has("managed.size")) {
    spec.task_heap = keys.size("task.heap.size");
    spec.managed = keys.size("managed.size");
    spec.network = keys.network().on_top_of(spec.total_flink());
  } else if (keys.has("process.size")) {
    divide_process_memory(keys, spec);
    return spec;
  } else {
    reject(
        "a TaskManager needs a size; set memory (like \"2g\"), flink.worker, or {}flink.size in flink.conf",
        kPrefix);
  }
  spec.overhead = keys.overhead_around(spec.total_flink() + spec.metaspace);
  return spec;
}

std::vector<std::string> ProcessSpec::jvm_args() const {
  return {fmt::format("-Xmx{}", framework_heap + task_heap),
          fmt::format("-Xms{}", framework_heap + task_heap),
          fmt::format("-XX:MaxDirectMemorySize={}", framework_off_heap + task_off_heap + network),
          fmt::format("-XX:MaxMetaspaceSize={}", metaspace)};
}

TextMap ProcessSpec::dynamic_configs() const {
  TextMap configs{{"taskmanager.cpu.cores", fmt::format("{:#}", cpu)},
                  {"taskmanager.numberOfTaskSlots", std::to_string(slots)}};
  const std::initializer_list<std::pair<const char*, int64_t>> sizes{
      {"framework.heap.size", framework_heap},
      {"framework.off-heap.size", framework_off_heap},
      {"task.heap.size", task_heap},
      {"task.off-heap.size", task_off_heap},
      {"network.min", network},
      {"network.max", network},
      {"managed.size", managed},
      {"jvm-metaspace.size", metaspace},
      {"jvm-overhead.min", overhead},
      {"jvm-overhead.max", overhead}};
  for (const auto& [name, bytes] : sizes)
    configs[fmt::format("{}{}", kPrefix, name)] = fmt::format("{}b", bytes);
  std::vector<std::string> names;
  for (const auto& [name, amount] : extended) {
    names.push_back(name);
    configs["external-resource." + name + ".amount"] = std::to_string(amount);
  }
  configs["external-resources"] = names.empty() ? "none" : "\"" + join(names, ";") + "\"";
  return configs;
}

}  // namespace offergate
