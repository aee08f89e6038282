#pragma once

#include "scenario.h"

namespace offergate {

// A Scenario with teams, whose master also keeps account of each agent's room.
class TeamScenario : public Scenario {
 protected:
  struct Machine {
    int gpus = 0;
    int cpus = 64;
    int rivals_gpus = 0;  // Those of another framework.
  };

  TeamScenario() { settings_.patience = 0s; }

  void set_teams(const Teams& teams);
  static PoolSpec borrower(const std::string& id, int count, int gpus = 1, int priority = 0);
  static PoolSpec as_gang(PoolSpec pool);
  // Creates the pool, and runs as many of its workers as these agents have room for.
  Ids start(const PoolSpec& pool, const std::string& owner, const Ids& agents);

  // Offers all that is free on the agents, and reports the workers running that were launched there.
  Ids offer_free(const Ids& agents);
  void show_room(const std::vector<Quota>& quotas = {});
  // Lets time pass, with a current view, and returns the workers that were newly killed meanwhile.
  Ids killed_within(Duration duration, const std::vector<Quota>& quotas = {});
  // Creates the pool, and returns its victims.
  Ids claim(const PoolSpec& pool, const std::string& owner);
  void end(const Ids& ids);

  Ids pools_of(const Ids& ids) const;
  Ids agents_of(const Ids& ids) const;
  Account account(const std::string& owner) const { return core_->teams().allowances.account_of(owner); }

  std::map<std::string, Machine> machines_;

 private:
  std::string free_on(const std::string& agent) const;

  std::set<std::string> killed_;
};

}  // namespace offergate
