#include "gpu_outlook.h"

#include <algorithm>
#include <cmath>

namespace offergate {
namespace {

// GPU workers differ, so a GPU with a little less than the mean beside it still finds a user.
constexpr double kUsableShareOfMean = 0.9;
// A model is scarce once the work that names it is expected to need this share of its GPUs. It is far below
// 1 because that work cannot use every last one.
constexpr double kScarceLoad = 0.5;
constexpr double kScarcityStep = 0.1;
constexpr double kMostLoad = 10;
// Requests come by chance, so n expected GPUs get a margin of this many times the square root of n.
constexpr double kDeviationsOfMargin = 2;
// Beyond those that wait, small workers are expected to take some GPUs in any case, and up to a share of the
// free ones when as many were asked for lately.
constexpr double kGpusAlwaysExpected = 8;
constexpr double kShareExpectedSoon = 0.1;
// A review costs as much as a placement, and one worker changes little in a large cluster.
constexpr Milli kGpusPerSkippedReview = 128 * kUnit;
constexpr Milli kMostSkippedReviews = 7;

// The GPUs of the largest agents, leaving aside odd ones that hold under a twentieth of all.
Milli large_size(std::span<const Node> nodes) {
  std::map<Milli, Milli, std::greater<>> gpus_by_size;
  Milli all = 0;
  for (const Node& node : nodes) {
    gpus_by_size[node.total_gpus] += node.total_gpus;
    all += node.total_gpus;
  }
  Milli larger = 0;
  for (const auto& [size, gpus] : gpus_by_size) {
    if ((larger += gpus) >= all / 20) return size;
  }
  return 0;
}

}  // namespace

GpuOutlook::GpuOutlook(std::span<const Node> nodes, std::span<const Demand> demands,
                       const PlacementPolicy& policy, const DemandHistory& history)
    : nodes_(nodes), policy_(policy), recent_gpus_(history.gpus()), large_(large_size(nodes)) {
  number_models();
  find_needs_per_gpu(demands, history);
  for (size_t node = 0; node < nodes.size(); ++node) add(node);
  for (const Demand& demand : demands) expect(demand, demand.count);
  for (const auto& [key, recent] : history.constrained())
    claim_of(key, recent.filters).recent_share += recent.gpus / history.gpus();
  review(12);
}

void GpuOutlook::number_models() {
  std::unordered_map<std::string, size_t> numbers;
  node_models_.reserve(nodes_.size());
  for (const Node& node : nodes_) {
    const auto [entry, added] =
        numbers.try_emplace(node.agent->attribute_text(policy_.gpu_model_attribute), models_.size());
    if (added) models_.push_back({node.agent});
    node_models_.push_back(entry->second);
    if (node.total_gpus > 0 && !entry->first.empty()) models_[entry->second].names_gpus = true;
  }
}

void GpuOutlook::find_needs_per_gpu(std::span<const Demand> demands, const DemandHistory& history) {
  double gpus = history.gpus();
  double cpus = history.cpus();
  double mem = history.mem();
  for (const Demand& demand : demands) {
    const Amounts& wanted = demand.request->scalars;
    if (wanted.gpus == 0) continue;
    gpus += demand.count * from_milli(wanted.gpus);
    cpus += demand.count * from_milli(wanted.cpus);
    mem += demand.count * from_milli(wanted.mem);
  }
  if (gpus == 0) return;
  cpus_per_gpu_ = std::max<Milli>(1, to_milli(kUsableShareOfMean * cpus / gpus));
  mem_per_gpu_ = std::max<Milli>(1, to_milli(kUsableShareOfMean * mem / gpus));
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
    leaves_some_out = leaves_some_out || (!allowed.back() && model.gpus > 0);
  }
  const auto [entry, added] = claims_.try_emplace(allowed, Claim{allowed});
  known = &entry->second;
  if (!added || !leaves_some_out) return *known;
  for (size_t model = 0; model < allowed.size(); ++model) {
    if (allowed[model]) known->parts.emplace_back(model, from_milli(models_[model].gpus));
  }
  return *narrow_claims_.emplace_back(known);
}

Milli GpuOutlook::stranded(Milli gpus, Milli cpus, Milli mem) const {
  return std::max<Milli>(0, gpus - std::min(cpus * kUnit / cpus_per_gpu_, mem * kUnit / mem_per_gpu_));
}

void GpuOutlook::count(size_t node, int sign) {
  const Amounts& free = nodes_[node].free;
  if (free.gpus == 0 || nodes_[node].block != Block::kNone) return;
  const Milli usable = sign * (free.gpus - stranded(free.gpus, free.cpus, free.mem));
  Model& model = models_[model_of(node)];
  gpus_ += usable;
  model.gpus += usable;
  if (free.gpus < large_) model.loose_gpus += usable;
}

void GpuOutlook::expect(const Demand& demand, int workers) {
  const Milli each = demand.request->scalars.gpus;
  if (each == 0) return;
  waiting_ += workers * each;
  if (each < large_) waiting_small_ += workers * each;
  claim_of(demand.rules->filter_key, demand.rules->filters).waiting += workers * each;
}

void GpuOutlook::retire(const Demand& demand, int workers) {
  if (workers == 0 || demand.request->scalars.gpus == 0) return;
  expect(demand, -workers);
  retired_since_review_ += workers;
  if (retired_since_review_ > std::min(gpus_ / kGpusPerSkippedReview, kMostSkippedReviews)) review(2);
}

// One step towards dividing each claim among its models so that their loads are as even as the claims allow.
void GpuOutlook::balance_claims() {
  // Whatever waiting work leaves free is expected to go the way that recent work went.
  const double unclaimed = from_milli(std::max<Milli>(0, gpus_ - waiting_));
  for (Model& model : models_) model.load = 0;
  for (Claim* claim : narrow_claims_) {
    double expected = from_milli(claim->waiting) + claim->recent_share * unclaimed;
    expected += kDeviationsOfMargin * std::sqrt(expected);
    double total = 0;
    for (auto& [model, part] : claim->parts) {
      part = models_[model].gpus > 0 ? std::max(part, 1e-3) : 0;
      total += part;
    }
    for (auto& [model, part] : claim->parts) {
      if (part == 0) continue;
      part /= total;
      models_[model].load += expected * part / from_milli(models_[model].gpus);
    }
  }
  for (Claim* claim : narrow_claims_) {
    for (auto& [model, part] : claim->parts) part /= std::clamp(models_[model].load, 1e-3, 1e3);
  }
}

void GpuOutlook::review(int rounds) {
  retired_since_review_ = 0;
  for (int round = 0; round < rounds; ++round) balance_claims();
  Milli loose_gpus = 0;
  for (Model& model : models_) {
    const double excess = std::min(model.load, kMostLoad) - kScarceLoad;
    model.scarcity = excess < 0 ? 0 : 1 + static_cast<int>(excess / kScarcityStep);
    if (model.scarcity == 0) loose_gpus += model.loose_gpus;
  }
  const double expected_soon =
      kGpusAlwaysExpected + std::min(recent_gpus_, kShareExpectedSoon * from_milli(gpus_));
  loose_gpus_suffice_ = from_milli(loose_gpus - waiting_small_) > expected_soon;
}

}  // namespace offergate
