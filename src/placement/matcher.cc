#include "offergate/placement/matcher.h"

#include <algorithm>
#include <deque>
#include <map>
#include <queue>
#include <set>
#include <unordered_map>
#include <utility>

#include "node_index.h"
#include "shape.h"

namespace offergate {
namespace {

using Obstacles = std::shared_ptr<const std::vector<Obstacle>>;
constexpr size_t kMostScreenings = 128;

class Matcher {
 public:
  Matcher(std::vector<Node> nodes, std::span<const Demand> demands, const PlacementPolicy& policy,
          const DemandHistory& history, const MatchOptions& options)
      : nodes_(std::move(nodes)),
        demands_(demands),
        policy_(policy),
        options_(options),
        ports_(nodes_.size()),
        placed_on_(nodes_.size()),
        shelved_(nodes_.size()),
        filters_(nodes_.size()),
        outlook_(nodes_, demands, policy, history),
        offered_(nodes_, outlook_) {
    for (size_t node = 0; node < nodes_.size(); ++node) shelve(node);
    const auto bound =
        std::ranges::find_if(demands, [](const Demand& demand) { return demand.ledger != nullptr; });
    if (bound != demands.end()) ledger_ = *bound->ledger;
  }

  Match run() && {
    if (options_.shares.empty()) {
      size_t& next = match_.served.prefix;
      while (next < demands_.size() && may_go_on() && serve(next)) ++next;
    } else {
      serve_by_shares();
    }
    if (options_.finds_obstacles) explain_shortfalls();
    return std::move(match_);
  }

 private:
  // One demand's turn.
  struct Turn {
    size_t index;
    const Demand& demand;
    Feasibility feasibility;
    int count;  // Fewer than the demand's where the match is about to end.
    std::vector<size_t> taken;
    std::vector<size_t> fallbacks;
    size_t ledger_mark = 0;
  };

  // The demands of one share. The first may be in the middle of its turn.
  struct Line {
    std::deque<size_t> demands;
    std::optional<Turn> turn;
    Share share;
    int64_t steps = 0;
  };

  int64_t places_left() const { return options_.most_placements - placed_; }
  bool may_go_on() const { return steps_ < options_.most_steps && places_left() > 0; }
  bool explains(const Demand& demand) const { return options_.finds_obstacles && demand.is_explained; }

  // True when its filters pass few agents, and none of those has room. That needs no search.
  bool has_no_candidate(const Demand& demand) {
    const std::vector<uint32_t>* slots =
        demand.verdicts == nullptr ? nullptr : demand.verdicts->few_passing();
    if (slots == nullptr) return false;
    if (by_slot_.empty()) {
      for (const Node& node : nodes_) {
        by_slot_.resize(std::max(by_slot_.size(), node.slot + 1));
        if (node.offered) by_slot_[node.slot] = &node;
      }
    }
    steps_ += std::ssize(*slots);
    return std::none_of(slots->begin(), slots->end(), [&](uint32_t slot) {
      return slot < by_slot_.size() && by_slot_[slot] != nullptr &&
             by_slot_[slot]->free.covers(demand.request->scalars);
    });
  }

  NodeIndex* index_for(size_t node) {
    if (nodes_[node].offered) return &offered_;
    return unoffered_ ? &*unoffered_ : nullptr;
  }

  void shelve(size_t node) {
    NodeIndex* index = index_for(node);
    if (shelved_[node] || index == nullptr || nodes_[node].block != Block::kNone) return;
    index->insert(node);
    shelved_[node] = true;
  }

  void unshelve(size_t node) {
    if (shelved_[node]) index_for(node)->erase(node);
    shelved_[node] = false;
  }

  // Most matches never need this index, and it can be far larger than the offered one.
  NodeIndex& unoffered() {
    if (!unoffered_) {
      unoffered_.emplace(nodes_, outlook_);
      for (size_t node = 0; node < nodes_.size(); ++node) {
        if (!nodes_[node].offered) shelve(node);
      }
    }
    return *unoffered_;
  }

  void take(size_t node, const Request& request) {
    unshelve(node);
    outlook_.remove(node);
    nodes_[node].free -= request.scalars;
    outlook_.add(node);
    ports_[node].count += std::ssize(request.ports);
    for (int port : request.ports) {
      if (port != 0) ports_[node].named.push_back(port);
    }
    ++placed_on_[node];
    shelve(node);
  }

