#pragma once

#include "model_master.h"
#include "offergate/scheduler/core.h"

namespace offergate::simulation {

// Teams that send any legal request, with a liking for those that could hurt others.
class HostileTeams {
 public:
  HostileTeams(World& world, const SchedulerSettings& settings) : world_(world), settings_(settings) {}

  void make_request(Core& core);
  // Makes more workers and events than the gateway keeps.
  void flood_history(Core& core) const;

 private:
  PoolSpec invent_spec(const std::string& id);
  void change(Core& core, const PoolView& pool);

  World& world_;
  const SchedulerSettings& settings_;
};

}  // namespace offergate::simulation
