#include "application_scenario.h"

// Healthy work is stopped only where it can start again.
namespace offergate {
namespace {

constexpr const char* kFullAgent = "cpus:14;mem:12000;gpus:1;ports:[50-99]";

class RoomToGoTo : public Applications {
 protected:
  // Lets the job report, and the master tell its capacity. Returns whether a savepoint was ordered.
  bool stops_within(Duration duration, const std::vector<Room>& rooms) {
    for (const Time until = now_ + duration; now_ < until; pass(1s)) {
      if (!take<call::ReadCapacity>().empty() || now_ + duration == until) show_capacity(rooms);
      if (tell({.status = JobStatus::kRunning, .running_for = 1h}).savepoint) return true;
    }
    return false;
  }
  Gate gate_of(Preview preview) const {
    weigh_room(preview.gates, core_->planning_view(), settings_.placement);
    return preview.gates.at(0);
  }
  static ApplicationSpec wider(int parallelism) {
    ApplicationSpec spec = job("2");
    spec.parallelism = parallelism;
    return spec;
  }

  const Room own_{"a", kAgent, kFullAgent};
  const Room spare_{"b", kAgent};
};

class RunningJob : public RoomToGoTo {
 protected:
  RunningJob() {
    put(job());
    start_and_run();
  }
};

TEST_F(RunningJob, AnUpgradeWaitsWhileTheMasterIsAway) {
  feed(event::Disconnected{"gone"});
  put(job("2"));
  EXPECT_FALSE(tell({JobStatus::kRunning}).savepoint);
  EXPECT_EQ(view().message, "its change waits and the job runs on, since the Mesos master is away");
  subscribe();
  EXPECT_TRUE(stops_within(5s, {own_}));
}

TEST_F(RunningJob, AnUpgradeWaitsWhileItsOnlyAgentIsDeactivated) {
  const Room closed{"a", kAgent, kFullAgent, Block::kDeactivated};
  show_capacity({own_});
  pass(2s);
  put(job("2"));
  EXPECT_FALSE(tell({JobStatus::kRunning}).savepoint) << "the view was too old to go by";
  EXPECT_FALSE(stops_within(20min, {closed}));
  EXPECT_THAT(view().lack_of_room, HasSubstr("deactivated"));
  EXPECT_THAT(take_killed(), IsEmpty());
  EXPECT_TRUE(stops_within(10s, {own_}));
}

TEST_F(RunningJob, AnUpgradeCountsItsOwnRoomAndWhatIsFree) {
  show_capacity({own_});
  const auto lack_at = [&](int parallelism) {
    return gate_of(core_->preview_application(
                       {"job", command::Replace{admit(wider(parallelism), settings_.admission)}}))
        .lack;
  };
  EXPECT_EQ(lack_at(2), "");
  EXPECT_THAT(lack_at(3), HasSubstr("1 of the workers of job-taskmanager would wait: needs 1 GPU"));
  put(wider(3));
  EXPECT_FALSE(stops_within(1min, {own_}));
  EXPECT_TRUE(stops_within(10s, {own_, spare_}));
}

TEST_F(RunningJob, AnUpgradeOfTheSameSizeNeedsNoFreeRoom) {
  show_capacity({{"a", kAgent, "ports:[50-99]"}});
  const ApplicationCommand upgrade{"job", command::Replace{admit(job("2"), settings_.admission)}};
  EXPECT_EQ(gate_of(core_->preview_application(upgrade)).lack, "");
}

TEST_F(RunningJob, ForceOrTheEarlierSpecEndsTheWait) {
  put(wider(3));
  show_capacity({own_});
  put(job());
  EXPECT_EQ(view().phase, Phase::kUpgrading) << "the capacity was unknown, so its savepoint had been ordered";
  complete_savepoint();
  start_and_run();

  show_capacity({own_});
  put(wider(3));
  EXPECT_FALSE(stops_within(10s, {own_}));
  put(job());
  EXPECT_FALSE(stops_within(10s, {own_}));
  EXPECT_EQ(view().phase, Phase::kRunning);
  put(wider(3));
  EXPECT_FALSE(stops_within(10s, {own_}));
  const ApplicationCommand forced{"job", command::Replace{admit(wider(3), settings_.admission)}, "", true};
  EXPECT_THAT(core_->preview_application(forced).stopping(), SizeIs(2));
  put(wider(3), true);
  EXPECT_TRUE(stops_within(1s, {own_}));
}

TEST_F(RunningJob, ItTakesSavepointsWhileItsChangeWaits) {
  show_capacity({own_});
  put(wider(3));
  core_->take_savepoint("job", "");
  EXPECT_EQ(tell({JobStatus::kRunning}).savepoint.value().cause, SavepointCause::kRequest);
}

TEST_F(RunningJob, ARestartFromOtherStateIsRefusedWithoutRoom) {
  show_capacity({own_});
  core_->set_cordon("a", true, "");
  EXPECT_THAT(refusal_of([&] { send(command::Restart{""}); }), HasSubstr("could not start again"));
  EXPECT_THAT(take_killed(), IsEmpty());
  send(command::Restart{""}, true);
  EXPECT_THAT(take_killed(), SizeIs(2));
}

TEST_F(RunningJob, ADrainLeavesItUntilThereIsRoomElsewhere) {
  show_capacity({own_});
  EXPECT_THAT(gate_of(core_->host("a").drain).lack, HasSubstr("cordoned"));
  core_->set_drain("a", true, "");
  EXPECT_FALSE(stops_within(10min, {own_}));
  EXPECT_EQ(view().phase, Phase::kRunning);
  EXPECT_THAT(core_->host("a").drain.stopping(), IsEmpty());
  EXPECT_TRUE(stops_within(10s, {own_, spare_}));
}

TEST_F(RunningJob, AMaintenanceWindowGetsItsSavepointInTheLastMinute) {
  show_capacity({own_});
  const Window window{now_ + 3min};
  feed(event::InverseOffers{{{"I1", "a", window}}});
  EXPECT_FALSE(stops_within(115s, {own_}));
  EXPECT_TRUE(stops_within(10s, {own_}));
}

TEST_F(RunningJob, AWaitForRoomIsNotHeldAgainstAVersion) {
  put(job("2"));
  complete_savepoint();
  end_killed_workers();
  pass(3 * record().wanted().upgrade_timeout);
  EXPECT_FALSE(is_rolled_back());
  start();
  pass(record().wanted().upgrade_timeout / 2);
  EXPECT_FALSE(is_rolled_back());
}

TEST_F(RunningJob, AForcedVersionWithoutRoomGivesWayToAnEarlierOneThatHasIt) {
  show_capacity({own_});
  put(wider(3), true);
  complete_savepoint();
  start();
  pass_until([&] { return is_rolled_back(); });
  EXPECT_TRUE(is_rolled_back());
}

class RunningPool : public Scenario {
 protected:
  static constexpr const char* kNone = "cpus:0";

