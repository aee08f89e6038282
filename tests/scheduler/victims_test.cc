#include <random>

#include "team_scenario.h"

// Holds the core's choice of victims to a search through every set, on small random clusters.
namespace offergate {
namespace {

constexpr int kClusters = 1500;
const Ids kTeams{"claimant", "ads", "lab"};

// Workers that go together. One that is not preemptible never goes.
struct Tenant {
  PoolSpec pool;
  std::string team;
  Ids workers;
  int64_t seconds_run = 0;

  int gpus() const { return *pool.gpus * static_cast<int>(workers.size()); }
};

// Lower is better: workers that do not start, a team below its guarantee, top priority, GPUs, work lost.
using Score = std::tuple<int, bool, int, int, int64_t>;

class Victims : public TeamScenario {
 protected:
  int between(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<unsigned>(most - least + 1));
  }

  void invent_cluster(unsigned seed) {
    random_.seed(seed);
    store_ = {};
    settings_.teams.clear();
    machines_.clear();
    tenants_.clear();
    restart();
    subscribe();
    Ids agents;
    for (int agent = between(1, 4); agent > 0; --agent)
      machines_[agents.emplace_back("m" + std::to_string(agent))] = {between(1, 3) * 2, between(4, 12)};
    for (int tries = 0; tries < 14 && tenants_.size() < 10; ++tries) {
      PoolSpec pool =
          borrower("t" + std::to_string(tries), 1, between(0, 9) == 0 ? 0 : between(1, 3), between(0, 2));
      pool.cpus = between(1, 3);
      pool.preemptible = between(0, 7) > 0;
      if (between(0, 4) == 0) std::tie(pool.placement.gang, pool.count) = std::pair(true, 2);
      const std::string& team = kTeams.at(between(0, 5) == 0 ? 0 : between(1, 2));
      const Ids started =
          start(pool, team, pool.placement.gang ? agents : Ids{agents[random_() % agents.size()]});
      if (started.empty()) core_->delete_pool(pool.id, "");
      settle();
      if (!started.empty()) tenants_.push_back({pool, team, started});
      core_->set_time(now_ += between(1, 50) * 1s);
    }
    claimant_ = spec("claimant", between(1, 3), between(1, 4));
    claimant_.cpus = between(1, 4);
    claimant_.priority = between(0, 2);
    claimant_.placement.gang = between(0, 2) == 0;
    if (between(0, 3) == 0) claimant_.placement.constraints = {{"@hostname", "UNIQUE"}};
    const int guarantee = static_cast<int>(account("claimant").launched.firm_gpus / kUnit) +
                          *claimant_.count * *claimant_.gpus + between(0, 3);
    set_teams({{"claimant", {guarantee, between(0, 2) == 0 ? std::optional(guarantee) : std::nullopt}},
               {"ads", {between(0, 1) * between(0, 5)}},
               {"lab", {between(0, 1) * between(0, 5)}}});
  }

  int workers_fitting(unsigned stopped) const {
    std::map<std::string, Machine> room = machines_;
    int own_gpus = 0;
    for (size_t i = 0; i < tenants_.size(); ++i) {
      if ((stopped >> i & 1U) != 0) continue;
      own_gpus += tenants_[i].team == "claimant" ? tenants_[i].gpus() : 0;
      for (const std::string& id : tenants_[i].workers) {
        Machine& machine = room[store_.workers.at(id).agent->id];
        machine.gpus -= *tenants_[i].pool.gpus;
        machine.cpus -= static_cast<int>(*tenants_[i].pool.cpus);
      }
    }
    int workers = 0;
    for (const auto& [agent, machine] : room) {
      workers += std::min({machine.gpus / *claimant_.gpus, machine.cpus / static_cast<int>(*claimant_.cpus),
                           claimant_.placement.constraints.empty() ? INT32_MAX : 1});
    }
    const int below_max = settings_.teams.at("claimant").max_gpus.value_or(1000) - own_gpus;
    workers = std::min({workers, *claimant_.count, std::max(0, below_max) / *claimant_.gpus});
    return claimant_.placement.gang && workers < *claimant_.count ? 0 : workers;
  }

  // Null for a set that must not be stopped.
  std::optional<Score> score_of(unsigned stopped) const {
    const int starting = workers_fitting(stopped);
    Score score{*claimant_.count - starting, false, -1, 0, 0};
    auto& [waiting, is_below, priority, gpus, lost] = score;
    for (const std::string& team : kTeams) {
      int borrowed =
          (team == "claimant" ? starting * *claimant_.gpus : 0) - settings_.teams.at(team).guaranteed_gpus;
      int taken = 0;
      int outranked = 0;
      int largest = 0;
      for (size_t i = 0; i < tenants_.size(); ++i) {
        const Tenant& tenant = tenants_[i];
        if (tenant.team != team) continue;
        borrowed += tenant.gpus();
        if ((stopped >> i & 1U) == 0) continue;
        if (!tenant.pool.preemptible) return std::nullopt;
        taken += tenant.gpus();
        if (team == "claimant" && tenant.pool.priority < claimant_.priority) {
          outranked += tenant.gpus();
        } else {
          largest = std::max(largest, tenant.gpus());
        }
        priority = std::max(priority, tenant.pool.priority);
        lost += std::max(1, *tenant.pool.gpus) * std::ssize(tenant.workers) * tenant.seconds_run;
      }
      gpus += taken;
      if (taken <= std::max(0, borrowed)) continue;
      is_below = true;
      if (taken - outranked > std::max(0, borrowed) && taken - outranked - largest >= borrowed)
        return std::nullopt;
    }
    return score;
  }

  std::mt19937 random_;
  std::vector<Tenant> tenants_;
  PoolSpec claimant_;
};

TEST_F(Victims, AreAsGoodAsBruteForceFinds) {
  // Guarantees then cover GPUs alone, as the scores assume.
  settings_.placement.guaranteed_share = 0;
  std::map<size_t, int> by_size;
  for (unsigned seed = 1; seed <= kClusters; ++seed) {
    SCOPED_TRACE(seed);
    invent_cluster(seed);
    for (Tenant& tenant : tenants_) tenant.seconds_run = (now_ - worker(tenant.workers[0]).launched_at) / 1s;
    create(claimant_, "claimant");
    const Ids killed = killed_within(2s);
    unsigned stopped = 0;
    for (size_t i = 0; i < tenants_.size(); ++i) {
      const auto gone = std::count_if(killed.begin(), killed.end(), [&](const std::string& id) {
        return contains(tenants_[i].workers, id);
      });
      ASSERT_TRUE(gone == 0 || gone == std::ssize(tenants_[i].workers)) << "part of a gang was stopped";
      if (gone > 0) stopped |= 1U << i;
    }
    Score best = score_of(0).value();
    for (unsigned set = 1; set < 1U << tenants_.size(); ++set)
      best = std::min(best, score_of(set).value_or(best));
    ASSERT_EQ(score_of(stopped), best);
    for (unsigned one = 1; one <= stopped; one <<= 1U) {
      if ((stopped & one) == 0) continue;
      ASSERT_LT(workers_fitting(stopped & ~one), workers_fitting(stopped))
          << "a victim could have been spared";
    }
    ++by_size[std::min<size_t>(killed.size(), 3)];
  }
  for (size_t victims = 0; victims <= 3; ++victims) EXPECT_GT(by_size[victims], kClusters / 20) << victims;
}

}  // namespace
}  // namespace offergate
