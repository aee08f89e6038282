#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "plain_scan.h"

namespace offergate {
namespace {

using Cause = Shortfall::Cause;
constexpr uint64_t kSeeds = 2000;

// A random cluster with random waiting work. Sizes come from short lists, so that exact fits and equal
// demands are common.
class RandomScene : public Scene {
 public:
  explicit RandomScene(uint64_t seed) : random_(seed) {
    has_patience = one_in(3);
    policy.cpu_work_on_gpu_agents = !one_in(5);
    for (int agents = pick({1, 4, 12, 12, 40}); agents > 0; --agents) add_agent();
    earmark(nodes[random_() % nodes.size()]);
    if (one_in(2)) remember("cpus:2;mem:2;gpus:1", {.count = 9, .spark = "gpu_model:T4"});
    for (int pools = pick({2, 10, 30}); pools > 0; --pools) add_pool();
  }

  bool has_patience = false;
  std::vector<Constraints> constraints;  // By pool.

 private:
  bool one_in(uint64_t n) { return random_() % n == 0; }
  template <typename Item>
  Item pick(std::initializer_list<Item> items) {
    return items.begin()[random_() % items.size()];
  }
  std::string term(const char* name, std::initializer_list<const char*> values) {
    const std::string value = pick(values);
    return value.empty() ? "" : fmt::format("{}:{};", name, value);
  }
  const AgentInfo* any_agent() { return nodes[random_() % nodes.size()].agent; }

  void add_agent() {
    std::string attributes = term("rack", {"", "a", "a", "b", "b", "c"});
    attributes += term("gpu_model", {"", "T4", "A10", "V100"});
    AgentInfo info = agent_named(fmt::format("n{}", nodes.size()), attributes);
    info.region = pick({"", "east", "east", "east", "east", "west"});
    std::string resources = term("cpus", {"1", "4", "7.5", "16", "32"});
    resources += term("mem", {"2", "8", "16", "64"});
    resources += term("gpus", {"", "", "1", "2", "4", "8"});
    resources += term("disk", {"", "10", "100"});
    resources += term("network", {"", "3", "50"});
    resources += term("ports", {"", "[100-102]", "[101-101,110-130]", "[100-130]"});
    Node& node = agent(info, resources);
    node.remote = info.region == "west";
    node.offered = !one_in(5);
    if (one_in(4)) node.total_gpus = 8 * kUnit;
    if (one_in(10)) node.block = pick({Block::kCordoned, Block::kMaintenance});
  }

  Constraints some_constraints(bool gang) {
    Constraints chosen;
    if (one_in(3)) {
      chosen = pick<Constraints>({{{"gpu_model", "IS", "T4"}},
                                  {{"gpu_model", "LIKE", "T4|A10"}},
                                  {{"gpu_model", "UNLIKE", "V100"}, {"rack", "LIKE", "a|b"}},
                                  {{"rack", "UNLIKE", "a"}},
                                  {{"@region", "LIKE", "east|west"}}});
    }
    if (!one_in(3)) return chosen;
    Constraints counters = pick<Constraints>({{{"@hostname", "UNIQUE"}},
                                              {{"rack", "MAX_PER", "2"}},
                                              {{"rack", "CLUSTER"}},
                                              {{"@hostname", "CLUSTER"}},
                                              {{"rack", "CLUSTER"}, {"@hostname", "MAX_PER", "2"}}});
    // With GROUP_BY, neither the matcher nor the scan searches every way to place a gang.
    if (!gang && one_in(2)) {
      counters = pick<Constraints>({{{"rack", "GROUP_BY"}},
                                    {{"rack", "GROUP_BY", "2"}},
                                    {{"@region", "GROUP_BY"}, {"@hostname", "UNIQUE"}}});
    }
    chosen.insert(chosen.end(), counters.begin(), counters.end());
    return chosen;
  }

  void add_pool() {
    std::string resources = term("cpus", {"0.5", "1", "4"});
    resources += term("mem", {"1", "8"});
    resources += term("gpus", {"", "", "1", "1", "2", "8"});
    if (one_in(6)) resources += pick({"disk:10", "network:2"});
    Wish wish{pick({1, 1, 2, 3, 9}), pick({"gpu-aware", "gpu-aware", "pack", "spread"}), {}, "", one_in(5)};
    wish.constraints = constraints.emplace_back(some_constraints(wish.gang));
    if (one_in(4)) wish.ports = pick<std::vector<int>>({{0}, {0, 0, 0}, {100}, {0, 101}});
    Demand& demand = pool(resources, wish);
    for (int peers = pick({0, 0, 1, 3}); peers > 0; --peers) demand.peers.push_back(any_agent());
    if (one_in(10)) demand.avoided = {any_agent()->id};
    if (one_in(3)) demand.rank = {.serial = 1, .team = 1};
    demand.patient = has_patience && one_in(2);
    demand.may_gather = one_in(3);
  }

  std::mt19937_64 random_;
};

std::vector<size_t> nodes_of(const std::vector<Placement>& placements, size_t pool) {
  std::vector<size_t> nodes;
  for (const Placement& placement : placements) {
    if (placement.demand == pool) nodes.push_back(placement.node);
  }
  return nodes;
}

std::map<std::string, int> agents_by_reason(const Shortfall& shortfall) {
  std::map<std::string, int> agents;
  for (const Reason& reason : *shortfall.reasons) agents[reason.reason] += reason.agents;
  return agents;
}

// Replays a match, pool by pool, on the plain scan.
class Replay {
 public:
  Replay(const RandomScene& scene, std::map<std::string, int>& seen)
      : scene_(scene), match_(scene.run()), scan_(scene), seen_(seen) {}

