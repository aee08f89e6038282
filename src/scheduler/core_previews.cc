#include <algorithm>

#include "application_commands.h"
#include "application_facts.h"
#include "core_parts.h"
#include "foresight.h"
#include "growth_limits.h"
#include "relaunch.h"
#include "rival_frameworks.h"

// What a change would do. Each goes through the checks of the change itself.
namespace offergate {
namespace {

using Action = Preview::Action;

void begin_with(const CompiledSpec& compiled, int count, Preview& preview) {
  preview.starts += count;
  preview.relaunch.pools.push_back(at_count(compiled, count));
}

}  // namespace

Preview Core::preview_new_pool(const CompiledSpecPtr& compiled, const std::string& actor,
                               const std::optional<std::string>& owner) const {
  if (!check_new_pool(parts_->state, *compiled, actor, owner)) return {Action::kNone};
  Preview preview{.relaunch = {owner.value_or(actor)}};
  begin_with(*compiled, compiled->spec->count.value_or(1), preview);
  return preview;
}

Preview preview_of(const State& state, const Pool& pool, const CompiledSpecPtr& compiled, int count,
                   bool is_forced) {
  const PoolSpec& spec = *compiled->spec;
  const bool frees_rollout = is_forced && !pool.is_forced && pool.outdated > 0 && !pool.rollout_halted;
  if (count == pool.count && same_but_for_count(spec, *pool.spec) && !frees_rollout) return {Action::kNone};
  // The pool as replace_pool() leaves it.
  Pool next = pool;
  next.spec = compiled->spec;
  const bool is_new_revision = !same_workers(spec, *pool.spec);
  if (is_new_revision) {
    next.revision = pool.revision_spared_by(spec).value_or(pool.revision + 1);
    next.previous = std::exchange(next.compiled, compiled);
    next.done = next.timed_out = 0;
  }
  std::vector<const Worker*> rolling =
      is_new_revision || frees_rollout ? outdated_workers(next) : std::vector<const Worker*>();
  const bool halts = next.restarts_together() && count == pool.count && !rolling.empty() &&
                     !could_ever_fit(state, compiled, count);
  if (halts) rolling.clear();
  Preview preview = foresee(state, next, *compiled, resize(state, next, count), rolling, is_forced);
  preview.halts = halts;
  if (halts) {
    preview.relaunch = {};
    add_to(preview.relaunch, next, *compiled, count, pool.placed);
  }
  if (spec.owner_managed && is_new_revision)
    preview.remarks.emplace_back("only those that its owner adds from now on get the new spec");
  return preview;
}

Preview Core::preview_new_application(const CompiledApplication& compiled, const std::string& actor,
                                      const std::optional<std::string>& owner) const {
  if (!check_new_application(parts_->state, compiled, actor, owner)) return {Action::kNone};
  Preview preview{.relaunch = {owner.value_or(actor)}};
  if (compiled.spec->suspended) return preview;
  begin_with(*compiled.jobmanager, 1, preview);
  begin_with(*compiled.taskmanager, taskmanagers_needed(*compiled.spec, *compiled.taskmanager), preview);
  return preview;
}

Preview preview_of(const State& state, const Application& present, const ApplicationCommand& command,
                   const Proposal& proposal) {
  const Application& next = proposal.change.next;
  // In the order of the commands.
  constexpr std::array kActions{Action::kUpdate, Action::kUpdate, Action::kRestart, Action::kRollback,
                                Action::kDelete};
  Preview preview{.action = proposal.changes_nothing ? Action::kNone : kActions.at(command.what.index()),
                  .relaunch = {present.owner},
                  .losses = proposal.effect.losses,
                  .job = proposal.effect,
                  .application = next.versions.wanted.spec};
  if (proposal.effect.stop == JobEffect::Stop::kNone) return preview;
  const bool runs = proposal.effect.start != JobEffect::Start::kNone && !proposal.effect.stays_suspended;
  const Pool& jobmanagers = jobmanagers_of(state, present);
  const Pool& taskmanagers = taskmanagers_of(state, present);
  const auto [jobmanager, taskmanager] = compile_pools(state, next);
  turn_over(jobmanagers, *jobmanager, runs ? 1 : 0, jobmanagers.placed, preview);
  turn_over(taskmanagers, *taskmanager, runs ? taskmanagers_needed(next.wanted(), *taskmanager) : 0,
            taskmanagers.placed, preview);
  if (preview.restarts > 0)
    preview.rival_warning = rival_warning(state, taskmanager->spec->role).value_or("");
  std::vector<std::string> workers = ids_of(workers_of(state, present));
  if (next.stage == Stage::kStarted && needs_room_for(state, next, pending_change(next).value())) {
    preview.gates.push_back({present.id(), next_run_of(state, next), std::move(workers)});
    return preview;
  }
  preview.certain_stops = std::move(workers);
  if (runs && next.stage == Stage::kDue && needs_room_for(state, present, SavepointCause::kRestart))
    weigh_instant_stop(state, preview.relaunch, preview);
  return preview;
}

Preview Core::preview_application(const ApplicationCommand& command) const {
  const Application& present = parts_->application(command.id);
  return preview_of(parts_->state, present, command, propose(parts_->state, present, command));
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
