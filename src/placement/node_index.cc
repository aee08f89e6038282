#include "node_index.h"

namespace offergate {

std::vector<NodeIndex::Shelf>::iterator NodeIndex::shelf_of(size_t node) {
  const Node& subject = nodes_[node];
  const Shelf wanted{subject.free.gpus, outlook_.is_gpu_agent(node), subject.free.gpus == subject.total_gpus,
                     outlook_.model_of(node)};
  const auto place = std::partition_point(shelves_.begin(), shelves_.end(),
                                          [&](const Shelf& shelf) { return shelf.key() < wanted.key(); });
  return place != shelves_.end() && place->key() == wanted.key() ? place : shelves_.insert(place, wanted);
}

void NodeIndex::insert(size_t node) {
  forest_.insert(shelf_of(node)->tree, node, nodes_[node].free.cpus, nodes_[node].free.mem);
}

void NodeIndex::erase(size_t node) { forest_.erase(shelf_of(node)->tree, node); }

Cost NodeIndex::least_cost(const Shelf& shelf, const Demand& demand) const {
  const Milli gpus = demand.request->scalars.gpus;
  if (demand.rules->strategy == Strategy::kPack) return {.free_gpus = shelf.free_gpus};
  return {.cpu_work_on_gpu_agent = gpus == 0 && shelf.gpu_agent,
          .scarcity = gpus > 0 ? outlook_.scarcity(shelf.model) : 0,
          .breaks_needlessly = outlook_.can_stay_whole(shelf.free_gpus),
          .free_gpus = shelf.free_gpus,
          .breaks_whole_agent = shelf.whole && shelf.free_gpus > gpus};
}

Milli NodeIndex::stranding(size_t node, const Amounts& wanted) const {
  const Amounts& free = nodes_[node].free;
  const auto more_stranded = [&](Milli stretch) {
    return outlook_.stranded(free.gpus - wanted.gpus, stretch * (free.cpus - wanted.cpus),
                             stretch * (free.mem - wanted.mem)) -
           outlook_.stranded(free.gpus, stretch * free.cpus, stretch * free.mem);
  };
  // A GPU that is already lost to the average worker may still serve one of half that size.
  const Milli more = std::max(more_stranded(1), more_stranded(2));
  return std::max<Milli>(0, more + kUnit / 4) / (kUnit / 2) * (kUnit / 2);
}

std::optional<Choice> NodeIndex::best(const Demand& demand, const GpuOutlook::ModelSet& models,
                                      const Feasibility& feasibility, std::vector<size_t>& rejected) const {
  const Amounts& wanted = demand.request->scalars;
  const auto accept = [&](size_t node) {
    const bool passed = feasibility.judge(node).passed();
    if (!passed) rejected.push_back(node);
    return passed;
  };
  std::optional<Choice> best;
  for (const Shelf& shelf : shelves_) {
    if (shelf.tree == FitForest::kNone || shelf.free_gpus < wanted.gpus || !models[shelf.model]) continue;
    const Cost floor = least_cost(shelf, demand);
    if (best && !(floor < best->cost)) continue;
    const Milli gpus_left =
        demand.rules->strategy == Strategy::kPack ? 0 : (shelf.free_gpus - wanted.gpus) / kUnit;
    // First the tightest node that leaves its other GPUs usable; failing that, the one that strands least.
    FitForest::Tree found = forest_.find(shelf.tree, wanted.cpus + gpus_left * outlook_.cpus_per_gpu(),
                                         wanted.mem + gpus_left * outlook_.mem_per_gpu(), false, accept);
    const bool strands = found == FitForest::kNone && gpus_left > 0;
    if (strands) found = forest_.find(shelf.tree, wanted.cpus, wanted.mem, true, accept);
    if (found == FitForest::kNone) continue;
    Choice choice{static_cast<size_t>(found), floor};
    if (strands) choice.cost.stranded = stranding(choice.node, wanted);
    choice.cost.slack = nodes_[choice.node].free.cpus;
    if (!best || choice.cost < best->cost) best = choice;
  }
  return best;
}

}  // namespace offergate
