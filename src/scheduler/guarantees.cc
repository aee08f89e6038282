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
  GuaranteeLedger::Agent agent;
  for (size_t i = 0; i < total.size(); ++i) {
    const Milli room = std::max(free.at(i), held.at(i)) + use.borrowed.at(i);
    if (!row.total) total.at(i) = room + use.firm.at(i);
    agent.room.at(i) = std::min(room, total.at(i) - use.firm.at(i));
    if (total[0] > 0)
      agent.slice.at(i) = static_cast<Milli>(share * static_cast<double>(total.at(i)) / from_milli(total[0]));
  }
  return agent;
}

// The owner whose firm workers there have most beyond the slices of their own GPUs, if any has more.
const std::string* owner_of_excess(const AgentUse& use, const Room& slice) {
  std::map<std::string_view, std::pair<const std::string*, Room>> by_owner;
  for (const auto& [serial, worker] : use.workers) {
    if (worker->preemptible) continue;
    auto& [owner, held] = by_owner[worker->owner];
    owner = &worker->owner;
    std::ranges::transform(held, GuaranteeLedger::room_of(worker->size(), std::ssize(worker->ports)),
                           held.begin(), std::plus());
  }
  std::pair<Milli, const std::string*> most{0, nullptr};
  for (const auto& [name, entry] : by_owner) {
    const auto& [owner, held] = entry;
    for (size_t i = 1; i < held.size(); ++i) {
      const Milli excess = slice.at(i) == 0 ? 0 : held.at(i) * kUnit / slice.at(i) - held[0];
      if (excess > most.first) most = {excess, owner};
    }
  }
  return most.second;
}

std::shared_ptr<const GuaranteeLedger> make_ledger(const State& state) {
  const Teams& teams = state.records.teams();
  std::vector<Milli> unused{0};
  for (const auto& [name, team] : teams)
    unused.push_back(
        std::max<Milli>(0, team.guaranteed_gpus * kUnit - state.records.account_of(name).launched.firm_gpus));
  if (std::ranges::max(unused) == 0) return nullptr;
  const AgentUse idle;
  std::vector<GuaranteeLedger::Agent> agents(state.book.slots().size());
  Milli usable = 0;
  for (const BookRow* row : state.book.sorted_rows()) {
    if (!row->confirmed || row->block != Block::kNone ||
        std::max(row->most_gpus, whole_of(*row).scalars().gpus) == 0)
      continue;
    const AgentUse* found = state.records.use_on(row->agent->id);
    const AgentUse& use = found == nullptr ? idle : *found;
    const GuaranteeLedger::Agent& agent = agents.at(row->slot) =
        ledger_entry(*row, use, state.settings.placement.guaranteed_share);
    usable += agent.usable_gpus();
    // A team that has made GPUs unusable has spent that much of its own guarantee.
    const Milli wasted = agent.room[0] / kUnit * kUnit - agent.usable_gpus();
    if (const std::string* owner = wasted > 0 ? owner_of_excess(use, agent.slice) : nullptr) {
      Milli& left = unused.at(number_of_team(teams, *owner));
      left = std::max<Milli>(0, left - wasted);
    }
  }
  return std::make_shared<const GuaranteeLedger>(std::move(agents), std::move(unused), usable);
}

}  // namespace

Allowances allowances_of(const State& state) {
  Allowances allowances = state.records.allowances();
  allowances.next_in_line = state.next_in_line;
  const std::pair version(state.records.use_changes(), state.book.changes());
  if (std::exchange(state.ledger.version, version) != version) state.ledger.made = make_ledger(state);
  allowances.ledger = state.ledger.made;
  return allowances;
}

}  // namespace offergate
