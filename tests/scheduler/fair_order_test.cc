#include "team_scenario.h"

// What one team's legal requests must not do to another.
namespace offergate {
namespace {

class FairOrder : public TeamScenario {
 protected:
  FairOrder() {
    for (const std::string& agent : all_) machines_[agent] = {8, 64};
    set_teams({{"fraud", {.guaranteed_gpus = 32}}, {"ads", {.max_gpus = 0}}});
    show_room();
  }

  static PoolSpec sized(PoolSpec pool, double cpus, int priority = 0) {
    std::tie(pool.cpus, pool.priority) = std::pair(cpus, priority);
    return pool;
  }
  size_t running(const std::string& pool) const { return workers(pool, kRunning).size(); }
  // Each second the oldest of the pool's workers finishes, and is replaced. Returns how many were launched
  // before `waiting` ran, or -1.
  int stream(const std::string& pool, const std::string& waiting, Duration longest) {
    int passed = 0;
    for (const Time until = now_ + longest; now_ < until; pass(1s)) {
      Ids ids = workers(pool, kRunning);
      std::ranges::sort(ids, {}, [&](const std::string& id) { return worker(id).serial; });
      if (!ids.empty()) {
        core_->restart_worker(ids.front(), "");
        end(take_killed());
      }
      show_room();
      const Ids launched = offer_free(all_);
      if (running(waiting) > 0) return passed;
      passed += static_cast<int>(launched.size());
    }
    return -1;
  }

