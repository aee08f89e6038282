#include "offergate/placement/demand_history.h"

#include <algorithm>
#include <cmath>

namespace offergate {
namespace {

// The history reaches back about 500 workers.
constexpr double kKeptPerWorker = 0.998;
constexpr size_t kMostFilterSets = 64;

}  // namespace

void DemandHistory::record(const Request& request, const Rules& rules, int workers) {
  if (request.scalars.gpus == 0) return;
  const double kept = std::pow(kKeptPerWorker, workers);
  const double weight = (1 - kept) / (1 - kKeptPerWorker);
  const double gpus = weight * from_milli(request.scalars.gpus);
  gpus_ = gpus_ * kept + gpus;
  cpus_ = cpus_ * kept + weight * from_milli(request.scalars.cpus);
  mem_ = mem_ * kept + weight * from_milli(request.scalars.mem);
  for (auto& [key, entry] : constrained_) entry.gpus *= kept;
  if (rules.filters.empty()) return;
  Constrained& entry = constrained_[rules.filter_key];
  if (entry.filters.empty()) entry.filters = rules.filters;
  entry.gpus += gpus;
  if (constrained_.size() > kMostFilterSets) {
    constrained_.erase(
        std::min_element(constrained_.begin(), constrained_.end(),
                         [](const auto& a, const auto& b) { return a.second.gpus < b.second.gpus; }));
  }
}

}  // namespace offergate