  void give_back(size_t node, const Request& request) {
    unshelve(node);
    outlook_.remove(node);
    nodes_[node].free += request.scalars;
    outlook_.add(node);
    ports_[node].count -= std::ssize(request.ports);
    for (int port : request.ports) std::erase(ports_[node].named, port);
    --placed_on_[node];
    shelve(node);
  }

  void place(Turn& turn, size_t node) {
    take(node, *turn.demand.request);
    if (turn.demand.ledger != nullptr)
      ledger_.value().take(nodes_[node].slot, *turn.demand.request, turn.demand.rank.team);
    turn.feasibility.add_worker(node);
    turn.taken.push_back(node);
    ++placed_;
  }

  void place_by_cost(Turn& turn) {
    const Demand& demand = turn.demand;
    const GpuOutlook::ModelSet& models = outlook_.models_for(*demand.rules);
    std::vector<size_t> set_aside;
    for (int worker = static_cast<int>(turn.taken.size()); worker < turn.count; ++worker) {
      outlook_.retire(demand, 1);
      rejected_.clear();
      const auto choice = offered_.best(demand, models, turn.feasibility, rejected_);
      if (!choice) {
        outlook_.retire(demand, demand.count - worker - 1);
        break;
      }
      const bool may_wait = demand.patient && !demand.rules->gang && choice->cost.is_costly();
      const auto better =
          may_wait ? unoffered().best(demand, models, turn.feasibility, rejected_) : std::nullopt;
      if (better && better->cost.grave_part() < choice->cost.grave_part()) {
        // Booked, so that no other worker waits for the same room.
        take(better->node, *demand.request);
        booked_.emplace_back(better->node, demand.request);
        turn.fallbacks.push_back(choice->node);
        match_.awaited.push_back({turn.index, better->node});
        nodes_[better->node].keep_for(demand.rank.last_alike());
      } else {
        place(turn, choice->node);
      }
      if (worker + 1 == turn.count || !turn.feasibility.verdicts_last()) continue;
      // Otherwise every later worker of a large pool would step over the same nodes again.
      for (size_t node : rejected_) unshelve(node);
      set_aside.insert(set_aside.end(), rejected_.begin(), rejected_.end());
    }
    for (size_t node : set_aside) shelve(node);
  }

  void place_round_robin(Turn& turn) {
    std::unordered_map<std::string_view, int> peers_on;
    for (const AgentInfo* peer : turn.demand.peers) ++peers_on[peer->id];
    for (size_t node : turn.taken) ++peers_on[nodes_[node].agent->id];
    // The pool's workers there, then everyone's in this match, then the order of the agents.
    using Order = std::tuple<int, int, size_t>;
    std::vector<Order> ranks;
    for (size_t node = 0; node < nodes_.size(); ++node) {
      if (!nodes_[node].offered || !nodes_[node].free.covers(turn.demand.request->scalars)) continue;
      const auto peers = peers_on.find(nodes_[node].agent->id);
      ranks.emplace_back(peers == peers_on.end() ? 0 : peers->second, placed_on_[node], node);
    }
    std::priority_queue queue(std::greater<>(), std::move(ranks));
    std::vector<Order> uneven;  // Ruled out until a worker goes elsewhere.
    while (!queue.empty() && std::ssize(turn.taken) < turn.count) {
      const auto [peers, others, node] = queue.top();
      queue.pop();
      const Verdict verdict = turn.feasibility.judge(node);
      if (verdict.passed()) {
        place(turn, node);
        queue.emplace(peers + 1, others + 1, node);
        for (const Order& rank : std::exchange(uneven, {})) queue.push(rank);
      } else if (verdict.test == Test::kCounter && !turn.feasibility.verdicts_last()) {
        uneven.emplace_back(peers, others, node);
      }
    }
  }

  static Obstacles obstacles_of(const Feasibility& feasibility, const Screening& screening) {
    return std::make_shared<const std::vector<Obstacle>>(feasibility.diagnose(screening).obstacles);
  }