  void check() {
    for (size_t pool = 0; pool < scene_.demands.size(); ++pool) check_pool(pool);
    for (const Shortfall* shortfall : explained_at_the_end_) {
      scan_.begin(scene_.demands[shortfall->demand], scene_.constraints[shortfall->demand]);
      check_reasons(*shortfall);
    }
  }

 private:
  void check_pool(size_t pool) {
    SCOPED_TRACE(fmt::format("pool {}, {} patience in the scene, constraints {}", pool,
                             scene_.has_patience ? "with" : "no",
                             testing::PrintToString(scene_.constraints[pool])));
    const Demand& demand = scene_.demands[pool];
    scan_.begin(demand, scene_.constraints[pool]);
    const auto wait = std::find_if(match_.waiting.begin(), match_.waiting.end(),
                                   [&](const Shortfall& shortfall) { return shortfall.demand == pool; });
    const int waiting = wait == match_.waiting.end() ? 0 : wait->count;
    const std::vector<size_t> placed = nodes_of(match_.placements, pool);
    EXPECT_EQ(std::ssize(placed) + waiting, demand.count);
    if (waiting > 0 && wait->cause == Cause::kPatience) check_patience(pool);
    book(placed);
    if (waiting == 0 || wait->cause == Cause::kPatience) return;
    if (demand.rules->gang) return check_gang(*wait);

    EXPECT_EQ(scan_.first_fit(true), std::nullopt);
    if (demand.rules->counters.empty() && demand.avoided.empty()) {
      explained_at_the_end_.push_back(&*wait);
    } else {
      check_reasons(*wait);
    }
  }

  void book(const std::vector<size_t>& nodes) {
    for (size_t node : nodes) {
      EXPECT_TRUE(scene_.nodes[node].offered);
      EXPECT_EQ(scan_.objection(node), "") << "on node " << node;
      scan_.place(node);
      ++seen_["placed"];
    }
  }

  void check_patience(size_t pool) {
    EXPECT_TRUE(scene_.demands[pool].patient);
    EXPECT_FALSE(nodes_of(match_.kept, pool).empty());
    // Under GROUP_BY, the better agent may only open up during the pool's turn.
    if (scene_.demands[pool].rules->counters.empty()) {
      EXPECT_NE(scan_.first_fit(false), std::nullopt);
    }
    ++seen_["patience"];
  }

  void check_gang(const Shortfall& shortfall) {
    const Demand& demand = scene_.demands[shortfall.demand];
    EXPECT_EQ(shortfall.count, demand.count);
    EXPECT_FALSE(scan_.has_room_for_all());
    const std::vector<size_t> kept = nodes_of(match_.kept, shortfall.demand);
    EXPECT_EQ(!kept.empty(), shortfall.cause == Cause::kGathering);
    ++seen_[kept.empty() ? "gang" : "gathering"];
    if (kept.empty()) return;
    EXPECT_TRUE(demand.may_gather);
    EXPECT_FALSE(std::exchange(gathering_, true));
    book(kept);
  }

  void check_reasons(const Shortfall& shortfall) {
    // A patient worker books room on an agent that is not on offer, and the match does not say where.
    if (scene_.has_patience) return;
    const std::map<std::string, int> reported = agents_by_reason(shortfall);
    EXPECT_EQ(reported, scan_.objections()) << "for pool " << shortfall.demand;
    for (const auto& [reason, agents] : reported) ++seen_[reason];
  }

  const RandomScene& scene_;
  const Match match_;
  PlainScan scan_;
  std::map<std::string, int>& seen_;
  std::vector<const Shortfall*> explained_at_the_end_;
  bool gathering_ = false;
};

TEST(Property, WhatIsPlacedFitsAndWhatWaitsHasTheReasonsOfAPlainScan) {
  std::map<std::string, int> seen;
  for (uint64_t seed = 1; seed <= kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    const RandomScene scene(seed);
    Replay(scene, seen).check();
  }
  for (const char* outcome :
       {"placed", "patience", "gang", "gathering", "cordoned", "maintenance", "region", "constraint",
        "avoided", "earmarked", "gpu_agent", "gpus", "cpus", "mem", "disk", "network", "ports"})
    EXPECT_GE(seen[outcome], 50) << "the random scenes hardly ever lead to: " << outcome;
}

TEST(Property, EqualInputGivesEqualOutput) {
  for (uint64_t seed = 1; seed <= kSeeds / 4; ++seed) {
    // Both are alive at once, so that nothing has the same address in the two.
    const RandomScene one(seed);
    const RandomScene other(seed);
    const Match first = one.run();
    const Match second = other.run();
    ASSERT_EQ(first.placements, second.placements) << "seed " << seed;
    ASSERT_EQ(first.kept, second.kept) << "seed " << seed;
    ASSERT_EQ(first.waiting.size(), second.waiting.size()) << "seed " << seed;
    for (size_t i = 0; i < first.waiting.size(); ++i)
      ASSERT_EQ(lines_of(*first.waiting[i].reasons), lines_of(*second.waiting[i].reasons)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace offergate
