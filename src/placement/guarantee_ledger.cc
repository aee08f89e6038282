#include "offergate/placement/guarantee_ledger.h"

#include <algorithm>
#include <numeric>

namespace offergate {
namespace {

using Room = GuaranteeLedger::Room;

// What a worker takes of the agent's room, and what its team then has idle.
std::pair<Room, Room> footprint_on(const GuaranteeLedger::Agent& agent, const Request& request,
                                   uint32_t team) {
  Room taken = GuaranteeLedger::room_of(request.scalars, std::ssize(request.ports));
  Room idle = agent.idle && agent.idle->contains(team) ? agent.idle->at(team) : Room{};
  for (size_t i = 1; team != 0 && i < taken.size(); ++i) {
    const Milli left = std::max<Milli>(0, idle.at(i) + agent.slice.at(i) * taken[0] / kUnit - taken.at(i));
    taken.at(i) += left - std::exchange(idle.at(i), left);
  }
  return {taken, idle};
}

// Below zero, it counts the slices that are overdrawn.
int64_t slices_in(Milli amount, Milli slice) {
  return amount >= 0 ? amount / slice : -((slice - 1 - amount) / slice);
}

}  // namespace

Milli GuaranteeLedger::Agent::usable_gpus() const {
  int64_t gpus = room[0] / kUnit;
  for (size_t i = 1; i < room.size(); ++i) {
    if (slice.at(i) > 0) gpus = std::min(gpus, room.at(i) / slice.at(i));
  }
  return std::max<int64_t>(0, gpus) * kUnit;
}

// Each resource counts by itself, since the worker that has made a GPU unusable for another may leave first.
Milli GuaranteeLedger::Agent::cost_of(const Request& request, uint32_t team) const {
  const Room taken = footprint_on(*this, request, team).first;
  Milli cost = taken[0];
  for (size_t i = 1; i < taken.size(); ++i) {
    if (slice.at(i) == 0) continue;
    const auto usable = [&](Milli gpus, Milli left) {
      return std::min(gpus / kUnit, slices_in(left, slice.at(i)));
    };
    cost = std::max(
        cost, kUnit * (usable(room[0], room.at(i)) - usable(room[0] - taken[0], room.at(i) - taken.at(i))));
  }
  return cost;
}

void GuaranteeLedger::Agent::take(const Request& request, uint32_t team) {
  const auto [taken, left] = footprint_on(*this, request, team);
  std::ranges::transform(room, taken, room.begin(), std::minus());
  if (!idle && left == Room{}) return;
  auto next =
      idle ? std::make_shared<std::map<uint32_t, Room>>(*idle) : std::make_shared<std::map<uint32_t, Room>>();
  (*next)[team] = left;
  idle = std::move(next);
}

GuaranteeLedger::GuaranteeLedger(std::vector<Agent> agents, std::vector<Milli> unused,
                                 std::vector<Milli> wasted, Milli usable)
    : agents_(std::make_shared<const std::vector<Agent>>(std::move(agents))),
      wasted_(std::move(wasted)),
      unused_(std::move(unused)),
      spare_(std::max<Milli>(0, usable - std::accumulate(unused_.begin(), unused_.end(), Milli{0}))) {}

const GuaranteeLedger::Agent* GuaranteeLedger::find(size_t slot) const {
  if (slot >= agents_->size() || !(*agents_)[slot].has_gpus) return nullptr;
  const auto changed = changed_.find(slot);
  return changed == changed_.end() ? &(*agents_)[slot] : &changed->second;
}

bool GuaranteeLedger::covers(size_t slot, const Request& request) const {
  const Agent* agent = find(slot);
  if (agent == nullptr) return true;
  const Room size = room_of(request.scalars, std::ssize(request.ports));
  for (size_t i = 1; i < size.size(); ++i) {
    if (size.at(i) > agent->slice.at(i) * size[0] / kUnit) return false;
  }
  return true;
}

bool GuaranteeLedger::allows(size_t slot, const Request& request, uint32_t team) const {
  const Agent* agent = find(slot);
  if (agent == nullptr) return true;
  // The operator may take any GPU, though not at the cost of others.
  const Milli own = team == 0 ? request.scalars.gpus : unused_.at(team);
  return agent->cost_of(request, team) <= own + std::max<Milli>(0, spare_);
}

void GuaranteeLedger::take(size_t slot, const Request& request, uint32_t team) {
  const Agent* found = find(slot);
  if (found == nullptr) return;
  const Agent before = *found;
  const Milli cost = before.cost_of(request, team);
  (changed_[slot] = before).take(request, team);
  const Milli own = std::min(cost, unused_.at(team));
  unused_[team] -= own;
  spare_ -= cost - own;
  takes_.push_back({slot, before, team, own, cost - own});
}

void GuaranteeLedger::take_back_to(size_t mark) {
  for (; takes_.size() > mark; takes_.pop_back()) {
    const Take& take = takes_.back();
    changed_[take.slot] = take.before;
    unused_[take.team] += take.from_guarantee;
    spare_ += take.from_spare;
  }
}

}  // namespace offergate
