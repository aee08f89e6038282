#include "offergate/scheduler/plan.h"

#include <gmock/gmock.h>

#include "scene.h"

namespace offergate {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;

class Planning : public testing::Test {
 protected:
  Offer& offer(const std::string& hostname, const std::string& resources, const std::string& role = "*") {
    return offers.emplace_back(Offer{"o" + std::to_string(offers.size()), role,
                                     std::make_shared<const AgentInfo>(agent_named(hostname)),
                                     std::make_shared<const Aggregate>(aggregate_of(resources))});
  }
  AgentRow& row(const std::string& hostname, const std::string& resources) {
    const Offer& same = offer(hostname, resources);
    return rows.emplace_back(AgentRow{.agent = same.agent, .free = same.resources});
  }
  PoolSpec& pool(const std::string& id, double cpus, int count = 1, const std::string& role = "") {
    PoolSpec& spec = specs.emplace_back();
    spec.id = id;
    spec.role = role;
    spec.count = count;
    spec.cpus = cpus;
    spec.memory = kMiB;
    spec.argv = {"true"};
    return spec;
  }

  Plan on_offers() { return plan_on_offers(offers, blueprints(), {}, kNow, stopwatch); }
  Plan on_view(const DemandHistory& history = {}) {
    return plan_on_view({.agents = std::make_shared<const std::vector<AgentRow>>(rows)}, blueprints(), {},
                        history, stopwatch);
  }

  // "pool@host", and with the pieces "pool@host cpus(flink):2 mem:1".
  static std::vector<std::string> placed(const Plan& plan, bool with_pieces = false) {
    std::vector<std::string> lines;
    for (const Plan::Placed& placement : plan.placements) {
      std::string& line = lines.emplace_back(placement.pool + "@" + placement.agent->hostname);
      for (const Resource& piece : with_pieces ? placement.resources : Resources()) {
        const std::string& role = piece.origin->reserved_for;
        line += " " + piece.name + (role.empty() ? "" : "(" + role + ")") + ":" + piece.value.text();
      }
    }
    return lines;
  }

  static constexpr Time kNow = Time() + 1000h;
  std::vector<Offer> offers;
  std::vector<AgentRow> rows;
  std::deque<PoolSpec> specs;
  Stopwatch stopwatch = [] { return int64_t{0}; };

