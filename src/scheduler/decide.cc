#include <algorithm>
#include <set>

#include "decide_parts.h"
#include "empty_cluster.h"

namespace offergate {
namespace {

// Each of these keeps a live round to some 20 ms. The next round goes on where it stopped.
constexpr MatchOptions kLiveRound{.most_placements = 1000, .most_steps = 500'000};
constexpr int kMostMatchesPerRound = 3;
constexpr int64_t kStepsForClaims = 300'000;
// Their victims are stopped and stored in the same round.
constexpr int kMostClaimedPerRound = 250;
// A few seconds.
constexpr MatchOptions kPlan{.finds_obstacles = true, .most_steps = 200'000'000};

std::vector<Demand> allowed_demands(const Snapshot& snapshot, const Allowance& allowance) {
  std::vector<Demand> demands;
  demands.reserve(snapshot.queue.size());
  for (const Work& work : snapshot.queue)
    demands.emplace_back(demand_of(work, snapshot.allowances)).count =
        allowance.grant(work, work.count).workers;
  return demands;
}

// Firm work has a share for each team, and preemptible work one for each owner. There are none where nobody
// has anybody to share with.
std::vector<Share> assign_shares(const Snapshot& snapshot, std::span<Demand> demands) {
  const Allowances& allowances = snapshot.allowances;
  std::vector<Share> shares;
  std::map<std::pair<bool, std::string_view>, size_t> numbers;
  std::set<uint32_t> teams;
  std::set<size_t> borrowers;
  for (size_t work = 0; work < demands.size(); ++work) {
    const Rank& rank = demands[work].rank;
    const std::string_view owner =
        rank.preemptible || rank.team != 0 ? std::string_view(snapshot.queue[work].owner) : "";
    const auto [entry, is_new] = numbers.try_emplace({rank.preemptible, owner}, shares.size());
    if (is_new) {
      const Team* team = find_team(*allowances.teams, owner);
      Share& share = shares.emplace_back(Share{-allowances.guarantee_left(owner, rank.preemptible),
                                               allowances.account_of(owner).launched.cpus,
                                               team == nullptr ? 1 : team->weight});
      for (auto other = allowances.accounts.begin();
           owner.empty() && !rank.preemptible && other != allowances.accounts.end(); ++other)
        share.cpus += other->first.empty() || allowances.teams->contains(other->first)
                          ? 0
                          : other->second.launched.cpus;
    }
    demands[work].share = entry->second;
    teams.insert(rank.team);
    if (rank.preemptible && demands[work].count > 0) borrowers.insert(entry->second);
  }
  if (borrowers.size() < 2) return teams.size() < 2 ? std::vector<Share>() : shares;
  // While one waited for a better agent, the others would take its share.
  for (Demand& demand : demands) demand.patient &= !demand.rank.preemptible;
  return shares;
}

Match match_on(const Snapshot& snapshot, std::span<Demand> demands, MatchOptions options) {
  if (demands.empty()) return {};
  const std::vector<Share> shares = assign_shares(snapshot, demands);
  options.shares = shares;
  return match(snapshot.agents.nodes, demands, snapshot.settings.placement, snapshot.history, options);
}

// Calls `visit(work, placements)` for each entry of the queue that has placements, until it returns false.
template <typename Visit>
void each_placed(std::span<const Placement> placements, const Visit& visit) {
  while (!placements.empty()) {
    const size_t work = placements.front().demand;
    const auto end = std::find_if(placements.begin(), placements.end(),
                                  [&](const Placement& next) { return next.demand != work; });
    if (!visit(work, std::span(placements.begin(), end))) return;
    placements = {end, placements.end()};
  }
}

// A gang is tested against the whole cluster only when it is about to hold offers.
Match match_live(const Snapshot& snapshot, std::vector<Demand>& demands, Decision& decision) {
  for (int tries = 1;; ++tries) {
    Match result = match_on(snapshot, demands, kLiveRound);
    const auto gang = std::find_if(
        result.waiting.begin(), result.waiting.end(),
        [](const Shortfall& shortfall) { return shortfall.cause == Shortfall::Cause::kGathering; });
    if (gang == result.waiting.end() || !snapshot.is_capacity || tries == kMostMatchesPerRound) return result;
    const Work& work = snapshot.queue[gang->demand];
    if (find_reservation(snapshot.reservations, Purpose::kGang, work.pool()) != nullptr ||
        room_when_empty(snapshot.agents, work, snapshot.settings.placement, Closed::kLeftOut) == work.count)
      return result;
    demands[gang->demand].may_gather = false;
    decision.rests.push_back({gang->demand, Purpose::kGang, hopeless_rest(snapshot.now)});
  }
}

// The first offers after a quiet spell can come before the view that shows better agents.
std::optional<Time> view_awaited_until(const Snapshot& snapshot, std::span<const Demand> demands,
                                       const Match& result) {
  Time until = snapshot.live.view_awaited_until;
  const auto is_costly = [&](const Placement& placement) {
    const Demand& demand = demands[placement.demand];
    const Node& node = snapshot.agents.nodes[placement.node];
    const Milli gpus = demand.request->scalars.gpus;
    return demand.patient && demand.rules->strategy == Strategy::kGpuAware && !demand.rules->gang &&
           gpus < node.total_gpus && (gpus == 0 || node.free.gpus == node.total_gpus);
  };
  if (snapshot.now >= until || std::none_of(result.placements.begin(), result.placements.end(), is_costly))
    return std::nullopt;
  for (const HeldOffers* offers : snapshot.agents.offers) {
    if (offers != nullptr)
      until = std::min(until, offers->since + std::min(snapshot.settings.hold, snapshot.settings.patience));
  }
  return snapshot.now < until ? std::optional(until) : std::nullopt;
}

Decision decide_launches(const Snapshot& snapshot) {
  // What is offered is within the quota, whatever its last reading says.
  Allowance allowance(snapshot, false);
  std::vector<Demand> demands = allowed_demands(snapshot, allowance);
  for (size_t work = 0; work < demands.size(); ++work) {
    demands[work].patient = is_patient(snapshot, work);
    demands[work].may_gather = may_gather(snapshot, work);
  }
  Decision decision;
  Match result = match_live(snapshot, demands, decision);
  if (const std::optional<Time> until = view_awaited_until(snapshot, demands, result))
    return {.awaits_view = true, .wake_at = *until};

  decision.served = result.served;
  each_placed(result.placements, [&](size_t index, std::span<const Placement> placements) {
    const Work& work = snapshot.queue[index];
    const int workers = static_cast<int>(placements.size());
    // Earlier work has used up the allowance, and later work may want the room that this would have had.
    if (allowance.grant(work, workers).workers < workers) {
      decision.served = {std::min(decision.served.prefix, index)};
      decision.begins_again = true;
      return false;
    }
    allowance.take(work, workers);
    decision.placements.insert(decision.placements.end(), placements.begin(), placements.end());
    return true;
  });
  // Work that may no longer launch lets go of the offers that it has gathered.
  for (size_t work = 0; work < demands.size(); ++work) {
    if (demands[work].count == 0 && demands[work].rules->gang &&
        find_reservation(snapshot.reservations, Purpose::kGang, snapshot.queue[work].pool()) != nullptr)
      result.waiting.push_back({work});
  }
  std::erase_if(result.waiting,
                [&](const Shortfall& shortfall) { return !decision.served.has(shortfall.demand); });
  reserve_for_waits(snapshot, result, decision);
  answer_offers(snapshot, result, decision);
  return decision;
}

// Room that a demand may not use after all, as earlier ones have used up its allowance, goes to later ones.
Match match_within_allowance(const Snapshot& snapshot, std::vector<Demand>& demands) {
  for (int tries = 1;; ++tries) {
    Match result = match_on(snapshot, demands, kPlan);
    Allowance allowance(snapshot, true);
    bool is_cut = false;
    each_placed(result.placements, [&](size_t work, std::span<const Placement> placements) {
      const int granted = allowance.grant(snapshot.queue[work], static_cast<int>(placements.size())).workers;
      allowance.take(snapshot.queue[work], granted);
      if (granted < std::ssize(placements)) std::tie(demands[work].count, is_cut) = std::pair(granted, true);
      return true;
    });
    if (!is_cut || result.waiting.empty() || tries == kMostMatchesPerRound) return result;
  }
}

Decision decide_plan(const Snapshot& snapshot) {
  Allowance allowance(snapshot, true);
  std::vector<Demand> demands = allowed_demands(snapshot, allowance);
  // Being too large for any agent comes before any quota.
  for (Demand& demand : demands) {
    if (demand.count == 0 && !demand.rules->gang && demand.is_explained) demand.count = 1;
  }
  Match result = match_within_allowance(snapshot, demands);
  Decision decision{.served = result.served};
  std::vector<int> placed(snapshot.queue.size());
  each_placed(result.placements, [&](size_t work, std::span<const Placement> placements) {
    placed[work] = allowance.grant(snapshot.queue[work], static_cast<int>(placements.size())).workers;
    allowance.take(snapshot.queue[work], placed[work]);
    decision.placements.insert(decision.placements.end(), placements.begin(),
                               placements.begin() + placed[work]);
    return true;
  });
  auto next = result.waiting.begin();
  for (size_t work = 0; work < decision.served.prefix; ++work) {
    Shortfall shortfall =
        next != result.waiting.end() && next->demand == work ? std::move(*next++) : Shortfall{work};
    const bool lacks_room = shortfall.count > 0;
    shortfall.count = snapshot.queue[work].count - placed[work];
    if (shortfall.count == 0 || !snapshot.queue[work].is_explained) continue;
    if (lacks_room && !shortfall.obstacles) {
      decision.served = {work};
    } else {
      decision.waits.push_back(cause_of(snapshot, shortfall, allowance));
    }
  }
  return decision;
}

Decision decide_reasons(const Snapshot& snapshot) {
  Decision decision{.served = {snapshot.queue.size()}};
  for (size_t work = 0; work < snapshot.queue.size(); ++work)
    decision.waits.push_back(cause_alone(snapshot, work));
  return decision;
}

}  // namespace

Decision decide(Question question, const Snapshot& snapshot) {
  switch (question) {
    case Question::kLaunch: return decide_launches(snapshot);
    case Question::kPlan: return decide_plan(snapshot);
    case Question::kReasons: return decide_reasons(snapshot);
    case Question::kClaim: return decide_claims(snapshot, kStepsForClaims, kMostClaimedPerRound);
    case Question::kPlanClaims: return decide_claims(snapshot, kPlan.most_steps, INT32_MAX);
    case Question::kReview: break;
  }
  return review_waits(snapshot);
}

}  // namespace offergate
