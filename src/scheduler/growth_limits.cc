#include "growth_limits.h"

#include "guarantees.h"
#include "offergate/base/error.h"

namespace offergate {
namespace {

using Kind = Refusal::Kind;

// Half of each limit is kept in equal parts for the teams and the operator, and the other half goes to
// whoever asks first. Owners that are no team share the operator's part.
int64_t left_for(const State& state, const std::string& owner, int64_t limit, int64_t LimitUse::*part) {
  const Teams& teams = state.records.teams();
  const auto party_of = [&](const std::string& name) {
    return teams.contains(name) ? std::string_view(name) : "";
  };
  std::map<std::string_view, int64_t> used{{"", 0}};
  for (const auto& [name, team] : teams) used[name] = 0;
  for (const auto& [name, use] : state.records.limit_use()) used[party_of(name)] += use.*part;
  if (part == &LimitUse::spec_bytes) {
    for (const auto& [name, bytes] : state.applications.spec_bytes()) used[party_of(name)] += bytes;
  }
  const int64_t kept = limit / 2 / std::ssize(used);
  const int64_t own = used.at(party_of(owner));
  int64_t left = limit;
  for (const auto& [party, taken] : used) left -= party == party_of(owner) ? taken : std::max(taken, kept);
  // Work from before the teams were listed may have more than is its due.
  return teams.empty() ? left : std::max(left, kept - own);
}

const char* note_on_shares(const State& state) {
  return state.records.teams().empty() ? "" : ", of which a part is kept for each other team";
}

void check_count(const State& state, const Pool* pool, int count, const std::string& owner) {
  if (count < 0) reject("count: {} is negative; 0 stops every worker", count);
  if (count > kMostWorkersPerPool)
    reject("count: a pool has at most {} workers; use a second pool", kMostWorkersPerPool);
  const int more = count - (pool == nullptr ? 0 : pool->count);
  if (more <= 0) return;
  const int limit = state.settings.most_workers;
  if (const int64_t left = left_for(state, owner, limit, &LimitUse::workers); more > left) {
    reject("count: there is room for {} more workers, since limits.workers is {}{}; scale another pool down",
           std::max<int64_t>(0, left), limit, note_on_shares(state));
  }
}

void check_gang(const Pool* pool, const CompiledSpec& compiled, int count) {
  if (!compiled.rules.gang) return;
  const bool is_same_spec = pool != nullptr && static_cast<const WorkerSpec&>(*pool->spec) == *compiled.spec;
  if (is_same_spec && count != pool->count && count > 0 && pool->restarts_together() &&
      pool->spec->restart == Restart::kNever && (!pool->placed.empty() || pool->done > pool->timed_out)) {
    refuse(
        Kind::kConflict,
        R"(count: another size would run the gang again, and it has "restart": "never"; delete the pool, and create it anew)");
  }
  if (is_same_spec && count <= pool->count) return;
  if (count > kLargestGang)
    reject("count: a gang has at most {} workers; use fewer and larger ones", kLargestGang);
  if (count * compiled.launch_weight() > kLaunchBudget) {
    reject(
        "env: a gang's launches go out together, and hold at most {} in all; pass large values as files, "
        "through uris",
        format_size(kLaunchBudget));
  }
}

void check_gpus_of_other_kind(const State& state, const Pool& pool) {
  Milli gpus = pool.booked.claimed.gpus;
  for (const auto& [serial, worker] : pool.placed) gpus += worker->gpus;
  if (gpus == 0 || find_team(state.records.teams(), pool.owner) == nullptr) return;
  const Allowances allowances = state.records.allowances();
  if (!pool.spec->preemptible) {
    // Its guarantee would be free to claim more, and so on until it had every borrower's GPUs.
    const bool others_wait =
        std::any_of(allowances.accounts.begin(), allowances.accounts.end(), [&](const auto& entry) {
          return entry.first != pool.owner && entry.second.waiting.gpus > entry.second.waiting.firm_gpus;
        });
    if (!others_wait || allowances.guarantee_left(pool.owner, true) >= 0) return;
    refuse(Kind::kConflict,
           "preemptible: team {} already borrows, and others wait to, so running workers cannot join its "
           "borrowers; scale the pool to 0 first",
           quote(pool.owner));
  }
  const Milli left = allowances.guarantee_left(pool.owner, false);
  if (gpus <= left) return;
  refuse(Kind::kConflict,
         "preemptible: the pool holds {} GPUs, and team {} has {} of its guarantee left; scale the pool down "
         "first",
         format_milli(gpus), quote(pool.owner), format_milli(std::max<Milli>(0, left)));
}

}  // namespace

void check_spec_bytes(const State& state, const std::string& owner, int64_t more) {
  const int64_t limit = state.settings.most_spec_bytes;
  if (more <= 0 || more <= left_for(state, owner, limit, &LimitUse::spec_bytes)) return;
  reject(
      "env: the specs of all pools would take more than limits.specs, which is {}{}; delete a large pool, or "
      "pass large values as files",
      format_size(limit), note_on_shares(state));
}

void check_gpus_for(const State& state, const std::string& owner, const std::string& actor) {
  if (owner != actor && state.settings.gpu_caps.contains(actor))
    refuse(Kind::kForbidden, "gpus: {} has a GPU cap, so it can add GPUs only to its own pools",
           quote(actor));
}

void check_change_of_kind(const State& state, const Pool& pool) {
  const Duration limit = state.settings.preemption_grace;
  if (!pool.spec->preemptible && std::any_of(pool.placed.begin(), pool.placed.end(), [&](const auto& entry) {
        return entry.second->grace > limit;
      })) {
    refuse(Kind::kConflict,
           "preemptible: its workers were launched with a kill_grace above preemption.max_grace; first lower "
           "kill_grace to {}, which replaces them",
           format_duration(limit));
  }
  check_gpus_of_other_kind(state, pool);
  if (pool.spec->preemptible && !guarantees_allow_as_firm(state, pool))
    refuse(Kind::kConflict,
           "preemptible: its workers hold room that other teams' guaranteed GPUs need, so they must stay "
           "preemptible; "
           "scale the pool down first");
}

void check_growth(const State& state, const Pool* pool, const CompiledSpec& compiled, int count,
                  const std::string& actor, const std::optional<std::string>& owner) {
  const std::string holder = pool == nullptr ? owner.value_or(actor) : pool->owner;
  const int most_pools = state.settings.most_pools;
  if (pool == nullptr && left_for(state, holder, most_pools, &LimitUse::pools) < 1)
    reject("id: there is no room for another pool, since limits.pools is {}{}; delete one", most_pools,
           note_on_shares(state));
  check_spec_bytes(state, holder, compiled.bytes - (pool == nullptr ? 0 : pool->compiled->bytes));
  check_count(state, pool, count, holder);
  check_gang(pool, compiled, count);
  if (count * compiled.gpus() > (pool == nullptr ? 0 : pool->count * pool->compiled->gpus()))
    check_gpus_for(state, holder, actor);
}

}  // namespace offergate
