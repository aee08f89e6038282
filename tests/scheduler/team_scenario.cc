#include "team_scenario.h"

#include <fmt/core.h>

namespace offergate {
namespace {

std::string notation(Milli cpus, Milli gpus, Milli used_mem = 0) {
  return fmt::format("cpus:{};mem:{};gpus:{};ports:[1-999]", format_milli(cpus), 1048576 - used_mem / kUnit,
                     format_milli(gpus));
}

}  // namespace

void TeamScenario::set_teams(const Teams& teams) {
  settings_.teams = teams;
  core_->set_teams(std::make_shared<const Teams>(teams));
  settle();
}

PoolSpec TeamScenario::borrower(const std::string& id, int count, int gpus, int priority) {
  PoolSpec pool = spec(id, count, gpus);
  pool.preemptible = true;
  pool.priority = priority;
  return pool;
}

PoolSpec TeamScenario::as_gang(PoolSpec pool) {
  pool.placement.gang = true;
  return pool;
}

Ids TeamScenario::start(const PoolSpec& pool, const std::string& owner, const Ids& agents) {
  create(pool, owner);
  return offer_free(agents);
}

std::string TeamScenario::free_on(const std::string& agent) const {
  const Machine& machine = machines_.at(agent);
  Milli cpus = machine.cpus * kUnit;
  Milli gpus = (machine.gpus - machine.rivals_gpus) * kUnit;
  Milli used_mem = 0;
  for (const auto& [id, stored] : store_.workers) {
    if (!stored.agent || stored.agent->id != agent || is_final(stored.state)) continue;
    cpus -= stored.cpus;
    gpus -= stored.gpus;
    used_mem += stored.mem;
  }
  return notation(cpus, gpus, used_mem);
}

Ids TeamScenario::offer_free(const Ids& agents) {
  std::vector<std::pair<std::string, std::string>> offers;
  for (const std::string& agent : agents) {
    // The master takes back what is held, so that nothing is offered twice.
    for (const std::string& id : std::exchange(offer_ids_[agent], {})) core_->handle(event::Rescind{id});
    offers.emplace_back(agent, free_on(agent));
  }
  take_launched();
  offer_each(offers);
  Ids launched = take_launched();
  for (const std::string& id : launched) report(id, TaskState::kRunning);
  return launched;
}

void TeamScenario::show_room(const std::vector<Quota>& quotas) {
  std::vector<Room> rooms;
  for (const auto& [agent, machine] : machines_)
    rooms.push_back({agent, notation(machine.cpus * kUnit, machine.gpus * kUnit), free_on(agent)});
  show_capacity(rooms, quotas);
}

Ids TeamScenario::killed_within(Duration duration, const std::vector<Quota>& quotas) {
  for (Duration passed{}; passed < duration; passed += 1s) {
    show_room(quotas);
    pass(1s);
  }
  Ids ids = take_killed();
  std::erase_if(ids, [&](const std::string& id) { return !killed_.insert(id).second; });
  return ids;
}

Ids TeamScenario::claim(const PoolSpec& pool, const std::string& owner) {
  create(pool, owner);
  return killed_within(2s);
}

void TeamScenario::end(const Ids& ids) {
  for (const std::string& id : ids) report(id, TaskState::kKilled);
}

Ids TeamScenario::pools_of(const Ids& ids) const {
  Ids pools;
  for (const std::string& id : ids) pools.push_back(worker(id).pool);
  std::sort(pools.begin(), pools.end());
  return pools;
}

Ids TeamScenario::agents_of(const Ids& ids) const {
  std::set<std::string> agents;
  for (const std::string& id : ids) agents.insert(worker(id).agent->id);
  return {agents.begin(), agents.end()};
}

}  // namespace offergate
