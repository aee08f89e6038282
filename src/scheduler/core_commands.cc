#include <algorithm>

#include "core_parts.h"

namespace offergate {
namespace {

using Kind = Refusal::Kind;

// Refuses a pool's growth past a limit. `pool` is null for a new one.
void check_room(const State& state, const Pool* pool, const Blueprint& blueprint, int count,
                const std::string& actor) {
  if (count < 0) reject("count: {} is negative; 0 stops every worker", count);
  if (count > kMostWorkersPerPool)
    reject("count: a pool has at most {} workers; use a second pool", kMostWorkersPerPool);
  const StateCounts& counts = state.ledger.counts();
  int active = count - (pool == nullptr ? 0 : pool->count);
  const bool grows = active > 0;
  for (size_t i = 0; is_active(static_cast<WorkerState>(i)); ++i) active += counts[i];
  if (grows && active > state.settings.most_workers) {
    reject("count: that makes {} workers, and limits.workers is {}; scale another pool down", active,
           state.settings.most_workers);
  }

  const Milli each = blueprint.sizing.request.scalars.gpus;
  const Milli more = pool == nullptr ? count * each : pool->gpus_at(count, each) - pool->charged_gpus;
  if (more <= 0) return;
  const std::string& owner = pool == nullptr ? actor : pool->owner;
  if (owner != actor && state.settings.gpu_caps.contains(actor)) {
    refuse(Kind::kForbidden, "gpus: {} has a GPU cap, so it can add GPUs only to its own pools",
           quote(actor));
  }
  const auto cap = state.settings.gpu_caps.find(owner);
  if (cap == state.settings.gpu_caps.end()) return;
  const Milli total = state.ledger.gpus_of_owner(owner) + more;
  if (total > cap->second * kUnit) {
    refuse(Kind::kForbidden,
           "gpus: the pools of {} would have {} GPUs, and its cap is {}; scale one down or ask the operator",
           quote(owner), format_milli(total), cap->second);
  }
}

bool repeats(const PoolSpec& given, const Pool& pool) {
  PoolSpec same_count = given;
  same_count.count = pool.spec->count;
  const int count = given.count.value_or(1);
  return same_count == *pool.spec && (count == pool.count || count == pool.spec->count.value_or(1));
}

void forgive(State& state, Pool& pool) {
  pool.failures = pool.losses = 0;
  pool.backoff_until = pool.backoff_began = {};
  pool.rollout_halted = false;
  state.book.forgive_pool(pool.id());
  state.ledger.touch(pool);
  state.want_offers(pool);
}

const BookRow* find_agent(const State& state, const std::string& name) {
  if (const BookRow* row = state.book.find(name)) return row;
  const BookRow* found = nullptr;
  for (const auto& [id, row] : state.book.rows()) {
    if (row.agent->hostname == name && (found == nullptr || row.confirmed)) found = &row;
  }
  return found;
}

[[noreturn]] void no_such_agent(const std::string& name) {
  refuse(Kind::kNotFound, "there is no agent {}; GET /v1/offers lists their ids and host names", quote(name));
}

// Workers on one agent share its description, and the store keeps one for each agent.
std::shared_ptr<const AgentInfo> agent_of(const State& state, const Orphan& orphan) {
  if (const BookRow* row = state.book.find(orphan.agent_id)) return row->agent;
  const std::vector<Worker*> neighbours = state.ledger.on_agent(orphan.agent_id);
  if (!neighbours.empty()) return neighbours.front()->agent;
  return std::make_shared<const AgentInfo>(AgentInfo{orphan.agent_id, orphan.hostname});
}

// Records an orphan as a running worker, so that it is treated like any other from here on.
Worker& take_in(State& state, const std::string& id, const Pool* pool) {
  const auto orphan = state.orphans.find(id);
  if (orphan == state.orphans.end())
    refuse(Kind::kNotFound, "there is no orphan {}; GET /v1/orphans lists them", quote(id));
  Worker& adopted = state.ledger.add_worker(pool == nullptr ? "" : pool->id(), id);
  state.ledger.change(adopted, [&](Worker& worker) {
    worker.state = WorkerState::kRunning;
    worker.launched_at = state.now;
    worker.agent = agent_of(state, orphan->second);
    if (pool == nullptr) return;
    const Amounts& scalars = pool->blueprint->sizing.request.scalars;
    worker.revision = pool->revision;
    worker.cpus = scalars.cpus;
    worker.mem = scalars.mem;
    worker.gpus = scalars.gpus;
  });
  state.orphans.erase(orphan);
  state.reconciler.ask(task_of(adopted));
  return adopted;
}

}  // namespace

bool Core::create_pool(const BlueprintPtr& blueprint, const std::string& files_key,
                       const std::string& actor) {
  Parts& core = *parts_;
  const PoolSpec& spec = *blueprint->spec;
  if (const Pool* existing = core.ledger.find_pool(spec.id)) {
    if (repeats(spec, *existing)) return false;
    refuse(Kind::kConflict,
           "id: pool {} exists with another spec; change it with PUT /v1/pools/{}, or choose another id",
           quote(spec.id), spec.id);
  }
  if (std::ssize(core.ledger.pools()) >= core.settings.most_pools) {
    reject("id: there are {} pools, which is limits.pools; delete one", core.settings.most_pools);
  }
  const int count = spec.count.value_or(1);
  check_room(core, nullptr, *blueprint, count, actor);
  Pool& pool = core.ledger.add_pool(blueprint);
  pool.owner = actor;
  pool.files_key = files_key;
  pool.lease_until = core.now + spec.lease.value_or(0s);
  core.ledger.log("pool.created", spec.id, fmt::format("count {}", count), actor);
  core.keeper.resize(pool, count);
  return true;
}

void Core::replace_pool(const BlueprintPtr& blueprint, const std::string& actor) {
  Parts& core = *parts_;
  const PoolSpec& spec = *blueprint->spec;
  Pool& pool = core.pool(spec.id);
  if (spec.owner_managed != pool.spec->owner_managed) {
    refuse(Kind::kConflict,
           "managed_by: this cannot change while the pool exists; delete the pool and create it again");
  }
  const int count = spec.count.value_or(pool.count);
  check_room(core, &pool, *blueprint, count, actor);
  const bool gains_priority = spec.priority > pool.spec->priority;
  if (pool.outdated == 0) pool.short_before_rollout = static_cast<int>(pool.pending.size());
  pool.lease_until = core.now + spec.lease.value_or(0s);
  if (core.ledger.set_blueprint(pool, blueprint)) {
    pool.done = 0;
    pool.last_failure.clear();
    pool.last_failed_worker.clear();
    forgive(core, pool);
    pool.gather_after = pool.next_earmark_search = {};
    pool.gang_failures = 0;
    pool.gang_too_large_at = 0;
  }
  // That can open the earmarked agent to it.
  if (gains_priority) core.want_offers(pool);
  core.ledger.log("pool.replaced", spec.id, fmt::format("revision {}, count {}", pool.revision, count),
                  actor);
  core.keeper.resize(pool, count);
}

void Core::scale_pool(const std::string& id, int count, const std::string& actor) {
  Pool& pool = parts_->pool(id);
  check_room(*parts_, &pool, *pool.blueprint, count, actor);
  parts_->ledger.log("pool.scaled", id, fmt::format("from {} to {}", pool.count, count), actor);
  parts_->keeper.resize(pool, count);
}

void Core::delete_pool(const std::string& id, const std::string& actor) {
  Pool& pool = parts_->pool(id);
  parts_->ledger.log("pool.deleted", id, "", actor);
  parts_->keeper.remove(pool, EndReason::kPoolDeleted, "the pool was deleted");
}

void Core::renew_lease(const std::string& id) {
  Pool& pool = parts_->pool(id);
  if (!pool.spec->lease)
    refuse(Kind::kConflict, "lease: pool {} has none; add one with PUT, like \"lease\": \"10m\"", quote(id));
  pool.lease_until = parts_->now + *pool.spec->lease;
}

void Core::clear_backoff(const std::string& id, const std::string& actor) {
  forgive(*parts_, parts_->pool(id));
  parts_->ledger.log("pool.backoff_cleared", id, "", actor);
}

std::pair<std::string, bool> Core::add_worker(const std::string& pool_id, const std::string& id,
                                              const std::string& actor) {
  Parts& core = *parts_;
  Pool& pool = core.pool(pool_id);
  if (!id.empty()) within("id", [&] { check_id(id); });
  if (const Worker* existing = core.ledger.find_worker(id)) {
    if (is_active(existing->state) && core.ledger.pool_of(*existing) == &pool) return {id, false};
    refuse(Kind::kConflict, "id: worker {} of pool {} is {}, and an id is never used twice; choose another",
           quote(id), quote(existing->pool), name_of(existing->state));
  }
  if (core.orphans.contains(id))
    refuse(Kind::kConflict, "id: an orphan runs as {}; adopt it, or choose another id", quote(id));
  check_room(core, &pool, *pool.blueprint, pool.count + 1, actor);
  const Worker& worker = core.keeper.add_worker(pool, id);
  core.ledger.log("worker.requested", pool_id, "", actor, worker.id);
  core.keeper.resize(pool, pool.count + 1);
  return {worker.id, true};
}

void Core::stop_worker(const std::string& id, const std::string& actor) {
  Parts& core = *parts_;
  Worker& worker = core.worker(id);
  if (!is_active(worker.state)) return;
  Pool* pool = core.ledger.pool_of(worker);
  core.ledger.log("worker.stop_requested", worker.pool, "", actor, id);
  core.keeper.stop(worker, EndReason::kRequested, "stopped on request");
  if (pool != nullptr) core.keeper.resize(*pool, std::max(0, pool->count - 1));
}

std::string Core::set_cordon(const std::string& agent, bool cordoned, const std::string& actor) {
  Parts& core = *parts_;
  const BookRow* row = find_agent(core, agent);
  if (row == nullptr && !core.ledger.cordons().contains(agent)) no_such_agent(agent);
  // By host name, because an agent gets a new id when its machine restarts.
  std::string hostname = row == nullptr ? agent : row->agent->hostname;
  core.ledger.set_cordon(hostname, cordoned);
  core.ledger.log(cordoned ? "agent.cordoned" : "agent.uncordoned", "", hostname, actor);
  if (core.book.review(true)) core.manners.want_all();
  core.rematch = true;
  return hostname;
}

std::string Core::clear_avoidance(const std::string& agent, const std::string& actor) {
  Parts& core = *parts_;
  const BookRow* row = find_agent(core, agent);
  if (row == nullptr) no_such_agent(agent);
  core.book.clear_avoidance(row->agent->id);
  core.ledger.log("agent.avoidance_cleared", "", row->agent->hostname, actor);
  core.want_all_offers();
  return row->agent->hostname;
}

void Core::adopt_orphan(const std::string& id, const std::string& pool_id, const std::string& actor) {
  Parts& core = *parts_;
  Pool& pool = core.pool(pool_id);
  // It takes the place of a pending worker if there is one.
  const int count = pool.count + (pool.pending.empty() ? 1 : 0);
  check_room(core, &pool, *pool.blueprint, count, actor);
  take_in(core, id, &pool);
  core.ledger.log("orphan.adopted", pool_id, "", actor, id);
  core.keeper.resize(pool, count);
}

void Core::kill_orphan(const std::string& id, const std::string& actor) {
  parts_->keeper.stop(take_in(*parts_, id, nullptr), EndReason::kRequested, "an orphan, killed on request");
  parts_->ledger.log("orphan.killed", "", "", actor, id);
}

}  // namespace offergate
