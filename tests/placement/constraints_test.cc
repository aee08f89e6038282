#include <gmock/gmock.h>

#include "scene.h"
#include "support/refusal.h"

namespace offergate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using testing::UnorderedElementsAre;
using Counts = std::map<std::string, int>;

bool admits(const Constraints& marathon, const std::string& spark) {
  AgentInfo agent = agent_named("gpu-1", "model:T4;speed:0.8;cores:16;slots:[9-9,1-5];tags:{ssd,nvlink}");
  agent.region = "east";
  agent.zone = "east-b";
  return compile_rules("pack", marathon, spark, false).failed_filter(agent) == nullptr;
}
bool marathon(const std::vector<std::string>& constraint) { return admits({constraint}, ""); }
bool spark(const std::string& text) { return admits({}, text); }

TEST(Marathon, IsComparesTextExactlyAndNumbersByValue) {
  EXPECT_TRUE(marathon({"model", "IS", "T4"}));
  EXPECT_FALSE(marathon({"model", "IS", "t4"}));
  EXPECT_FALSE(marathon({"model", "IS", "T."}));
  EXPECT_TRUE(marathon({"speed", "IS", "0.80"}));
  EXPECT_TRUE(marathon({"speed", "IS", "0.8004"}));
  EXPECT_FALSE(marathon({"speed", "IS", "0.801"}));
  EXPECT_FALSE(marathon({"speed", "IS", "fast"}));
}

TEST(Marathon, LikeAndUnlikeMatchTheWholeValue) {
  for (const auto& [pattern, matches] :
       {std::pair("T4|A10", true), {"T.*", true}, {"T", false}, {"4", false}}) {
    EXPECT_EQ(marathon({"model", "LIKE", pattern}), matches) << pattern;
    EXPECT_EQ(marathon({"model", "UNLIKE", pattern}), !matches) << pattern;
  }
}

TEST(Marathon, ScalarsRangesAndSetsReadAsText) {
  EXPECT_TRUE(marathon({"cores", "LIKE", "16"}));
  EXPECT_TRUE(marathon({"speed", "LIKE", "0\\.8"}));
  EXPECT_TRUE(marathon({"slots", "IS", "[1-5,9-9]"}));
  EXPECT_TRUE(marathon({"tags", "IS", "{nvlink,ssd}"}));
  EXPECT_TRUE(marathon({"tags", "LIKE", ".*ssd.*"}));
}

TEST(Marathon, NamesHostRegionAndZone) {
  EXPECT_TRUE(admits({{"@hostname", "IS", "gpu-1"}, {"hostname", "LIKE", "gpu-\\d"}}, ""));
  EXPECT_TRUE(admits({{"@region", "IS", "east"}, {"@zone", "CLUSTER", "east-b"}}, ""));
  EXPECT_FALSE(admits({{"@region", "IS", "east"}, {"@zone", "CLUSTER", "east-a"}}, ""));
}

TEST(Marathon, AnAgentWithoutTheFieldPassesOnlyUnlike) {
  for (const std::string field : {"rack", "@zone"}) {
    for (const std::string op : {"IS", "LIKE", "UNLIKE", "CLUSTER", "UNIQUE", "MAX_PER", "GROUP_BY"}) {
      Scene scene;
      scene.agent("a", "cpus:1");
      scene.pool("cpus:1", {.constraints = {{field, op, op == "UNIQUE" || op == "CLUSTER" ? "" : "1"}}});
      EXPECT_EQ(scene.hosts().size(), op == "UNLIKE" ? 1 : 0) << field << " " << op;
    }
  }
}

TEST(Spark, JudgesEachAttributeTypeInItsOwnWay) {
  for (const char* text :
       {"model:A10,T4", "model", "model:", "cores:16", "cores:32,8", "slots:3", "slots:7,9", "tags:ssd",
        "tags:ssd,nvlink", " model : T4 ; cores ;", "@zone:east-b"})
    EXPECT_TRUE(spark(text)) << text;
  for (const char* text : {"model:A10", "model:T.", "rack", "rack:", "cores:17", "cores:many", "slots:7",
                           "tags:ssd,hdd", "model:T4;cores:17"})
    EXPECT_FALSE(spark(text)) << text;
}

TEST(Malformed, MarathonConstraintsAreRefusedWithTheirPlace) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{}, "[field, operator]"},
      {{"rack"}, "[field, operator]"},
      {{"rack", "IS", "a", "b"}, "[field, operator]"},
      {{"", "UNIQUE"}, "the field is empty"},
      {{"@hostnme", "UNIQUE"}, "@hostname"},
      {{"rack", "LIK", "a"}, "LIKE"},
      {{"rack", "IS"}, "IS needs a value"},
      {{"rack", "LIKE", ""}, "LIKE needs a value"},
      {{"rack", "UNLIKE", "a("}, "not an RE2 pattern"},
      {{"rack", "LIKE", "(?=a)a"}, "not an RE2 pattern"},
      {{"rack", "UNIQUE", "2"}, "use MAX_PER"},
      {{"rack", "MAX_PER"}, "MAX_PER needs a value"},
      {{"rack", "MAX_PER", "0"}, "whole number"},
      {{"rack", "MAX_PER", "1.5"}, "whole number"},
      {{"rack", "GROUP_BY", "-1"}, "whole number"},
      {{"rack", "GROUP_BY", "99999999999"}, "whole number"}};
  for (const auto& bad : cases) {
    const std::string message = refusal_of([&] { admits({{"rack", "UNIQUE"}, bad.first}, ""); });
    EXPECT_THAT(message, StartsWith("placement.constraints[1]: "));
    EXPECT_THAT(message, HasSubstr(bad.second));
  }
}

