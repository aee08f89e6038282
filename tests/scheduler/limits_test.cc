#include "scenario.h"

namespace offergate {
namespace {

using Limits = Scenario;
using History = Scenario;

TEST_F(Limits, AGpuCapCoversAllPoolsOfAToken) {
  settings_.gpu_caps["team"] = 4;
  create(spec("p", 3, 1), "team");
  create(spec("foreign", 0, 1), "admin");
  restart();
  subscribe();
  create(spec("q", 1, 2), "team");
  pass(5s);
  run_on("a", "cpus:8;mem:8192;gpus:8");
  EXPECT_THAT(workers("p", kRunning), SizeIs(3));
  EXPECT_EQ(why("q").reason, "gpu_cap");
  EXPECT_THAT(why("q").message, HasSubstr("holds 3 of its GPU cap of 4"));
  EXPECT_THAT(refusal_of([&] { core_->add_worker("foreign", "", "team"); }),
              HasSubstr("only to its own pools"));
  core_->scale_pool("p", 2, "team");
  report(take_killed().at(0), TaskState::kKilled);
  offer("b", kFourGpus);
  EXPECT_THAT(workers("q", kLaunching), SizeIs(1));
}

TEST_F(Limits, AGpuCapCountsWorkersOfAnEarlierSpec) {
  settings_.gpu_caps["team"] = 4;
  PoolSpec owned = spec("p", 1, 4);
  owned.owner_managed = true;
  create(owned, "team");
  const std::string id = run_on("a", "cpus:8;mem:8192;gpus:4").at(0);
  owned.gpus = 0;
  replace(owned, "team");
  create(spec("q", 4, 1), "team");
  EXPECT_THAT(launch_on("b", kFourGpus), IsEmpty());
  report(id, TaskState::kFinished);
  pass(5s);
  offer("b", kFourGpus);
  EXPECT_THAT(workers("q", kLaunching), SizeIs(4));
}

TEST_F(Limits, OneTeamLeavesRoomForTheOthersAndTheOperator) {
  settings_.teams = {{"ads", {}}, {"fraud", {}}};
  std::tie(settings_.most_pools, settings_.most_workers, settings_.most_spec_bytes) =
      std::tuple(12, 60, 60'000);
  restart();
  create(spec("many", 40), "ads");
  EXPECT_THAT(refusal_of([&] { core_->add_worker("many", "", "ads"); }),
              HasSubstr("a part is kept for each other team"));
  const auto large = [](const std::string& id, size_t bytes) {
    PoolSpec pool = spec(id, 0);
    pool.env["A"] = std::string(bytes, 'a');
    return pool;
  };
  create(large("large", 39'000), "ads");
  EXPECT_THAT(refusal_of([&] { create(large("larger", 1000), "ads"); }), HasSubstr("limits.specs"));
  for (int number = 3; number <= 8; ++number) create(spec("p" + std::to_string(number), 0), "ads");
  EXPECT_THAT(refusal_of([&] { create(spec("p9", 0), "ads"); }), HasSubstr("limits.pools"));
  for (const std::string other : {"fraud", "operator"}) {
    EXPECT_TRUE(create(spec(other, 10), other));
    EXPECT_TRUE(create(large(other + "-large", 9000), other));
  }
}

TEST_F(Limits, PoolsAndWorkersAreBoundedButShrinkingAlwaysWorks) {
  settings_.most_pools = 2;
  settings_.most_workers = 5;
  create(spec("p", 4));
  EXPECT_THAT(refusal_of([&] { create(spec("q", 2)); }), HasSubstr("limits.workers"));
  create(spec("q", 1));
  EXPECT_THAT(refusal_of([&] { create(spec("r", 0)); }), HasSubstr("limits.pools"));
  EXPECT_THAT(refusal_of([&] { core_->add_worker("q", "", ""); }), HasSubstr("limits.workers"));
  EXPECT_THAT(refusal_of([&] { core_->scale_pool("q", -1, ""); }), HasSubstr("negative"));
  EXPECT_THAT(refusal_of([&] { core_->scale_pool("q", kMostWorkersPerPool + 1, ""); }),
              HasSubstr("second pool"));
  settings_.most_workers = 1;
  core_->scale_pool("p", 3, "");
  EXPECT_EQ(core_->status().workers[0], 4);
}

TEST_F(History, AnEndedWorkerIsKeptForADayAndAClientsIdForTwoWeeks) {
  create(spec("p"));
  core_->add_worker("p", "named", "");
  core_->scale_pool("p", 0, "");
  pass(24h);
  EXPECT_THAT(store_.workers, SizeIs(2));
  pass(1s);
  EXPECT_THAT(workers("p", kStopped), ElementsAre("named"));
  restart();
  pass(13 * 24h);
  EXPECT_THAT(store_.workers, IsEmpty());
}

TEST_F(History, IsBoundedInNumberToo) {
  create(spec("p", 10'500));
  core_->delete_pool("p", "");
  pass(100ms);
  EXPECT_EQ(store_.workers.size(), 10'000U);
  EXPECT_EQ(store_.events.size(), 10'000U);
}

TEST_F(History, EventsResumeAfterARestart) {
  create(spec("p"), "team");
  const std::vector<EventRecord> last = core_->events({}, 2).items;
  EXPECT_EQ(last.at(0).type, "pool.created");
  EXPECT_EQ(last.at(0).actor, "team");
  const EventRecord& created = last.at(1);
  EXPECT_EQ(created.type, "worker.pending");
  restart();
  core_->delete_pool("p", "");
  const Page<EventRecord> next = core_->events(created.number, 1);
  EXPECT_EQ(next.items.at(0).type, "pool.deleted");
  EXPECT_EQ(next.items.at(0).number, created.number + 1);
  EXPECT_TRUE(next.more);
}

TEST_F(History, ListsArePaged) {
  for (const char* id : {"c", "a", "b"}) create(spec(id));
  EXPECT_TRUE(core_->pools({.limit = 2}).more);
  const Page<PoolView> last = core_->pools({.after = "b", .limit = 1});
  EXPECT_EQ(last.items.at(0).record.spec->id, "c");
  EXPECT_FALSE(last.more);
}

TEST_F(Limits, ALargePoolsKillsArePaced) {
  create(spec("p", 600));
  launch_on("a", "cpus:600;mem:614400");
  core_->delete_pool("p", "");
  for (const size_t kills : {250U, 250U, 100U, 0U}) {
    EXPECT_EQ(take_killed().size(), kills);
    pass(100ms);
  }
}

}  // namespace
}  // namespace offergate
