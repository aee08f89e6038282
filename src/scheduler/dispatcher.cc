#include "dispatcher.h"

#include <algorithm>

namespace offergate {
namespace {

// Mesos offers an agent again as soon as more is free there, and we revive when our own needs change.
constexpr Refusing kNoWork{"no_work", 5min};
constexpr Refusing kTooSmall{"too_small", 2min};
constexpr Refusing kRuledOut{"ruled_out", 5min};
constexpr Refusing kCordoned{"cordoned", 5min};
constexpr Refusing kMaintenance{"maintenance", 1min};
// Long enough for another framework to get its turn.
constexpr Refusing kHeldTooLong{"held_too_long", 1s};
constexpr Refusing kShuttingDown{"shutting_down", 0s};

// For what changes with time alone and sets no timer, such as an agent entering its window.
constexpr Duration kRematchInterval = 1s;
// The reason only picks a label and a filter time, so a sample of the waiting work will do.
constexpr size_t kDemandsTriedForReason = 64;
constexpr int kMostMatchesPerRound = 8;

Refusing why_unused(const Node& node, std::span<const Demand> demands) {
  if (demands.empty()) return kNoWork;
  if (node.block != Block::kNone) return node.block == Block::kCordoned ? kCordoned : kMaintenance;
  const auto sample = demands.first(std::min(demands.size(), kDemandsTriedForReason));
  const bool has_room = std::any_of(sample.begin(), sample.end(), [&](const Demand& demand) {
    return node.free.covers(demand.request->scalars);
  });
  return has_room ? kRuledOut : kTooSmall;
}

}  // namespace

void Dispatcher::dispatch() {
  const bool due = std::exchange(state_.rematch, false) || state_.now >= next_match_;
  if (!due || !state_.book.holds_any()) return;
  next_match_ = state_.now + kRematchInterval;
  std::set<std::string> roles;
  for (const auto& [id, row] : state_.book.rows()) {
    for (const HeldOffers& holding : row.holdings) roles.insert(holding.role);
  }
  for (const std::string& role : roles) dispatch_role(role);
}

void Dispatcher::collect_demands(Round& round) {
  if (!closing_) round.pools = state_.in_launch_order(round.role);
  round.demands.reserve(round.pools.size());
  for (const Pool* pool : round.pools) {
    Demand& demand = round.demands.emplace_back(state_.demand_for(*pool));
    // Each worker gets one spell of patience.
    demand.patient =
        state_.settings.patience > 0s &&
        (state_.now < pool->patient_until || pool->oldest_pending().created_at >= pool->patient_until);
    demand.may_gather = gangs_.may_gather(*pool);
  }
}

// A gang is tested against the whole cluster only when it is about to hold offers.
Match Dispatcher::match_round(Round& round) {
  if (round.demands.empty()) return {};
  for (int tries = 1;; ++tries) {
    Match result = match(round.list.nodes, round.demands, state_.settings.placement, state_.history, false);
    const auto gang = std::find_if(
        result.waiting.begin(), result.waiting.end(),
        [](const Shortfall& shortfall) { return shortfall.cause == Shortfall::Cause::kGathering; });
    if (gang == result.waiting.end() || !state_.gathering_gang.empty() || tries == kMostMatchesPerRound ||
        !gangs_.rule_out(*round.pools[gang->demand]))
      return result;
    round.demands[gang->demand].may_gather = false;
  }
}

// The first offers after a quiet spell can come before the view that shows better agents.
bool Dispatcher::awaits_view(const Round& round, const Match& result) {
  Time until = state_.view_awaited_until;
  if (state_.now >= until) return false;
  const auto is_costly = [&](const Placement& placement) {
    const Demand& demand = round.demands[placement.demand];
    const Node& node = round.list.nodes[placement.node];
    const Milli gpus = demand.request->scalars.gpus;
    return demand.patient && demand.rules->strategy == Strategy::kGpuAware && !demand.rules->gang &&
           gpus < node.total_gpus && (gpus == 0 || node.free.gpus == node.total_gpus);
  };
  if (std::none_of(result.placements.begin(), result.placements.end(), is_costly)) return false;
  for (const AgentRow* row : round.list.rows) {
    if (row->held)
      until = std::min(until, row->held_since + std::min(state_.settings.hold, state_.settings.patience));
  }
  if (state_.now >= until) return false;
  next_match_ = std::min(next_match_, until);
  return true;
}

void Dispatcher::dispatch_role(const std::string& role) {
  Round round{.role = role, .list = NodeList(role)};
  collect_demands(round);
  for (const auto& [id, row] : state_.book.rows()) {
    const HeldOffers* holding = row.holding(role);
    if (holding == nullptr && (!row.confirmed || round.demands.empty())) continue;
    Node& node = round.list.add(row, holding != nullptr ? *holding->sum : *row.free);
    node.offered = holding != nullptr;
    node.earmarked = state_.earmark && state_.earmark->agent_id == id;
  }
  const Match result = match_round(round);
  if (awaits_view(round, result)) return;
  note_waits(round, result);

  // The oldest workers of a pool get its first places.
  std::map<size_t, std::pair<std::vector<Pool*>, std::vector<Worker*>>> by_node;
  std::map<size_t, WorkerSet::const_iterator> next_worker;
  for (const Placement& placement : result.placements) {
    Pool* pool = round.pools[placement.demand];
    auto& next = next_worker.try_emplace(placement.demand, pool->pending.begin()).first->second;
    by_node[placement.node].first.push_back(pool);
    by_node[placement.node].second.push_back((next++)->second);
  }
  std::set<size_t> launched;
  for (const auto& [node, tasks] : by_node) {
    launch(round, node, tasks.first, tasks.second);
    launched.insert(node);
  }
  std::vector<Demand> still_waiting;
  for (const Shortfall& shortfall : result.waiting)
    still_waiting.push_back(std::move(round.demands[shortfall.demand]));
  round.demands = std::move(still_waiting);
  decline_rest(round, launched);
}

void Dispatcher::note_waits(Round& round, const Match& result) {
  for (const Shortfall& shortfall : result.waiting) {
    Pool& pool = *round.pools[shortfall.demand];
    if (shortfall.cause == Shortfall::Cause::kPatience) {
      if (state_.now >= pool.patient_until) {
        pool.patient_until = state_.now + state_.settings.patience;
        // The better agent may be behind a filter of ours.
        state_.manners.want(round.role);
      }
      state_.manners.stay_lively(round.role, pool.patient_until + 1s);
      next_match_ = std::min(next_match_, pool.patient_until);
    } else if (shortfall.cause == Shortfall::Cause::kGathering) {
      gangs_.note_gathering(pool);
    }
  }
  for (const Placement& kept : result.kept) {
    const Duration longest =
        round.demands[kept.demand].rules->gang ? state_.settings.gang_hold : state_.settings.hold;
    round.holds[kept.node] = std::max(round.holds[kept.node], longest);
  }
}

void Dispatcher::launch(Round& round, size_t node, const std::vector<Pool*>& pools,
                        const std::vector<Worker*>& workers) {
  const std::shared_ptr<const AgentInfo> agent = round.list.rows[node]->agent;
  std::vector<const Request*> requests;
  requests.reserve(pools.size());
  for (const Pool* pool : pools) requests.push_back(&pool->blueprint->sizing.request);
  std::vector<Cut> cuts = round.list.stocks[node]->cut(requests);

  call::Accept accept{.agent_id = agent->id};
  Resources used;
  for (size_t i = 0; i < cuts.size(); ++i) {
    Pool& pool = *pools[i];
    const Sizing& sizing = pool.blueprint->sizing;
    const std::string files_key = "pools/" + pool.id() + "/" + pool.files_key;
    LaunchCommand command = build_command(*pool.spec, sizing, state_.settings.launch,
                                          {workers[i]->id, files_key, *agent, cuts[i].ports});
    state_.ledger.change(*workers[i], [&](Worker& worker) {
      worker.state = WorkerState::kLaunching;
      worker.revision = pool.revision;
      worker.agent = agent;
      worker.health = command.check ? Health::kAwaited : Health::kUnchecked;
      worker.launched_at = state_.now;
      worker.cpus = sizing.request.scalars.cpus;
      worker.mem = sizing.request.scalars.mem;
      worker.gpus = sizing.request.scalars.gpus;
      for (size_t port = 0; port < cuts[i].ports.size(); ++port)
        worker.ports.emplace_back(sizing.port_names[port], cuts[i].ports[port]);
    });
    used.insert(used.end(), cuts[i].pieces.begin(), cuts[i].pieces.end());
    accept.tasks.push_back({workers[i]->id, pool.spec, std::move(command), std::move(cuts[i].pieces)});
    if (pool.pending.empty()) pool.patient_until = {};
    gangs_.note_launch(pool);
    // A new worker evens out a group, which can open agents that were declined for long.
    if (!pool.blueprint->rules.counters.empty()) state_.want_offers(pool);
  }
  state_.counters.launches += cuts.size();
  const bool wanted_back = round.holds.contains(node) || state_.settings.idle_hold > 0s;
  accept.refuse = wanted_back ? 0s : state_.manners.refusal(round.role, kTooSmall, state_.book.rows().size());
  accept.offer_ids = state_.book.release(agent->id, round.role, "accepted", used);
  state_.calls.emplace_back(std::move(accept));
}

void Dispatcher::decline_rest(const Round& round, const std::set<size_t>& launched) {
  // An idle offer to one role is out of reach for the work of another.
  const std::vector<std::string> busy = state_.busy_roles();
  const bool others_wait = busy.size() > (contains(busy, round.role) ? 1 : 0);
  const Duration idle_hold = others_wait ? 0s : state_.settings.idle_hold;
  std::map<Duration, call::Decline> declines;
  for (size_t node = 0; node < round.list.nodes.size(); ++node) {
    if (!round.list.nodes[node].offered || launched.contains(node)) continue;
    const auto& row = static_cast<const BookRow&>(*round.list.rows[node]);
    const auto kept = round.holds.find(node);
    const Duration longest = std::max(idle_hold, kept == round.holds.end() ? 0s : kept->second);
    if (const Time until = row.holding(round.role)->since + longest; !closing_ && state_.now < until) {
      next_match_ = std::min(next_match_, until);
      continue;
    }

    const bool was_gathered = gangs_.turn_has_just_failed() && row.holding(round.role)->since < state_.now;
    Refusing refusing =
        longest > 0s || was_gathered ? kHeldTooLong : why_unused(round.list.nodes[node], round.demands);
    if (closing_) refusing = kShuttingDown;
    call::Decline& decline =
        declines[state_.manners.refusal(round.role, refusing, state_.book.rows().size())];
    for (std::string& id : state_.book.release(row.agent->id, round.role, refusing.reason)) {
      decline.offer_ids.push_back(std::move(id));
      ++state_.counters.declines[refusing.reason];
    }
  }
  for (auto& [duration, decline] : declines) {
    decline.refuse = duration;
    state_.calls.emplace_back(std::move(decline));
  }
}

void Dispatcher::sweep(Time last_sweep) {
  gangs_.sweep(last_sweep);
  earmarker_.sweep();
}

}  // namespace offergate
