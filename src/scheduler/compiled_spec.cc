#include "offergate/scheduler/compiled_spec.h"

#include "offergate/base/error.h"

namespace offergate {
namespace {

// Linux starts no program with more than twice this in arguments and variables.
constexpr int64_t kLargestLaunch = kMiB;
// Enough to list about a thousand host names.
constexpr int64_t kLargestPatterns = 10'000;
// What an entry takes besides its text, in memory or in a message.
constexpr int64_t kBytesPerEntry = 32;
constexpr int64_t kBytesPerInstruction = 16;

int64_t bytes_of(const std::string& text) { return std::ssize(text) + kBytesPerEntry; }
int64_t bytes_of(const Uri& uri) { return bytes_of(uri.value) + bytes_of(uri.output_file); }
int64_t bytes_of(const Volume& volume) {
  return bytes_of(volume.host_path) + bytes_of(volume.container_path);
}
template <typename Key>
int64_t bytes_of(const std::pair<Key, std::string>& entry) {
  return bytes_of(entry.first) + bytes_of(entry.second);
}
template <typename Items>
int64_t bytes_of_all(const Items& items) {
  int64_t bytes = 0;
  for (const auto& item : items) bytes += bytes_of(item);
  return bytes;
}

int64_t launch_bytes_of(const WorkerSpec& spec) {
  int64_t launch =
      bytes_of_all(spec.argv) + bytes_of_all(spec.env) + bytes_of_all(spec.labels) + bytes_of_all(spec.uris);
  if (spec.flink) launch += bytes_of_all(spec.flink->conf);
  if (spec.health_check) launch += bytes_of_all(spec.health_check->argv);
  if (spec.container)
    launch += bytes_of_all(spec.container->volumes) + bytes_of_all(spec.container->parameters);
  return launch;
}

int64_t text_bytes_of(const WorkerSpec& spec) {
  return launch_bytes_of(spec) + (spec.flink ? bytes_of_all(spec.flink->file_conf) : 0);
}

void weigh(CompiledSpec& compiled) {
  compiled.launch_bytes = launch_bytes_of(*compiled.spec);
  compiled.bytes = text_bytes_of(*compiled.spec) + std::ssize(compiled.rules.filter_key) +
                   kBytesPerInstruction * compiled.rules.pattern_size();
}

}  // namespace

CompiledSpecPtr compile_spec(std::shared_ptr<const PoolSpec> spec, const SizeSteps& steps) {
  const PlacementSpec& placement = spec->placement;
  Sizing sizing = size_worker(*spec, steps);
  Rules rules =
      compile_rules(placement.strategy, placement.constraints, placement.constraint_text, placement.gang);
  CompiledSpec compiled{std::move(spec), std::move(sizing), std::move(rules)};
  weigh(compiled);
  return std::make_shared<const CompiledSpec>(std::move(compiled));
}

CompiledSpecPtr compile_stored_spec(const std::shared_ptr<const PoolSpec>& spec, const SizeSteps& steps) {
  try {
    return compile_spec(spec, steps);
  } catch (const Refusal& refusal) {
    return std::make_shared<const CompiledSpec>(CompiledSpec{.spec = spec, .fault = refusal.what()});
  }
}

CompiledSpecPtr admit(PoolSpec spec, const Admission& admission) {
  if (spec.role.empty() && !admission.roles.empty()) spec.role = admission.roles.front();
  if (spec.placement.restart_together && !spec.placement.gang)
    reject(R"(placement.restart_together: only a gang restarts together; add "gang": true)");
  if (spec.placement.restart_together && spec.owner_managed)
    reject(
        R"(placement.restart_together: the gateway restarts nothing under "managed_by": "owner"; remove one)");
  CompiledSpecPtr compiled = compile_spec(std::make_shared<const PoolSpec>(std::move(spec)), admission.steps);
  if (compiled->launch_bytes > kLargestLaunch) {
    reject(
        "env: with the arguments, labels, URIs and flink.conf it takes {}k, and a launch holds at most {}; "
        "pass large values as files, through uris or flink.file_conf",
        compiled->launch_bytes >> 10, format_size(kLargestLaunch));
  }
  if (const int64_t size = compiled->rules.pattern_size(); size > kLargestPatterns) {
    reject(
        "placement.constraints: the patterns compile to {} instructions, and a pool has at most {}; shorten "
        "them, "
        "or give the agents an attribute to match",
        size, kLargestPatterns);
  }
  admission.check(*compiled->spec, compiled->sizing);
  return compiled;
}

CompiledApplication admit(ApplicationSpec spec, const Admission& admission) {
  check_application(spec);
  if (bytes_of_all(spec.args) > kLargestLaunch)
    reject("args: they take over {}; pass large values as files, through jobmanager.uris",
           format_size(kLargestLaunch));
  CompiledApplication compiled;
  compiled.taskmanager = within("taskmanager", [&] { return admit(taskmanager_pool(spec), admission); });
  compiled.jobmanager = within("jobmanager", [&] { return admit(jobmanager_pool(spec), admission); });
  spec.taskmanager.role = compiled.taskmanager->spec->role;
  spec.jobmanager.role = compiled.jobmanager->spec->role;
  compiled.spec = std::make_shared<const ApplicationSpec>(std::move(spec));
  return compiled;
}

int64_t bytes_to_keep(const ApplicationSpec& spec) {
  return bytes_of_all(spec.args) + bytes_of_all(spec.conf) + text_bytes_of(spec.jobmanager) +
         text_bytes_of(spec.taskmanager);
}

CompiledSpecPtr at_count(const CompiledSpec& compiled, int count) {
  auto spec = std::make_shared<PoolSpec>(*compiled.spec);
  spec->count = count;
  auto copy = std::make_shared<CompiledSpec>(compiled);
  copy->spec = std::move(spec);
  return copy;
}

}  // namespace offergate
