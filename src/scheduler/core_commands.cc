#include <algorithm>

#include "core_parts.h"
#include "foresight.h"
#include "growth_limits.h"

namespace offergate {
namespace {

using Kind = Refusal::Kind;

bool repeats(const PoolSpec& given, const Pool& pool) {
  const int count = given.count.value_or(1);
  return same_but_for_count(given, *pool.spec) &&
         (count == pool.count || count == pool.spec->count.value_or(1));
}

// The owner would put its own count back within seconds.
void refuse_count_under_owner(const Pool& pool, int count) {
  if (!pool.spec->owner_managed || !pool.spec->lease || count == pool.count) return;
  refuse(Kind::kConflict,
         "count: the owner of pool {}, such as a Flink JobManager, sets its workers and would undo this; "
         "change the "
         "job's parallelism, or delete the pool",
         quote(pool.id()));
}

const Orphan& find_orphan(const State& state, const std::string& id) {
  const auto orphan = state.orphans.find(id);
  if (orphan == state.orphans.end())
    refuse(Kind::kNotFound, "there is no orphan {}; GET /v1/orphans lists them", quote(id));
  return orphan->second;
}

// Workers on one agent share its description, and the store keeps one for each agent.
std::shared_ptr<const AgentInfo> agent_of(const State& state, const Orphan& orphan) {
  if (const BookRow* row = state.book.find(orphan.agent_id)) return row->agent;
  const WorkerSet& neighbours = state.records.on_agent(orphan.agent_id);
  if (!neighbours.empty()) return neighbours.begin()->second->agent;
  return std::make_shared<const AgentInfo>(AgentInfo{orphan.agent_id, orphan.hostname});
}

// Records an orphan as a running worker, so that it is treated like any other from here on.
const Worker& take_in(State& state, const Orphan& orphan, const Pool* pool, const Amounts& size) {
  Worker draft{.state = WorkerState::kRunning,
               .revision = pool == nullptr ? 0 : pool->revision,
               .agent = agent_of(state, orphan),
               .launched_at = state.now,
               .preemptible = pool != nullptr && pool->spec->preemptible,
               .grace = pool == nullptr ? WorkerSpec().kill_grace : pool->spec->kill_grace};
  draft.set_size(size);
  const Worker& adopted = state.records.add_worker(pool, orphan.id, draft);
  state.orphans.erase(adopted.id);
  state.reconciler.ask(task_of(adopted));
  return adopted;
}

// For steps that stop one worker. Only those of a gang can have losses, so the others spare the pass over the
// pool.
bool goes_ahead_with(const State& state, const Intent& intent, const Worker& worker, const Steps& steps,
                     Preview::Action action) {
  const Pool& pool = *state.records.pool_of(worker);
  if (intent.preview == nullptr && !pool.restarts_together()) return true;
  Preview preview = foresee(state, pool, *pool.compiled, steps);
  preview.action = action;
  if (preview.stops > 0 && !pool.is_driven_by_flink() && pool.spec->application.empty())
    preview.remarks.push_back(fmt::format("the pool's count drops to {}", std::max(0, pool.count - 1)));
  foresee_for_application(state, worker, preview);
  return goes_ahead(intent, std::move(preview));
}

}  // namespace

bool check_new_pool(const State& state, const CompiledSpec& compiled, const std::string& actor,
                    const std::optional<std::string>& owner) {
  const PoolSpec& spec = *compiled.spec;
  if (const Pool* existing = state.records.find_pool(spec.id)) {
    refuse_other_owner("pool", spec.id, existing->owner, owner);
    refuse_part_of_application(*existing);
    if (repeats(spec, *existing)) return false;
    refuse(Kind::kConflict,
           "id: pool {} exists with another spec; change it with `offergate apply` or on its page, or "
           "choose another id",
           quote(spec.id));
  }
  check_growth(state, nullptr, compiled, spec.count.value_or(1), actor, owner);
  return true;
}

int check_replacement(const State& state, const Pool& pool, const CompiledSpec& compiled,
                      const std::string& actor) {
  const PoolSpec& spec = *compiled.spec;
  refuse_part_of_application(pool);
  if (spec.owner_managed != pool.spec->owner_managed)
    refuse(Kind::kConflict,
           "managed_by: this cannot change while the pool exists; delete the pool and create it again");
  const int count = spec.count.value_or(pool.count);
  refuse_count_under_owner(pool, count);
  check_growth(state, &pool, compiled, count, actor);
  if (pool.spec->preemptible != spec.preemptible) check_change_of_kind(state, pool);
  return count;
}

bool Core::create_pool(const CompiledSpecPtr& compiled, const std::string& files_key,
                       const std::string& actor, const std::optional<std::string>& owner) {
  State& state = parts_->state;
  if (!check_new_pool(state, *compiled, actor, owner)) return false;
  const PoolSpec& spec = *compiled->spec;
  const int count = spec.count.value_or(1);
  const Pool& pool = state.records.add_pool(compiled, owner.value_or(actor), files_key);
  state.events.add("pool.created", spec.id, fmt::format("count {}", count), actor);
  parts_->carry_out(resize(state, pool, count));
  return true;
}

void Core::replace_pool(const CompiledSpecPtr& compiled, const Intent& intent) {
  State& state = parts_->state;
  const PoolSpec& spec = *compiled->spec;
  const Pool& pool = parts_->pool(spec.id);
  const int count = check_replacement(state, pool, *compiled, intent.actor);
  if (!goes_ahead(intent, preview_of(state, pool, compiled, count, intent.force))) return;
  state.room_checks.forget(pool.id());
  const int short_before =
      pool.outdated == 0 ? static_cast<int>(pool.pending.size()) + pool.done : pool.short_before_rollout;
  const bool is_new_revision = state.records.set_spec(pool, compiled);
  if (is_new_revision) state.book.forgive_pool(pool.id());
  parts_->applier.apply({edit(pool, [&](PoolState& next) {
    next.short_before_rollout = short_before;
    next.is_forced = intent.force || (next.is_forced && !is_new_revision);
    next.lease_until = state.now + spec.lease.value_or(0s);
    if (!is_new_revision) return;
    forgive(next);
    next.done = 0;
    next.last_failure.clear();
    next.last_failed_worker.clear();
  })});
  state.events.add("pool.replaced", spec.id, fmt::format("revision {}, count {}", pool.revision, count),
                   intent.actor);
  parts_->carry_out(resize(state, pool, count));
}

void Core::scale_pool(const std::string& id, int count, const Intent& intent) {
  State& state = parts_->state;
  const Pool& pool = parts_->pool(id);
  refuse_part_of_application(pool);
  refuse_count_under_owner(pool, count);
  check_growth(state, &pool, *pool.compiled, count, intent.actor);
  Steps steps = resize(state, pool, count);
  if (!goes_ahead(intent, foresee(state, pool, *pool.compiled, steps))) return;
  state.events.add("pool.scaled", id, fmt::format("from {} to {}", pool.count, count), intent.actor);
  parts_->carry_out(std::move(steps));
}

void Core::delete_pool(const std::string& id, const Intent& intent) {
  const Pool& pool = parts_->pool(id);
  refuse_part_of_application(pool);
  Steps steps{step::RemovePool{&pool, EndReason::kPoolDeleted, "the pool was deleted"}};
  if (!goes_ahead(intent, foresee(parts_->state, pool, *pool.compiled, steps))) return;
  parts_->state.events.add("pool.deleted", id, "", intent.actor);
  parts_->carry_out(std::move(steps));
}

void Core::renew_lease(const std::string& id, const Intent& intent) {
  const Pool& pool = parts_->pool(id);
  if (!pool.spec->lease)
    refuse(Kind::kConflict, "lease: pool {} has none; add one with PUT, like \"lease\": \"10m\"", quote(id));
  if (goes_ahead(intent, true, "the lease starts afresh"))
    parts_->carry_out(renew_lease_of(parts_->state, pool));
}

Cleared Core::clear_backoff(const std::string& id, const Intent& intent) {
  const Pool& pool = parts_->pool(id);
  const Cleared cleared{.backoff = pool.backoff_until > parts_->state.now && !pool.pending.empty(),
                        .rollout = pool.rollout_halted,
                        .avoided_agents = !parts_->state.book.avoided_by(id).empty(),
                        .timed_out = pool.timed_out > 0,
                        .claims = pool.failed_claims > 0};
  Steps steps{edit(pool, forgive)};
  Preview preview =
      foresee(parts_->state, pool, *pool.compiled, steps,
              pool.rollout_halted ? outdated_workers(pool) : std::vector<const Worker*>(), pool.is_forced);
  if (cleared.backoff) preview.remarks.emplace_back("its waiting workers are launched without a back-off");
  if (!goes_ahead(intent, std::move(preview))) return cleared;
  parts_->state.book.forgive_pool(id);
  parts_->state.events.add("pool.backoff_cleared", id, "", intent.actor);
  parts_->carry_out(std::move(steps));
  return cleared;
}

std::pair<std::string, bool> Core::add_worker(const std::string& pool_id, const std::string& id,
                                              const Intent& intent) {
  State& state = parts_->state;
  const Pool& pool = parts_->pool(pool_id);
  if (const Application* application = state.applications.find(pool.spec->application);
      application != nullptr && (!application->run.may_run || intent.actor != application->run.jobmanager))
    refuse_part_of_application(pool);
  if (!id.empty()) within("id", [&] { check_id(id); });
  if (const Worker* existing = state.records.find_worker(id)) {
    if (is_active(existing->state) && state.records.pool_of(*existing) == &pool) {
      goes_ahead(intent, {Preview::Action::kNone});
      return {id, false};
    }
    refuse(Kind::kConflict, "id: worker {} of pool {} is {}, and an id is never used twice; choose another",
           quote(id), quote(existing->pool), name_of(existing->state));
  }
  if (state.orphans.contains(id))
    refuse(Kind::kConflict, "id: an orphan runs as {}; adopt it, or choose another id", quote(id));
  if (pool.restarts_together())
    refuse(Kind::kConflict,
           "id: the workers of pool {} restart together, so none is added alone; change its count with PATCH",
           quote(pool_id));
  check_growth(state, &pool, *pool.compiled, pool.count + 1, intent.actor);
  const step::SavePool grown = edit(pool, [&](PoolState& next) {
    ++next.count;
    if (pool.outdated > 0) ++next.short_before_rollout;
  });
  Steps steps{grown, step::AddWorkers{&pool, 1, id}};
  // A driver asks for thousands, and this has no loss to weigh.
  if (intent.preview != nullptr) {
    *intent.preview = foresee(state, pool, *pool.compiled, steps);
    return {id, true};
  }
  parts_->carry_out(std::move(steps));
  const std::string& added = pool.pending.rbegin()->second->id;
  state.events.add("worker.requested", pool_id, "", intent.actor, added);
  return {added, true};
}

bool Core::stop_worker(const std::string& id, const Intent& intent) {
  const Worker& worker = parts_->worker(id);
  State& state = parts_->state;
  if (!is_active(worker.state)) {
    goes_ahead(intent, {Preview::Action::kNone});
    return false;
  }
  Steps steps = stop_on_request(state, worker);
  if (!goes_ahead_with(state, intent, worker, steps, Preview::Action::kDelete)) return true;
  state.events.add("worker.stop_requested", worker.pool, "", intent.actor, id);
  parts_->carry_out(std::move(steps));
  return true;
}

std::optional<std::string> Core::restart_worker(const std::string& id, const Intent& intent) {
  State& state = parts_->state;
  const Worker& worker = parts_->worker(id);
  if (intent.preview != nullptr) *intent.preview = {Preview::Action::kNone};
  if (!is_active(worker.state) && worker.reason == EndReason::kRestarted) return std::nullopt;
  if (!is_active(worker.state) || !worker.agent)
    refuse(Kind::kConflict,
           "worker {} is {}, so there is nothing to restart; GET /v1/pools/{} tells of its pool", quote(id),
           name_of(worker.state), worker.pool);
  const Pool& pool = *state.records.pool_of(worker);
  if (const Application* application = state.applications.find(pool.id())) {
    if (application->interruption.wanted == SavepointCause::kRestart) return std::nullopt;
    const ApplicationCommand restart{application->id(), command::Restart{}, intent.actor, intent.force};
    if (intent.preview != nullptr) {
      *intent.preview = preview_application(restart);
    } else {
      change_application(restart);
    }
    return "";
  }
  Steps steps = restart_on_request(pool, worker);
  if (!goes_ahead_with(state, intent, worker, steps, Preview::Action::kRestart)) return "";
  state.events.add("worker.restart_requested", worker.pool, "", intent.actor, id);
  const size_t waiting = pool.pending.size();
  parts_->carry_out(std::move(steps));
  return pool.pending.size() > waiting ? pool.pending.rbegin()->second->id : "";
}

void Core::adopt_orphan(const std::string& id, const std::string& pool_id, const Intent& intent) {
  State& state = parts_->state;
  const Pool& pool = parts_->pool(pool_id);
  const Orphan& orphan = find_orphan(state, id);
  refuse_part_of_application(pool);
  if (pool.restarts_together())
    refuse(Kind::kConflict, "pool: the workers of {} start together, so it adopts none; choose another pool",
           quote(pool_id));
  check_gpus_for(state, pool.owner, intent.actor);
  // It takes the place of a pending worker if there is one.
  const int count = pool.count + (pool.pending.empty() ? 1 : 0);
  check_growth(state, &pool, *pool.compiled, count, intent.actor);
  if (!goes_ahead(intent, true,
                  pool.pending.empty() ? "the task runs on, and the pool's count grows by one"
                                       : "the task runs on, in place of a pending worker"))
    return;
  const Amounts size = orphan.size.value_or(pool.compiled->sizing.request.scalars);
  take_in(state, orphan, &pool, size);
  state.events.add("orphan.adopted", pool_id, "", intent.actor, id);
  parts_->carry_out(resize(state, pool, count));
}

void Core::kill_orphan(const std::string& id, const Intent& intent) {
  State& state = parts_->state;
  const Orphan& orphan = find_orphan(state, id);
  if (!goes_ahead(intent, {.action = Preview::Action::kDelete, .stops = 1, .certain_stops = {id}})) return;
  const Worker& worker = take_in(state, orphan, nullptr, orphan.size.value_or(Amounts{}));
  parts_->carry_out({step::Stop{&worker, EndReason::kRequested, "an orphan, killed on request"}});
  state.events.add("orphan.killed", "", "", intent.actor, id);
}

}  // namespace offergate
