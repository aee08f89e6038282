#include "application_scenario.h"

namespace offergate {
namespace {

TEST_F(Applications, AreRunningOnlyWhileTheJobManagerSaysSo) {
  put(job());
  start_and_run();
  EXPECT_EQ(view().phase, Phase::kRunning);
  pass(11s);
  EXPECT_EQ(view().phase, Phase::kStarting);
  EXPECT_THAT(view().message, HasSubstr("has not reported for 11s"));
  tell({JobStatus::kRunning});
  restart();
  EXPECT_EQ(view().phase, Phase::kStarting);
}

TEST_F(Applications, TheOrdersTellWhetherATaskManagerHasChanged) {
  put(job());
  start_and_run();
  const uint64_t before = tell({JobStatus::kRunning}).pool_changes;
  pass(5s);
  EXPECT_EQ(tell({JobStatus::kRunning}).pool_changes, before);
  report(workers("job-taskmanager", WorkerState::kRunning).at(0), TaskState::kFailed);
  EXPECT_NE(tell({JobStatus::kRunning}).pool_changes, before);
}

TEST_F(Applications, ASuccessorLooksOnlyOnceTheLastRunsWorkersHaveEnded) {
  put(job());
  start_and_run();
  const std::string old = jobmanager();
  infer(old, TaskState::kUnreachable);
  pass(5min + 2s);
  EXPECT_THAT(refusal_of([&] { core_->report(old, {}); }), HasSubstr("no longer the JobManager"));
  run_on("b", kAgent);
  EXPECT_EQ(tell({}).action, Action::kWait);
  end_killed_workers();
  EXPECT_EQ(tell({}).action, Action::kLook);
}

TEST_F(Applications, AVersionThatFitsNowhereIsRolledBackWithTheReason) {
  put(job());
  start_and_run();
  ApplicationSpec large = job("2");
  large.jobmanager.cpus = 100;
  put(large);
  const std::string savepoint = complete_savepoint();
  end_killed_workers();
  show_capacity({{"a", kAgent}});
  EXPECT_EQ(pass_until([&] { return is_rolled_back(); }) / 1min, 5);
  EXPECT_THAT(view().message, HasSubstr("not running and stable within 5m: the JobManager waits: "));
  EXPECT_THAT(reserved(Purpose::kUpgrade), ElementsAre("job@a"));
  EXPECT_EQ(start(), savepoint);
  EXPECT_THAT(record().deployed().args, ElementsAre("1"));
}

TEST_F(Applications, TheTimeWithoutAMasterDoesNotCountAgainstAVersion) {
  put(job());
  start_and_run();
  put(job("2"));
  complete_savepoint();
  feed(event::Disconnected{"gone"});
  pass(10min);
  subscribe();
  pass(4min);
  EXPECT_FALSE(is_rolled_back());
  EXPECT_THAT(reserved(Purpose::kUpgrade), ElementsAre("job@a"));
}

TEST_F(Applications, ARestartEndsAStopThatHangs) {
  put(job());
  start_and_run();
  put(job("2"));
  EXPECT_TRUE(tell({JobStatus::kRunning}).savepoint);
  send(command::Restart{});
  start();
  EXPECT_THAT(record().deployed().args, ElementsAre("2"));
}

TEST_F(Applications, AnUpgradeByCheckpointTakesASavepointWhereThereIsNone) {
  ApplicationSpec spec = job();
  spec.upgrade = Upgrade::kCheckpoint;
  put(spec);
  start_and_run(1s);
  spec.args = {"2"};
  put(spec);
  const std::string savepoint = complete_savepoint();
  EXPECT_EQ(start(), savepoint);
}

TEST_F(Applications, TheRoomIsKeptAcrossARestartOfTheGatewayAndOnlyUntilTheJobRuns) {
  put(job());
  start_and_run();
  PoolSpec rival = spec("rival", 1, 2);
  rival.priority = 1000;
  create(rival);
  put(job("2"));
  complete_savepoint();
  restart();
  subscribe();
  pass(1s);
  start_and_run();
  EXPECT_THAT(workers("rival", kPending), SizeIs(1));
  EXPECT_THAT(reserved(Purpose::kUpgrade), IsEmpty());
}

TEST_F(Applications, FailuresBackOffAndStopKeepingRoom) {
  put(job());
  start_and_run();
  for (const Duration pause : {1s, 2s, 4s, 8s}) {
    tell({.status = JobStatus::kFailed, .message = "boom"});
    EXPECT_EQ(record().failures.retry_at - now_, pause);
    EXPECT_THAT(view().message, HasSubstr("boom; the next try is in"));
    EXPECT_EQ(reserved(Purpose::kUpgrade).empty(), pause == 8s);
    start_and_run(1s);
  }
  run_for(30s, true);
  EXPECT_EQ(record().failures.in_a_row, 0);
}

TEST_F(Applications, CountAgainstTheirOwnersGpuCap) {
  settings_.gpu_caps["team"] = 1;
  put(job());
  start_and_run();
  core_->add_worker("job-taskmanager", "", jobmanager());
  EXPECT_THAT(launch_on("b", kAgent), IsEmpty());
  EXPECT_EQ(why("job-taskmanager").reason, "gpu_cap");
}

TEST_F(Applications, KeepOnlyTheRoomThatTheyHadAndOnlyForTheOperatorsTime) {
  ApplicationSpec spec = job();
  spec.upgrade_timeout = 3650 * 24h;
  put(spec);
  start_and_run();
  spec.jobmanager.placement.constraints = {{"rakc", "IS", "1"}};
  put(spec);
  complete_savepoint();
  end_killed_workers();
  create(Scenario::spec("other", 2, 1), "ads");
  EXPECT_THAT(launch_on("a", kAgent), SizeIs(1));
  // A new version does not begin the time anew.
  pass(10min);
  spec.args = {"3"};
  put(spec);
  EXPECT_EQ(pass_until([&] { return reserved(Purpose::kUpgrade).empty(); }), settings_.upgrade_hold - 10min);
  EXPECT_THAT(launch_on("a", "cpus:15;mem:15360;gpus:1"), SizeIs(1));
}

TEST_F(Applications, GoWithATeardown) {
  put(job());
  start_and_run();
  core_->tear_down("F1", "");
  settle();
  EXPECT_TRUE(store_.applications.empty() && store_.pools.empty());
  EXPECT_THAT(take_killed(), SizeIs(2));
}

}  // namespace
}  // namespace offergate
