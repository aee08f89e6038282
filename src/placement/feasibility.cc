#include "feasibility.h"

#include <algorithm>
#include <map>

#include "offergate/base/text.h"

namespace offergate {
namespace {

using Operator = Constraint::Operator;
constexpr size_t kMostCachedFilterSets = 256;

Verdict judge_scalars(const Amounts& room, const Amounts& wanted) {
  if (room.gpus < wanted.gpus) return {Test::kGpus};
  if (room.cpus < wanted.cpus) return {Test::kCpus};
  if (room.mem < wanted.mem) return {Test::kMem};
  if (room.disk < wanted.disk) return {Test::kDisk};
  for (size_t i = 0; i < wanted.custom.size(); ++i) {
    if (room.get(wanted.custom[i].first) < wanted.custom[i].second) return {Test::kCustom, i};
  }
  return {};
}

Verdict judge_ports(const Ranges& room, const PortUse& promised, const std::vector<int>& wanted) {
  if (room.count() - promised.count < std::ssize(wanted)) return {Test::kPortCount};
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i] == 0) continue;
    if (!room.contains(wanted[i]) || std::count(promised.named.begin(), promised.named.end(), wanted[i]) > 0)
      return {Test::kNamedPort, i};
  }
  return {};
}

const PortUse kNoPortsPromised;

}  // namespace

std::vector<uint8_t>* FilterCache::slot(const Rules& rules) {
  if (rules.filters.empty()) return nullptr;
  if (const auto found = verdicts_.find(rules.filter_key); found != verdicts_.end()) return &found->second;
  if (verdicts_.size() >= kMostCachedFilterSets || rules.filters.size() > 200) return nullptr;
  return &verdicts_.try_emplace(rules.filter_key, nodes_).first->second;
}

Feasibility::Feasibility(std::span<const Node> nodes, std::span<const PortUse> ports, const Demand& demand,
                         const PlacementPolicy& policy, FilterCache& cache, const GuaranteeLedger* ledger)
    : nodes_(nodes),
      ports_(ports),
      demand_(demand),
      policy_(policy),
      ledger_(demand.ledger != nullptr && ledger != nullptr ? ledger : demand.ledger),
      filter_verdicts_(demand.verdicts != nullptr ? nullptr : cache.slot(*demand.rules)) {
  for (const Constraint& counter : demand.rules->counters) tallies_.emplace_back(counter, nodes);
  for (const AgentInfo* peer : demand.peers) add_peer(*peer);
  for (PeerTally& tally : tallies_) {
    if (tally.lacks_shares()) tally.share_among(open_nodes());
  }
}

std::vector<size_t> Feasibility::open_nodes() const {
  std::vector<size_t> open;
  for (size_t node = 0; node < nodes_.size(); ++node) {
    const auto lets_in = [&](const PeerTally& tally) {
      return tally.is(Operator::kGroupBy) ? tally.group_of(node) != nullptr : tally.admits(node);
    };
    if (judge_room(node).passed() && judge_agent(node).passed() && judge_block(node).passed() &&
        judge_claims(node).passed() && std::all_of(tallies_.begin(), tallies_.end(), lets_in))
      open.push_back(node);
  }
  return open;
}

void Feasibility::add_peer(const AgentInfo& agent) {
  for (PeerTally& tally : tallies_) tally.add(agent);
  in_roomy_cluster_.clear();
}

