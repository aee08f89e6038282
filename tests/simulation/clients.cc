#include "clients.h"

#include "offergate/base/error.h"
#include "stock.h"

namespace offergate::simulation {

void Clients::vary_workers(PoolSpec& spec) {
  static constexpr std::array kStrategies{"gpu-aware", "gpu-aware", "pack", "spread"};
  spec.role = world_.one_of(settings_.admission.roles);
  spec.cpus = world_.between(1, 8) * 0.5;
  spec.preemptible = !settings_.teams.empty() && world_.chance(60);
  spec.gpus =
      world_.chance(settings_.teams.empty() ? 50 : 15) ? 0 : world_.between(1, world_.chance(15) ? 5 : 2);
  spec.memory = world_.between(1, 6) * kMiB * 512;
  spec.argv = {world_.chance(12) ? "false" : "sleep"};
  spec.ports.assign(static_cast<size_t>(world_.between(0, 2)), {});
  spec.placement = {.strategy = world_.one_of(kStrategies)};
  spec.placement.gang = world_.chance(20);
  spec.placement.restart_together = spec.placement.gang && !spec.owner_managed && world_.chance(50);
  if (world_.chance(15)) spec.placement.constraints.push_back({"@hostname", "UNIQUE"});
  if (world_.chance(15)) spec.placement.constraints.push_back({"gpu_model", "IS", "T4"});
  world_.trace("{} wants {} cpus, {} MiB and {} gpus in {}{}{}, with {} constraints", spec.id, *spec.cpus,
               *spec.memory / kMiB, *spec.gpus, spec.role, spec.preemptible ? ", preemptible" : "",
               spec.placement.gang ? ", as a gang" : "", spec.placement.constraints.size());
}

std::string Clients::invent_owner() {
  if (!settings_.teams.empty() && world_.chance(90)) return world_.one_of(kTeams);
  return world_.chance(40) ? kCappedOwner : "";
}

PoolSpec Clients::invent_spec(const std::string& id) {
  static constexpr std::array kRestarts{Restart::kAlways, Restart::kAlways, Restart::kOnFailure,
                                        Restart::kNever};
  PoolSpec spec;
  spec.id = id;
  spec.owner_managed = world_.chance(20);
  vary_workers(spec);
  spec.count = spec.owner_managed ? 0 : world_.between(1, 5);
  spec.priority = world_.between(0, 1);
  spec.restart = world_.one_of(kRestarts);
  spec.unreachable_grace = world_.between(0, 3) * 20s;
  if (world_.chance(10)) spec.pending_timeout = 45s;
  if (world_.chance(10)) spec.lease = 2min;
  return spec;
}

void Clients::add_worker(Core& core, const std::string& id, PoolPromise& pool) {
  const bool repeats = !promised_.workers.empty() && world_.chance(25);
  const std::string name = repeats ? world_.one_of(promised_.workers) : fmt::format("named-{}", ++last_name_);
  const bool added = core.add_worker(id, name, "").second;
  require(added != repeats, "the request for {} was not idempotent", name);
  promised_.workers.insert(name);
  pool.count += added ? 1 : 0;
  pool.runs_asked += added ? 1 : 0;
}

void Clients::stop_worker(Core& core, const std::string& id, PoolPromise& pool) {
  using enum WorkerState;
  const auto active = core.workers({id, {kPending, kLaunching, kRunning, kUnreachable}}, {}).items;
  if (active.empty()) return;
  const std::string& name = world_.one_of(active).record.id;
  if (core.worker(name).record.agent && !pool.blueprint->spec->owner_managed && world_.between(0, 3) == 0) {
    core.restart_worker(name, "");
    promised_.stopped.insert(name);
    ++pool.runs_asked;
    return world_.note("restart", name);
  }
  // A gang that restarts together has no replacements, though its workers may move from before it was one.
  const bool is_replacement = !pool.blueprint->spec->placement.restart_together &&
                              !core.worker(name).record.moving && !core.worker(name).record.is_ready();
  const int moving = core.pool(id).moving;
  core.stop_worker(name, "");
  promised_.stopped.insert(name);
  // Stopping a moving worker's replacement calls that move off instead.
  if (is_replacement && core.pool(id).moving < moving) {
    require(core.pool(id).record.count == pool.count, "stopping the replacement {} stopped a moving worker",
            name);
    return world_.note("move called off", name);
  }
  pool.count = std::max(0, pool.count - 1);
}

void Clients::adopt_orphan(Core& core, const std::string& id, PoolPromise& pool) {
  const std::vector<Orphan> orphans = core.orphans({}).items;
  if (orphans.empty()) return;
  const bool fills_gap = core.pool(id).workers[static_cast<size_t>(WorkerState::kPending)] > 0;
  core.adopt_orphan(orphans.front().id, id, "");
  promised_.workers.insert(orphans.front().id);
  if (!fills_gap) ++pool.count;
}

void Clients::toggle_cordon(Core& core) {
  const std::vector<std::string> cordons = core.cordons();
  if (cordons.empty() && world_.between(0, 1) == 0) {
    core.set_drain("host-1", true, "");
    return;
  }
  core.set_cordon(cordons.empty() ? "host-1" : cordons.front(), cordons.empty(), "");
}

void Clients::change_pool(Core& core, const std::string& id, PoolPromise& pool) {
  const bool owner_managed = pool.blueprint->spec->owner_managed;
  const int roll = world_.between(0, 99);
  if (roll < 15 || (owner_managed && roll < 45)) {
    add_worker(core, id, pool);
  } else if (roll < 45) {
    const int count = world_.between(0, 6);
    core.scale_pool(id, count, "");
    pool.runs_asked += std::max(0, count - std::exchange(pool.count, count));
  } else if (roll < 58) {
    stop_worker(core, id, pool);
  } else if (roll < 72) {
    PoolSpec spec = *pool.blueprint->spec;
    vary_workers(spec);
    spec.count.reset();
    const CompiledSpecPtr blueprint = admit(std::move(spec), settings_.admission);
    core.replace_pool(blueprint, "");
    pool = {blueprint, pool.count, world_.now, pool.runs_asked + pool.count,
            pool.was_gang || blueprint->rules.gang};
  } else if (roll < 79) {
    core.delete_pool(id, "");
    promised_.pools.erase(id);
  } else if (roll < 84) {
    core.clear_backoff(id, "");
  } else if (roll < 89) {
    core.renew_lease(id);
    pool.renewed_at = world_.now;
  } else if (roll < 93) {
    adopt_orphan(core, id, pool);
  } else if (roll < 96) {
    toggle_cordon(core);
  } else if (roll < 98 && !settings_.teams.empty()) {
    core.hand_over_pool(id, world_.one_of(kTeams), "");
  } else {
    core.note_viewer();
  }
}

void Clients::make_request(Core& core) {
  asked_ = true;
  // Few ids, so that a new pool often takes the id of one whose workers are still stopping.
  const std::string id = fmt::format("p{}", world_.between(1, 5));
  if (const auto known = promised_.pools.find(id); known != promised_.pools.end()) {
    try {
      change_pool(core, id, known->second);
    } catch (const Refusal& refusal) {
      world_.note("request refused", refusal.what());
    }
    return;
  }
  const CompiledSpecPtr blueprint = admit(invent_spec(id), settings_.admission);
  try {
    require(core.create_pool(blueprint, "key", invent_owner()), "pool {} came back", id);
  } catch (const Refusal& refusal) {
    return world_.note("request refused", refusal.what());
  }
  const int count = blueprint->spec->count.value_or(1);
  promised_.pools[id] = {blueprint, count, world_.now, count, blueprint->rules.gang};
}

bool Clients::operate(Core& core) {
  const StatusView status = core.status();
  if (status.orphans > 0 && (!world_.faulty || world_.chance(10))) {
    const std::string id = core.orphans({}).items.front().id;
    require(id.starts_with("stranger-"), "{} was launched by the gateway, and is listed as an orphan", id);
    core.kill_orphan(id, "");
  }
  if (status.link.state <= LinkState::kSubscribed) return false;
  core.register_again("");
  return true;
}

void Clients::restart_leases() {
  for (auto& [id, pool] : confirmed_.pools) pool.renewed_at = world_.now;
  roll_back();
}

void Clients::check(const MemoryStore& store) {
  const auto has_expired = [&](const auto& entry) {
    const std::optional<Duration>& lease = entry.second.blueprint->spec->lease;
    return lease && world_.now >= entry.second.renewed_at + *lease && !store.pools.contains(entry.first);
  };
  if (std::erase_if(confirmed_.pools, has_expired) > 0) roll_back();
  for (const auto& [id, pool] : confirmed_.pools) {
    const auto stored = store.pools.find(id);
    require(stored != store.pools.end(), "pool {} has vanished", id);
    const PoolSpec& spec = *pool.blueprint->spec;
    require(stored->second.spec.get() == &spec, "pool {} has lost its last spec", id);
    require(spec.owner_managed || stored->second.count == pool.count, "pool {} has count {}, not {}", id,
            stored->second.count, pool.count);
    require(stored->second.done == 0 || spec.restart != Restart::kAlways || spec.pending_timeout ||
                spec.placement.restart_together,
            "pool {} has given up on a worker", id);
  }
  require(store.pools.size() == confirmed_.pools.size() + 2 * store.applications.size(),
          "a deleted pool is still there");
  for (const std::string& id : confirmed_.workers)
    require(store.workers.contains(id), "worker {} has vanished", id);
  for (const std::string& id : confirmed_.stopped)
    require(!is_active(store.workers.at(id).state), "the stop of {} has vanished", id);
}

void Clients::check_runs(const MemoryStore& store, const std::set<std::string>& started) const {
  for (const auto& [id, pool] : confirmed_.pools) {
    const PoolSpec& spec = *pool.blueprint->spec;
    if (spec.restart != Restart::kNever || spec.owner_managed || pool.was_gang) continue;
    int runs = 0;
    for (const auto& [name, worker] : store.workers) {
      if (worker.pool != id || worker.serial < store.pools.at(id).serial) continue;
      // A pre-empted worker runs again, also one that was adopted.
      if (worker.reason == EndReason::kPreempted) {
        runs -= name.starts_with("stranger-") ? 1 : 0;
      } else if (worker.launched_at != Time() && !name.starts_with("stranger-") && started.contains(name)) {
        ++runs;
      }
    }
    require(runs <= pool.runs_asked, "pool {} never restarts, and has run {} commands for {}", id, runs,
            pool.runs_asked);
  }
}

}  // namespace offergate::simulation