  const Ids all_{"a", "b", "c", "d"};
};

TEST_F(FairOrder, FirmWorkLeavesTheCpusThatAGuaranteeNeeds) {
  EXPECT_THAT(start(spec("hog", 256), "ads", all_), SizeIs(64));
  show_room();
  EXPECT_EQ(why("hog").reason, "kept_for_guarantees");
  EXPECT_THAT(start(sized(spec("model", 32, 1), 6), "fraud", all_), SizeIs(32));
}

TEST_F(FairOrder, TheSameGoesForMemoryAndPorts) {
  PoolSpec hog = sized(spec("hog", 64), 0.1);
  hog.memory = 64 * 1024 * kMiB;
  EXPECT_THAT(start(hog, "ads", all_), SizeIs(16));
  core_->delete_pool("hog", "");
  end(take_killed());
  hog = sized(spec("ports", 400), 0.1);
  hog.ports.resize(10);
  EXPECT_THAT(start(hog, "ads", all_), SizeIs(4 * 24));
}

TEST_F(FairOrder, BorrowersMayUseThoseCpusUntilTheyAreClaimed) {
  EXPECT_THAT(start(borrower("hog", 256, 0), "ads", all_), SizeIs(256));
  EXPECT_THAT(claim(sized(spec("model", 1, 1), 4), "fraud"), SizeIs(4));
}

TEST_F(FairOrder, ATeamsJobManagersFindRoomWhereOthersHaveTakenAllThatIsSpare) {
  start(spec("hog", 256), "ads", all_);
  start(spec("jobmanagers", 3), "fraud", all_);
  start(sized(spec("model", 32, 1), 4), "fraud", all_);
  EXPECT_EQ(running("jobmanagers"), 3U);
  EXPECT_EQ(running("model"), 32U);
}

TEST_F(FairOrder, AWorkerThatIsOnlyPartlyBorrowedGoesAsALastResort) {
  set_teams({{"fraud", {.guaranteed_gpus = 31}}, {"ads", {.guaranteed_gpus = 1}}});
  const Ids hog = start(borrower("hog", 1, 8), "ads", all_);
  EXPECT_THAT(start(spec("model", 24, 1), "fraud", all_), SizeIs(24));
  EXPECT_EQ(claim(spec("more", 7, 1), "fraud"), hog);
}

TEST_F(FairOrder, WhatSmallGpuWorkersLeaveOfTheirSlicesIsForTheirOwnTeam) {
  start(spec("model", 32, 1), "fraud", all_);
  EXPECT_THAT(start(spec("hog", 256), "ads", all_), SizeIs(64));
  start(spec("own", 256), "fraud", all_);
  EXPECT_EQ(running("own"), 256U - 32 - 64);
}

TEST_F(FairOrder, GuaranteedWorkAsksAtOnceAndItsLaunchIsUrgent) {
  create(sized(spec("hog"), 100), "ads");
  pass(1s);
  offer_free(all_);
  take<call::Revive>();
  create(sized(spec("other"), 100), "ads");
  EXPECT_THAT(take<call::Revive>(), IsEmpty());
  create(spec("model", 1, 1), "fraud");
  EXPECT_THAT(take<call::Revive>(), SizeIs(1));
  offer("a", "cpus:64;mem:65536;gpus:8");
  EXPECT_TRUE(take<call::Accept>().at(0).is_urgent);
}

TEST_F(FairOrder, BorrowedCpusDoNotBecomeFirmWhereAGuaranteeNeedsThem) {
  start(borrower("hog", 256, 0), "ads", all_);
  show_room();
  EXPECT_THAT(refusal_of([&] { replace(spec("hog", 256), "ads"); }), HasSubstr("must stay preemptible"));
}

TEST_F(FairOrder, APreemptibleWorkerWithinItsGuaranteeStillBorrowsTheCpusBeyondItsSlice) {
  set_teams({{"fraud", {.guaranteed_gpus = 28}}, {"ads", {.guaranteed_gpus = 4}}});
  EXPECT_THAT(start(sized(borrower("hog", 4), 64), "ads", all_), SizeIs(4));
  EXPECT_THAT(claim(sized(spec("model", 1, 1), 6), "fraud"), SizeIs(1));
}

TEST_F(FairOrder, NothingIsKeptBesideGpusThatNobodyIsGuaranteed) {
  set_teams({{"fraud", {.guaranteed_gpus = 4}}, {"ads", {}}});
  EXPECT_THAT(start(spec("hog", 256), "ads", all_), SizeIs(256 - 4 * 6));
}

TEST_F(FairOrder, ATeamThatSpendsItsOwnCpusCannotThenTakeAnothersGpus) {
  set_teams({{"fraud", {.guaranteed_gpus = 16}}, {"ads", {.guaranteed_gpus = 16}}});
  EXPECT_THAT(start(sized(spec("hog", 4), 64), "ads", all_), SizeIs(2));
  EXPECT_THAT(start(spec("more", 16, 1), "ads", all_), IsEmpty());
  EXPECT_THAT(start(sized(spec("model", 16, 1), 6), "fraud", all_), SizeIs(16));
}

TEST_F(FairOrder, ATeamWithOnlyATokenCannotTakeGuaranteedGpus) {
  set_teams({{"fraud", {.guaranteed_gpus = 30}}, {"typo", {.is_listed = false}}});
  EXPECT_THAT(start(spec("firm", 8, 1), "typo", all_), SizeIs(2));
  EXPECT_THAT(start(spec("operators", 8, 1), "ops", all_), SizeIs(8));
}

TEST_F(FairOrder, MaxCpusAndMaxMemoryLimitATeam) {
  set_teams({{"ads", {.max_cpus = 5 * kUnit}}, {"lab", {.max_memory = 3072 * kUnit}}});
  EXPECT_THAT(start(borrower("p", 9, 0), "ads", all_), SizeIs(5));
  EXPECT_THAT(start(spec("q", 9), "lab", all_), SizeIs(3));
  EXPECT_EQ(why("p").reason, "max_cpus");
  EXPECT_THAT(why("q").message,
              HasSubstr("needs 1g of memory, and team 'lab' holds 3g of its max_memory of 3g"));
  // Its own work of lower priority makes way within the limit.
  EXPECT_THAT(pools_of(claim(sized(spec("urgent"), 2, 1), "ads")), ElementsAre("p", "p"));
}

TEST_F(FairOrder, PriorityDoesNotCrossTeams) {
  settings_.starvation_after = 10s;
  set_teams({{"fraud", {.guaranteed_gpus = 8}}, {"ads", {.guaranteed_gpus = 24}}});
  PoolSpec small = sized(spec("small", 24, 1), 1, 1);
  small.placement.strategy = "spread";
  start(small, "ads", all_);
  create(spec("large", 1, 8), "fraud");
  EXPECT_GT(stream("small", "large", 3min), 0);
}

TEST_F(FairOrder, BorrowersShareByWeightWhateverTheirPriorities) {
  settings_.starvation_after = 10s;
  set_teams({{"fraud", {}}, {"ads", {}}});
  start(borrower("loud", 100, 1, 1000), "ads", all_);
  create(borrower("quiet", 100, 1, -1000), "fraud");
  create(spec("never", 1, 9), "ops");
  pass(20s);
  stream("loud", "never", 1min);
  EXPECT_GE(running("quiet"), 15U);
  EXPECT_GE(running("loud"), 15U);
}

TEST_F(FairOrder, FirmWorkWithoutGpusSharesByWeightWhateverItsPriorityOrAge) {
  set_teams({{"fraud", {.weight = 3}}, {"ads", {}}});
  create(sized(spec("loud", 1000), 1, 1000), "ads");
  start(spec("quiet", 1000), "fraud", all_);
  EXPECT_EQ(std::pair(running("loud"), running("quiet")), std::pair(size_t{64}, size_t{192}));
}

TEST_F(FairOrder, ALargeRequestIsNextWithinItsTeamsGuarantee) {
  set_teams({{"fraud", {.guaranteed_gpus = 10}}});
  start(spec("small", 20, 1), "fraud", all_);
  create(sized(spec("large", 1, 8), 1, 100), "fraud");
  EXPECT_THAT(why("small").message, HasSubstr("8 must be left for 'large', which is next"));
  EXPECT_EQ(stream("small", "large", 1min), 0);
}

TEST_F(FairOrder, OfEqualPriorityItIsNextOnceItStarves) {
  settings_.starvation_after = 20s;
  set_teams({{"fraud", {.guaranteed_gpus = 10}}});
  start(spec("small", 10, 1), "fraud", all_);
  create(spec("large", 1, 8), "fraud");
  EXPECT_EQ(stream("small", "large", 1min), 20);
}

TEST_F(FairOrder, ARequestThatCannotRunHoldsItsTeamUpAtMostHalfOfTheTime) {
  set_teams({{"fraud", {.guaranteed_gpus = 10}}});
  start(spec("service", 5, 1), "fraud", all_);
  PoolSpec mistyped = sized(spec("mistyped", 1, 5), 1, 100);
  mistyped.placement.constraints = {{"rakc", "IS", "1"}};
  create(mistyped, "fraud");
  create(sized(spec("too-large", 1, 11), 1, 100), "fraud");
  EXPECT_THAT(start(spec("first", 1, 1), "fraud", all_), SizeIs(1));
  create(sized(spec("large", 1, 8), 1, 100), "fraud");
  EXPECT_THAT(start(spec("second", 1, 1), "fraud", all_), IsEmpty());
  take<call::Revive>();
  pass(2 * settings_.starvation_after);
  EXPECT_THAT(take<call::Revive>(), testing::Not(IsEmpty()));
  EXPECT_THAT(offer_free(all_), SizeIs(1));
}

TEST_F(FairOrder, AnEarmarkKeepsNoGuaranteeOffIdleGpus) {
  set_teams({{"ads", {}}});
  start(spec("sits", 1), "ads", {"a"});
  create(as_gang(sized(spec("huge", 4), 64, 1000)), "ads");
  killed_within(settings_.starvation_after + 10s);
  ASSERT_THAT(reserved(Purpose::kStarvation), SizeIs(4));
  set_teams({{"fraud", {.guaranteed_gpus = 32}}, {"ads", {}}});
  EXPECT_THAT(start(spec("model", 32, 1), "fraud", all_), SizeIs(32));
}

TEST_F(FairOrder, ALongLineOfOneTeamHidesNoClaimOfAnother) {
  set_teams({{"fraud", {.guaranteed_gpus = 8}}, {"ads", {.guaranteed_gpus = 8}}, {"lab", {}}});
  start(borrower("fills", 32), "lab", all_);
  PoolSpec nowhere = sized(spec("", 1, 1), 1, 1000);
  nowhere.placement.constraints = {{"rakc", "IS", "1"}};
  for (int i = 0; i < 12'000; ++i) {
    nowhere.id = "nowhere-" + std::to_string(i);
    core_->create_pool(admit(nowhere, settings_.admission), "key", "ads");
  }
  const Ids victims = claim(spec("model", 1, 1), "fraud");
  ASSERT_THAT(victims, SizeIs(1));
  end(victims);
  EXPECT_THAT(pools_of(offer_free(agents_of(victims))), ElementsAre("model"));
}

TEST_F(FairOrder, EvictionsForAPoolThatKeepsCrashingBackOff) {
  set_teams({{"fraud", {.guaranteed_gpus = 8}}, {"ads", {}}});
  start(as_gang(borrower("gang", 4, 8)), "ads", all_);
  create(spec("crashes", 1, 1), "fraud");
  std::vector<Duration> evictions;
  std::set<std::string> reasons_seen;
  for (const Time began = now_; now_ - began < 8min;) {
    const Ids victims = killed_within(1s);
    if (!victims.empty()) evictions.push_back(now_ - began);
    end(victims);
    offer_free(all_);
    for (const std::string& id : workers("crashes", kRunning)) report(id, TaskState::kFailed);
    offer_free(all_);
    reasons_seen.insert(why("crashes").reason);
  }
  ASSERT_THAT(evictions, SizeIs(4));
  EXPECT_GE(evictions[1] - evictions[0], 1min);
  EXPECT_GE(evictions[3] - evictions[2], 4min);
  EXPECT_THAT(reasons_seen, Contains("preemption_backoff"));
}

}  // namespace
}  // namespace offergate
