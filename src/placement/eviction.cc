#include "offergate/placement/eviction.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <queue>
#include <set>

#include "cheapest_room.h"
#include "feasibility.h"
#include "field_text.h"

namespace offergate {
namespace {

using Standing = Vacancy::Standing;

// Up to this many candidates, and nodes that could take a worker, every set is tried.
constexpr size_t kFewCandidates = 16;
constexpr size_t kFewNodes = 32;
constexpr int64_t kStepsForAllSets = 400'000;

struct Outcome {
  std::vector<size_t> victims;
  std::vector<size_t> places;
  Harm harm;

  bool beats(const Outcome& other) const {
    return places.size() != other.places.size() ? places.size() > other.places.size() : harm < other.harm;
  }
};

// The nodes as they would be if every candidate went. Vacancy keeps track of the ports.
std::vector<Node> emptied(const Contest& contest) {
  std::vector<Node> nodes(contest.nodes.begin(), contest.nodes.end());
  for (const Candidate& candidate : contest.candidates) {
    for (const Footprint& footprint : candidate.footprints)
      nodes[footprint.node].free += footprint.size->scalars;
  }
  return nodes;
}

// The constraints that count a pool's workers, for one trial on some nodes. A member is an index into those.
class Peers {
 public:
  Peers(const Demand& demand, std::span<const Node> all, std::span<const size_t> nodes) {
    if (demand.rules->counters.empty()) return;
    for (size_t node : nodes) nodes_.push_back(all[node]);
    std::vector<size_t> members(nodes.size());
    std::iota(members.begin(), members.end(), 0);
    for (const Constraint& counter : demand.rules->counters) {
      PeerTally& tally = tallies_.emplace_back(counter, nodes_);
      for (const AgentInfo* peer : demand.peers) tally.add(*peer);
      if (tally.lacks_shares()) tally.share_among(members);
    }
  }

  bool admits(size_t member) const {
    return std::all_of(tallies_.begin(), tallies_.end(),
                       [&](const PeerTally& tally) { return tally.admits(member); });
  }
  void add(size_t member) {
    for (PeerTally& tally : tallies_) tally.add(*nodes_[member].agent);
  }
  bool may_even_out() const {
    return std::any_of(tallies_.begin(), tallies_.end(),
                       [](const PeerTally& tally) { return tally.is(Constraint::Operator::kGroupBy); });
  }
  int64_t steps() const { return kStepsPerTally * std::ssize(tallies_) * std::ssize(nodes_); }

 private:
  std::vector<Node> nodes_;
  std::vector<PeerTally> tallies_;
};

class VictimSearch {
 public:
  VictimSearch(const Contest& contest, const PlacementPolicy& policy, int64_t most_steps)
      : contest_(contest),
        policy_(policy),
        most_steps_(most_steps),
        emptied_(emptied(contest)),
        demand_(contest.demand),
        vacancy_(contest),
        rooms_(vacancy_, steps_, most_steps) {
    steps_ += std::ssize(contest.candidates) + std::ssize(emptied_);
  }

  Eviction run() && {
    for (const std::vector<size_t>& nodes : clusters()) {
      if (steps_ > most_steps_ && !best_.places.empty()) break;
      place_one_by_one(nodes);
      if (!best_.victims.empty() || std::ssize(best_.places) < demand_.count) try_all_sets(nodes);
    }
    return {std::move(best_.victims), std::move(best_.places), steps_};
  }

 private:
  const Candidate& candidate(size_t index) const { return contest_.candidates[index]; }

  // The nodes that could take a worker. All workers go into one of the lists, as a CLUSTER requires.
  std::vector<std::vector<size_t>> clusters() {
    std::map<std::vector<std::string>, std::vector<size_t>> by_values;
    const Request portless{demand_.request->scalars};
    Demand demand = demand_;
    demand.request = &portless;
    FilterCache filters(emptied_.size());
    for (size_t node : Feasibility(emptied_, {}, demand, policy_, filters).open_nodes()) {
      std::vector<std::string> values;
      for (const Constraint& counter : demand_.rules->counters) {
        if (counter.op == Constraint::Operator::kCluster)
          values.push_back(field_text(*emptied_[node].agent, counter.field).value_or(""));
      }
      by_values[values].push_back(node);
    }
    std::vector<std::vector<size_t>> lists;
    lists.reserve(by_values.size());
    for (auto& [values, nodes] : by_values) lists.push_back(std::move(nodes));
    return lists;
  }

  void consider(std::vector<size_t> victims, std::vector<size_t> places) {
    const int workers = static_cast<int>(places.size());
    if (workers == 0 || (contest_.is_all_or_none && workers < demand_.count)) return;
    Outcome outcome{std::move(victims), std::move(places)};
    for (size_t victim : outcome.victims) {
      const Standing standing = vacancy_.standing_of(candidate(victim).team, workers);
      if (standing == Standing::kForbidden) return;
      outcome.harm = outcome.harm.with(candidate(victim), standing == Standing::kPastGuarantee);
    }
    if (outcome.beats(best_)) best_ = std::move(outcome);
  }

  // A later worker's victims may have made an earlier one's needless.
  void spare_needless(std::vector<size_t>& victims, std::span<const size_t> places) {
    const std::set<size_t> used(places.begin(), places.end());
    std::stable_sort(victims.begin(), victims.end(), [&](size_t a, size_t b) {
      return Harm().with(candidate(b), false) < Harm().with(candidate(a), false);
    });
    std::erase_if(victims, [&](size_t victim) {
      vacancy_.stop(victim, -1);
      const std::span<const Footprint> footprints = candidate(victim).footprints;
      const bool is_needed =
          !vacancy_.is_within_limits(0) ||
          std::any_of(footprints.begin(), footprints.end(), [&](const Footprint& footprint) {
            return used.contains(footprint.node) && vacancy_.is_short_on(footprint.node);
          });
      if (is_needed) vacancy_.stop(victim);
      return !is_needed;
    });
  }

