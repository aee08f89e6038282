#include <fmt/core.h>

#include <random>

#include "scenario.h"

namespace offergate {
namespace {

using testing::Not;

constexpr const char* kGpuAgent = "cpus:16;mem:65536;gpus:4";
constexpr const char* kCpuAgent = "cpus:64;mem:262144";

class TrueReasons : public Scenario {
 protected:
  static PoolSpec roomy() {
    PoolSpec made = spec("p", 1, 1);
    made.memory = kMiB * 1024 * 100;
    return made;
  }
  static PoolSpec on_model(const std::string& model) {
    PoolSpec made = spec("p", 1, 1);
    made.placement.constraints = {{"gpu_model", "IS", model}};
    return made;
  }
};

TEST_F(TrueReasons, TooLargeIsOneLineAboutTheAgentsThatHaveTheGpusAlsoInADryRun) {
  show_capacity({{"cpu", kCpuAgent}, {"gpu", kGpuAgent}});
  const std::vector<Reason> planned = plan({roomy()}).waiting.at(0).reasons;
  create(roomy());
  for (const std::vector<Reason>& given : {planned, reasons("p")}) {
    ASSERT_THAT(given, SizeIs(1));
    EXPECT_EQ(given[0].reason, "too_large");
    EXPECT_EQ(given[0].agents, 2);
    EXPECT_THAT(
        given[0].message,
        HasSubstr("needs 100g of memory; the most on an agent with enough GPUs is 64g in all (gpu.example)"));
  }
}

TEST_F(TrueReasons, TheShortageOfTheAgentsThatCouldServeComesFirst) {
  show_capacity({{"cpu", kCpuAgent}, {"gpu", "cpus:16;mem:131072;gpus:4", kGpuAgent}});
  create(roomy());
  EXPECT_EQ(why("p").reason, "mem");
  for (const Reason& reason : reasons("p")) EXPECT_THAT(reason.message, Not(HasSubstr("on one agent is 0")));
}

TEST_F(TrueReasons, AClosedAgentIsNamedAsSuchIfItIsTheOneThatWouldServe) {
  attributes_ = {{"gpu", "gpu_model:T4"}};
  for (const PoolSpec& made : {on_model("T4"), spec("p", 1, 1)}) {
    create(made);
    for (const auto& [block, name] :
         {std::pair(Block::kDeactivated, "deactivated"), {Block::kDrained, "drained"}}) {
      show_capacity({{"cpu", kCpuAgent}, {"gpu", kGpuAgent, kGpuAgent, block}});
      EXPECT_EQ(why("p").reason, name);
      EXPECT_FALSE(row("gpu").confirmed);
    }
    show_capacity({{"cpu", kCpuAgent}, {"gpu", kGpuAgent}});
    core_->set_cordon("gpu", true, "");
    EXPECT_EQ(why("p").reason, "cordoned");
    core_->set_cordon("gpu", false, "");
    core_->delete_pool("p", "");
  }
}

TEST_F(TrueReasons, ButNotIfOpeningItWouldNotHelp) {
  show_capacity({{"cpu", kCpuAgent}, {"gpu", kGpuAgent, kSmall}});
  core_->set_cordon("cpu", true, "");
  create(spec("p", 1, 1));
  EXPECT_EQ(why("p").reason, "gpus");
}

TEST_F(TrueReasons, AValueThatNoAgentHasNamesThoseThatExist) {
  attributes_ = {{"a", "gpu_model:T4"}, {"b", "gpu_model:A10"}};
  show_capacity({{"a", kGpuAgent}, {"b", kGpuAgent}, {"c", kCpuAgent}});
  create(on_model("t4"));
  EXPECT_THAT(why("p").message, HasSubstr("the agents' values of gpu_model are A10, T4"));
}

TEST_F(TrueReasons, AGangSaysWhenNotEvenTheEmptyClusterWouldHoldIt) {
  show_capacity({{"a", kLarge, kSmall}});
  create(gang("g", 17));
  EXPECT_THAT(why("g").message, HasSubstr("even the empty cluster has room for only 16"));
}

TEST_F(TrueReasons, AFilteredPageIsTruncatedOnlyIfItHasLostAnEvent) {
  create(spec("early", 0));
  create(spec("busy", 10'100));
  create(spec("late"));
  for (const bool restarted : {false, true}) {
    EXPECT_TRUE(core_->events(0, 10).truncated);
    EXPECT_TRUE(core_->events(0, 10, {{"early"}}).truncated);
    EXPECT_EQ(core_->events(2, 10, {{"early"}}).truncated, restarted)
        << "a restart forgets what was forgotten";
    EXPECT_FALSE(core_->events(0, 10, {{"late"}}).truncated);
    EXPECT_FALSE(core_->events(0, 10, {{}, workers("late", kPending).at(0)}).truncated);
    restart();
  }
}

TEST_F(TrueReasons, AnAdoptedOrphanHasItsOwnSizeWheneverThatIsLearnt) {
  create(spec("p", 2));
  for (const char* id : {"early", "late"}) infer(id, TaskState::kRunning);
  core_->adopt_orphan("early", "p", "");
  feed(event::Capacity{});
  pass(1s);
  EXPECT_THAT(take<call::ReadCapacity>().back().task_ids, ElementsAre("early", "late"));
  const Amounts size{.cpus = 3 * kUnit, .gpus = 2 * kUnit};
  feed(event::Capacity{.tasks = {{"early", size}, {"late", size}}});
  core_->adopt_orphan("late", "p", "");
  for (const char* id : {"early", "late"}) EXPECT_EQ(worker(id).cpus, 3 * kUnit);
  EXPECT_EQ(core_->status().gpus_in_use, 4 * kUnit);
}

TEST_F(TrueReasons, APoolThatIsMadeAgainListsOnlyItsOwnWorkers) {
  create(spec("p", 2));
  run_on("a", kSmall);
  core_->delete_pool("p", "");
  EXPECT_THAT(core_->workers({"p"}, {}).items, SizeIs(2));
  create(spec("p"));
  EXPECT_THAT(core_->workers({"p"}, {}).items, SizeIs(1));
}

// Random clusters, with older work that waits and may have agents reserved.
class Agreement : public Scenario, public testing::WithParamInterface<int> {
 protected:
  int pick(std::initializer_list<int> numbers) { return numbers.begin()[random_() % numbers.size()]; }

  PoolSpec random_pool(const std::string& id) {
    PoolSpec made = spec(id, pick({1, 1, 2, 5}), pick({0, 0, 1, 2, 4, 16}));
    made.cpus = pick({1, 2, 6});
    made.priority = pick({0, 0, 1});
    made.placement.gang = pick({0, 0, 0, 1}) == 1;
    made.placement.strategy = std::array{"gpu-aware", "pack", "spread"}[pick({0, 0, 1, 2})];
    if (pick({0, 0, 1}) == 1)
      made.placement.constraints.push_back({"gpu_model", "LIKE", pick({0, 0, 1}) == 0 ? "M0|M1" : "M9"});
    if (pick({0, 0, 0, 1}) == 1) made.placement.constraints.push_back({"hostname", "UNIQUE"});
    return made;
  }

  std::mt19937_64 random_{static_cast<uint64_t>(GetParam())};
};

TEST_P(Agreement, TheDryRunTheReasonsAndTheLiveRoundAgree) {
  // A dry run takes all free room for offered, and so has nothing to wait for.
  settings_.patience = settings_.gang_hold = 0s;
  settings_.starvation_after = 1s;
  std::vector<Room> rooms;
  for (int agent = pick({1, 4, 9}); agent > 0; --agent) {
    const int gpus = pick({0, 2, 8});
    rooms.push_back({fmt::format("n{}", agent), fmt::format("cpus:16;mem:16384;gpus:{}", gpus),
                     fmt::format("cpus:{};mem:8192;gpus:{}", pick({1, 7, 16}), gpus / pick({1, 2}))});
    attributes_[rooms.back().agent] = fmt::format("gpu_model:M{}", pick({0, 1, 2}));
  }
  show_capacity(rooms);
  if (pick({0, 1}) == 1) core_->set_cordon("n1", true, "");
  for (int older = pick({0, 2, 4}); older > 0; --older) create(random_pool(fmt::format("older-{}", older)));
  pass(5s);

  const PoolSpec asked = random_pool("asked");
  const Plan planned = plan({asked});
  create(asked);
  const Reason before = why("asked");
  std::vector<std::pair<std::string, std::string>> offers;
  for (const Room& room : rooms) offers.emplace_back(room.agent, room.free);
  offer_each(offers);

  Ids planned_hosts;
  for (const Plan::Placed& placed : planned.placements) planned_hosts.push_back(placed.agent->id);
  Ids live_hosts;
  for (const std::string& id : workers("asked", kLaunching)) live_hosts.push_back(worker(id).agent->id);
  EXPECT_THAT(live_hosts, UnorderedElementsAreArray(planned_hosts));
  if (!live_hosts.empty()) {
    EXPECT_THAT(before.reason, testing::AnyOf("no_offers", "gang")) << before.message;
  }
  ASSERT_EQ(planned.waiting.empty(), reasons("asked").empty());
  if (planned.waiting.empty()) return;
  EXPECT_EQ(planned.waiting[0].count, std::ssize(workers("asked", kPending)));
  EXPECT_NE(why("asked").reason, "no_offers") << "all room was offered";
  if (take_launched().size() > live_hosts.size()) return;
  EXPECT_EQ(why("asked").reason, planned.waiting[0].reasons.at(0).reason);
  EXPECT_EQ(why("asked").message, planned.waiting[0].reasons.at(0).message);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Agreement, testing::Range(0, 500));

}  // namespace
}  // namespace offergate
