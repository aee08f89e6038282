#include <fstream>
#include <set>

#include "../../src/scheduler/application_stages.h"
#include "application_scenario.h"

// Stability, health, retries and deadlines.
namespace offergate {
namespace {

using Statuses = Applications;

TEST_F(Statuses, AVersionIsStableOnlyAfterACheckpointOfItsOwnWhichIsAskedFor) {
  put(job());
  start_and_run();
  upgrade_to(job("2"));
  EXPECT_FALSE(tell({.status = JobStatus::kRunning, .running_for = 29s}).wants_checkpoint);
  EXPECT_TRUE(tell({.status = JobStatus::kRunning, .running_for = 30s}).wants_checkpoint);
  EXPECT_FALSE(record().versions.is_stable());
  run_for(31s, true);
  EXPECT_TRUE(record().versions.is_stable());
  EXPECT_FALSE(tell({.status = JobStatus::kRunning, .running_for = 32s}).wants_checkpoint);
}

TEST_F(Statuses, AVersionWhoseCheckpointsFailIsRolledBack) {
  put(job());
  start_and_run();
  const std::string savepoint = upgrade_to(job("2"));
  tell({.status = JobStatus::kRunning,
        .running_for = 1min,
        .checkpoints = CheckpointReport{0, 3, "expired", {}, 12min}});
  EXPECT_THAT(view().message,
              HasSubstr("rolled back to version 1: 3 checkpoints in a row have failed: expired"));
  EXPECT_EQ(start(), savepoint);
}

TEST_F(Statuses, FailingOverdueAndAbsentCheckpointsDegradeIt) {
  put(job());
  start_and_run();
  const auto trouble_with = [&](const CheckpointReport& checkpoints) {
    tell({.status = JobStatus::kRunning, .running_for = 1h, .checkpoints = checkpoints});
    return view().trouble;
  };
  EXPECT_EQ(trouble_with({1, 2, "expired", 1min, 12min}), Trouble::kNone);
  EXPECT_EQ(trouble_with({1, 3, "expired", 1min, 12min}), Trouble::kFailingCheckpoints);
  EXPECT_EQ(view().message, "3 checkpoints in a row have failed: expired");
  EXPECT_EQ(trouble_with({1, 0, "", 13min, 12min}), Trouble::kOverdueCheckpoint);
  EXPECT_EQ(trouble_with({}), Trouble::kNoCheckpoints);
  EXPECT_EQ(trouble_with({2, 0, "", 1s, 12min}), Trouble::kNone);
  EXPECT_THAT(messages_of("application.degraded"), SizeIs(3));
  EXPECT_THAT(messages_of("application.recovered"), SizeIs(1));
}

TEST_F(Statuses, FlinksRestartsAreCountedAndShown) {
  put(job());
  start_and_run();
  tell({.status = JobStatus::kRunning, .restarts = 8, .last_exception = "boom"});
  EXPECT_EQ(std::tuple(record().failures.restarts, record().failures.in_a_row, view().trouble),
            std::tuple(8, 8, Trouble::kRestarts));
  EXPECT_THAT(messages_of("application.job_restarted"), ElementsAre("boom"));
  tell({JobStatus::kFailed, "gave up"});
  EXPECT_EQ(std::tuple(record().failures.restarts, record().failures.retry_at), std::tuple(9, now_ + 1s));
  start_and_run();
  EXPECT_EQ(view().trouble, Trouble::kRestarts);
  pass(5min);
  run_for(5min, true);
  EXPECT_EQ(view().trouble, Trouble::kNone);
}

TEST_F(Statuses, AJobThatStaysDownIsDegradedAlsoAfterARestartOfTheGateway) {
  put(job());
  start_and_run();
  tell({JobStatus::kFailed});
  EXPECT_EQ(pass_until([&] { return view().trouble == Trouble::kDown; }) / 1min, 5);
  restart();
  subscribe();
  EXPECT_EQ(view().trouble, Trouble::kDown);
  start_and_run();
  EXPECT_EQ(view().trouble, Trouble::kNone);
}

TEST_F(Statuses, ABatchJobFailsAfterItsRetriesHoweverLongEachRan) {
  put(job());
  said_.is_batch = true;
  for (int tries = 0; tries < 4; ++tries) {
    EXPECT_NE(view().phase, Phase::kFailed);
    start_and_run(1h);
    tell({JobStatus::kFailed, "bad row"});
  }
  EXPECT_EQ(view().phase, Phase::kFailed);
  EXPECT_THAT(view().message, HasSubstr("its retries are used up, at failure 4 in a row: bad row"));
}

TEST_F(Statuses, RetriesCountFlinksRestartsToo) {
  ApplicationSpec spec = job();
  spec.retries = 2;
  put(spec);
  start_and_run();
  tell({.status = JobStatus::kStarting, .restarts = 2});
  EXPECT_EQ(view().phase, Phase::kStarting);
  tell({.status = JobStatus::kStarting, .restarts = 3});
  EXPECT_EQ(view().phase, Phase::kFailed);
}

TEST_F(Statuses, AProgramThatWouldRepeatOutputIsNeitherRetriedNorRolledBack) {
  put(job());
  start_and_run();
  upgrade_to(job("2"));
  tell({JobStatus::kAborted, "System.exit(3)"});
  EXPECT_EQ(std::pair(view().phase, is_rolled_back()), std::pair(Phase::kFailed, false));
}

TEST_F(Statuses, APauseOfTheGatewayDoesNotCountAgainstAVersion) {
  put(job());
  start_and_run();
  put(job("2"));
  complete_savepoint();
  launch_jobmanager();
  run_on("a", kAgent);
  pass(1min);
  core_->set_time(now_ += 1h);
  core_->note_pause();
  settle();
  EXPECT_THAT(reserved(Purpose::kUpgrade), ElementsAre("job@a"));
  EXPECT_NEAR(to_seconds(pass_until([&] { return is_rolled_back(); })), 240, 2);
}

TEST_F(Statuses, ABackOffOutlastsARestartOfTheGateway) {
  settings_.backoff_initial = 2min;
  put(job());
  start_and_run();
  tell({JobStatus::kFailed});
  pass(30s);
  restart();
  subscribe();
  EXPECT_NEAR(to_seconds(pass_until([&] { return !jobmanager().empty(); })), 90, 1);
}

TEST_F(Statuses, TheEndOfABackOffIsNotBlamedOnACap) {
  put(job());
  start_and_run();
  tell({JobStatus::kFailed, "boom"});
  core_->set_time(now_ += 1s);
  EXPECT_EQ(view().message, "boom; the next try is now");
}

TEST_F(Statuses, ATakenPortIsNotHeldAgainstAVersion) {
  put(job());
  start_and_run();
  put(job("2"));
  complete_savepoint();
  for (int tries = 0; tries < 5; ++tries) {
    launch_jobmanager();
    report(jobmanager(), TaskState::kFailed, "Command exited with status 82");
  }
  EXPECT_EQ(std::pair(view().phase, is_rolled_back()), std::pair(Phase::kUpgrading, false));
}

TEST_F(Statuses, ADrainIsBlockedByEveryWorkerOfAJobWithoutState) {
  ApplicationSpec spec = job();
  std::tie(spec.upgrade, spec.state_dir) = std::tuple(Upgrade::kStateless, "");
  put(spec);
  start_and_run();
  core_->set_drain("a", true, "");
  const HostView host = core_->host("a");
  ASSERT_THAT(host.workers, SizeIs(2));
  for (const HostView::Resident& resident : host.workers)
    EXPECT_EQ(resident.departure, Departure::kWithoutState);
}

TEST(Manual, DrawsTheStateMachineAsItIs) {
  std::ifstream page(OFFERGATE_TEST_DATA "/../../docs/applications.md");
  std::set<std::string> drawn;
  for (std::string line; std::getline(page, line);) {
    if (line.find(" --> ") != std::string::npos && line.find("[*]") == std::string::npos)
      drawn.emplace(trim(line));
  }
  std::set<std::string> expected;
  for (const auto& [from, to, when] : kTransitions)
    expected.insert(fmt::format("{} --> {}: {}", kStageNames.at(static_cast<size_t>(from)),
                                kStageNames.at(static_cast<size_t>(to)), when));
  EXPECT_EQ(drawn, expected);
}

}  // namespace
}  // namespace offergate
