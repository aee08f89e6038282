#include "fragmentation.h"

#include <algorithm>

namespace offergate::bench {

Fragmentation::Fragmentation(const Cluster& cluster, std::span<const Task> workload)
    : cluster_(cluster), workload_tasks_(std::ssize(workload)) {
  for (size_t machine = 0; machine < cluster.size(); ++machine) {
    const auto [entry, is_new] = gpu_tasks_by_model_.try_emplace(cluster.model(machine));
    if (is_new) entry->second = gpu_tasks_accepting(entry->first, workload);
  }
}

void Fragmentation::consider(const Task& task) {
  considered_ = {task.size.cpus, task.size.mem, task.size.gpus};
  std::vector<KnownGrowth>& known =
      known_by_task_size_[{considered_.cpus, considered_.mem, considered_.gpus}];
  known.resize(cluster_.size());
  known_for_considered_ = known;
}

int64_t Fragmentation::growth(size_t machine) {
  const Amounts& free = cluster_.free(machine);
  const Size before{free.cpus, free.mem, free.gpus};
  KnownGrowth& known = known_for_considered_[machine];
  if (known.free != before) {
    const Size after{free.cpus - considered_.cpus, free.mem - considered_.mem, free.gpus - considered_.gpus};
    known = {before, of(machine, after) - of(machine, before)};
  }
  return known.growth;
}

std::vector<Fragmentation::Popularity> Fragmentation::gpu_tasks_accepting(const std::string& model,
                                                                          std::span<const Task> workload) {
  std::vector<Popularity> sizes;
  for (const Task& task : workload) {
    if (task.size.gpus == 0 || !(task.models.empty() || contains(task.models, model))) continue;
    const Size size{task.size.cpus, task.size.mem, task.size.gpus};
    const auto seen =
        std::find_if(sizes.begin(), sizes.end(), [&](const Popularity& one) { return one.size == size; });
    if (seen == sizes.end()) {
      sizes.push_back({size, 1});
    } else {
      ++seen->tasks;
    }
  }
  return sizes;
}

int64_t Fragmentation::of(size_t machine, const Size& free) const {
  if (free.gpus == 0) return 0;
  int64_t tasks_without_use = workload_tasks_;
  for (const auto& [size, tasks] : gpu_tasks_by_model_.at(cluster_.model(machine))) {
    if (size.gpus <= free.gpus && size.cpus <= free.cpus && size.mem <= free.mem) tasks_without_use -= tasks;
  }
  return free.gpus * tasks_without_use;
}

}  // namespace offergate::bench
