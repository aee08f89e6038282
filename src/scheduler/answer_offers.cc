#include <algorithm>
#include <set>

#include "decide_parts.h"

namespace offergate {
namespace {

// The cause only picks a label and a filter time, so a sample of the waiting work will do.
constexpr size_t kWorkTriedForCause = 64;
// Offers stay this long at least while the rest of a long queue gets its turn.
constexpr Duration kShortestHoldForQueue = 1s;

DeclineCause why_unused(const Snapshot& snapshot, const Node& node, std::span<const Shortfall> waiting,
                        const Decision& decision) {
  if (waiting.empty()) return DeclineCause::kNoWork;
  if (node.block != Block::kNone)
    return node.block == Block::kCordoned ? DeclineCause::kCordoned : DeclineCause::kMaintenance;
  const auto sample = waiting.first(std::min(waiting.size(), kWorkTriedForCause));
  const bool has_room = std::any_of(sample.begin(), sample.end(), [&](const Shortfall& shortfall) {
    return node.free.covers(snapshot.queue[shortfall.demand].request().scalars);
  });
  if (!has_room) return DeclineCause::kTooSmall;
  // What the guarantees need changes with every launch and end on any agent, which prompts no REVIVE.
  const bool may_be_kept =
      snapshot.allowances.ledger && std::ranges::any_of(sample, [&](const Shortfall& shortfall) {
        const Work& work = snapshot.queue[shortfall.demand];
        return !work.rank.preemptible && node.total_gpus > 0 &&
               (work.compiled->rules.gang || !decision.placements.empty() ||
                !snapshot.allowances.ledger->allows(node.slot, work.request(), work.rank.team));
      });
  return may_be_kept ? DeclineCause::kGuaranteed : DeclineCause::kRuledOut;
}

// A held offer counts towards our share, and Mesos offers freed room to the role with the smallest.
struct Hold {
  Duration longest{};
  bool is_contested = false;  // Then it goes back without a filter, and comes again with the freed room.
};

// No framework can launch on an offer that lacks CPUs or memory, so to hold it keeps nothing safe.
bool could_use(const Reservation& reservation, size_t agent, const Node& node) {
  if (!terms_of(reservation.purpose).is_exclusive()) return true;
  return reservation.amounts.at(agent).scalars != Amounts() && node.free.cpus > 0 && node.free.mem > 0;
}

// For each node whose offers a reservation wants, once the decision is applied.
std::map<size_t, Hold> reserved_holds(const Snapshot& snapshot, const Decision& decision) {
  std::set<std::pair<Purpose, std::string_view>> replaced;
  std::map<size_t, Hold> holds;
  const auto add = [&](const Reservation& reservation, bool has_lapsed) {
    const auto hold = terms_of(reservation.purpose).hold;
    if (hold == nullptr || reservation.role != snapshot.agents.role) return;
    if (!replaced.emplace(reservation.purpose, reservation.pool).second) return;
    const bool is_contested =
        !has_lapsed && snapshot.live.is_contested && snapshot.live.is_contested(reservation);
    for (size_t i = 0; i < reservation.agents.size(); ++i) {
      const std::optional<size_t> node = snapshot.agents.find(reservation.agents[i]);
      if (!node || !could_use(reservation, i, snapshot.agents.nodes[*node])) continue;
      Hold& wanted = holds[*node];
      wanted.is_contested |= is_contested;
      if (!has_lapsed && !is_contested) wanted.longest = std::max(wanted.longest, snapshot.settings.*hold);
    }
  };
  for (const Reservation& reservation : decision.reservations) add(reservation, false);
  for (const Placement& placement : decision.placements) {
    for (Purpose purpose : {Purpose::kPatience, Purpose::kGang})
      replaced.emplace(purpose, snapshot.queue[placement.demand].pool());
  }
  for (const auto& [key, reservation] : snapshot.reservations) add(reservation, false);
  for (const Reservation& reservation : snapshot.live.lapsed) add(reservation, true);
  return holds;
}

}  // namespace

void answer_offers(const Snapshot& snapshot, const Match& match, Decision& decision) {
  const LiveFacts& live = snapshot.live;
  const bool goes_on = live.queue_goes_on || decision.served.prefix < snapshot.queue.size();
  const bool fits_quota = fit_into_quota(snapshot, match, decision);
  std::vector<bool> launched(snapshot.agents.nodes.size());
  std::vector<bool> answered(snapshot.agents.nodes.size());
  for (const Placement& placement : decision.placements) launched[placement.node] = true;
  for (const Decision::Decline& decline : decision.declines)
    answered[decline.node] = answered[decline.node] || decline.only.empty();
  const std::map<size_t, Hold> holds = reserved_holds(snapshot, decision);
  // A held offer counts against a quota, and would keep away the one that waiting work needs.
  const Duration idle_hold = match.waiting.empty() || snapshot.agents.limits.empty() ? live.idle_hold : 0s;

  for (size_t node = 0; node < snapshot.agents.offers.size(); ++node) {
    const HeldOffers* offers = snapshot.agents.offers[node];
    if (offers == nullptr || answered[node]) continue;
    const auto reserved = holds.find(node);
    if (launched[node]) {
      const bool wanted_back = reserved != holds.end() || idle_hold > 0s || goes_on;
      const bool may_be_kept = snapshot.allowances.ledger && !match.waiting.empty();
      decision.declines.push_back({node, wanted_back   ? DeclineCause::kWantedBack
                                         : may_be_kept ? DeclineCause::kGuaranteed
                                                       : DeclineCause::kTooSmall});
      continue;
    }
    Duration longest = std::max(idle_hold, reserved == holds.end() ? 0s : reserved->second.longest);
    if (goes_on) longest = std::max({longest, snapshot.settings.hold, kShortestHoldForQueue});
    if (live.closing) {
      decision.declines.push_back({node, DeclineCause::kShuttingDown});
    } else if (snapshot.now < offers->since + longest) {
      decision.wake_at = std::min(decision.wake_at, offers->since + longest);
    } else if (longest == 0s && reserved != holds.end() && reserved->second.is_contested) {
      decision.declines.push_back({node, DeclineCause::kContested});
    } else if (longest > 0s || reserved != holds.end()) {
      decision.declines.push_back({node, DeclineCause::kHeldTooLong});
    } else {
      decision.declines.push_back(
          {node, fits_quota ? DeclineCause::kQuota
                            : why_unused(snapshot, snapshot.agents.nodes[node], match.waiting, decision)});
    }
  }
}

}  // namespace offergate