  Ids killed_within(Duration duration, const std::vector<Room>& rooms) {
    for (const Time until = now_ + duration; now_ < until; pass(1s)) show_capacity(rooms);
    return take_killed();
  }
  Ids run_pair(PoolSpec pool) {
    settings_.patience = 0s;
    create(pool);
    offer_together({"a", "b"}, kSmall);
    const Ids ids = take_launched();
    for (const std::string& id : ids) report(id, TaskState::kRunning);
    show_capacity(full_);
    return ids;
  }
  static PoolSpec together(int count) {
    PoolSpec pool = gang("p", count);
    pool.placement.restart_together = true;
    return pool;
  }

  const std::vector<Room> full_{{"a", kSmall, kNone}, {"b", kSmall, kNone}};
  const std::vector<Room> roomy_{full_[0], full_[1], {"c", kLarge}};
};

TEST_F(RunningPool, ADrainedGangRunsOnUntilAllOfItHasRoom) {
  const Ids ids = run_pair(together(2));
  core_->set_drain("a", true, "");
  EXPECT_THAT(killed_within(1min, full_), IsEmpty());
  EXPECT_THAT(core_->pool("p").lack_of_room, HasSubstr("2 of the workers of p would wait"));
  EXPECT_THAT(killed_within(5s, roomy_), UnorderedElementsAreArray(ids));
}

TEST_F(RunningPool, AGangDoesNotGrowOrRestartWithoutRoomUnlessItIsForced) {
  const Ids ids = run_pair(together(2));
  EXPECT_THAT(refusal_of([&] { core_->scale_pool("p", 3, ""); }), HasSubstr("could not start again"));
  core_->set_cordon("a", true, "");
  EXPECT_THAT(refusal_of([&] { core_->restart_worker(ids[0], ""); }), HasSubstr("could not start again"));
  EXPECT_THAT(take_killed(), IsEmpty());
  core_->scale_pool("p", 3, {"", true});
  EXPECT_THAT(take_killed(), SizeIs(2));
}

TEST_F(RunningPool, ThePreviewOfOneWorkerOfAGangTellsOfAll) {
  PoolSpec once = together(2);
  once.restart = Restart::kNever;
  const Ids ids = run_pair(once);
  Preview preview;
  core_->stop_worker(ids[0], {"", false, &preview});
  EXPECT_THAT(preview.stopping(), UnorderedElementsAreArray(ids));
  EXPECT_THAT(preview.remarks, ElementsAre(HasSubstr("all 2 workers"), HasSubstr("does not start again"),
                                           HasSubstr("count drops to 1")));
  EXPECT_THAT(take_killed(), IsEmpty());
}

TEST_F(RunningPool, ARolloutStopsNoWorkerWhoseSuccessorWouldWait) {
  PoolSpec pool = spec("p", 2);
  run_pair(pool);
  pool.cpus = 2;
  replace(pool);
  EXPECT_THAT(killed_within(1min, full_), IsEmpty());
  EXPECT_THAT(core_->pool("p").lack_of_room, HasSubstr("needs 2 CPUs"));
  EXPECT_THAT(killed_within(5s, roomy_), SizeIs(1));
}

TEST_F(RunningPool, ARolloutSaysThatItWaitsForTheMaster) {
  PoolSpec pool = spec("p", 2);
  run_pair(pool);
  feed(event::Disconnected{"gone"});
  pool.argv.emplace_back("again");
  replace(pool);
  EXPECT_EQ(core_->pool("p").lack_of_room, "the Mesos master is away");
}

TEST_F(RunningPool, AWorkerLeavesOnlyTheDiskThatItHad) {
  PoolSpec pool = spec("p", 2);
  run_pair(pool);
  pool.disk = 100 * kMiB;
  replace(pool);
  const char* total = "cpus:1;mem:1024;disk:1000";
  EXPECT_THAT(killed_within(10s, {{"a", total, "disk:50"}, {"b", total, "disk:50"}}), IsEmpty());
  EXPECT_THAT(killed_within(5s, {{"a", total, "disk:100"}, {"b", total, "disk:100"}}), SizeIs(1));
}

TEST_F(RunningPool, ARoleAtItsQuotaRollsOutAtTheSameSize) {
  PoolSpec pool = spec("p", 2);
  run_pair(pool);
  pool.argv.emplace_back("again");
  replace(pool);
  pass(200ms);
  show_capacity(full_, {{"*", {{"cpus", 2 * kUnit}}, {.cpus = 2 * kUnit}}});
  pass(200ms);
  EXPECT_THAT(take_killed(), SizeIs(1));
}

TEST_F(RunningPool, AGangsRolloutWaitsForAgentsThatAreAwayAndDoesNotHalt) {
  PoolSpec pool = together(2);
  run_pair(pool);
  show_capacity({});
  pool.argv.emplace_back("again");
  replace(pool);
  EXPECT_THAT(killed_within(10s, {}), IsEmpty());
  EXPECT_THAT(killed_within(5s, full_), SizeIs(2));
}

TEST_F(RunningPool, AForcedRolloutDoes) {
  PoolSpec pool = spec("p", 2);
  run_pair(pool);
  pool.cpus = 2;
  core_->replace_pool(admit(pool, settings_.admission), {"", true});
  EXPECT_THAT(killed_within(2s, full_), SizeIs(1));
}

}  // namespace
}  // namespace offergate
