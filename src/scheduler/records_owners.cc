#include <algorithm>

#include "records.h"

// What each owner asks for, holds and has used.
namespace offergate {

void Records::book(Pool& pool, int times) {
  const LimitUse taken{times, times * (std::ssize(pool.pending) + std::ssize(pool.placed)),
                       times * pool.compiled->bytes};
  LimitUse& total = limit_use_[pool.owner];
  for (const auto part : {&LimitUse::pools, &LimitUse::workers, &LimitUse::spec_bytes})
    total.*part += taken.*part - pool.limit_use.*part;
  pool.limit_use = taken;

  Account booked;
  booked.waiting.add(pool.each(), times * std::ssize(pool.pending));
  booked.claimed.add(pool.each(), int64_t{times} * pool.claimed());
  if (booked == pool.booked) return;
  Account& account = accounts_[pool.owner];
  for (const auto part : {&Account::waiting, &Account::claimed})
    (account.*part).add(booked.*part, 1).add(pool.booked.*part, -1);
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
  pool.team = number_of_team(*teams_, owner);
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
  ++use_changes_;
  for (auto& [id, pool] : pools_) {
    const uint32_t team = number_of_team(*teams_, pool.owner);
    if (std::exchange(pool.team, team) != team) note_change(pool);
  }
}

bool Records::is_held_back(const std::string& owner) const {
  const Account account = account_of(owner);
  return account.waiting != Use{} &&
         std::ranges::any_of(limits_of(owner, *teams_, settings_.gpu_caps), [&](const OwnerLimit& limit) {
           const Milli waiting = account.waiting.*limit.part;
           return waiting > 0 && account.launched.*limit.part + waiting > limit.most;
         });
}

Account Records::account_of(std::string_view owner) const {
  const auto found = accounts_.find(owner);
  return found == accounts_.end() ? Account{} : found->second;
}

Allowances Records::allowances() const {
  Allowances left{teams_, settings_.gpu_caps};
  for (const auto& [owner, account] : accounts_) {
    if (account != Account{}) left.accounts.emplace_hint(left.accounts.end(), owner, account);
  }
  return left;
}

}  // namespace offergate
