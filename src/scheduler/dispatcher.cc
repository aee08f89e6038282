#include "dispatcher.h"

#include <algorithm>

#include "offergate/placement/explain.h"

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

// Four times the hold keeps gangs to a fifth of the time.
constexpr int kGangPauseFactor = 4;
constexpr int kMostGangPauseDoublings = 3;
constexpr Duration kEarmarkSearchInterval = 5s;
// The reason only picks a label and a filter time, so a sample of the waiting work will do.
constexpr size_t kDemandsTriedForReason = 64;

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
  std::set<std::string> roles;
  for (const auto& [id, row] : state_.book.rows()) {
    for (const HeldOffers& holding : row.holdings) roles.insert(holding.role);
  }
  for (const std::string& role : roles) dispatch_role(role);
}

void Dispatcher::collect_demands(Round& round) {
  for (const auto& [serial, pool] : state_.ledger.waiting()) {
    if (!closing_ && state_.may_launch(*pool) && pool->spec->role == round.role) round.pools.push_back(pool);
  }
  std::sort(round.pools.begin(), round.pools.end(), [](const Pool* a, const Pool* b) {
    return std::pair(b->spec->priority, a->pending.begin()->first) <
           std::pair(a->spec->priority, b->pending.begin()->first);
  });
  for (const Pool* pool : round.pools) {
    Demand& demand = round.demands.emplace_back(Demand{
        &pool->blueprint->sizing.request, &pool->blueprint->rules, static_cast<int>(pool->pending.size())});
    demand.avoided = state_.book.avoided_by(pool->id());
    demand.yields_earmark = state_.yields_earmark(*pool);
    // Each worker gets one spell of patience.
    demand.patient =
        state_.settings.patience > 0s &&
        (state_.now < pool->patient_until || pool->oldest_pending().created_at >= pool->patient_until);
    demand.may_gather = state_.gathering_gang.empty() ? state_.now >= gangs_paused_until_
                                                      : state_.gathering_gang == pool->id();
    if (!demand.rules->needs_peers()) continue;
    for (const auto& [serial, worker] : pool->placed) {
      if (!worker->moving) demand.peers.push_back(worker->agent.get());
    }
  }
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
  const Match result = round.demands.empty() ? Match()
                                             : match(round.list.nodes, round.demands,
                                                     state_.settings.placement, state_.history, false);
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
    } else if (shortfall.cause == Shortfall::Cause::kGathering && state_.gathering_gang.empty()) {
      state_.gathering_gang = pool.id();
      gathering_began_ = state_.now;
      state_.manners.want(round.role);
      state_.manners.stay_lively(round.role, state_.now + state_.settings.gang_hold);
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
    state_.ledger.change(*workers[i], [&](Worker& worker) {
      worker.state = WorkerState::kLaunching;
      worker.revision = pool.revision;
      worker.agent = agent;
      worker.launched_at = state_.now;
      worker.cpus = sizing.request.scalars.cpus;
      worker.mem = sizing.request.scalars.mem;
      worker.gpus = sizing.request.scalars.gpus;
      for (size_t port = 0; port < cuts[i].ports.size(); ++port)
        worker.ports.emplace_back(sizing.port_names[port], cuts[i].ports[port]);
    });
    const std::string files_key = "pools/" + pool.id() + "/" + pool.files_key;
    LaunchCommand command = build_command(*pool.spec, sizing, state_.settings.launch,
                                          {workers[i]->id, files_key, *agent, cuts[i].ports});
    used.insert(used.end(), cuts[i].pieces.begin(), cuts[i].pieces.end());
    accept.tasks.push_back({workers[i]->id, pool.spec, std::move(command), std::move(cuts[i].pieces)});
    if (pool.pending.empty()) pool.patient_until = {};
    if (state_.gathering_gang == pool.id()) end_gathering(false);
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
  std::map<Duration, call::Decline> declines;
  for (size_t node = 0; node < round.list.nodes.size(); ++node) {
    if (!round.list.nodes[node].offered || launched.contains(node)) continue;
    const auto& row = static_cast<const BookRow&>(*round.list.rows[node]);
    const auto kept = round.holds.find(node);
    const Duration longest =
        std::max(state_.settings.idle_hold, kept == round.holds.end() ? 0s : kept->second);
    if (!closing_ && state_.now - row.holding(round.role)->since < longest) continue;

    Refusing refusing = longest > 0s ? kHeldTooLong : why_unused(round.list.nodes[node], round.demands);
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

void Dispatcher::end_gathering(bool failed) {
  Duration pause = kGangPauseFactor * (state_.now - gathering_began_);
  if (Pool* gang = state_.ledger.find_pool(state_.gathering_gang)) {
    if (failed) pause *= 1 << std::min(gang->gang_failures, kMostGangPauseDoublings);
    gang->gang_failures = failed ? gang->gang_failures + 1 : 0;
  }
  gangs_paused_until_ = state_.now + pause;
  state_.gathering_gang.clear();
}

// The oldest worker that has waited too long gets the agent that is nearest to having room for it.
void Dispatcher::choose_earmark() {
  std::vector<const Pool*> starving;
  for (const auto& [serial, pool] : state_.ledger.waiting()) {
    if (state_.may_launch(*pool) &&
        state_.now - pool->oldest_pending().created_at >= state_.settings.starvation_after)
      starving.push_back(pool);
  }
  if (starving.empty() || state_.now - last_earmark_search_ < kEarmarkSearchInterval) return;
  last_earmark_search_ = state_.now;
  std::sort(starving.begin(), starving.end(), [](const Pool* a, const Pool* b) {
    return a->pending.begin()->first < b->pending.begin()->first;
  });
  std::map<std::string, NodeList> empty_agents;
  for (const Pool* pool : starving) {
    auto [entry, added] = empty_agents.try_emplace(pool->spec->role, pool->spec->role);
    NodeList& list = entry->second;
    for (auto row = state_.book.rows().begin(); added && row != state_.book.rows().end(); ++row) {
      if (!row->second.confirmed) continue;
      Node& node = list.add(row->second, whole_of(row->second));
      if (row->second.total) continue;
      // Without capacity figures, our own workers are all that we know could leave.
      for (const Worker* worker : state_.ledger.on_agent(row->first))
        node.free += Amounts{worker->cpus, worker->mem, 0, worker->gpus};
    }
    const PoolView view = state_.view_of(*pool);
    const std::vector<size_t> fitting =
        explain(list.nodes, demand_of(view), state_.settings.placement).fitting;
    if (fitting.empty()) continue;
    const Amounts& wanted = pool->blueprint->sizing.request.scalars;
    const auto lacking = [&](size_t node) {
      const Amounts& free = list.rows[node]->free->scalars();
      return std::tuple(std::max<Milli>(0, wanted.gpus - free.gpus),
                        std::max<Milli>(0, wanted.cpus - free.cpus),
                        std::max<Milli>(0, wanted.mem - free.mem));
    };
    const AgentInfo& agent =
        *list.nodes[*std::min_element(fitting.begin(), fitting.end(),
                                      [&](size_t a, size_t b) { return lacking(a) < lacking(b); })]
             .agent;
    state_.earmark = Earmark{agent.id, pool->id()};
    earmarked_worker_ = pool->oldest_pending().serial;
    state_.ledger.log("agent.earmarked", pool->id(),
                      agent.hostname + " is kept for work that has waited too long");
    return;
  }
}

void Dispatcher::sweep(Time last_sweep) {
  if (!state_.gathering_gang.empty()) {
    const Pool* gang = state_.ledger.find_pool(state_.gathering_gang);
    const bool still_waits = gang != nullptr && state_.may_launch(*gang) && gang->blueprint->rules.gang;
    if (!still_waits || state_.now - gathering_began_ >= state_.settings.gang_hold)
      end_gathering(still_waits);
  } else if (gangs_paused_until_ > last_sweep && gangs_paused_until_ <= state_.now) {
    for (const auto& [serial, pool] : state_.ledger.waiting()) {
      if (pool->blueprint->rules.gang) state_.want_offers(*pool);
    }
  }
  if (state_.earmark) {
    const Pool* holder = state_.ledger.find_pool(state_.earmark->pool);
    const BookRow* row = state_.book.find(state_.earmark->agent_id);
    const bool usable = row != nullptr && row->confirmed && row->block == Block::kNone;
    if (usable && holder != nullptr && holder->pending.contains(earmarked_worker_)) return;
    state_.earmark.reset();
    state_.manners.want_all();
  }
  choose_earmark();
}

}  // namespace offergate