 private:
  std::vector<CompiledSpecPtr> blueprints() const {
    std::vector<CompiledSpecPtr> all;
    for (const PoolSpec& spec : specs)
      all.push_back(compile_spec(std::make_shared<const PoolSpec>(spec), {}));
    return all;
  }
};

TEST_F(Planning, SumsAnAgentsOffersAndCutsReservedPiecesFirst) {
  offer("a", "cpus:4;mem:8;ports:[100-101]", "flink");
  offer("a", "cpus(flink):2", "flink");
  pool("p", 3).ports = {{"any"}};
  pool("q", 3).ports = {{"named", 100}};
  const Plan plan = on_offers();
  EXPECT_THAT(placed(plan, true), ElementsAre("p@a cpus(flink):2 cpus:1 mem:1 ports:[101-101]",
                                              "q@a cpus:3 mem:1 ports:[100-100]"));
  EXPECT_EQ(plan.placements.at(0).role, "flink");
  EXPECT_THAT(plan.waiting, IsEmpty());
}

TEST_F(Planning, ServesHigherPriorityFirstAndThenOlder) {
  offer("a", "cpus:3;mem:8");
  pool("low", 1).priority = -1;
  pool("old", 1);
  pool("new", 1, 2);
  pool("urgent", 1).priority = 5;
  const Plan plan = on_offers();
  EXPECT_THAT(placed(plan), ElementsAre("urgent@a", "old@a", "new@a"));
  ASSERT_THAT(plan.waiting, SizeIs(2));
  EXPECT_EQ(plan.waiting[1].pool, "new");
  EXPECT_EQ(plan.waiting[1].count, 1);
  EXPECT_THAT(lines_of(plan.waiting[1].reasons),
              ElementsAre("cpus/1: needs 1 CPU; the most free on one agent is 0 (a)"));
}

TEST_F(Planning, NeverJoinsTheOffersOfTwoRolesInOneWorker) {
  offer("a", "cpus:2;mem:8", "x");
  offer("a", "cpus:2;mem:8", "y");
  pool("wide", 3);
  pool("only-y", 1, 1, "y");
  pool("any", 1, 3);
  pool("only-z", 1, 1, "z");
  pool("empty", 1, 0);
  const Plan plan = on_offers();
  EXPECT_THAT(placed(plan), ElementsAre("any@a", "any@a", "only-y@a", "any@a"));
  ASSERT_THAT(plan.waiting, SizeIs(2));
  EXPECT_THAT(lines_of(plan.waiting[1].reasons),
              ElementsAre(StartsWith("no_offers/0: no agent is on offer to")));
}

TEST_F(Planning, HoldsAConstraintAcrossRoles) {
  offer("a", "cpus:2;mem:8", "x");
  offer("a", "cpus:2;mem:8", "y");
  pool("p", 1, 2).placement.constraints = {{"hostname", "UNIQUE"}};
  EXPECT_THAT(placed(on_offers()), ElementsAre("p@a"));
}

TEST_F(Planning, UsesAnOfferFromAnyRegionButNoneNearItsMaintenance) {
  AgentInfo far = agent_named("far");
  far.region = "west";
  offer("far", "cpus:1;mem:8").agent = std::make_shared<const AgentInfo>(far);
  offer("soon", "cpus:1;mem:8").unavailability = Window{kNow + 1min};
  offer("later", "cpus:1;mem:8").unavailability = Window{kNow + 24h};
  pool("p", 1, 3);
  EXPECT_THAT(placed(on_offers()), ElementsAre("p@far", "p@later"));
}

TEST_F(Planning, DoesNotDependOnTheOrderOfTheOffers) {
  for (int i = 0; i < 20; ++i) offer("a" + std::to_string(i), "mem:64;cpus:" + std::to_string(2 + i % 3));
  for (const char* strategy : {"spread", "pack", "gpu-aware"})
    pool(strategy, 1, 12).placement.strategy = strategy;
  const std::vector<std::string> first = placed(on_offers(), true);
  std::reverse(offers.begin(), offers.end());
  EXPECT_THAT(first, SizeIs(36));
  EXPECT_EQ(placed(on_offers(), true), first);
}

TEST_F(Planning, TimesTheSummingOfOffersAsWellAsTheMatch) {
  offer("a", "cpus:1;mem:8");
  pool("p", 1);
  stopwatch = [now = int64_t{0}]() mutable { return now += 7; };
  EXPECT_EQ(on_offers().match_microseconds, 14);
}

TEST_F(Planning, WithoutAgentsSaysSo) {
  pool("p", 1, 2);
  for (const Plan& plan : {on_offers(), on_view()}) {
    ASSERT_THAT(plan.waiting, SizeIs(1));
    EXPECT_EQ(plan.waiting[0].count, 2);
    EXPECT_THAT(lines_of(plan.waiting[0].reasons), ElementsAre("no_offers/0: no agent is on offer"));
  }
}

TEST_F(Planning, TheViewLeavesOutUnconfirmedRowsAndExplainsClosedOnes) {
  row("cordoned", "cpus:1;mem:8").block = Block::kCordoned;
  row("open", "cpus:1;mem:8");
  row("remote", "cpus:1;mem:8").remote = true;
  row("stale", "cpus:1;mem:8").confirmed = false;
  pool("p", 1, 4, "*");
  const Plan plan = on_view();
  EXPECT_THAT(placed(plan), ElementsAre("p@open"));
  EXPECT_THAT(lines_of(plan.waiting.at(0).reasons),
              ElementsAre(StartsWith("cordoned/1"), StartsWith("cpus/1"), StartsWith("region/1")));
}

TEST_F(Planning, RolesShareTheViewsUnreservedRoomButNotTheirReservations) {
  row("a", "cpus:2;cpus(x):2;cpus(y):1;mem:8");
  pool("p", 3, 1, "x/team");
  pool("q", 1, 3, "y");
  EXPECT_THAT(placed(on_view(), true),
              ElementsAre("p@a cpus(x):2 cpus:1 mem:1", "q@a cpus(y):1 mem:1", "q@a cpus:1 mem:1"));
}

TEST_F(Planning, TheRoleWithTheMostUrgentPoolGetsTheViewFirst) {
  row("a", "cpus:1;mem:8");
  pool("old", 1, 1, "x");
  pool("urgent", 1, 1, "y").priority = 1;
  EXPECT_THAT(placed(on_view()), ElementsAre("urgent@a"));
}

TEST_F(Planning, TheViewCountsRecentDemandAsTheLiveMatcherDoes) {
  row("a10", "cpus:8;mem:8;gpus:8");
  row("t4", "cpus:8;mem:8;gpus:1").agent =
      std::make_shared<const AgentInfo>(agent_named("t4", "gpu_model:T4"));
  pool("p", 1, 1, "*").gpus = 1;
  DemandHistory history;
  history.record({{.cpus = kUnit, .gpus = kUnit}}, compile_rules("pack", {}, "gpu_model:T4", false), 10);
  EXPECT_THAT(placed(on_view()), ElementsAre("p@t4"));
  EXPECT_THAT(placed(on_view(history)), ElementsAre("p@a10"));
}

}  // namespace
}  // namespace offergate
