#include <algorithm>
#include <set>

#include "decide_parts.h"
#include "empty_cluster.h"

// When a pool gets a reservation, and on which agents. reservation.h says what follows from one.
namespace offergate {
namespace {

// Each try takes a pass over all agents, so work for which none can be kept is not tried often.
constexpr Duration kStarvationRetryAfter = 30s;
constexpr size_t kMostStarving = 64;  // Of one team.
constexpr int kMostStarvationDoublings = 4;
constexpr Duration kHopelessRest = 10min;
constexpr int64_t kStepsPerReview = 300'000;
// What it takes to set a match up, for each node.
constexpr int64_t kStepsPerMatch = 10;

const Rest& rest_of(const Snapshot& snapshot, size_t work, Purpose purpose) {
  return (*snapshot.live.rests[work])[purpose];
}

Reservation reservation_for(const Snapshot& snapshot, const Work& work, Purpose purpose, Duration lasts,
                            const std::set<std::string>& agents) {
  const Reservation* own = find_reservation(snapshot.reservations, purpose, work.pool());
  Rank rank = work.rank;
  rank.guaranteed = snapshot.allowances.is_guaranteed(work);
  return {work.pool(),
          purpose,
          snapshot.agents.role,
          rank,
          {agents.begin(), agents.end()},
          own != nullptr ? own->since : snapshot.now,
          own != nullptr ? own->until : snapshot.now + lasts};
}

// The agents as they would be if all work that we know of left them.
NodeList emptied_for_review(const Snapshot& snapshot) {
  NodeList list(snapshot.agents.role);
  for (size_t node = 0; node < snapshot.agents.nodes.size(); ++node) {
    const AgentRow& row = *snapshot.agents.rows[node];
    Node& emptied = list.add(row, row.total ? *row.total : *row.free);
    if (!row.total) emptied.free += snapshot.live.used_by_us[node];
    const std::vector<Keep>* keeps = snapshot.agents.nodes[node].keeps;
    for (size_t i = 0; keeps != nullptr && i < keeps->size(); ++i) {
      if ((*keeps)[i].kind == Keep::Kind::kEarmark) list.keep(node, {Keep::Kind::kEarmark, (*keeps)[i].rank});
    }
  }
  // The work that a reservation has kept off an agent gets its turn there before the next one. A guarantee of
  // another team does not wait for that.
  for (const auto& [agent_id, letting_go] : *snapshot.live.agents_let_go) {
    const std::optional<size_t> node = list.find(agent_id);
    if (node && snapshot.now - letting_go.time < snapshot.settings.starvation_after)
      list.keep(*node, {Keep::Kind::kEarmark, {.priority = INT32_MAX, .team = letting_go.team}});
  }
  return list;
}

// The agents that are nearest to having room, as many as the work needs, with its workers on each. None if
// even all would not do.
std::map<size_t, int> nearest_to_room(const Snapshot& snapshot, size_t index, const NodeList& emptied,
                                      int64_t& steps) {
  const Work& work = snapshot.queue[index];
  const Demand demand = demand_of(work, snapshot.allowances);
  std::vector<size_t> fitting = diagnose(emptied.nodes, demand, snapshot.settings.placement).fitting;
  steps += std::ssize(emptied.nodes);
  const Amounts& wanted = work.request().scalars;
  const std::string& failed_last = rest_of(snapshot, index, Purpose::kStarvation).last_agent;
  std::vector<std::tuple<bool, Milli, Milli, Milli, size_t>> ranked;
  for (size_t node : fitting) {
    const Amounts& free = snapshot.agents.nodes[node].free;
    ranked.emplace_back(
        emptied.nodes[node].agent->id == failed_last, std::max<Milli>(0, wanted.gpus - free.gpus),
        std::max<Milli>(0, wanted.cpus - free.cpus), std::max<Milli>(0, wanted.mem - free.mem), node);
  }
  if (ranked.empty()) return {};
  steps += std::ssize(ranked);
  if (!demand.rules->gang) return {{std::get<4>(*std::min_element(ranked.begin(), ranked.end())), 1}};
  std::sort(ranked.begin(), ranked.end());
  std::vector<Node> nearest;
  while (nearest.size() < ranked.size()) {
    for (const size_t more = std::min(ranked.size(), 2 * nearest.size() + 1); nearest.size() < more;)
      nearest.push_back(emptied.nodes[std::get<4>(ranked[nearest.size()])]);
    steps += kStepsPerMatch * std::ssize(nearest);
    std::map<size_t, int> nodes;
    for (const Placement& placement :
         match(nearest, {&demand, 1}, snapshot.settings.placement, {}, false).placements)
      ++nodes[std::get<4>(ranked[placement.node])];
    if (!nodes.empty()) return nodes;
  }
  return {};
}

// Where the master hides its capacity, an agent's size is a guess, which a later offer may correct.
bool has_proved_too_small(const Snapshot& snapshot, const Work& work, const std::string& agent_id) {
  const std::optional<size_t> node = snapshot.agents.find(agent_id);
  if (!node) return false;
  const AgentRow& row = *snapshot.agents.rows[*node];
  if (row.total || row.last_offer_at <= row.last_end_at) return false;
  Amounts size = snapshot.agents.nodes[*node].free;
  size += snapshot.live.used_by_us[*node];
  return !size.covers(work.request().scalars);
}

// Keeps agents for work that has waited too long, so that smaller work cannot starve it.
size_t reserve_for_starving(const Snapshot& snapshot, Decision& decision) {
  const SchedulerSettings& settings = snapshot.settings;
  std::optional<NodeList> emptied;
  std::map<uint32_t, size_t> reserved;  // By team.
  for (const auto& [key, reservation] : snapshot.reservations)
    reserved[reservation.rank.team] += key.first == Purpose::kStarvation ? 1 : 0;
  std::vector<const Work*> holders;
  // A team's earmarks together stay within what it may launch.
  Allowance allowance(snapshot, true);
  const auto hold = [&](const Work& work) {
    holders.push_back(&work);
    if (work.rank.team != 0) allowance.take(work, work.compiled->rules.gang ? work.count : 1);
  };
  int64_t steps = 0;
  for (size_t index = 0; index < snapshot.queue.size(); ++index) {
    const Work& work = snapshot.queue[index];
    Rest rest = rest_of(snapshot, index, Purpose::kStarvation);
    if (const Reservation* own = find_reservation(snapshot.reservations, Purpose::kStarvation, work.pool())) {
      const auto is_useless = [&](const std::string& id) { return has_proved_too_small(snapshot, work, id); };
      // Its team may have used up its allowance since, and must not keep others out with it.
      const bool is_allowed = work.rank.team == 0 || allowance.grant(work, work.count).workers > 0;
      if (!is_allowed || std::any_of(own->agents.begin(), own->agents.end(), is_useless)) {
        decision.rests.push_back({index, Purpose::kStarvation, rest});
      } else {
        hold(work);
      }
      continue;
    }
    if (snapshot.now - work.waiting_since < settings.starvation_after || snapshot.now < rest.until) continue;
    if (steps >= kStepsPerReview) return index;
    // Equal work queues behind the first, or a hundred such pools would close a hundred agents.
    const bool follows_equal = std::ranges::any_of(holders, [&](const Work* holder) {
      return holder->rank.team == work.rank.team && holder->request() == work.request() &&
             holder->compiled->rules.filter_key == work.compiled->rules.filter_key;
    });
    std::map<size_t, int> nodes;
    if (!follows_equal && work.claimed == 0 && reserved[work.rank.team] < kMostStarving &&
        allowance.grant(work, work.count).workers > 0) {
      if (!emptied) emptied = emptied_for_review(snapshot);
      nodes = nearest_to_room(snapshot, index, *emptied, steps);
    }
    if (nodes.empty()) {
      rest.until = snapshot.now + std::min(kStarvationRetryAfter, settings.starvation_after);
      decision.rests.push_back({index, Purpose::kStarvation, rest});
      continue;
    }
    // Each try lasts longer than the last, so that in the end it outlasts the work that is in the way.
    const Duration lasts = 2 * std::max<Duration>(settings.starvation_after, 5s) *
                           (1 << std::min(rest.lapses, kMostStarvationDoublings));
    Reservation& earmark =
        decision.reservations.emplace_back(reservation_for(snapshot, work, Purpose::kStarvation, lasts, {}));
    for (const auto& [node, workers] : nodes) {
      earmark.agents.push_back(emptied->nodes[node].agent->id);
      earmark.amounts.push_back(work.request().times(workers));
      emptied->keep(node, {Keep::Kind::kEarmark, earmark.rank});
    }
    hold(work);
    ++reserved[work.rank.team];
  }
  return snapshot.queue.size();
}

// Room comes free an agent at a time, and a resting gang declines each. Once there is enough, it asks again.
void review_gangs(const Snapshot& snapshot, Decision& decision) {
  const Allowance allowance(snapshot, true);
  const auto is_allowed = [&](const Work& work) { return allowance.grant(work, work.count).workers > 0; };
  std::vector<size_t> resting;
  std::vector<Demand> demands;
  for (size_t index = 0; index < snapshot.queue.size(); ++index) {
    const Work& work = snapshot.queue[index];
    if (!work.compiled->rules.gang) continue;
    if (find_reservation(snapshot.reservations, Purpose::kGang, work.pool()) != nullptr) {
      if (!is_allowed(work) ||
          room_when_empty(snapshot.agents, work, snapshot.settings.placement, Closed::kLeftOut) < work.count)
        decision.rests.push_back({index, Purpose::kGang, hopeless_rest(snapshot.now)});
    } else if (!may_gather(snapshot, index)) {
      resting.push_back(index);
      demands.push_back(demand_of(work, snapshot.allowances));
    }
  }
  if (resting.empty()) return;
  const Match trial = match(snapshot.agents.nodes, demands, snapshot.settings.placement, snapshot.history,
                            MatchOptions{.most_placements = kLargestGang, .most_steps = kStepsPerReview});
  std::set<size_t> without_room;
  for (const Shortfall& shortfall : trial.waiting) without_room.insert(shortfall.demand);
  for (size_t i = 0; i < trial.served.prefix; ++i) {
    Rest rest = rest_of(snapshot, resting[i], Purpose::kGang);
    const bool has_room = !without_room.contains(i) && is_allowed(snapshot.queue[resting[i]]);
    if (std::exchange(rest.had_room, has_room) == has_room) continue;
    if (has_room) rest = {.lapses = rest.lapses, .had_room = true};
    decision.rests.push_back({resting[i], Purpose::kGang, rest});
  }
}

}  // namespace

// Each worker gets one spell of patience.
bool is_patient(const Snapshot& snapshot, size_t work) {
  return snapshot.settings.patience > 0s && snapshot.queue[work].claimed == 0 &&
         snapshot.queue[work].waiting_since >= rest_of(snapshot, work, Purpose::kPatience).until;
}

// A gang that is offered all its room at once needs no turn.
bool may_gather(const Snapshot& snapshot, size_t index) {
  const Work& work = snapshot.queue[index];
  if (!work.compiled->rules.gang || snapshot.settings.gang_hold == 0s ||
      Allowance(snapshot, true).grant(work, work.count).workers == 0)
    return false;
  if (find_reservation(snapshot.reservations, Purpose::kGang, work.pool()) != nullptr) return true;
  // One gang gathers at a time, but a guarantee waits for no other team.
  for (auto turn = snapshot.reservations.lower_bound({Purpose::kGang, ""});
       turn != snapshot.reservations.end() && turn->first.first == Purpose::kGang; ++turn) {
    if (turn->second.rank.team == work.rank.team || !snapshot.allowances.is_guaranteed(work)) return false;
  }
  return snapshot.now >= std::max(snapshot.live.gangs_rest_until(work.rank.team),
                                  rest_of(snapshot, index, Purpose::kGang).until);
}

Rest hopeless_rest(Time now) { return {.until = now + kHopelessRest, .hopeless = true}; }

void reserve_for_waits(const Snapshot& snapshot, const Match& match, Decision& decision) {
  std::map<size_t, std::set<std::string>> agents;
  for (const std::vector<Placement>* some : {&match.kept, &match.awaited}) {
    for (const Placement& placement : *some)
      agents[placement.demand].insert(snapshot.agents.nodes[placement.node].agent->id);
  }
  for (const Shortfall& shortfall : match.waiting) {
    const Work& work = snapshot.queue[shortfall.demand];
    const bool is_gang = work.compiled->rules.gang;
    const Purpose purpose = is_gang ? Purpose::kGang : Purpose::kPatience;
    // One that has lost its offers keeps its deadline, and nothing else.
    if (shortfall.cause == Shortfall::Cause::kNoRoom &&
        find_reservation(snapshot.reservations, purpose, work.pool()) == nullptr)
      continue;
    decision.reservations.push_back(reservation_for(
        snapshot, work, purpose, is_gang ? snapshot.settings.gang_hold : snapshot.settings.patience,
        agents[shortfall.demand]));
  }
}

Decision review_waits(const Snapshot& snapshot) {
  Decision decision;
  if (snapshot.is_capacity) review_gangs(snapshot, decision);
  decision.served = {reserve_for_starving(snapshot, decision)};
  return decision;
}

}  // namespace offergate
