#include <algorithm>

#include "application_commands.h"
#include "application_facts.h"
#include "core_parts.h"
#include "growth_limits.h"

// What a change would do. Each goes through the checks of the change itself.
namespace offergate {
namespace {

using Action = Preview::Action;

CompiledSpecPtr at_count(const CompiledSpec& compiled, int count) {
  auto spec = std::make_shared<PoolSpec>(*compiled.spec);
  spec->count = count;
  auto copy = std::make_shared<CompiledSpec>(compiled);
  copy->spec = std::move(spec);
  return copy;
}

void vacate(const Pool& pool, const Worker& worker, Preview& preview) {
  preview.turnover.leaving.push_back({worker, pool.compiled});
}

// Every worker that it has goes, and `wanted` new ones come.
void turn_over(const Pool& pool, const CompiledSpec& compiled, int wanted, Preview& preview) {
  const int placed = static_cast<int>(pool.placed.size()) - pool.moving;
  for (const auto& [serial, worker] : pool.placed) vacate(pool, *worker, preview);
  preview.restarts += std::min(placed, wanted);
  preview.starts += std::max(0, wanted - pool.active());
  preview.stops += std::max(0, pool.active() - wanted);
  preview.pools.push_back(at_count(compiled, wanted));
}

void begin_with(const CompiledSpec& compiled, int count, Preview& preview) {
  preview.starts += count;
  preview.pools.push_back(at_count(compiled, count));
}

}  // namespace

Preview Core::preview_new_pool(const CompiledSpecPtr& compiled, const std::string& actor,
                               const std::optional<std::string>& owner) const {
  if (!check_new_pool(parts_->state, *compiled, actor, owner)) return {Action::kNone};
  Preview preview{.owner = owner.value_or(actor)};
  begin_with(*compiled, compiled->spec->count.value_or(1), preview);
  return preview;
}

Preview Core::preview_pool(const CompiledSpecPtr& compiled, const std::string& actor) const {
  const Pool& pool = parts_->pool(compiled->spec->id);
  const PoolSpec& spec = *compiled->spec;
  const int count = check_replacement(parts_->state, pool, *compiled, actor);
  if (count == pool.count && same_but_for_count(spec, *pool.spec)) return {Action::kNone};
  Preview preview{.action = Action::kUpdate, .owner = pool.owner};
  const bool is_new_revision = !same_workers(spec, *pool.spec);
  if (spec.placement.restart_together && (is_new_revision || count != pool.count)) {
    turn_over(pool, *compiled, count, preview);
    preview.halts =
        count == pool.count && preview.restarts > 0 && !could_ever_fit(parts_->state, compiled, count);
    if (preview.halts) preview.restarts = 0;
    return preview;
  }
  const int wanted = count - (is_new_revision ? 0 : with_count(pool, count).done);
  const std::optional<int> spared = pool.revision_spared_by(spec);
  auto& staying = preview.turnover.staying[pool.id()];
  for (const auto& [serial, worker] : pool.placed) {
    if (worker->moving) continue;
    if (is_new_revision && !spec.owner_managed && worker->revision != spared) {
      vacate(pool, *worker, preview);
    } else if (std::ssize(staying) < wanted) {
      staying.push_back(worker->agent);
    }
  }
  preview.restarts =
      static_cast<int>(std::min(std::ssize(preview.turnover.leaving), wanted - std::ssize(staying)));
  preview.starts = std::max(0, wanted - pool.active());
  preview.stops = std::max(0, pool.active() - wanted);
  preview.batch = rollout_batch(spec, count);
  preview.pools = {at_count(*compiled, wanted)};
  return preview;
}

Preview Core::preview_new_application(const CompiledApplication& compiled, const std::string& actor,
                                      const std::optional<std::string>& owner) const {
  if (!check_new_application(parts_->state, compiled, actor, owner)) return {Action::kNone};
  Preview preview{.owner = owner.value_or(actor)};
  if (compiled.spec->suspended) return preview;
  begin_with(*compiled.jobmanager, 1, preview);
  begin_with(*compiled.taskmanager, taskmanagers_needed(*compiled.spec, *compiled.taskmanager), preview);
  return preview;
}

Preview Core::preview_application(const ApplicationCommand& command) const {
  const State& state = parts_->state;
  const Application& present = parts_->application(command.id);
  const Proposal proposal = propose(state, present, command);
  const Application& next = proposal.change.next;
  // In the order of the commands.
  constexpr std::array kActions{Action::kUpdate, Action::kUpdate, Action::kRestart, Action::kRollback,
                                Action::kDelete};
  Preview preview{.action = proposal.changes_nothing ? Action::kNone : kActions.at(command.what.index()),
                  .owner = present.owner,
                  .job = proposal.effect,
                  .application = next.versions.wanted.spec};
  if (proposal.effect.stop == JobEffect::Stop::kNone) return preview;
  const bool runs = proposal.effect.start != JobEffect::Start::kNone && !proposal.effect.stays_suspended;
  const auto [jobmanager, taskmanager] = compile_pools(state, next);
  turn_over(jobmanagers_of(state, present), *jobmanager, runs ? 1 : 0, preview);
  turn_over(taskmanagers_of(state, present), *taskmanager,
            runs ? taskmanagers_needed(next.wanted(), *taskmanager) : 0, preview);
  std::erase_if(preview.pools, [](const CompiledSpecPtr& pool) { return !pool->fault.empty(); });
  return preview;
}

std::vector<PoolRefusal> Core::refusals_of(std::span<const CompiledSpecPtr> pools,
                                           std::span<const std::string> owners, size_t most) const {
  const State& state = parts_->state;
  std::vector<PoolRefusal> refusals;
  for (size_t i = 0; i < pools.size() && refusals.size() < most; ++i) {
    const PoolSpec& spec = *pools[i]->spec;
    const int count = spec.count.value_or(1);
    const Pool* present = state.records.find_pool(spec.id);
    if (present != nullptr && present->owner != owners[i]) present = nullptr;
    try {
      check_jobmanager(spec);
      check_growth(state, present, *pools[i], count, owners[i]);
    } catch (const Refusal& refusal) {
      refusals.push_back({spec.id, refusal.what()});
    }
  }
  return refusals;
}

}  // namespace offergate
