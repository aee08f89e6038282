#include "offergate/app/plan_files.h"

#include "offergate/base/error.h"
#include "offergate/http/dry_run.h"
#include "offergate/mesos/wire.h"

namespace offergate::app {
namespace {

// Agents, unlike offers, have no role. So a pool without one gets the gateway's first.
Plan plan_on_agents(const std::string& text, std::vector<CompiledSpecPtr> pools,
                    const SchedulerSettings& settings) {
  std::vector<std::string> roles;
  for (CompiledSpecPtr& pool : pools) {
    if (pool->spec->role.empty()) pool = admit(*pool->spec, settings.admission);
    if (!contains(roles, pool->spec->role)) roles.push_back(pool->spec->role);
  }
  auto rows = std::make_shared<std::vector<AgentRow>>();
  const auto add = [&](const AgentCapacity& agent, Block block) {
    rows->push_back({.agent = agent.agent,
                     .total = agent.total,
                     .free = agent.free,
                     .most_gpus = agent.total->scalars().gpus,
                     .block = block});
  };
  const event::Capacity capacity = mesos::decode_capacity(text, roles);
  for (const AgentCapacity& agent : capacity.agents) add(agent, Block::kNone);
  for (const WithdrawnAgent& agent : capacity.withdrawn)
    add(agent, agent.drained ? Block::kDrained : Block::kDeactivated);
  return plan_on_view({.agents = rows, .is_capacity = true}, pools, settings.placement, {},
                      http::steady_microseconds);
}

}  // namespace

Json plan_files(const std::string& offers_file, const std::string& pools_file, const Settings& settings) {
  const std::string offers_text = read_text_file(offers_file);
  const std::string pools_text = read_text_file(pools_file);
  Admission admission = settings.scheduler.admission;
  // The offers' own roles count.
  admission.roles.clear();
  const std::vector<CompiledSpecPtr> pools =
      within(pools_file, [&] { return http::read_pools_to_plan(parse_user_json(pools_text), admission); });
  const Time now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  return http::plan_to_json(within(offers_file, [&] {
    if (mesos::is_saved_capacity(offers_text)) return plan_on_agents(offers_text, pools, settings.scheduler);
    return plan_on_offers(mesos::decode_offers(offers_text), pools, settings.scheduler, now,
                          http::steady_microseconds);
  }));
}

}  // namespace offergate::app