  // Each node is in the queue with a harm that its room costs at least, so few need a search.
  void place_one_by_one(std::span<const size_t> nodes) {
    Peers peers(demand_, emptied_, nodes);
    steps_ += peers.steps();
    using Entry = std::pair<Harm, size_t>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    const auto enter = [&](size_t member) {
      if (const std::optional<Harm> least = rooms_.least_harm(nodes[member])) queue.emplace(*least, member);
    };
    for (size_t member = 0; member < nodes.size(); ++member) enter(member);
    std::vector<size_t> victims;
    std::vector<size_t> places;
    std::vector<size_t> uneven;  // Ruled out until a worker goes elsewhere.
    while (!queue.empty() && std::ssize(places) < demand_.count &&
           (contest_.is_all_or_none || places.empty() || steps_ < most_steps_)) {
      const size_t member = queue.top().second;
      queue.pop();
      if (!peers.admits(member)) {
        if (peers.may_even_out()) uneven.push_back(member);
        continue;
      }
      const auto room = rooms_.find(nodes[member], static_cast<int>(places.size()) + 1);
      if (!room) continue;
      // Past the limit on steps, any room will do.
      if (!queue.empty() && queue.top().first < room->harm && steps_ < most_steps_) {
        queue.emplace(room->harm, member);
        continue;
      }
      std::set<size_t> changed(uneven.begin(), uneven.end());
      steps_ += std::ssize(uneven);
      uneven.clear();
      changed.insert(member);
      for (size_t victim : room->victims) {
        vacancy_.stop(victims.emplace_back(victim));
        for (const Footprint& footprint : candidate(victim).footprints) {
          const auto found = std::lower_bound(nodes.begin(), nodes.end(), footprint.node);
          if (found != nodes.end() && *found == footprint.node)
            changed.insert(static_cast<size_t>(found - nodes.begin()));
        }
      }
      vacancy_.place(places.emplace_back(nodes[member]));
      peers.add(member);
      for (size_t other : changed) enter(other);
    }
    spare_needless(victims, places);
    consider(victims, places);
    for (size_t victim : victims) vacancy_.stop(victim, -1);
    for (size_t node : places) vacancy_.place(node, -1);
  }

  // As many workers as the room that is vacant now will hold.
  std::vector<size_t> fill(std::span<const size_t> nodes) {
    Peers peers(demand_, emptied_, nodes);
    steps_ += peers.steps();
    std::vector<size_t> places;
    for (size_t before = SIZE_MAX; std::exchange(before, places.size()) != places.size();) {
      for (size_t member = 0; member < nodes.size() && std::ssize(places) < demand_.count; ++member) {
        ++steps_;
        if (!vacancy_.has_room(nodes[member]) || !vacancy_.is_within_limits(1) || !peers.admits(member))
          continue;
        vacancy_.place(places.emplace_back(nodes[member]));
        peers.add(member);
      }
    }
    for (size_t node : places) vacancy_.place(node, -1);
    return places;
  }

  void try_sets(std::span<const size_t> nodes, std::span<const size_t> rest, const Harm& harm,
                std::vector<size_t>& victims, int64_t last_step) {
    if (std::ssize(best_.places) == demand_.count && best_.harm <= harm) return;
    std::vector<size_t> places = fill(nodes);
    const bool all_fit = std::ssize(places) == demand_.count;
    consider(victims, std::move(places));
    for (size_t i = 0; !all_fit && i < rest.size() && steps_ < last_step; ++i) {
      const Candidate& next = candidate(rest[i]);
      vacancy_.stop(victims.emplace_back(rest[i]));
      steps_ += std::ssize(next.footprints);
      const Standing standing = vacancy_.standing_of(next.team, demand_.count);
      if (standing != Standing::kForbidden)
        try_sets(nodes, rest.subspan(i + 1), harm.with(next, standing == Standing::kPastGuarantee), victims,
                 last_step);
      vacancy_.stop(victims.back(), -1);
      victims.pop_back();
    }
  }

  // Workers can share victims, and the cheapest room for the first can be the last room for the second.
  void try_all_sets(std::span<const size_t> nodes) {
    if (demand_.count == 1 || nodes.size() > kFewNodes || steps_ > most_steps_) return;
    std::set<size_t> tenants;
    for (size_t node : nodes)
      tenants.insert(vacancy_.tenants_of(node).begin(), vacancy_.tenants_of(node).end());
    for (const Limit& limit : contest_.limits) {
      for (size_t index = 0; index < limit.relief.size() && tenants.size() <= kFewCandidates; ++index) {
        if (limit.relief[index] > 0) tenants.insert(index);
      }
    }
    if (tenants.size() > kFewCandidates) return;
    std::vector<size_t> victims;
    const Outcome before = best_;
    const int64_t last_step = steps_ + kStepsForAllSets;
    try_sets(nodes, std::vector(tenants.begin(), tenants.end()), {}, victims, last_step);
    // A search that was cut short may have stopped at a set with a needless victim.
    if (steps_ >= last_step) best_ = before;
  }

  const Contest& contest_;
  const PlacementPolicy& policy_;
  const int64_t most_steps_;
  int64_t steps_ = 0;
  const std::vector<Node> emptied_;
  const Demand& demand_;
  Vacancy vacancy_;
  CheapestRoom rooms_;
  Outcome best_;
};

}  // namespace

Eviction choose_victims(const Contest& contest, const PlacementPolicy& policy, int64_t most_steps) {
  return VictimSearch(contest, policy, most_steps).run();
}

}  // namespace offergate
