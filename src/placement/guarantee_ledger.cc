#include "offergate/placement/guarantee_ledger.h"

#include <algorithm>
#include <numeric>

namespace offergate {

Milli GuaranteeLedger::Agent::usable_gpus() const {
  int64_t gpus = room[0] / kUnit;
  for (size_t i = 1; i < room.size(); ++i) {
    if (slice.at(i) > 0) gpus = std::min(gpus, room.at(i) / slice.at(i));
  }
  return std::max<int64_t>(0, gpus) * kUnit;
}

GuaranteeLedger::GuaranteeLedger(std::vector<Agent> agents, std::vector<Milli> unused, Milli usable)
    : agents_(std::make_shared<const std::vector<Agent>>(std::move(agents))),
      unused_(std::move(unused)),
      spare_(std::max<Milli>(0, usable - std::accumulate(unused_.begin(), unused_.end(), Milli{0}))) {}

const GuaranteeLedger::Agent* GuaranteeLedger::find(size_t slot) const {
  if (slot >= agents_->size() || (*agents_)[slot].room[0] <= 0) return nullptr;
  const auto changed = changed_.find(slot);
  return changed == changed_.end() ? &(*agents_)[slot] : &changed->second;
}

GuaranteeLedger::Agent GuaranteeLedger::without(Agent agent, const Request& request) {
  std::ranges::transform(agent.room, room_of(request.scalars, std::ssize(request.ports)), agent.room.begin(),
                         std::minus());
  return agent;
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
  return agent->usable_gpus() - without(*agent, request).usable_gpus() <= own + std::max<Milli>(0, spare_);
}

void GuaranteeLedger::take(size_t slot, const Request& request, uint32_t team) {
  const Agent* found = find(slot);
  if (found == nullptr) return;
  const Agent before = *found;
  const Milli cost = before.usable_gpus() - (changed_[slot] = without(before, request)).usable_gpus();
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
