#include "growth_limits.h"

#include "offergate/base/error.h"

namespace offergate {
namespace {

using Kind = Refusal::Kind;

void check_count(const State& state, const Pool* pool, int count) {
  if (count < 0) reject("count: {} is negative; 0 stops every worker", count);
  if (count > kMostWorkersPerPool)
    reject("count: a pool has at most {} workers; use a second pool", kMostWorkersPerPool);
  int active = count - (pool == nullptr ? 0 : pool->count);
  if (active <= 0) return;
  for (size_t i = 0; is_active(static_cast<WorkerState>(i)); ++i) active += state.records.counts()[i];
  if (active > state.settings.most_workers) {
    reject("count: that makes {} workers, and limits.workers is {}; scale another pool down", active,
           state.settings.most_workers);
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

void check_gpu_cap(const State& state, const std::string& owner, Milli more, const std::string& actor) {
  if (more <= 0) return;
  if (owner != actor && state.settings.gpu_caps.contains(actor))
    refuse(Kind::kForbidden, "gpus: {} has a GPU cap, so it can add GPUs only to its own pools",
           quote(actor));
  const auto cap = state.settings.gpu_caps.find(owner);
  const Milli total = state.records.gpus_of_owner(owner) + more;
  if (cap == state.settings.gpu_caps.end() || total <= cap->second * kUnit) return;
  refuse(Kind::kForbidden,
         "gpus: the pools of {} would have {} GPUs, and its cap is {}; scale one down or ask the operator",
         quote(owner), format_milli(total), cap->second);
}

}  // namespace

void check_spec_bytes(const State& state, int64_t more) {
  const int64_t held = state.records.spec_bytes() + state.applications.spec_bytes();
  if (more <= 0 || held + more <= state.settings.most_spec_bytes) return;
  reject(
      "env: the specs of all pools would take more than limits.specs, which is {}; delete a large pool, or "
      "pass large values as files",
      format_size(state.settings.most_spec_bytes));
}

void check_hand_over(const State& state, Milli gpus, const std::string& owner, const std::string& actor) {
  check_gpu_cap(state, owner, gpus, actor);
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
  Milli gpus = pool.booked.claimed.all;
  for (const auto& [size, workers] : pool.placed_by_gpus) gpus += size * workers;
  if (gpus == 0 || find_team(state.records.teams(), pool.owner) == nullptr) return;
  const Allowances allowances = state.records.allowances();
  if (!pool.spec->preemptible) {
    // Its guarantee would be free to claim more, and so on until it had every borrower's GPUs.
    const bool others_wait =
        std::any_of(allowances.accounts.begin(), allowances.accounts.end(), [&](const auto& entry) {
          return entry.first != pool.owner && entry.second.waiting.all > entry.second.waiting.firm;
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

int workers_within_cap(const State& state, const Pool& pool, const CompiledSpec& compiled, int count) {
  const auto cap = state.settings.gpu_caps.find(pool.owner);
  const Milli each = compiled.sizing.request.scalars.gpus;
  if (cap == state.settings.gpu_caps.end() || each == 0) return count;
  return static_cast<int>(
      std::clamp<Milli>((cap->second * kUnit - state.records.gpus_of_owner(pool.owner)) / each, 0, count));
}

void check_growth(const State& state, const Pool* pool, const CompiledSpec& compiled, int count,
                  const std::string& actor, Milli extra_gpus, const std::optional<std::string>& owner) {
  if (pool == nullptr && std::ssize(state.records.pools()) >= state.settings.most_pools)
    reject("id: there are {} pools, which is limits.pools; delete one", state.settings.most_pools);
  check_spec_bytes(state, compiled.bytes - (pool == nullptr ? 0 : pool->compiled->bytes));
  check_count(state, pool, count);
  check_gang(pool, compiled, count);
  const Milli each = compiled.sizing.request.scalars.gpus;
  check_gpu_cap(
      state, pool == nullptr ? owner.value_or(actor) : pool->owner,
      extra_gpus + (pool == nullptr ? count * each : pool->gpus_at(count, each) - pool->charged_gpus), actor);
}

}  // namespace offergate
