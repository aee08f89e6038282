#pragma once

#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "feasibility.h"
#include "fit_forest.h"
#include "gpu_outlook.h"

namespace offergate {

// What a placement takes from later work, the gravest part first.
struct Cost {
  bool cpu_work_on_gpu_agent = false;
  int scarcity = 0;
  bool breaks_needlessly = false;  // A large agent, which no small worker would have needed.
  Milli stranded = 0;              // GPUs that it leaves without CPU or memory, rounded to halves.
  Milli free_gpus = 0;             // The tightest fit keeps whole agents whole.
  bool breaks_whole_agent = false;
  Milli slack = 0;  // Settles ties.

  auto grave_part() const {
    return std::tie(cpu_work_on_gpu_agent, scarcity, breaks_needlessly, stranded, free_gpus);
  }
  bool is_costly() const { return cpu_work_on_gpu_agent || scarcity > 0 || breaks_whole_agent; }
  bool operator<(const Cost& other) const {
    return std::tuple_cat(grave_part(), std::tie(breaks_whole_agent, slack)) <
           std::tuple_cat(other.grave_part(), std::tie(other.breaks_whole_agent, other.slack));
  }
};

struct Choice {
  size_t node = 0;
  Cost cost;
};

// Nodes on shelves by GPU model and free GPUs. A search looks at a node or two on each shelf.
class NodeIndex {
 public:
  NodeIndex(std::span<const Node> nodes, const GpuOutlook& outlook)
      : nodes_(nodes), outlook_(outlook), forest_(nodes.size()) {}

  // A node must be taken off before its free amounts change.
  void insert(size_t node);
  void erase(size_t node);

  // The cheapest node for one worker. Nodes that had the room but failed another test go into `rejected`.
  std::optional<Choice> best(const Demand& demand, const GpuOutlook::ModelSet& models,
                             const Feasibility& feasibility, std::vector<size_t>& rejected) const;

 private:
  struct Shelf {
    Milli free_gpus;
    bool gpu_agent;
    bool whole;
    size_t model;
    FitForest::Tree tree = FitForest::kNone;
    auto key() const { return std::tie(free_gpus, gpu_agent, whole, model); }
  };

  std::vector<Shelf>::iterator shelf_of(size_t node);
  Cost least_cost(const Shelf& shelf, const Demand& demand) const;
  Milli stranding(size_t node, const Amounts& wanted) const;

  std::span<const Node> nodes_;
  const GpuOutlook& outlook_;
  FitForest forest_;
  std::vector<Shelf> shelves_;  // Sorted by key.
};

}  // namespace offergate
