#include "feasibility.h"

#include <algorithm>
#include <set>

#include "offergate/base/text.h"

namespace offergate {
namespace {

using Operator = Constraint::Operator;
constexpr size_t kMostCachedFilterSets = 256;

}  // namespace

std::vector<uint8_t>* FilterCache::slot(const Rules& rules) {
  if (rules.filters.empty()) return nullptr;
  if (const auto found = verdicts_.find(rules.filter_key); found != verdicts_.end()) return &found->second;
  if (verdicts_.size() >= kMostCachedFilterSets || rules.filters.size() > 200) return nullptr;
  return &verdicts_.try_emplace(rules.filter_key, nodes_).first->second;
}

Feasibility::Feasibility(std::span<const Node> nodes, std::span<const PortUse> ports, const Demand& demand,
                         const PlacementPolicy& policy, FilterCache& cache)
    : nodes_(nodes),
      ports_(ports),
      demand_(demand),
      policy_(policy),
      filter_verdicts_(cache.slot(*demand.rules)),
      tallies_(demand.rules->counters.size()) {
  for (const AgentInfo* peer : demand.peers) add_peer(*peer);
  for (size_t i = 0; i < tallies_.size(); ++i) {
    const Constraint& counter = demand.rules->counters[i];
    if (counter.op == Operator::kGroupBy)
      tallies_[i].groups = counter.limit > 0 ? counter.limit : count_groups(i);
  }
}

// Without a number, GROUP_BY spreads over the values that have a worker or room for one.
int Feasibility::count_groups(size_t index) const {
  std::set<std::string> values;
  for (const auto& [value, count] : tallies_[index].by_value) values.insert(value);
  for (size_t node = 0; node < nodes_.size(); ++node) {
    if (nodes_[node].block != Block::kNone || !judge_room(node).passed() || failed_filter(node) != 0)
      continue;
    if (const auto value = nodes_[node].agent->field(demand_.rules->counters[index].field))
      values.insert(value->text());
  }
  return std::max(1, static_cast<int>(values.size()));
}

void Feasibility::add_peer(const AgentInfo& agent) {
  for (size_t i = 0; i < tallies_.size(); ++i) {
    if (const auto value = agent.field(demand_.rules->counters[i].field)) {
      ++tallies_[i].by_value[value->text()];
      ++tallies_[i].total;
    }
  }
}

bool Feasibility::verdicts_last() const {
  return std::none_of(tallies_.begin(), tallies_.end(), [](const Tally& tally) { return tally.groups > 0; });
}

// One more than the index of the first filter that fails, or 0.
size_t Feasibility::failed_filter(size_t node) const {
  const Rules& rules = *demand_.rules;
  if (rules.filters.empty()) return 0;
  if (filter_verdicts_ != nullptr && (*filter_verdicts_)[node] != 0) return (*filter_verdicts_)[node] - 1U;
  const Constraint* failed = rules.failed_filter(*nodes_[node].agent);
  const size_t result = failed == nullptr ? 0 : static_cast<size_t>(failed - rules.filters.data()) + 1;
  if (filter_verdicts_ != nullptr) (*filter_verdicts_)[node] = static_cast<uint8_t>(result + 1);
  return result;
}

bool Feasibility::passes_counter(size_t index, const AgentInfo& agent) const {
  const Constraint& counter = demand_.rules->counters[index];
  const Tally& tally = tallies_[index];
  const auto value = agent.field(counter.field);
  if (!value) return false;
  const auto found = tally.by_value.find(value->text());
  const int there = found == tally.by_value.end() ? 0 : found->second;
  if (counter.op == Operator::kCluster) return tally.total == 0 || there > 0;
  if (counter.op == Operator::kGroupBy) return there <= tally.total / tally.groups;
  return there < counter.limit;
}

int64_t Feasibility::free_ports(size_t node) const {
  return nodes_[node].ports->count() - (ports_.empty() ? 0 : ports_[node].count);
}

Verdict Feasibility::judge_room(size_t node) const {
  const Amounts& free = nodes_[node].free;
  const Request& request = *demand_.request;
  if (free.gpus < request.scalars.gpus) return {Test::kGpus};
  if (free.cpus < request.scalars.cpus) return {Test::kCpus};
  if (free.mem < request.scalars.mem) return {Test::kMem};
  if (free.disk < request.scalars.disk) return {Test::kDisk};
  for (size_t i = 0; i < request.scalars.custom.size(); ++i) {
    if (free.get(request.scalars.custom[i].first) < request.scalars.custom[i].second)
      return {Test::kCustom, i};
  }
  if (request.ports.empty()) return {};
  if (free_ports(node) < std::ssize(request.ports)) return {Test::kPortCount};
  for (size_t i = 0; i < request.ports.size(); ++i) {
    const int port = request.ports[i];
    if (port == 0) continue;
    const bool promised =
        !ports_.empty() && std::count(ports_[node].named.begin(), ports_[node].named.end(), port) > 0;
    if (promised || !nodes_[node].ports->contains(port)) return {Test::kNamedPort, i};
  }
  return {};
}

Verdict Feasibility::judge(size_t node) const {
  const Node& subject = nodes_[node];
  if (subject.block != Block::kNone)
    return {subject.block == Block::kCordoned ? Test::kCordon : Test::kMaintenance};
  if (subject.remote && !demand_.rules->names_region) return {Test::kRegion};
  if (const size_t failed = failed_filter(node)) return {Test::kFilter, failed - 1};
  for (size_t i = 0; i < tallies_.size(); ++i) {
    if (!passes_counter(i, *subject.agent)) return {Test::kCounter, i};
  }
  if (!demand_.avoided.empty() && contains(demand_.avoided, subject.agent->id)) return {Test::kAvoided};
  if (subject.earmarked && demand_.yields_earmark) return {Test::kEarmark};
  if (!policy_.cpu_work_on_gpu_agents && subject.total_gpus > 0 && demand_.request->scalars.gpus == 0)
    return {Test::kGpuAgent};
  return judge_room(node);
}

}  // namespace offergate
