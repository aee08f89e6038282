#include "gpu_outlook.h"

#include <algorithm>

namespace offergate {
namespace {

// GPU workers differ, so a GPU with somewhat less than the mean beside it still finds a user.
constexpr double kUsableShareOfMean = 0.75;
// A model is scarce once the work that names it is expected to need this share of its free GPUs.
constexpr double kScarceLoad = 0.7;
constexpr double kScarcityStep = 0.1;
constexpr int kTakesPerBalance = 8;

double gpus_of(const Demand& demand) { return demand.count * from_milli(demand.request->scalars.gpus); }

}  // namespace

GpuOutlook::GpuOutlook(std::span<const Node> nodes, std::span<const Demand> demands,
                       const PlacementPolicy& policy, const DemandHistory& history)
    : policy_(policy) {
  std::unordered_map<std::string, size_t> numbers;
  node_models_.reserve(nodes.size());
  for (const Node& node : nodes) {
    const auto [entry, added] =
        numbers.try_emplace(node.agent->attribute_text(policy.gpu_model_attribute), models_.size());
    if (added) models_.push_back({node.agent});
    node_models_.push_back(entry->second);
    if (node.block == Block::kNone) models_[entry->second].free += from_milli(node.free.gpus);
  }

  double cpus = history.cpus();
  double mem = history.mem();
  for (const Demand& demand : demands) {
    if (demand.request->scalars.gpus == 0) continue;
    waiting_ += gpus_of(demand);
    cpus += demand.count * from_milli(demand.request->scalars.cpus);
    mem += demand.count * from_milli(demand.request->scalars.mem);
    claim_of(demand.rules->filter_key, demand.rules->filters).waiting += gpus_of(demand);
  }
  for (const auto& [key, recent] : history.constrained())
    claim_of(key, recent.filters).recent_share += recent.gpus / history.gpus();
  if (const double gpus = waiting_ + history.gpus(); gpus > 0) {
    cpus_per_gpu_ = std::max<Milli>(1, to_milli(kUsableShareOfMean * cpus / gpus));
    mem_per_gpu_ = std::max<Milli>(1, to_milli(kUsableShareOfMean * mem / gpus));
  }
  balance(12);
}

GpuOutlook::Claim& GpuOutlook::claim_of(std::string_view key, const std::vector<Constraint>& filters) {
  Claim*& known = claims_by_filter_[key];
  if (known != nullptr) return *known;
  ModelSet allowed;
  bool leaves_some_out = false;
  for (const Model& model : models_) {
    allowed.push_back(std::all_of(filters.begin(), filters.end(), [&](const Constraint& filter) {
      return filter.field != policy_.gpu_model_attribute || filter.admits(*model.sample);
    }));
    leaves_some_out = leaves_some_out || (!allowed.back() && model.free > 0);
  }
  const auto [entry, added] = claims_.try_emplace(allowed, Claim{allowed});
  for (size_t model = 0; added && leaves_some_out && model < allowed.size(); ++model) {
    if (allowed[model]) entry->second.parts.emplace_back(model, models_[model].free);
  }
  known = &entry->second;
  return *known;
}

// Divides each claim among its models so that their loads come out as even as the claims allow.
void GpuOutlook::balance(int rounds) {
  takes_since_balance_ = 0;
  double unclaimed = -waiting_;
  for (const Model& model : models_) unclaimed += model.free;
  for (int round = 0; round < rounds; ++round) {
    for (Model& model : models_) model.load = 0;
    for (auto& [models, claim] : claims_) {
      // Whatever waiting work leaves free is expected to go the way that recent work went.
      const double expected = std::max(0.0, claim.waiting) + claim.recent_share * std::max(0.0, unclaimed);
      double total = 0;
      for (auto& [model, part] : claim.parts)
        total += part = models_[model].free > 0 ? std::max(part, 1e-3) : 0;
      for (auto& [model, part] : claim.parts) {
        if (part == 0) continue;
        part /= total;
        models_[model].load += expected * part / models_[model].free;
      }
    }
    for (auto& [models, claim] : claims_) {
      for (auto& [model, part] : claim.parts) part /= std::max(models_[model].load, 1e-3);
    }
  }
  for (Model& model : models_) {
    model.scarcity = model.load < kScarceLoad
                         ? 0
                         : 1 + static_cast<int>(std::min(model.load - kScarceLoad, 10.0) / kScarcityStep);
  }
}

Milli GpuOutlook::stranded(Milli gpus, Milli cpus, Milli mem) const {
  return std::max<Milli>(0, gpus - std::min(cpus * kUnit / cpus_per_gpu_, mem * kUnit / mem_per_gpu_));
}

void GpuOutlook::take(size_t node, Milli gpus) {
  if (gpus == 0) return;
  Model& model = models_[node_models_[node]];
  model.free -= from_milli(gpus);
  ++takes_since_balance_;
}

void GpuOutlook::retire(const Demand& demand) {
  if (demand.request->scalars.gpus == 0) return;
  waiting_ -= gpus_of(demand);
  claim_of(demand.rules->filter_key, demand.rules->filters).waiting -= gpus_of(demand);
  const bool any_named = std::any_of(claims_.begin(), claims_.end(),
                                     [](const auto& entry) { return !entry.second.parts.empty(); });
  if (any_named && takes_since_balance_ >= kTakesPerBalance) balance(2);
}

}  // namespace offergate
