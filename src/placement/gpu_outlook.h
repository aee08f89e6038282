#pragma once

#include <map>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "offergate/placement/demand_history.h"

namespace offergate {

// What waiting and recent work says about the GPUs still to be asked for: how much CPU and memory a GPU
// needs beside it, and which models the work that names them will run short of.
class GpuOutlook {
 public:
  using ModelSet = std::vector<bool>;

  GpuOutlook(std::span<const Node> nodes, std::span<const Demand> demands, const PlacementPolicy& policy,
             const DemandHistory& history);

  // Models are numbered from 0. Agents without the attribute share one number.
  size_t model_of(size_t node) const { return node_models_[node]; }
  // The models that a demand's filters allow.
  const ModelSet& models_for(const Rules& rules) { return claim_of(rules.filter_key, rules.filters).models; }
  // 0 while a model has room to spare, and higher the more the work that names it would miss it.
  int scarcity(size_t model) const { return models_[model].scarcity; }

  Milli cpus_per_gpu() const { return cpus_per_gpu_; }
  Milli mem_per_gpu() const { return mem_per_gpu_; }
  // How many of `gpus` free GPUs have too little CPU or memory beside them, in thousandths.
  Milli stranded(Milli gpus, Milli cpus, Milli mem) const;

  // GPUs were taken from a node, or with a negative amount given back.
  void take(size_t node, Milli gpus);
  // A demand has had its turn, whether it was placed or not.
  void retire(const Demand& demand);

 private:
  struct Model {
    const AgentInfo* sample;
    double free = 0;
    double load = 0;
    int scarcity = 0;
  };
  // The demand of all work that allows the same models.
  struct Claim {
    ModelSet models;
    double waiting = 0;
    double recent_share = 0;
    std::vector<std::pair<size_t, double>> parts;  // How it divides among its models. Empty if it allows all.
  };

  Claim& claim_of(std::string_view key, const std::vector<Constraint>& filters);
  void balance(int rounds);

  const PlacementPolicy& policy_;
  std::vector<size_t> node_models_;
  std::vector<Model> models_;
  std::map<ModelSet, Claim> claims_;
  std::unordered_map<std::string_view, Claim*> claims_by_filter_;
  double waiting_ = 0;
  int takes_since_balance_ = 0;
  Milli cpus_per_gpu_ = 1;
  Milli mem_per_gpu_ = 1;
};

}  // namespace offergate
