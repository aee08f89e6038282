#pragma once

#include <map>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "offergate/placement/demand_history.h"

namespace offergate {

// What waiting and recent work says about the GPUs still to be asked for: how much CPU and memory a GPU
// needs beside it, which models the work that names them will run short of, and whether small workers can do
// without the large agents.
class GpuOutlook {
 public:
  using ModelSet = std::vector<bool>;

  GpuOutlook(std::span<const Node> nodes, std::span<const Demand> demands, const PlacementPolicy& policy,
             const DemandHistory& history);

  // Models are numbered from 0. Agents without the attribute share one number.
  size_t model_of(size_t node) const { return node_models_[node]; }
  // An offer does not show the GPUs that are in use, but the agent's model gives them away.
  bool is_gpu_agent(size_t node) const {
    return nodes_[node].total_gpus > 0 || models_[model_of(node)].names_gpus;
  }
  // The models that a demand's filters allow.
  const ModelSet& models_for(const Rules& rules) { return claim_of(rules.filter_key, rules.filters).models; }
  // 0 while a model has room to spare, and higher the more the work that names it would miss it.
  int scarcity(size_t model) const { return models_[model].scarcity; }
  // Whether a node with so many free GPUs is large, while the small workers to come all fit elsewhere.
  bool can_stay_whole(Milli free_gpus) const { return loose_gpus_suffice_ && free_gpus >= large_; }

  Milli cpus_per_gpu() const { return cpus_per_gpu_; }
  Milli mem_per_gpu() const { return mem_per_gpu_; }
  // How many of `gpus` free GPUs have too little CPU or memory beside them, in thousandths.
  Milli stranded(Milli gpus, Milli cpus, Milli mem) const;

  // A node must be removed before its free amounts change, and added after.
  void remove(size_t node) { count(node, -1); }
  void add(size_t node) { count(node, 1); }
  // These workers no longer count as work to come: it is their turn, whether they find room or not.
  void retire(const Demand& demand, int workers);

 private:
  // Its GPUs are the free ones that are not stranded.
  struct Model {
    const AgentInfo* sample;
    bool names_gpus = false;
    Milli gpus = 0;
    Milli loose_gpus = 0;  // Those on nodes that are not large.
    double load = 0;
    int scarcity = 0;
  };
  // The demand of all work that allows the same models.
  struct Claim {
    ModelSet models;
    Milli waiting = 0;
    double recent_share = 0;
    std::vector<std::pair<size_t, double>> parts;  // How it divides among its models. Empty if it allows all.
  };

  void number_models();
  void find_needs_per_gpu(std::span<const Demand> demands, const DemandHistory& history);
  Claim& claim_of(std::string_view key, const std::vector<Constraint>& filters);
  void count(size_t node, int sign);
  void expect(const Demand& demand, int workers);
  void balance_claims();
  void review(int rounds);

  std::span<const Node> nodes_;
  const PlacementPolicy& policy_;
  double recent_gpus_;
  Milli large_;
  std::vector<size_t> node_models_;
  std::vector<Model> models_;
  std::map<ModelSet, Claim> claims_;
  std::vector<Claim*> narrow_claims_;  // Those that leave a model out.
  std::unordered_map<std::string_view, Claim*> claims_by_filter_;
  Milli gpus_ = 0;
  Milli waiting_ = 0;
  Milli waiting_small_ = 0;
  Milli cpus_per_gpu_ = 1;
  Milli mem_per_gpu_ = 1;
  bool loose_gpus_suffice_ = false;
  int retired_since_review_ = 0;
};

}  // namespace offergate
