#include <gmock/gmock.h>

#include "offergate/placement/explain.h"
#include "scene.h"

namespace offergate {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;
using Cause = Shortfall::Cause;

TEST(Order, EarlierWorkGoesFirstAndWhatCannotBePlacedBlocksNothing) {
  Scene scene;
  scene.agent("a", "cpus:4");
  scene.pool("cpus:5");
  scene.pool("cpus:3");
  scene.pool("cpus:2");
  scene.pool("cpus:1", {.count = 3});
  const Match result = scene.run();
  EXPECT_THAT(result.placements, ElementsAre(Placement{1, 0}, Placement{3, 0}));
  ASSERT_THAT(result.waiting, SizeIs(3));
  EXPECT_EQ(result.waiting[2].count, 2);
}

TEST(Earmark, LeavesOthersWhatIsFreeBeyondItsAmounts) {
  Scene scene;
  scene.earmark(scene.agent("a", "cpus:8;gpus:1"), "cpus:5;gpus:2");
  scene.pool("cpus:1;gpus:1").rank.serial = 1;
  scene.pool("cpus:1", {.count = 8}).rank.serial = 2;
  EXPECT_THAT(scene.hosts(0), ElementsAre());
  EXPECT_THAT(scene.hosts(1), ElementsAre("a", "a", "a"));
}

TEST(Earmark, KeepsOutOnlyTheWorkThatYields) {
  Scene scene;
  scene.earmark(scene.agent("a", "cpus:4"));
  scene.pool("cpus:1").rank = {.serial = 1, .team = 1};
  scene.pool("cpus:1");
  EXPECT_THAT(scene.reasons(0), ElementsAre("earmarked/1: kept for older work that has waited too long (a)"));
  EXPECT_THAT(scene.hosts(1), ElementsAre("a"));
}

TEST(Ports, ANamedOneGoesToOneWorkerOnAnAgent) {
  Scene scene;
  scene.agent("a", "cpus:8;ports:[100-102]");
  scene.pool("cpus:1", {.count = 2, .ports = {100}});
  scene.pool("cpus:1", {.count = 2, .ports = {0}});
  scene.pool("cpus:1", {.ports = {101}});
  EXPECT_THAT(scene.hosts(0), ElementsAre("a"));
  EXPECT_THAT(scene.hosts(1), ElementsAre("a", "a"));
  EXPECT_THAT(scene.reasons(2), ElementsAre("ports/1: needs 1 port; the most free on one agent is 0 (a)"));
}

class Gangs : public testing::Test {
 protected:
  Gangs() {
    scene.agent("a", "cpus:2;ports:[100-109]");
    scene.agent("b", "cpus:1;ports:[100-109]");
  }
  Scene scene;
};

TEST_F(Gangs, StartWhenAllFit) {
  scene.pool("cpus:1", {.count = 3, .gang = true});
  EXPECT_THAT(scene.hosts(), SizeIs(3));
}

TEST_F(Gangs, StartNoneOtherwiseAndLeaveTheRoomAndPortsToOthers) {
  scene.pool("cpus:1", {.count = 3, .gang = true, .ports = {100}});
  scene.pool("cpus:1", {.count = 2, .ports = {100}});
  EXPECT_THAT(scene.hosts(0), IsEmpty());
  EXPECT_THAT(scene.hosts(1), SizeIs(2));
  EXPECT_THAT(
      scene.reasons(0),
      ElementsAre("gang/2: a gang starts all 3 workers or none, and there is room for 2",
                  "ports/1: port 100 is not free (a), once the others are placed", StartsWith("cpus/1: ")));
  EXPECT_EQ(scene.run().waiting.at(0).count, 3);
  EXPECT_THAT(scene.run().kept, IsEmpty());
}

TEST_F(Gangs, OneGathersAtATimeAndKeepsWhatItHasFound) {
  scene.pool("cpus:9", {.count = 2, .gang = true}).may_gather = true;
  scene.pool("cpus:2", {.count = 2, .gang = true}).may_gather = true;
  scene.pool("cpus:1", {.count = 2, .gang = true}).may_gather = true;
  scene.pool("cpus:1", {.count = 2});
  const Match result = scene.run();
  std::vector<Cause> causes;
  for (const Shortfall& shortfall : result.waiting) causes.push_back(shortfall.cause);
  EXPECT_THAT(causes, ElementsAre(Cause::kNoRoom, Cause::kGathering, Cause::kNoRoom, Cause::kNoRoom));
  EXPECT_THAT(result.kept, ElementsAre(Placement{1, 0}));
  EXPECT_THAT(result.placements, ElementsAre(Placement{3, 1}));
}

TEST(Gang, GathersOnlyInARackWhereItCanBeCompleted) {
  Scene scene;
  scene.agent("a1", "cpus:2", "rack:a");
  scene.agent("b1", "cpus:1", "rack:b");
  scene.agent("b2", "cpus:2", "rack:b").offered = false;
  scene.pool("cpus:1", {.count = 3, .constraints = {{"rack", "CLUSTER"}}, .gang = true}).may_gather = true;
  EXPECT_THAT(scene.hosts(scene.run().kept, 0), ElementsAre("b1"));
}

TEST(Reasons, GiveTheNumbersAndTheNearestMiss) {
  Scene scene;
  scene.agent("gpu-1", "cpus:64;gpus:2");
  scene.agent("gpu-7", "cpus:64;gpus:4");
  scene.agent("cpu-1", "cpus:64");
  scene.pool("cpus:1;gpus:8");
  EXPECT_THAT(scene.reasons(), ElementsAre("gpus/3: needs 8 GPUs; the most free on one agent is 4 (gpu-7)"));
}

TEST(Reasons, CountEachAgentOnceAndPutTheNearestMissFirst) {
  Scene scene;
  const char* roomy = "gpus:1;cpus:2;mem:1024;disk:20;network:100;ports:[80-90]";
  scene.agent("c1", roomy, "os:linux;year:2024").block = Block::kCordoned;
  scene.agent("c2", roomy, "os:linux;year:2024").block = Block::kCordoned;
  scene.agent("m", roomy, "os:linux;year:2024").block = Block::kMaintenance;
  scene.agent("bare", "cpus:1").block = Block::kCordoned;
  scene.agent("old", "cpus:1", "os:linux;year:2019");
  const auto add = [&](const char* name, const char* resources) {
    scene.agent(name, resources, "os:linux;year:2024");
  };
  add("flaky", "cpus:1");
  add("g", "cpus:9");
  add("c", "gpus:1;cpus:1.25");
  add("mem", "gpus:1;cpus:2;mem:512");
  add("d", "gpus:1;cpus:2;mem:1024;disk:10");
  add("n", "gpus:1;cpus:2;mem:1024;disk:20;network:99.5");
  add("p1", "gpus:1;cpus:2;mem:1024;disk:20;network:100;ports:[80-80]");
  add("p2", "gpus:1;cpus:2;mem:1024;disk:20;network:100;ports:[81-90]");
  scene
      .pool("gpus:1;cpus:1.5;mem:1024;disk:20;network:100",
            {.constraints = {{"os", "IS", "linux"}}, .spark = "year:2020", .ports = {0, 80}})
      .avoided = {"flaky"};
  EXPECT_EQ(scene.reasons(),
            (std::vector<std::string>{
                "cordoned/2: cordoned by the operator (such as c1)",
                "maintenance/1: in or near a maintenance window (m)", "ports/1: port 80 is not free (p2)",
                "ports/1: needs 2 ports; the most free on these agents is 1 (p1)",
                "network/1: needs 100 network; the most free on these agents is 99.5 (n)",
                "disk/1: needs 20m of disk; the most free on these agents is 10m (d)",
                "mem/1: needs 1g of memory; the most free on these agents is 512m (mem)",
                "cpus/1: needs 1.5 CPUs; the most free on these agents is 1.25 (c)",
                "gpus/1: needs 1 GPU; the most free on these agents is 0 (g)",
                // To open this one would not help, as it is full.
                "avoided/1: avoided because this pool's workers keep failing there (flaky)",
                "constraint/1: fails year:2020; old has year 2019",
                "constraint/1: fails os IS linux; bare has no os"}));
}

TEST(Reasons, DescribeWhatIsLeftAfterThePlacements) {
  Scene scene;
  scene.agent("a", "cpus:5");
  scene.pool("cpus:2", {.count = 3});
  scene.pool("cpus:3");
  EXPECT_THAT(scene.reasons(0), ElementsAre("cpus/1: needs 2 CPUs; the most free on one agent is 1 (a)"));
  EXPECT_THAT(scene.reasons(1), ElementsAre("cpus/1: needs 3 CPUs; the most free on one agent is 1 (a)"));
}

TEST(Explain, ListsTheAgentsWithRoomBesideTheReasons) {
  Scene scene;
  const std::vector<Node> nodes{scene.agent("a", "cpus:1"), scene.agent("b", "cpus:2")};
  const Explanation explanation = explain(nodes, scene.pool("cpus:2"), {});
  EXPECT_THAT(explanation.fitting, ElementsAre(1));
  EXPECT_THAT(lines_of(explanation.reasons), ElementsAre(StartsWith("cpus/1: ")));
}

}  // namespace
}  // namespace offergate
