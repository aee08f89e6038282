#include "hostile_teams.h"

#include "offergate/base/error.h"

namespace offergate::simulation {

PoolSpec HostileTeams::invent_spec(const std::string& id) {
  static constexpr std::array kCpus{0.1, 1.0, 1.0, 3.0, 8.0, 15.0, 16.0, 17.0};
  static constexpr std::array kMemory{64, 1024, 1024, 8192, 32'000};
  static constexpr std::array kGpus{0, 0, 0, 1, 1, 2, 4, 5};
  static constexpr std::array kCounts{1, 1, 2, 4, 8, 40};
  static constexpr std::array kStrategies{"gpu-aware", "pack", "spread"};
  PoolSpec spec;
  spec.id = id;
  spec.cpus = world_.one_of(kCpus);
  spec.memory = world_.one_of(kMemory) * kMiB;
  spec.gpus = world_.one_of(kGpus);
  spec.count = world_.one_of(kCounts);
  spec.priority = world_.chance(70) ? 1'000'000 : world_.between(-1, 1);
  spec.preemptible = world_.chance(40);
  spec.kill_grace = world_.chance(50) ? 24h : 0s;
  spec.argv = {"sleep"};
  spec.ports.resize(world_.chance(20) ? static_cast<size_t>(world_.between(1, 8)) : 0);
  spec.placement = {.strategy = world_.one_of(kStrategies), .gang = world_.chance(25)};
  spec.placement.restart_together = spec.placement.gang && world_.chance(50);
  if (world_.chance(25)) spec.placement.constraints.push_back({"@hostname", "UNIQUE"});
  if (world_.chance(25))
    spec.placement.constraints.push_back({"gpu_model", "IS", world_.chance(70) ? "T4" : "typo"});
  world_.trace("{} wants {} times {} cpus, {} MiB, {} gpus and {} ports{}{}", id, *spec.count, *spec.cpus,
               *spec.memory / kMiB, *spec.gpus, spec.ports.size(), spec.preemptible ? ", preemptible" : "",
               spec.placement.gang ? ", as a gang" : "");
  return spec;
}

void HostileTeams::change(Core& core, const PoolView& pool) {
  const PoolRecord& record = pool.record;
  const std::string& id = record.spec->id;
  const int roll = world_.between(0, 99);
  if (roll < 20) return core.delete_pool(id, record.owner);
  if (roll < 40) return core.scale_pool(id, world_.between(0, 20), record.owner);
  if (roll < 55) return core.replace_pool(admit(invent_spec(id), settings_.admission), record.owner);
  if (roll < 70) {
    PoolSpec spec = *record.spec;
    spec.preemptible = !spec.preemptible;
    return core.replace_pool(admit(std::move(spec), settings_.admission), record.owner);
  }
  if (roll < 75) return static_cast<void>(core.clear_backoff(id, record.owner));
  for (const WorkerView& worker : core.workers({id, {WorkerState::kRunning}}, {.limit = 2}).items)
    core.restart_worker(worker.record.id, record.owner);
}

void HostileTeams::make_request(Core& core) {
  const std::string& team = world_.one_of(kTeams);
  const std::string id = fmt::format("{}-{}", team, world_.between(1, 4));
  try {
    if (core.pool_of_owner(id, team)) return change(core, core.pool(id));
    core.create_pool(admit(invent_spec(id), settings_.admission), "key", team);
  } catch (const Refusal& refusal) {
    world_.note("request refused", refusal.what());
  }
}

void HostileTeams::flood_history(Core& core) const {
  world_.note("history flooded");
  const PoolSpec spec{{.memory = kMiB, .argv = {"sleep"}}, "flood", 10'001};
  core.create_pool(admit(spec, settings_.admission), "key", kTeams[0]);
  core.delete_pool(spec.id, kTeams[0]);
}

}  // namespace offergate::simulation
