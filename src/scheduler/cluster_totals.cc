#include <algorithm>
#include <set>
#include <tuple>

#include "offergate/scheduler/insight.h"

namespace offergate {
namespace {

// Larger patterns would take too long on every page and scrape. No GPU counts as stranded by them.
constexpr int64_t kMostPatternsRun = 200;

// One of each size and set of filters, the smallest first, since most agents fit those.
std::vector<const CompiledSpec*> distinct_gpu_specs(std::span<const CompiledSpecPtr> in_use) {
  const auto key = [](const CompiledSpec* compiled) {
    const Amounts& scalars = compiled->sizing.request.scalars;
    return std::tie(scalars.gpus, scalars.cpus, scalars.mem, scalars.disk, scalars.custom,
                    compiled->rules.filter_key);
  };
  const auto precedes = [&](const CompiledSpec* a, const CompiledSpec* b) { return key(a) < key(b); };
  std::set<const CompiledSpec*, decltype(precedes)> specs(precedes);
  for (const CompiledSpecPtr& compiled : in_use) {
    if (compiled->sizing.request.scalars.gpus > 0) specs.insert(compiled.get());
  }
  return {specs.begin(), specs.end()};
}

bool fits(const CompiledSpec& compiled, const AgentRow& row) {
  const Request& request = compiled.sizing.request;
  return row.free->scalars().covers(request.scalars) &&
         row.free->ports().count() >= std::ssize(request.ports) &&
         (compiled.rules.pattern_size() > kMostPatternsRun ||
          compiled.rules.failed_filter(*row.agent) == nullptr);
}

}  // namespace

ClusterTotals sum_cluster(const ClusterView& cluster, std::span<const CompiledSpecPtr> in_use,
                          const PlacementPolicy& policy) {
  const std::vector<const CompiledSpec*> specs = distinct_gpu_specs(in_use);
  ClusterTotals totals;
  for (const AgentRow& row : *cluster.agents) {
    const Amounts& free = row.free->scalars();
    const bool is_open = row.block == Block::kNone;
    const bool stranded =
        row.confirmed && is_open && free.gpus > 0 && !specs.empty() &&
        std::none_of(specs.begin(), specs.end(), [&](const CompiledSpec* spec) { return fits(*spec, row); });
    totals.stranded.push_back(stranded);
    if (!row.confirmed && !row.is_withdrawn()) continue;
    const Amounts& total = row.total ? row.total->scalars() : free;
    ++totals.agents;
    totals.total += total;
    (is_open ? totals.free : totals.closed) += free;
    if (row.held) {
      ++totals.held;
      totals.held_scalars += row.held->scalars();
      totals.oldest_held = std::min(totals.oldest_held, row.held_since);
    }
    if (std::max(total.gpus, row.most_gpus) == 0) continue;
    const std::string name = row.agent->attribute_text(policy.gpu_model_attribute);
    GpuTotals& model = totals.gpus_by_model[name.empty() ? "unknown" : name];
    model.total += total.gpus;
    (is_open ? model.free : model.closed) += free.gpus;
    if (stranded) {
      model.stranded += free.gpus;
      totals.stranded_gpus += free.gpus;
    }
  }
  return totals;
}

}  // namespace offergate