  void fail_gang(Turn& turn) {
    Shortfall shortfall{
        .demand = turn.index, .count = turn.demand.count, .room_for = static_cast<int>(turn.taken.size())};
    placed_ -= shortfall.room_for;
    shortfall.agents_with_room = static_cast<int>(std::set(turn.taken.begin(), turn.taken.end()).size());
    if (explains(turn.demand))
      shortfall.obstacles = obstacles_of(turn.feasibility, turn.feasibility.screen());
    if (turn.demand.may_gather && !gathering_ && !turn.taken.empty()) {
      gathering_ = true;
      shortfall.cause = Shortfall::Cause::kGathering;
      for (size_t node : turn.taken) match_.kept.push_back({turn.index, node});
    } else {
      for (size_t node : turn.taken) give_back(node, *turn.demand.request);
      if (ledger_) ledger_->take_back_to(turn.ledger_mark);
    }
    match_.waiting.push_back(std::move(shortfall));
  }

  // A GROUP_BY counts the values with room as it begins. A booking may lapse, so it must not hide one.
  Feasibility feasibility_for(const Demand& demand) {
    const auto counts_values = [](const Constraint& counter) {
      return counter.op == Constraint::Operator::kGroupBy && counter.limit == 0;
    };
    const std::vector<Constraint>& counters = demand.rules->counters;
    const auto lifted = std::span(booked_).first(
        std::any_of(counters.begin(), counters.end(), counts_values) ? booked_.size() : 0);
    for (const auto& [node, request] : lifted) give_back(node, *request);
    Feasibility feasibility(nodes_, ports_, demand, policy_, filters_, ledger_ ? &*ledger_ : nullptr);
    for (const auto& [node, request] : lifted) take(node, *request);
    return feasibility;
  }

  // Work of the same priority may take what a patient worker would fall back on, since sparing that agent for
  // it is the point. Before lower priority gets its turn, each such worker secures a place.
  void secure_fallbacks() {
    for (const auto& [index, workers] : std::exchange(patient_, {})) {
      const Demand& demand = demands_[index];
      Feasibility feasibility = feasibility_for(demand);
      for (int worker = 0; worker < workers; ++worker) {
        rejected_.clear();
        const auto choice = offered_.best(demand, outlook_.models_for(*demand.rules), feasibility, rejected_);
        if (!choice) break;
        take(choice->node, *demand.request);
        feasibility.add_worker(choice->node);
        nodes_[choice->node].keep_for(demand.rank.last_alike());
        match_.kept.push_back({index, choice->node});
      }
      steps_ += feasibility.steps();
    }
  }

  // Null for a demand that is known to find no room, which then waits.
  std::optional<Turn> begin_turn(size_t index) {
    const Demand& demand = demands_[index];
    if (!patient_.empty() && demands_[patient_.back().first].rank.last_alike().precedes(demand.rank))
      secure_fallbacks();
    const bool has_shape = Shape::exists_for(demand);
    // Room only shrinks during a match, so a shape that found none never will.
    if (((has_shape || !explains(demand)) && has_no_candidate(demand)) ||
        (!exhausted_.empty() && has_shape && exhausted_.contains({&demand}))) {
      outlook_.retire(demand, demand.count);
      match_.waiting.push_back({index, demand.count});
      return std::nullopt;
    }
    std::optional<Turn> turn(Turn{index, demand, feasibility_for(demand), 0});
    turn->ledger_mark = ledger_ ? ledger_->mark() : 0;
    turn->feasibility.prefer_roomy_cluster();
    if (!demand.rules->counters.empty())
      steps_ += std::ssize(demand.rules->counters) * kStepsPerTally * std::ssize(nodes_) + std::ssize(nodes_);
    return turn;
  }

  // Tries to place up to `workers` more, or a whole gang.
  void play_turn(Turn& turn, int64_t workers) {
    const Demand& demand = turn.demand;
    const int before = turn.count;
    const int64_t steps_before = before == 0 ? 0 : turn.feasibility.steps();
    turn.count = demand.rules->gang
                     ? demand.count
                     : static_cast<int>(before + std::min<int64_t>(demand.count - before, workers));
    if (demand.rules->strategy == Strategy::kSpread) {
      place_round_robin(turn);
      outlook_.retire(demand, (std::ssize(turn.taken) < turn.count ? demand.count : turn.count) - before);
      steps_ += std::ssize(nodes_);
    } else {
      place_by_cost(turn);
    }
    steps_ += turn.feasibility.steps() - steps_before;
  }