TEST(Malformed, SparkTextAndStrategiesAreRefused) {
  EXPECT_THAT(refusal_of([] { spark("rack:a,model:T4"); }), HasSubstr("separate clauses with ';'"));
  EXPECT_THAT(refusal_of([] { spark(":a"); }), HasSubstr("the field is empty"));
  EXPECT_THAT(refusal_of([] { spark("rack:a,,b"); }), HasSubstr("spare comma"));
  EXPECT_THAT(refusal_of([] { compile_rules("spred", {}, "", false); }),
              testing::AllOf(StartsWith("placement.strategy: "), HasSubstr("spread")));
}

TEST(Filters, ThatReadAlikeAreNotMistakenForEachOther) {
  EXPECT_NE(compile_rules("pack", {{"a IS b", "IS", "c"}}, "", false).filter_key,
            compile_rules("pack", {{"a", "IS", "b IS c"}}, "", false).filter_key);
}

TEST(Regions, ARemoteAgentNeedsAnExplicitRegion) {
  Scene scene;
  AgentInfo far = agent_named("far");
  far.region = "west";
  far.zone = "west-a";
  scene.agent(far, "cpus:8").remote = true;
  scene.pool("cpus:1");
  scene.pool("cpus:1", {.constraints = {{"@zone", "IS", "west-a"}}});
  scene.pool("cpus:1", {.constraints = {{"@region", "IS", "west"}}});
  scene.pool("cpus:1", {.constraints = {{"@region", "GROUP_BY"}}});
  scene.pool("cpus:1", {.spark = "@region:west"});
  EXPECT_THAT(scene.reasons(0), ElementsAre(StartsWith("region/1: ")));
  EXPECT_THAT(scene.hosts(1), IsEmpty());
  for (size_t pool : {2, 3, 4}) EXPECT_THAT(scene.hosts(pool), ElementsAre("far")) << pool;
}

// The operators that count the pool's workers, under each strategy.
class Counting : public testing::TestWithParam<const char*> {
 protected:
  Counting() {
    scene.agent("a1", "cpus:2", "rack:a");
    scene.agent("b1", "cpus:4", "rack:b");
    scene.agent("b2", "cpus:4", "rack:b");
    scene.agent("c1", "cpus:6", "rack:c");
  }
  Demand& pool(int count, const Constraints& constraints, bool gang = false) {
    return scene.pool("cpus:1", {count, GetParam(), constraints, "", gang});
  }
  Counts by_rack() const {
    Counts racks;
    for (const std::string& hostname : scene.hosts()) ++racks[hostname.substr(0, 1)];
    return racks;
  }
  Scene scene;
};
INSTANTIATE_TEST_SUITE_P(Strategies, Counting, testing::Values("gpu-aware", "pack", "spread"));

TEST_P(Counting, UniqueCountsRunningWorkersToo) {
  pool(4, {{"@hostname", "UNIQUE"}}).peers = {scene.nodes[1].agent};
  EXPECT_THAT(scene.hosts(), UnorderedElementsAre("a1", "b2", "c1"));
  EXPECT_THAT(scene.reasons(), ElementsAre(StartsWith("constraint/4: fails @hostname UNIQUE")));
}

TEST_P(Counting, MaxPerLimitsEachValue) {
  pool(20, {{"rack", "MAX_PER", "3"}}).peers = {scene.nodes[3].agent};
  EXPECT_EQ(by_rack(), (Counts{{"a", 2}, {"b", 3}, {"c", 2}}));
}

TEST_P(Counting, ClusterFollowsTheFirstWorker) {
  pool(3, {{"rack", "CLUSTER"}}).peers = {scene.nodes[0].agent};
  EXPECT_EQ(by_rack(), (Counts{{"a", 2}}));
}

TEST_P(Counting, ClusterBeginsWhereTheWholePoolFits) {
  pool(7, {{"rack", "CLUSTER"}});
  EXPECT_EQ(by_rack(), (Counts{{"b", 7}}));
}

TEST_P(Counting, AGangFindsTheOneRackThatMeetsItsOtherConstraint) {
  pool(2, {{"rack", "CLUSTER"}, {"@hostname", "UNIQUE"}}, true);
  EXPECT_THAT(scene.hosts(), UnorderedElementsAre("b1", "b2"));
}

TEST_P(Counting, GroupByEvensOutTheValues) {
  pool(4, {{"rack", "GROUP_BY"}}).peers = {scene.nodes[1].agent, scene.nodes[2].agent};
  EXPECT_EQ(by_rack(), (Counts{{"a", 2}, {"c", 2}}));
}

TEST_P(Counting, GroupByWaitsForAValueThatItWasPromised) {
  pool(5, {{"rack", "GROUP_BY", "4"}});
  EXPECT_EQ(by_rack(), (Counts{{"a", 1}, {"b", 1}, {"c", 1}}));
}

TEST_P(Counting, GroupByWithoutANumberIgnoresValuesThatThePoolCannotUse) {
  scene.agent("d1", "cpus:8", "rack:d").remote = true;
  scene.agent("e1", "cpus:8", "rack:e").block = Block::kCordoned;
  scene.agent("f1", "cpus:0.5", "rack:f");
  pool(8, {{"rack", "GROUP_BY"}}).avoided = {"a1"};
  EXPECT_EQ(by_rack(), (Counts{{"b", 4}, {"c", 4}}));
}

}  // namespace
}  // namespace offergate
