#include <algorithm>
#include <set>

#include "decide_parts.h"

// Mesos offers whole agents, and counts an offer against the role's quota for as long as it is held. So a
// gang can use the quota up before it has all its room, and no part of an offer can be given back. But Mesos
// cuts an offer down to what the quota has left. A spacer task therefore takes all but one worker's share;
// the next offer is then of just that size, and is kept; the spacer ends; and so on, until the rest fits.
namespace offergate {
namespace {

// The offers of one agent on which the gang has found room.
struct Piece {
  size_t node = 0;
  Amounts held;
  Amounts surplus;
};

// Gives back those of an agent's offers that the gang can do without.
Amounts shed_extra_offers(const NodeList& agents, size_t node, const Amounts& needed, bool needs_ports,
                          Decision& decision) {
  const auto& offers = agents.offers[node]->offers;
  Amounts held = agents.nodes[node].free;
  Decision::Decline extras{node, DeclineCause::kQuota};
  for (auto offer = offers.rbegin(); offer != offers.rend(); ++offer) {
    Amounts without = held;
    without -= offer->second->scalars();
    if (!without.covers(needed) || (needs_ports && !offer->second->ports().empty())) continue;
    held = without;
    extras.only.push_back(offer->first);
  }
  if (!extras.only.empty()) decision.declines.push_back(std::move(extras));
  return held;
}

// For each resource that the gang needs and a quota limits, the least that is left.
std::map<std::string, Milli> left_for(const NodeList& agents, const Work& gang) {
  std::map<std::string, Milli> left;
  for (const QuotaLimit& limit : agents.limits) {
    if (gang.request().scalars.get(limit.resource) == 0) continue;
    Milli& least = left.try_emplace(limit.resource, limit.left).first->second;
    least = std::min(least, limit.left);
  }
  return left;
}

std::vector<Piece> pieces_of(const Snapshot& snapshot, const Match& match, size_t gang, Decision& decision) {
  const Request& request = snapshot.queue[gang].request();
  std::map<size_t, Amounts> needed;
  for (const Placement& kept : match.kept) {
    if (kept.demand == gang) needed[kept.node] += request.scalars;
  }
  // Those offers are gone once this round has launched on them.
  for (const Placement& placement : decision.placements) needed.erase(placement.node);
  std::vector<Piece> pieces;
  for (const auto& [node, amounts] : needed) {
    Piece& piece = pieces.emplace_back(
        Piece{node, shed_extra_offers(snapshot.agents, node, amounts, !request.ports.empty(), decision)});
    piece.surplus = piece.held;
    piece.surplus -= amounts;
  }
  return pieces;
}

}  // namespace

bool fit_into_quota(const Snapshot& snapshot, const Match& match, Decision& decision) {
  const auto gathering = std::find_if(
      match.waiting.begin(), match.waiting.end(),
      [](const Shortfall& shortfall) { return shortfall.cause == Shortfall::Cause::kGathering; });
  if (gathering == match.waiting.end()) return false;
  const Work& gang = snapshot.queue[gathering->demand];
  std::map<std::string, Milli> left = left_for(snapshot.agents, gang);
  if (left.empty()) return false;
  const Amounts& each = gang.request().scalars;

  // The tightest pieces stay, for as long as the quota can spare their surplus.
  std::map<std::string, Milli> spare;
  for (const auto& [resource, amount] : left) spare[resource] = amount - gang.count * each.get(resource);
  std::vector<Piece> pieces = pieces_of(snapshot, match, gathering->demand, decision);
  const auto waste = [&](const Piece& piece) {
    double most = 0;
    for (const auto& [resource, amount] : spare)
      most = std::max(most, from_milli(piece.surplus.get(resource)) / from_milli(amount + 1));
    return most;
  };
  std::stable_sort(pieces.begin(), pieces.end(),
                   [&](const Piece& a, const Piece& b) { return waste(a) < waste(b); });
  std::vector<Piece> loose;
  std::set<std::string> wasted;
  for (const Piece& piece : pieces) {
    bool stays = true;
    for (const auto& [resource, amount] : spare) {
      if (piece.surplus.get(resource) <= amount) continue;
      stays = false;
      wasted.insert(resource);
    }
    if (!stays) {
      loose.push_back(piece);
      continue;
    }
    for (auto& [resource, amount] : spare) {
      amount -= piece.surplus.get(resource);
      left[resource] -= piece.held.get(resource);
    }
  }

  // From here on, `left` is what the next offers can have beyond one worker's share.
  for (auto& [resource, amount] : left) amount -= snapshot.live.spacers.get(resource) + each.get(resource);
  decision.ends_spacers =
      std::any_of(left.begin(), left.end(), [](const auto& entry) { return entry.second < 0; });
  for (const Piece& piece : loose) {
    Amounts size;
    for (const std::string& resource : wasted) {
      size.add(resource, std::clamp<Milli>(left[resource], 0, piece.held.get(resource)));
      left[resource] -= size.get(resource);
    }
    std::erase_if(decision.declines,
                  [&](const Decision::Decline& decline) { return decline.node == piece.node; });
    decision.declines.push_back({piece.node, DeclineCause::kWantedBack});
    if (size != Amounts{} && !decision.ends_spacers)
      decision.spacers.push_back({piece.node, gathering->demand, size});
  }
  return true;
}

const QuotaLimit* limit_cutting(const NodeList& agents, const Work& gang,
                                std::span<const Placement> placements) {
  std::set<size_t> nodes;
  for (const Placement& placement : placements) nodes.insert(placement.node);
  if (nodes.size() < 2) return nullptr;
  for (const QuotaLimit& limit : agents.limits) {
    Milli offered = 0;
    for (size_t node : nodes) offered += agents.nodes[node].free.get(limit.resource);
    if (gang.request().scalars.get(limit.resource) > 0 && offered > limit.left) return &limit;
  }
  return nullptr;
}

}  // namespace offergate