void Feasibility::add_worker(size_t node) {
  add_peer(*nodes_[node].agent);
  if (nodes_[node].keeps != nullptr) ++placed_on_held_[node];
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

Verdict Feasibility::judge_filters(size_t node) const {
  const Rules& rules = *demand_.rules;
  if (rules.filters.empty()) return {};
  size_t failed = 0;
  if (demand_.verdicts != nullptr) {
    if (nodes_[node].slot >= demand_.verdicts->judged()) return {Test::kUnscreened};
    failed = demand_.verdicts->failed_filter(nodes_[node].slot);
  } else if (filter_verdicts_ != nullptr && (*filter_verdicts_)[node] != 0) {
    failed = (*filter_verdicts_)[node] - 1U;
  } else {
    const Constraint* filter = rules.failed_filter(*nodes_[node].agent);
    failed = filter == nullptr ? 0 : static_cast<size_t>(filter - rules.filters.data()) + 1;
    if (filter_verdicts_ != nullptr) (*filter_verdicts_)[node] = static_cast<uint8_t>(failed + 1);
  }
  return failed == 0 ? Verdict{} : Verdict{Test::kFilter, failed - 1};
}

int64_t Feasibility::free_ports(size_t node) const {
  return nodes_[node].ports->count() - (ports_.empty() ? 0 : ports_[node].count);
}

Verdict Feasibility::judge_room(size_t node) const {
  const Request& request = *demand_.request;
  const Verdict verdict = judge_scalars(nodes_[node].free, request.scalars);
  if (!verdict.passed() || request.ports.empty()) return verdict;
  return judge_ports(*nodes_[node].ports, ports_.empty() ? kNoPortsPromised : ports_[node], request.ports);
}

Verdict Feasibility::judge_size(size_t node) const {
  const Aggregate* capacity = nodes_[node].capacity;
  if (capacity == nullptr) return {};
  const Request& request = *demand_.request;
  const Verdict verdict = judge_scalars(capacity->scalars(), request.scalars);
  if (!verdict.passed() || request.ports.empty()) return verdict;
  return judge_ports(capacity->ports(), kNoPortsPromised, request.ports);
}

Verdict Feasibility::judge_agent(size_t node) const {
  const Node& subject = nodes_[node];
  if (subject.remote && !demand_.rules->names_region) return {Test::kRegion};
  if (const Verdict verdict = judge_filters(node); !verdict.passed()) return verdict;
  if (!policy_.cpu_work_on_gpu_agents && subject.total_gpus > 0 && demand_.request->scalars.gpus == 0)
    return {Test::kGpuAgent};
  return {};
}

Verdict Feasibility::judge_block(size_t node) const {
  switch (nodes_[node].block) {
    case Block::kCordoned: return {Test::kCordon};
    case Block::kMaintenance: return {Test::kMaintenance};
    case Block::kDeactivated: return {Test::kDeactivated};
    case Block::kDrained: return {Test::kDrained};
    case Block::kNone: break;
  }
  return {};
}

Verdict Feasibility::judge_peers(size_t node) const {
  const bool cramped = !in_roomy_cluster_.empty() && !in_roomy_cluster_[node];
  for (size_t i = 0; i < tallies_.size(); ++i) {
    if (!tallies_[i].admits(node) || (cramped && tallies_[i].is_undecided())) return {Test::kCounter, i};
  }
  return {};
}

// Whether what is kept there for the demand itself holds one more of its workers.
bool Feasibility::has_own_room(size_t node) const {
  if (demand_.holder.empty()) return false;
  Amounts own;
  for (const Keep& keep : *nodes_[node].keeps) {
    if (keep.holder == demand_.holder && keep.amounts) own += keep.amounts->scalars;
  }
  const auto placed = placed_on_held_.find(node);
  if (placed != placed_on_held_.end()) own -= demand_.request->scalars.times(placed->second);
  return own.covers(demand_.request->scalars);
}

// Other work may have what is free beyond the amounts that are kept.
Verdict Feasibility::judge_keeps(size_t node) const {
  const Request& request = *demand_.request;
  Amounts kept;
  int64_t ports = 0;
  Verdict verdict;
  for (const Keep& keep : *nodes_[node].keeps) {
    if (!keep.binds(demand_)) continue;
    verdict = {keep.is_exclusive()                 ? Test::kHeld
               : keep.kind == Keep::Kind::kEarmark ? Test::kEarmark
                                                   : Test::kReserved};
    if (!keep.amounts) return verdict;
    // Which number "any port" gets is settled only at the launch.
    if (!request.ports.empty() &&
        std::ranges::any_of(keep.amounts->ports, [](int port) { return port != 0; }))
      return verdict;
    kept += keep.amounts->scalars;
    ports += std::ssize(keep.amounts->ports);
  }
  const auto lacks = [](Milli free, Milli reserved, Milli wanted) {
    return reserved > 0 && wanted > 0 && free - reserved < wanted;
  };
  const bool is_short =
      lacks(free_ports(node), ports, std::ssize(request.ports)) ||
      std::ranges::any_of(request.scalars.list(), [&](const auto& wanted) {
        return lacks(nodes_[node].free.get(wanted.first), kept.get(wanted.first), wanted.second);
      });
  return is_short ? verdict : Verdict{};
}

Verdict Feasibility::judge_claims(size_t node) const {
  const Node& subject = nodes_[node];
  if (!demand_.avoided.empty() && contains(demand_.avoided, subject.agent->id)) return {Test::kAvoided};
  if (subject.keeps != nullptr) {
    if (has_own_room(node)) return {};
    if (const Verdict verdict = judge_keeps(node); !verdict.passed()) return verdict;
  }
  if (subject.kept_for && subject.kept_for->precedes(demand_.rank)) return {Test::kReserved};
  const bool costs_too_much = ledger_ != nullptr && subject.free.covers(demand_.request->scalars) &&
                              !ledger_->allows(subject.slot, *demand_.request, demand_.rank.team);
  return costs_too_much ? Verdict{Test::kGuarantees} : Verdict{};
}

Verdict Feasibility::judge(size_t node) const {
  ++steps_;
  Verdict verdict = judge_agent(node);
  if (verdict.passed()) verdict = judge_block(node);
  if (verdict.passed()) verdict = judge_peers(node);
  if (verdict.passed()) verdict = judge_claims(node);
  return verdict.passed() ? judge_room(node) : verdict;
}

}  // namespace offergate
