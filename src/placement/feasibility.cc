#include "feasibility.h"

#include <algorithm>
#include <map>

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
      filter_verdicts_(cache.slot(*demand.rules)) {
  for (const Constraint& counter : demand.rules->counters) tallies_.emplace_back(counter, nodes);
  for (const AgentInfo* peer : demand.peers) add_peer(*peer);
  for (PeerTally& tally : tallies_) {
    if (tally.lacks_shares()) tally.share_among(open_nodes());
  }
}

// Those that could take a worker now, or once a GROUP_BY has evened out.
std::vector<size_t> Feasibility::open_nodes() const {
  std::vector<size_t> open;
  for (size_t node = 0; node < nodes_.size(); ++node) {
    const auto lets_in = [&](const PeerTally& tally) {
      return tally.is(Operator::kGroupBy) ? tally.group_of(node) != nullptr : tally.admits(node);
    };
    if (judge_room(node).passed() && judge_agent(node).passed() && judge_claims(node).passed() &&
        std::all_of(tallies_.begin(), tallies_.end(), lets_in))
      open.push_back(node);
  }
  return open;
}

void Feasibility::add_peer(const AgentInfo& agent) {
  for (PeerTally& tally : tallies_) tally.add(agent);
  in_roomy_cluster_.clear();
}

bool Feasibility::verdicts_last() const {
  return std::none_of(tallies_.begin(), tallies_.end(),
                      [](const PeerTally& tally) { return tally.is(Operator::kGroupBy); });
}

// For a node that has room for one.
int64_t Feasibility::workers_fitting(size_t node) const {
  const Request& request = *demand_.request;
  int64_t workers = demand_.count;
  for (const auto& [name, amount] : request.scalars.list())
    workers = std::min(workers, nodes_[node].free.get(name) / amount);
  for (int port : request.ports)
    workers = std::min(workers, port != 0 ? 1 : free_ports(node) / std::ssize(request.ports));
  return workers;
}

// An upper bound, which is exact beside at most one UNIQUE or MAX_PER.
int64_t Feasibility::workers_fitting(std::span<const size_t> nodes, bool offered_only) const {
  int64_t least = demand_.count;
  for (const PeerTally& tally : tallies_) {
    std::map<const PeerTally::Group*, int64_t> room;
    for (size_t node : nodes) {
      if (nodes_[node].offered || !offered_only) room[tally.group_of(node)] += workers_fitting(node);
    }
    int64_t sum = 0;
    for (const auto& [group, workers] : room)
      sum += std::min<int64_t>(workers, tally.places_left(*group).value_or(demand_.count));
    least = std::min(least, sum);
  }
  return least;
}

void Feasibility::prefer_roomy_cluster() {
  const auto is_undecided = [](const PeerTally& tally) { return tally.is_undecided(); };
  if (demand_.count == 1 || std::none_of(tallies_.begin(), tallies_.end(), is_undecided)) return;
  std::map<std::vector<const PeerTally::Group*>, std::vector<size_t>> clusters;
  for (size_t node : open_nodes()) {
    std::vector<const PeerTally::Group*> values;
    for (const PeerTally& tally : tallies_) {
      if (tally.is_undecided()) values.push_back(tally.group_of(node));
    }
    clusters[values].push_back(node);
  }
  // A gang gathers where it can be completed. Other work starts where the most of it can start now.
  std::map<std::pair<int64_t, int64_t>, std::vector<size_t>> by_room;
  for (const auto& [values, members] : clusters) {
    std::vector<size_t>& alike =
        by_room[{demand_.rules->gang ? workers_fitting(members, false) : 0, workers_fitting(members, true)}];
    alike.insert(alike.end(), members.begin(), members.end());
  }
  if (by_room.size() < 2) return;
  in_roomy_cluster_.assign(nodes_.size(), false);
  for (size_t node : by_room.rbegin()->second) in_roomy_cluster_[node] = true;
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

Verdict Feasibility::judge_agent(size_t node) const {
  const Node& subject = nodes_[node];
  if (subject.block != Block::kNone)
    return {subject.block == Block::kCordoned ? Test::kCordon : Test::kMaintenance};
  if (subject.remote && !demand_.rules->names_region) return {Test::kRegion};
  if (const size_t failed = failed_filter(node)) return {Test::kFilter, failed - 1};
  return {};
}

Verdict Feasibility::judge_peers(size_t node) const {
  const bool cramped = !in_roomy_cluster_.empty() && !in_roomy_cluster_[node];
  for (size_t i = 0; i < tallies_.size(); ++i) {
    if (!tallies_[i].admits(node) || (cramped && tallies_[i].is_undecided())) return {Test::kCounter, i};
  }
  return {};
}

Verdict Feasibility::judge_claims(size_t node) const {
  const Node& subject = nodes_[node];
  if (!demand_.avoided.empty() && contains(demand_.avoided, subject.agent->id)) return {Test::kAvoided};
  if (subject.earmarked && demand_.yields_earmark) return {Test::kEarmark};
  if (!policy_.cpu_work_on_gpu_agents && subject.total_gpus > 0 && demand_.request->scalars.gpus == 0)
    return {Test::kGpuAgent};
  return {};
}

Verdict Feasibility::judge(size_t node) const {
  Verdict verdict = judge_agent(node);
  if (verdict.passed()) verdict = judge_peers(node);
  if (verdict.passed()) verdict = judge_claims(node);
  return verdict.passed() ? judge_room(node) : verdict;
}

}  // namespace offergate
