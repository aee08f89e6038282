#include <algorithm>
#include <set>

#include "claim_board.h"
#include "decide_parts.h"

// Which waiting work claims room that preemptible workers hold. ClaimBoard chooses the victims.
namespace offergate {
namespace {

// Work that has room is about to be offered it.
constexpr Duration kRestWithRoom = 2s;
constexpr Duration kRestWithoutVictims = 5s;

// Books the room of the work that needs no victim at all, and says which that is.
std::vector<bool> book_free_room(const Snapshot& snapshot, int64_t most_steps, Allowance& allowance,
                                 ClaimBoard& board) {
  std::vector<Demand> demands;
  for (const Work& work : snapshot.queue) {
    const int guaranteed = allowance.guaranteed(work);
    const int workers = work.claimed > 0 ? 0 : guaranteed > 0 ? guaranteed : work.count;
    demands.emplace_back(demand_of(work, snapshot.allowances)).count = workers;
  }
  const Match trial = match(snapshot.agents.nodes, demands, snapshot.settings.placement, snapshot.history,
                            MatchOptions{.most_placements = kMostWorkersPerPool, .most_steps = most_steps});
  std::vector<int> placed(demands.size());
  for (const Placement& placement : trial.placements) ++placed[placement.demand];
  std::vector<bool> has_room(demands.size());
  for (size_t index = 0; index < demands.size(); ++index) {
    const Work& work = snapshot.queue[index];
    has_room[index] = placed[index] > 0 && placed[index] == demands[index].count &&
                      allowance.grant(work, placed[index]).workers == placed[index];
    if (has_room[index]) allowance.take(work, placed[index]);
  }
  for (const Placement& placement : trial.placements) {
    if (has_room[placement.demand]) board.book(snapshot.queue[placement.demand], placement.node);
  }
  return has_room;
}

// Firm work past its guarantee may not launch.
int workers_to_claim_for(const Work& work, int guaranteed, const Allowances& left) {
  const bool is_bound = work.each().firm_gpus > 0 && find_team(*left.teams, work.owner) != nullptr;
  const int unclaimed = work.count - work.claimed;
  const int workers = guaranteed > 0 || is_bound ? guaranteed : unclaimed;
  return work.needs_all() && workers < unclaimed ? 0 : workers;
}

}  // namespace

Decision decide_claims(const Snapshot& snapshot, int64_t most_steps, int most_workers) {
  Allowance allowance(snapshot, true);
  ClaimBoard board(snapshot);
  const std::vector<bool> has_room = book_free_room(snapshot, most_steps, allowance, board);
  Decision decision;
  // These may not launch until their own victims have stopped.
  std::set<std::string_view> evicted;
  for (; decision.served.prefix < snapshot.queue.size(); ++decision.served.prefix) {
    const size_t index = decision.served.prefix;
    Work work = snapshot.queue[index];
    const int guaranteed = allowance.guaranteed(work);
    int workers = has_room[index] || !work.may_claim || evicted.contains(holder_name(*work.compiled->spec))
                      ? 0
                      : workers_to_claim_for(work, guaranteed, allowance.left());
    if (workers == 0) {
      decision.rests.push_back({index, Purpose::kClaim, {.until = snapshot.now + kRestWithRoom}});
      continue;
    }
    if (board.steps() >= most_steps || most_workers <= 0) break;
    if (!work.needs_all()) workers = std::min(workers, most_workers);
    std::optional<Decision::Claiming> claiming = board.claim(index, workers, guaranteed > 0, most_steps);
    const Rest rest{.until = snapshot.now + kRestWithoutVictims, .hopeless = guaranteed > 0};
    decision.rests.push_back({index, Purpose::kClaim, claiming ? Rest{} : rest});
    if (!claiming) continue;
    work.claimed = 0;
    allowance.take(work, static_cast<int>(claiming->nodes.size()));
    most_workers -= static_cast<int>(claiming->nodes.size());
    for (size_t unit : claiming->units)
      evicted.insert(snapshot.tenancy->leases[snapshot.tenancy->units[unit].lease].id);
    decision.claims.push_back(std::move(*claiming));
  }
  return decision;
}

}  // namespace offergate
