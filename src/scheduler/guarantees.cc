#include "guarantees.h"

#include <algorithm>

#include "node_list.h"

namespace offergate {
namespace {

using Room = GuaranteeLedger::Room;

Room room_in(const std::shared_ptr<const Aggregate>& stock) {
  return stock ? GuaranteeLedger::room_of(stock->scalars(), stock->ports().count()) : Room{};
}

// What other frameworks hold is out of reach, and counts as firm.
GuaranteeLedger::Agent ledger_entry(const BookRow& row, const AgentUse& use, double share) {
  const Room free = room_in(row.free);
  const Room held = room_in(row.held);
  Room total = room_in(row.total);
  GuaranteeLedger::Agent agent{.has_gpus = true};
  for (size_t i = 0; i < total.size(); ++i) {
    const Milli room = std::max(free.at(i), held.at(i)) + use.borrowed.at(i);
    if (!row.total) total.at(i) = room + use.firm.at(i);
    agent.room.at(i) = std::min(room, total.at(i) - use.firm.at(i));
    if (total[0] > 0)
      agent.slice.at(i) = static_cast<Milli>(share * static_cast<double>(total.at(i)) / from_milli(total[0]));
  }
  return agent;
}

Request size_of(const Worker& worker) { return {worker.size(), std::vector(worker.ports.size(), 0)}; }

// What each firm worker there costs beyond its own GPUs, in the order of their launches.
void replay_launches(const AgentUse& use, const Teams& teams, GuaranteeLedger::Agent agent,
                     AgentWaste& waste) {
  std::vector<const Worker*> workers;
  for (const auto& [serial, worker] : use.workers) {
    if (!worker->preemptible) workers.push_back(worker);
  }
  std::ranges::stable_sort(workers, {}, &Worker::launched_at);
  waste.by_team.clear();
  for (const Worker* worker : workers) {
    const Request size = size_of(*worker);
    const uint32_t team = number_of_team(teams, worker->owner);
    if (const Milli gpus = agent.cost_of(size, team) - worker->gpus; gpus > 0) waste.by_team[team] += gpus;
    agent.take(size, team);
  }
  waste.idle = std::move(agent.idle);
}

std::shared_ptr<const GuaranteeLedger> make_ledger(const State& state) {
  const Teams& teams = state.records.teams();
  std::vector<Milli> unused{0};
  for (const auto& [name, team] : teams)
    unused.push_back(
        std::max<Milli>(0, team.guaranteed_gpus * kUnit - state.records.account_of(name).launched.firm_gpus));
  if (std::ranges::all_of(teams, [](const auto& entry) { return entry.second.guaranteed_gpus == 0; }))
    return nullptr;
  const AgentUse idle;
  std::vector<GuaranteeLedger::Agent> agents(state.book.slots().size());
  std::vector<Milli> wasted_by(unused.size());
  state.ledger.waste.resize(agents.size());
  Milli usable = 0;
  for (const BookRow* row : state.book.sorted_rows()) {
    if (!row->confirmed || row->block != Block::kNone ||
        std::max(row->most_gpus, whole_of(*row).scalars().gpus) == 0)
      continue;
    const AgentUse* found = state.records.use_on(row->agent->id);
    const AgentUse& use = found == nullptr ? idle : *found;
    GuaranteeLedger::Agent& agent = agents.at(row->slot) =
        ledger_entry(*row, use, state.settings.placement.guaranteed_share);
    AgentWaste& waste = state.ledger.waste.at(row->slot);
    if (const std::pair version(use.version, agent.slice); std::exchange(waste.version, version) != version) {
      GuaranteeLedger::Agent empty = agent;
      if (row->total) {
        empty.room = room_in(row->total);
      } else {
        std::ranges::transform(agent.room, use.firm, empty.room.begin(), std::plus());
      }
      replay_launches(use, teams, empty, waste);
    }
    if ((agent.idle = waste.idle)) {
      for (const auto& [team, amounts] : *agent.idle)
        std::ranges::transform(agent.room, amounts, agent.room.begin(), std::minus());
    }
    // A team that has made GPUs unusable has spent that much of its own guarantee.
    Milli charged = 0;
    for (const auto& [team, gpus] : waste.by_team) {
      const Milli spent = std::min(unused.at(team), gpus);
      unused[team] -= spent;
      wasted_by[team] += spent;
      charged += gpus;
    }
    usable += std::min(agent.usable_gpus(), agent.room[0] - charged);
  }
  return std::make_shared<const GuaranteeLedger>(std::move(agents), std::move(unused), std::move(wasted_by),
                                                 usable);
}

// Work returns into the room that is kept for it without asking the ledger, so that room is spent already.
std::shared_ptr<const GuaranteeLedger> with_kept_room(const State& state) {
  std::shared_ptr<GuaranteeLedger> ledger;
  for (const auto& [key, kept] : state.reservations.all()) {
    if (kept.holder.empty() || kept.rank.preemptible) continue;
    if (!ledger) ledger = std::make_shared<GuaranteeLedger>(*state.ledger.made);
    for (size_t i = 0; i < kept.amounts.size(); ++i) {
      if (const BookRow* row = state.book.find(kept.agents[i]))
        ledger->take(row->slot, kept.amounts[i], kept.rank.team);
    }
  }
  return ledger ? ledger : state.ledger.made;
}

}  // namespace

Allowances allowances_of(const State& state) {
  Allowances allowances = state.records.allowances();
  allowances.next_in_line = state.next_in_line;
  const std::pair version(state.records.use_changes(), state.book.changes());
  if (std::exchange(state.ledger.version, version) != version) state.ledger.made = make_ledger(state);
  if (state.ledger.made) allowances.ledger = with_kept_room(state);
  return allowances;
}

bool rests_on_guarantee(const State& state, const Pool& pool) {
  const Team* team = find_team(state.records.teams(), pool.owner);
  return team != nullptr && team->guaranteed_gpus > 0 && pool.each().firm_gpus > 0;
}

bool guarantees_allow_as_firm(const State& state, const Pool& pool) {
  const std::shared_ptr<const GuaranteeLedger> present = allowances_of(state).ledger;
  if (!present) return true;
  GuaranteeLedger ledger = *present;
  const auto takes = [&](const std::string& agent_id, const Request& size) {
    const BookRow* row = state.book.find(agent_id);
    if (row == nullptr) return true;
    if (!ledger.allows(row->slot, size, pool.team)) return false;
    ledger.take(row->slot, size, pool.team);
    return true;
  };
  return std::ranges::all_of(pool.placed,
                             [&](const auto& entry) {
                               const Worker& worker = *entry.second;
                               return takes(worker.agent->id, size_of(worker));
                             }) &&
         std::ranges::all_of(pool.claim.places, [&](const Claim::Place& place) {
           return takes(place.agent_id, pool.compiled->sizing.request.times(place.workers));
         });
}

}  // namespace offergate
