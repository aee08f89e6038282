#include <gmock/gmock.h>

#include "scene.h"

namespace offergate {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;
using Counts = std::map<std::string, int>;

constexpr const char* kOneGpu = "cpus:4;mem:4096;gpus:1";
constexpr const char* kTwoGpus = "cpus:16;mem:16384;gpus:2";
constexpr const char* kEightGpus = "cpus:64;mem:65536;gpus:8";

Wish on_models(const std::string& pattern, int count = 1) {
  return {.count = count, .constraints = {{"gpu_model", "LIKE", pattern}}};
}

TEST(GpuAware, KeepsWholeAgentsForLargeWorkers) {
  Scene scene;
  scene.agent("whole", kEightGpus);
  scene.agent("used", "cpus:64;mem:65536;gpus:3").total_gpus = 8 * kUnit;
  scene.agent("small", kTwoGpus);
  scene.pool(kOneGpu, {.count = 5});
  scene.pool(kEightGpus);
  EXPECT_THAT(scene.hosts(0), ElementsAre("small", "small", "used", "used", "used"));
  EXPECT_THAT(scene.hosts(1), ElementsAre("whole"));
}

TEST(GpuAware, LeavesNoGpuWithoutCpusOrMemory) {
  for (const char* cramped : {"cpus:4;mem:65536;gpus:2", "cpus:64;mem:4096;gpus:2"}) {
    Scene scene;
    scene.agent("cramped", cramped);
    scene.agent("roomy", "cpus:32;mem:32768;gpus:4");
    scene.pool(kOneGpu);
    EXPECT_THAT(scene.hosts(), ElementsAre("roomy")) << cramped;
  }
}

TEST(GpuAware, PairsHeavyAndLightWorkersSoThatEveryGpuIsUsed) {
  Scene scene;
  scene.agent("poor", "cpus:8;mem:65536;gpus:2");
  scene.agent("rich", "cpus:16;mem:65536;gpus:2");
  scene.pool("cpus:8;mem:1024;gpus:1", {.count = 2});
  scene.pool("cpus:4;mem:1024;gpus:1", {.count = 2});
  EXPECT_THAT(scene.hosts(0), ElementsAre("rich", "rich"));
  EXPECT_THAT(scene.hosts(1), ElementsAre("poor", "poor"));
}

TEST(GpuAware, BreaksALargeAgentToSaveAGpuOnlyWhenSmallWorkWillNeedItAnyway) {
  for (const auto& [light_workers, host] : {std::pair(10, "small"), {60, "large"}}) {
    Scene scene;
    scene.agent("large", kEightGpus);
    for (int i = 0; i < 20; ++i) scene.agent("small" + std::to_string(i), "cpus:8;mem:65536;gpus:2");
    scene.pool("cpus:8;mem:4096;gpus:1");
    scene.pool(kOneGpu, {.count = light_workers});
    EXPECT_THAT(scene.hosts(), ElementsAre(StartsWith(host))) << light_workers;
  }
}

class TwoModels : public testing::Test {
 protected:
  TwoModels() {
    scene.agent("t4", kTwoGpus, "gpu_model:T4");
    scene.agent("a10", kEightGpus, "gpu_model:A10");
  }
  Scene scene;
};

TEST_F(TwoModels, TheTighterFitWinsWhileNobodyElseNamesOne) {
  scene.pool(kOneGpu, on_models("T4|A10"));
  scene.pool(kOneGpu);
  EXPECT_THAT(scene.hosts(0), ElementsAre("t4"));
  EXPECT_THAT(scene.hosts(1), ElementsAre("t4"));
}

TEST_F(TwoModels, AScarceOneIsKeptForLaterWorkThatNamesIt) {
  scene.pool(kOneGpu, on_models("T4|A10"));
  scene.pool(kOneGpu);
  scene.pool(kOneGpu, {.count = 2, .spark = "gpu_model:T4"});
  EXPECT_THAT(scene.hosts(0), ElementsAre("a10"));
  EXPECT_THAT(scene.hosts(1), ElementsAre("a10"));
  EXPECT_THAT(scene.hosts(2), ElementsAre("t4", "t4"));
}

TEST_F(TwoModels, RecentDemandMakesOneScarceUntilItFades) {
  scene.pool(kOneGpu);
  scene.remember(kOneGpu, on_models("T4", 20));
  EXPECT_THAT(scene.hosts(), ElementsAre("a10"));
  scene.remember(kOneGpu, {.count = 3000});
  EXPECT_THAT(scene.hosts(), ElementsAre("t4"));
}

TEST_F(TwoModels, AScarceOneIsStillTakenWhenNothingElseFits) {
  scene.pool(kOneGpu, {.count = 9});
  scene.pool(kOneGpu, on_models("T4", 2));
  EXPECT_EQ(scene.counts(0), (Counts{{"a10", 8}, {"t4", 1}}));
}

TEST_F(TwoModels, OneLargePoolStopsTakingAModelAsItBecomesScarce) {
  for (int i = 0; i < 50; ++i) {
    scene.agent("t4-" + std::to_string(i), kTwoGpus, "gpu_model:T4");
    scene.agent("a10-" + std::to_string(i), kEightGpus, "gpu_model:A10");
  }
  scene.pool(kOneGpu, {.count = 200});
  scene.pool(kOneGpu, on_models("T4", 10));
  EXPECT_THAT(scene.run().waiting, IsEmpty());
}

TEST(GpuAware, ReadsTheModelFromTheOperatorsAttribute) {
  Scene scene;
  scene.policy.gpu_model_attribute = "card";
  scene.agent("t4", kTwoGpus, "card:T4");
  scene.agent("a10", kEightGpus, "card:A10");
  scene.pool(kOneGpu);
  scene.pool(kOneGpu, {.count = 2, .spark = "card:T4"});
  EXPECT_THAT(scene.hosts(), ElementsAre("a10"));
}

TEST(GpuAware, PutsCpuWorkOnGpuAgentsLastOrNever) {
  Scene scene;
  scene.agent("gpu", kTwoGpus);
  scene.agent("cpu", "cpus:32");
  scene.pool("cpus:12", {.count = 3});
  EXPECT_THAT(scene.hosts(), ElementsAre("cpu", "cpu", "gpu"));
  scene.policy.cpu_work_on_gpu_agents = false;
  EXPECT_THAT(scene.hosts(), ElementsAre("cpu", "cpu"));
  EXPECT_THAT(scene.reasons(), ElementsAre(StartsWith("cpus/1: "), StartsWith("gpu_agent/1: ")));
}

TEST(GpuAware, KnowsABusyGpuAgentByItsModel) {
  Scene scene;
  scene.agent("busy", "cpus:4", "gpu_model:T4");
  scene.agent("idle", kTwoGpus, "gpu_model:T4");
  scene.agent("cpu", "cpus:32");
  scene.pool("cpus:1");
  EXPECT_THAT(scene.hosts(), ElementsAre("cpu"));
}

TEST(Pack, FillsOneAgentBeforeTheNext) {
  Scene scene;
  for (const char* name : {"a", "b", "c"}) scene.agent(name, "cpus:3");
  scene.pool("cpus:1", {.count = 2, .strategy = "pack"});
  scene.pool("cpus:1", {.count = 3, .strategy = "pack"});
  EXPECT_THAT(scene.hosts(0), ElementsAre("a", "a"));
  EXPECT_THAT(scene.hosts(1), ElementsAre("a", "b", "b"));
}

TEST(Spread, GoesRoundUntilNothingFits) {
  Scene scene;
  scene.agent("a", "cpus:3");
  scene.agent("b", "cpus:1");
  scene.agent("c", "cpus:2");
  scene.pool("cpus:1", {.count = 7, .strategy = "spread"});
  EXPECT_THAT(scene.hosts(), ElementsAre("a", "b", "c", "a", "c", "a"));
}

TEST(Spread, CountsThePoolsRunningWorkersAndThenOtherPools) {
  Scene scene;
  for (const char* name : {"a", "b", "c"}) scene.agent(name, "cpus:8");
  const AgentInfo* a = scene.nodes[0].agent;
  scene.pool("cpus:1", {.count = 3, .strategy = "spread"}).peers = {a, a, scene.nodes[1].agent};
  scene.pool("cpus:1", {.strategy = "spread"});
  scene.pool("cpus:1", {.count = 2, .strategy = "spread"});
  EXPECT_THAT(scene.hosts(0), ElementsAre("c", "b", "c"));
  EXPECT_THAT(scene.hosts(1), ElementsAre("a"));
  EXPECT_THAT(scene.hosts(2), ElementsAre("a", "b"));
}

// The first agent is on offer and the second is only known to be free.
struct Waited {
  Hosts placed;
  Hosts kept;
  bool operator==(const Waited&) const = default;
};

Waited wait_for_second(Scene& scene) {
  scene.nodes[1].offered = false;
  scene.demands[0].patient = true;
  const Match result = scene.run();
  for (const Shortfall& shortfall : result.waiting) EXPECT_EQ(shortfall.cause, Shortfall::Cause::kPatience);
  return {scene.hosts(result.placements, 0), scene.hosts(result.kept, 0)};
}

TEST(Patience, WaitsRatherThanBreakAWholeAgentButOnlyForTheRoomThereIs) {
  Scene scene;
  scene.agent("whole", kEightGpus);
  scene.agent("small", kTwoGpus);
  scene.pool(kOneGpu, {.count = 3});
  EXPECT_EQ(wait_for_second(scene), (Waited{{"whole"}, {"whole", "whole"}}));
  scene.demands[0].patient = false;
  EXPECT_THAT(scene.hosts(), ElementsAre("whole", "whole", "whole"));
}

TEST(Patience, WaitsRatherThanPutCpuWorkOnAGpuAgent) {
  Scene scene;
  scene.agent("gpu", kTwoGpus);
  scene.agent("cpu", "cpus:1");
  scene.pool("cpus:1");
  EXPECT_EQ(wait_for_second(scene), (Waited{{}, {"gpu"}}));
}

TEST_F(TwoModels, PatienceWaitsRatherThanTakeTheScarceOne) {
  scene.remember(kOneGpu, on_models("T4", 20));
  scene.pool(kTwoGpus);
  EXPECT_EQ(wait_for_second(scene), (Waited{{}, {"t4"}}));
}

TEST(Patience, TakesAGoodFitAtOnce) {
  Scene scene;
  scene.agent("used", "cpus:64;mem:65536;gpus:3").total_gpus = 8 * kUnit;
  scene.agent("tighter", kOneGpu);
  scene.pool(kOneGpu);
  EXPECT_EQ(wait_for_second(scene), (Waited{{"used"}, {}}));
}

TEST(Patience, DoesNotWaitForAnAgentThatIsNoBetterOrRuledOut) {
  for (const char* other : {kEightGpus, kTwoGpus}) {
    Scene scene;
    scene.agent("whole", kEightGpus);
    scene.agent("other", other).block = other == kTwoGpus ? Block::kCordoned : Block::kNone;
    scene.pool(kOneGpu);
    EXPECT_EQ(wait_for_second(scene), (Waited{{"whole"}, {}})) << other;
  }
}

}  // namespace
}  // namespace offergate