  // False when a limit cut the turn short.
  bool end_turn(Turn& turn) {
    const Demand& demand = turn.demand;
    const size_t index = turn.index;
    const int missing = demand.count - static_cast<int>(turn.taken.size());
    if (missing > 0 && demand.rules->gang) {
      fail_gang(turn);
      return true;
    }
    for (size_t node : turn.taken) match_.placements.push_back({index, node});
    for (size_t node : turn.fallbacks) match_.kept.push_back({index, node});
    if (missing == 0 || std::ssize(turn.taken) == turn.count) return missing == 0;

    Shortfall& shortfall = match_.waiting.emplace_back(Shortfall{index, missing});
    if (!turn.fallbacks.empty()) {
      shortfall.cause = Shortfall::Cause::kPatience;
      patient_.emplace_back(index, missing);
    }
    if (turn.fallbacks.empty() && Shape::exists_for(demand)) {
      exhausted_.emplace(Shape{&demand}, nullptr);
    } else if (explains(demand)) {
      shortfall.obstacles = obstacles_of(turn.feasibility, turn.feasibility.screen());
    }
    return true;
  }

  bool serve(size_t index) {
    std::optional<Turn> turn = begin_turn(index);
    if (!turn) return true;
    play_turn(*turn, places_left());
    return end_turn(*turn);
  }

  // Gives the line's first demand one worker, or its gang. Firm GPUs are bounded by the guarantee, so such a
  // demand gets all at once, as does one that has no rival or has begun to wait for a better agent.
  void serve_next(Line& line, bool has_rival) {
    const size_t index = line.demands.front();
    const Demand& demand = demands_[index];
    const Amounts& each = demand.request->scalars;
    const int64_t steps_before = steps_;
    const int64_t placed_before = placed_;
    if (!line.turn) {
      if (std::optional<Turn> turn = begin_turn(index)) line.turn.emplace(std::move(*turn));
    }
    bool goes_on = false;
    if (line.turn) {
      Turn& turn = *line.turn;
      play_turn(turn, has_rival && (demand.rank.preemptible || each.gpus == 0) ? 1 : places_left());
      if (!turn.fallbacks.empty() && turn.count < demand.count) play_turn(turn, places_left());
      goes_on = std::ssize(turn.taken) == turn.count && turn.count < demand.count;
      if (!goes_on) end_turn(turn);
    }
    line.steps += steps_ - steps_before;
    line.share.gpus += (placed_ - placed_before) * each.gpus;
    line.share.cpus += (placed_ - placed_before) * each.cpus;
    if (goes_on) return;
    line.turn.reset();
    line.demands.pop_front();
    match_.served.later[index] = true;
  }

  // Work with GPUs goes by the GPUs that its share holds, and before work without, which goes by the CPUs.
  void take_turns(std::vector<Line>& lines, bool preemptible, const std::set<uint32_t>& cut_teams) {
    std::set<std::tuple<bool, double, size_t>> order;  // With the first demand of each line.
    const auto enter = [&](const Line& line) {
      if (line.demands.empty() || line.steps >= options_.most_steps / std::ssize(lines)) return;
      const Demand& first = demands_[line.demands.front()];
      if (first.rank.preemptible != preemptible || cut_teams.contains(first.rank.team)) return;
      const bool has_gpus = first.request->scalars.gpus > 0;
      order.emplace(!has_gpus, from_milli(has_gpus ? line.share.gpus : line.share.cpus) / line.share.weight,
                    line.demands.front());
    };
    for (const Line& line : lines) enter(line);
    while (!order.empty() && places_left() > 0) {
      Line& line = lines[demands_[std::get<2>(order.extract(order.begin()).value())].share];
      serve_next(line, !order.empty());
      enter(line);
    }
  }

