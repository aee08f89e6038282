#pragma once

#include <array>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "cluster.h"

namespace offergate::bench {

// The measure that FGD descends (Weng et al., USENIX ATC 2023): the free GPUs of a machine that a task drawn
// from the target workload cannot use. With whole GPUs, a task can use all of them if it fits and asks for a
// GPU, and none otherwise. Figures are sums over the workload rather than means, so that ties are exact.
class Fragmentation {
 public:
  Fragmentation(const Cluster& cluster, std::span<const Task> workload);

  // Chooses the task that `growth` is about.
  void consider(const Task& task);
  // By how much the machine's fragmentation would grow if that task, which must fit, started there.
  int64_t growth(size_t machine);

 private:
  struct Size {
    Milli cpus = 0;
    Milli mem = 0;
    Milli gpus = 0;
    bool operator==(const Size&) const = default;
  };
  struct Popularity {
    Size size;
    int64_t tasks;
  };
  // It holds for as long as the machine has `free`.
  struct KnownGrowth {
    Size free;
    int64_t growth = 0;
  };

  static std::vector<Popularity> gpu_tasks_accepting(const std::string& model,
                                                     std::span<const Task> workload);
  int64_t of(size_t machine, const Size& free) const;

  const Cluster& cluster_;
  int64_t workload_tasks_;
  std::map<std::string, std::vector<Popularity>> gpu_tasks_by_model_;
  // Tasks come in few sizes and each changes one machine, so most answers can be used again.
  std::map<std::array<Milli, 3>, std::vector<KnownGrowth>> known_by_task_size_;
  Size considered_;
  std::span<KnownGrowth> known_for_considered_;
};

}  // namespace offergate::bench
