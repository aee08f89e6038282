#include <algorithm>

#include "records.h"

// What each owner asks for, holds and has used.
namespace offergate {

void Records::book(Pool& pool, int times) {
  const Milli each = times * pool.compiled->gpus();
  const Milli asked = times * pool.gpus_at(pool.count, each);
  if (asked != pool.charged_gpus) gpus_asked_[pool.owner] += asked - std::exchange(pool.charged_gpus, asked);

  const LimitUse taken{times, times * (std::ssize(pool.pending) + std::ssize(pool.placed)),
                       times * pool.compiled->bytes};
  LimitUse& total = limit_use_[pool.owner];
  for (const auto part : {&LimitUse::pools, &LimitUse::workers, &LimitUse::spec_bytes})
    total.*part += taken.*part - pool.limit_use.*part;
  pool.limit_use = taken;

  Account booked;
  booked.waiting.add(std::ssize(pool.pending) * each, pool.spec->preemptible);
  booked.claimed.add(pool.claimed() * each, pool.spec->preemptible);
  if (booked == pool.booked) return;
  Account& account = accounts_[pool.owner];
  for (const auto part : {&Account::waiting, &Account::claimed}) {
    (account.*part).all += (booked.*part).all - (pool.booked.*part).all;
    (account.*part).firm += (booked.*part).firm - (pool.booked.*part).firm;
  }
  pool.booked = booked;
}

std::string Records::owner_of(const std::string& pool_id, const std::string& worker_id) const {
  if (const Worker* worker = find_worker(worker_id)) return worker->owner;
  const Pool* pool = find_pool(pool_id);
  return pool == nullptr ? "" : pool->owner;
}

void Records::hand_over(const Pool& given, const std::string& owner) {
  Pool& pool = const_cast<Pool&>(given);
  book(pool, 0);
  pool.owner = owner;
  unstored_pools_.insert(pool.id());
  note_change(pool);
  for (const auto& [id, worker] : pool.live) {
    end_stint(*worker);
    change(*worker, [&](Worker& edited) {
      edited.owner = owner;
      if (edited.agent) edited.owned_since = now_;
    });
  }
  allowance_grown_ = true;
}

void Records::end_stint(const Worker& worker) {
  const Time began = std::max(worker.launched_at, worker.owned_since);
  if (!worker.agent || began >= now_) return;
  const std::string model =
      worker.gpus == 0 ? "" : worker.agent->attribute_text(settings_.placement.gpu_model_attribute);
  changes_.stints.push_back(
      {worker.owner, worker.pool, model, began, now_, worker.cpus, worker.mem, worker.gpus});
  changes_.oldest_stint = now_ - settings_.usage_kept_for;
}

void Records::set_teams(std::shared_ptr<const Teams> teams) {
  allowance_grown_ |= *teams != *teams_;
  teams_ = std::move(teams);
}

// Whether some of its waiting work would pass a limit on its GPUs.
bool Records::is_held_back(const std::string& owner) const {
  if (settings_.gpu_caps.contains(owner)) return true;
  const Team* team = find_team(*teams_, owner);
  if (team == nullptr) return false;
  const Account account = account_of(owner);
  return (account.waiting.firm > 0 &&
          account.launched.firm + account.waiting.firm > team->guaranteed_gpus * kUnit) ||
         (team->max_gpus && account.waiting.all > 0 &&
          account.launched.all + account.waiting.all > *team->max_gpus * kUnit);
}

Milli Records::gpus_of_owner(const std::string& owner) const {
  const auto found = gpus_asked_.find(owner);
  return found == gpus_asked_.end() ? 0 : found->second;
}

Account Records::account_of(std::string_view owner) const {
  const auto found = accounts_.find(owner);
  return found == accounts_.end() ? Account{} : found->second;
}

Allowances Records::allowances() const {
  Allowances left{.teams = teams_};
  for (const auto& [serial, weight] : heavy_launches_) left.launch_weight -= weight;
  // Pools that were admitted under a higher cap keep their workers.
  for (const auto& [owner, cap] : settings_.gpu_caps)
    left.gpus_by_owner[owner] = std::max(cap * kUnit, gpus_of_owner(owner)) - account_of(owner).launched.all;
  for (const auto& [owner, account] : accounts_) {
    if (account != Account{}) left.accounts.emplace_hint(left.accounts.end(), owner, account);
  }
  return left;
}

}  // namespace offergate