  void serve_by_shares() {
    std::vector<Line> lines(options_.shares.size());
    for (size_t share = 0; share < lines.size(); ++share) lines[share].share = options_.shares[share];
    for (size_t index = 0; index < demands_.size(); ++index)
      lines.at(demands_[index].share).demands.push_back(index);
    std::vector<bool>& is_served = match_.served.later = std::vector<bool>(demands_.size());
    take_turns(lines, false, {});
    // A team's preemptible work does not pass its firm work that has yet to get its turn.
    std::set<uint32_t> cut_teams;
    for (const Line& line : lines) {
      if (!line.demands.empty() && !demands_[line.demands.front()].rank.preemptible)
        cut_teams.insert(demands_[line.demands.front()].rank.team);
    }
    take_turns(lines, true, cut_teams);
    for (Line& line : lines) {
      if (line.turn) end_turn(*line.turn);
    }
    match_.served.prefix =
        static_cast<size_t>(std::find(is_served.begin(), is_served.end(), false) - is_served.begin());
    const auto by_demand = [](const auto& a, const auto& b) { return a.demand < b.demand; };
    std::stable_sort(match_.placements.begin(), match_.placements.end(), by_demand);
    std::stable_sort(match_.waiting.begin(), match_.waiting.end(), by_demand);
  }

  // Once for each shape, against what is left at the end. Shapes past the limit on steps stay unexplained.
  void explain_shortfalls() {
    const bool goes_by_size = ledger_ || std::ranges::any_of(nodes_, [](const Node& node) {
                                return node.capacity != nullptr || node.keeps != nullptr;
                              });
    std::map<std::tuple<std::string_view, uint32_t, Rank, Milli, std::string_view>, Screening> screenings;
    for (Shortfall& shortfall : match_.waiting) {
      const Demand& demand = demands_[shortfall.demand];
      if (shortfall.obstacles || !demand.is_explained) continue;
      Obstacles& known = exhausted_[{&demand}];
      if (!known && steps_ < options_.most_steps) {
        if (goes_by_size || screenings.size() == kMostScreenings) screenings.clear();
        const Feasibility feasibility(nodes_, ports_, demand, policy_, filters_,
                                      ledger_ ? &*ledger_ : nullptr);
        const auto [entry, added] =
            screenings.try_emplace({demand.rules->filter_key, demand.rank.team, demand.rank.last_alike(),
                                    demand.request->scalars.gpus, demand.holder});
        if (added) entry->second = feasibility.screen();
        steps_ += std::ssize(nodes_);
        known = obstacles_of(feasibility, entry->second);
      }
      shortfall.obstacles = known;
    }
  }

  std::vector<Node> nodes_;
  std::span<const Demand> demands_;
  const PlacementPolicy& policy_;
  const MatchOptions& options_;
  int64_t steps_ = 0;
  int64_t placed_ = 0;
  std::vector<const Node*> by_slot_;
  std::vector<PortUse> ports_;
  std::vector<int> placed_on_;
  std::vector<bool> shelved_;
  FilterCache filters_;
  GpuOutlook outlook_;
  NodeIndex offered_;
  std::optional<NodeIndex> unoffered_;
  std::unordered_map<Shape, Obstacles, ShapeHash> exhausted_;
  std::vector<std::pair<size_t, const Request*>> booked_;  // Room that patient workers wait for.
  std::vector<std::pair<size_t, int>> patient_;  // Demands with so many workers that have no place secured.
  std::vector<size_t> rejected_;
  std::optional<GuaranteeLedger> ledger_;
  bool gathering_ = false;
  Match match_;
};

}  // namespace

Match match(std::vector<Node> nodes, std::span<const Demand> demands, const PlacementPolicy& policy,
            const DemandHistory& history, const MatchOptions& options) {
  return Matcher(std::move(nodes), demands, policy, history, options).run();
}

Match match(std::vector<Node> nodes, std::span<const Demand> demands, const PlacementPolicy& policy,
            const DemandHistory& history, bool with_reasons) {
  Match result =
      match(std::move(nodes), demands, policy, history, MatchOptions{.finds_obstacles = with_reasons});
  for (Shortfall& shortfall : result.waiting) {
    if (!shortfall.obstacles) continue;
    const Demand& demand = demands[shortfall.demand];
    shortfall.reasons = std::make_shared<const std::vector<Reason>>(
        demand.rules->gang ? describe_gang(*shortfall.obstacles, *demand.request, *demand.rules, demand.count,
                                           shortfall.room_for, shortfall.agents_with_room)
                           : describe(*shortfall.obstacles, *demand.request, *demand.rules));
  }
  return result;
}

}  // namespace offergate
