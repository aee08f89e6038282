#include "offergate/scheduler/allowances.h"

#include <algorithm>

namespace offergate {

std::vector<OwnerLimit> limits_of(const std::string& owner, const Teams& teams,
                                  const std::map<std::string, int>& gpu_caps) {
  std::vector<OwnerLimit> limits;
  if (const Team* team = find_team(teams, owner)) {
    limits.push_back({"guarantee", &Use::firm_gpus, team->guaranteed_gpus * kUnit});
    if (team->max_gpus) limits.push_back({"max_gpus", &Use::gpus, *team->max_gpus * kUnit});
    if (team->max_cpus) limits.push_back({"max_cpus", &Use::cpus, *team->max_cpus});
    if (team->max_memory) limits.push_back({"max_memory", &Use::mem, *team->max_memory});
  }
  if (const auto cap = gpu_caps.find(owner); cap != gpu_caps.end())
    limits.push_back({"gpu_cap", &Use::gpus, cap->second * kUnit});
  return limits;
}

void Allowances::note_launches(const Work& work, int workers) {
  Account& account = accounts[work.owner];
  account.launch_weight += workers * work.compiled->launch_weight();
  account.launched.add(work.each(), workers);
  account.claimed.add(work.each(), -std::min(workers, work.claimed));
  const auto next = next_in_line.find(work.owner);
  if (workers > 0 && next != next_in_line.end() && next->second.holder == work.pool())
    next_in_line.erase(next);
}

bool Allowances::protects_others_from(std::string_view owner) const {
  return std::ranges::any_of(
      *teams, [&](const auto& entry) { return entry.second.guaranteed_gpus > 0 && entry.first != owner; });
}

Account Allowances::account_of(std::string_view owner) const {
  const auto found = accounts.find(owner);
  return found == accounts.end() ? Account{} : found->second;
}

Milli Allowances::guarantee_left(std::string_view owner, bool preemptible) const {
  const Team* team = find_team(*teams, owner);
  const Account account = account_of(owner);
  const auto part = preemptible ? &Use::gpus : &Use::firm_gpus;
  return (team == nullptr ? 0 : team->guaranteed_gpus * kUnit) - account.launched.*part -
         account.claimed.*part;
}

bool Allowances::is_guaranteed(const Work& work) const {
  const Milli each = work.compiled->gpus();
  const Milli needed = work.needs_all() ? std::max(work.application_lacks, work.count * each) : each;
  return needed > 0 && needed <= guarantee_left(work.owner, work.rank.preemptible) + work.claimed * each;
}

const NextInLine* Allowances::ahead_of(const Work& work) const {
  const auto found = next_in_line.find(work.owner);
  if (found == next_in_line.end()) return nullptr;
  const NextInLine& next = found->second;
  return next.rank < work.rank && next.holder != holder_name(*work.compiled->spec) ? &next : nullptr;
}

Milli Allowances::left_of(const OwnerLimit& limit, const Work& work) const {
  const Account account = account_of(work.owner);
  const NextInLine* next = ahead_of(work);
  const Milli left = limit.most - account.launched.*limit.part - account.claimed.*limit.part;
  return next == nullptr ? left : std::min(left, std::max<Milli>(0, left - next->need.*limit.part));
}

}  // namespace offergate
