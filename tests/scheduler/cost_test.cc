#include <fmt/core.h>

#include "scenario.h"

// What bounds the core's work. How long that takes is for the benchmarks.
namespace offergate {
namespace {

class Cost : public Scenario {
 protected:
  static constexpr const char* kVast = "cpus:5000;mem:5120000";

  static PoolSpec with_env(const std::string& id, int count, size_t kibibytes) {
    PoolSpec made = spec(id, count);
    for (size_t i = 0; i < kibibytes / 64; ++i) made.env[fmt::format("V{}", i)] = std::string(64 << 10, 'x');
    return made;
  }
};

TEST_F(Cost, ALaunchThatNoProgramCouldStartWithIsRefused) {
  EXPECT_THAT(refusal_of([&] { create(with_env("p", 2000, 4096)); }), HasSubstr("a launch holds at most 1m"));
  PoolSpec wide = with_env("g", 100, 512);
  wide.placement.gang = true;
  EXPECT_THAT(refusal_of([&] { create(wide); }), HasSubstr("go out together"));
  settings_.most_spec_bytes = kMiB;
  create(with_env("a", 0, 640));
  EXPECT_THAT(refusal_of([&] { create(with_env("b", 0, 640)); }), HasSubstr("limits.specs"));
}

TEST_F(Cost, LargeLaunchesGoOutAFewAtATimeAndHoldNoSmallOneUp) {
  create(with_env("first", 40, 960));
  create(with_env("second", 40, 960));
  create(spec("small"));
  const Ids launched = launch_on("a", kVast);
  EXPECT_THAT(launched, SizeIs(34));
  EXPECT_THAT(launch_on("a", kVast), ElementsAre(testing::StartsWith("small-")));
  EXPECT_EQ(why("second").reason, "launch_size");
  report(launched.at(0), TaskState::kRunning);
  EXPECT_THAT(launch_on("a", kVast), SizeIs(1));
}

TEST_F(Cost, CostlyPatternsAreRefusedOrRunInSlicesBesideOtherWork) {
  PoolSpec costly = spec("costly");
  costly.placement.constraints.assign(99, {"@hostname", "LIKE", "(.?){1000}z1"});
  EXPECT_THAT(refusal_of([&] { create(costly); }), HasSubstr("instructions"));

  std::vector<Room> rooms;
  for (int agent = 100; agent < 200; ++agent) rooms.push_back({fmt::format("n{}", agent), kSmall});
  show_capacity(rooms);
  costly.placement.constraints = {{"@hostname", "LIKE", "(.?){500}199.example"}};
  core_->create_pool(admit(costly, settings_.admission), "key", "");
  EXPECT_TRUE(core_->settle().has_more);
  EXPECT_EQ(why("costly").reason, "unchecked");
  settle();
  EXPECT_THAT(launch_on("n199", kSmall), SizeIs(1));
}

TEST_F(Cost, ALongQueueTakesSeveralRoundsAndKeepsItsOrder) {
  for (int i = 0; i < 600; ++i)
    core_->create_pool(admit(spec(fmt::format("blocked-{}", i), 1, 8), settings_.admission), "key", "");
  create(spec("next"));
  create(spec("last"));
  EXPECT_THAT(launch_on("a", kSmall), ElementsAre(testing::StartsWith("next-")));
  EXPECT_THAT(take<call::Decline>(), IsEmpty());
}

TEST_F(Cost, ARoundLaunchesAThousandAndTheNextGoesOn) {
  create(spec("p", 2500));
  offer_together({"a", "b", "c"}, "cpus:1000;mem:1024000");
  EXPECT_THAT(take_launched(), SizeIs(2500));
}

TEST_F(Cost, WorkersThatTimeOutKeepOnlyTheStartOfALongReason) {
  show_capacity({{"a", kLarge}});
  PoolSpec wordy = spec("p", 800);
  wordy.placement.constraints = {{std::string(3000, 'f'), "IS", std::string(3000, 'v')}};
  wordy.pending_timeout = 1s;
  create(wordy);
  pass_until([&] { return pool("p").timed_out > 0; });
  EXPECT_EQ(pool("p").timed_out, 500);
  EXPECT_LE(worker(workers("p", kFailed).at(0)).message.size(), 200U);
  pass(100ms);
  EXPECT_EQ(pool("p").timed_out, 800);
}

TEST_F(Cost, StoppingWorkersHoldTheirPartOfAGpuCap) {
  constexpr const char* kGpus = "cpus:16;mem:16384;gpus:8";
  settings_.gpu_caps["team"] = 2;
  settings_.patience = 0s;
  create(spec("p", 2, 1), "team");
  const Ids old = run_on("a", kGpus);
  core_->delete_pool("p", "team");
  create(spec("q", 2, 1), "team");
  pass(5s);
  EXPECT_THAT(launch_on("b", kGpus), IsEmpty());
  EXPECT_EQ(why("q").reason, "gpu_cap");
  take<call::Revive>();
  report(old.at(0), TaskState::kKilled);
  EXPECT_THAT(take<call::Revive>(), SizeIs(1));
  EXPECT_THAT(launch_on("b", kGpus), SizeIs(1));
}

TEST_F(Cost, AnOrphanCountsWithItsOwnGpusAgainstACap) {
  settings_.gpu_caps["team"] = 2;
  create(spec("p", 0), "team");
  infer("stranger", TaskState::kRunning);
  core_->adopt_orphan("stranger", "p", "team");
  feed(event::Capacity{.tasks = {{"stranger", {.gpus = 2 * kUnit}}}});
  create(spec("q", 1, 1), "team");
  EXPECT_THAT(launch_on("b", kFourGpus), IsEmpty());
  EXPECT_EQ(why("q").reason, "gpu_cap");
}

}  // namespace
}  // namespace offergate
