#include "application_scenario.h"

namespace offergate {
namespace {

class PreemptibleApplications : public Applications {
 protected:
  PreemptibleApplications() {
    settings_.teams = {{"fraud", {.guaranteed_gpus = 2}}};
    restart();
    subscribe();
  }

  static ApplicationSpec borrowing(const std::string& version = "1") {
    ApplicationSpec spec = job(version);
    spec.preemptible = true;
    return spec;
  }
  void claim_its_agent() {
    create(spec("owner", 1, 2), "fraud");
    show_capacity({{"a", kAgent, "cpus:14;mem:10000;gpus:1;ports:[20-99]"}});
    pass(1s);
  }
  void give_it_back() {
    core_->delete_pool("owner", "");
    end_killed_workers();
  }
};

TEST_F(PreemptibleApplications, StopWithASavepointAndResumeFromIt) {
  put(borrowing());
  start_and_run();
  claim_its_agent();
  EXPECT_THAT(take_killed(), IsEmpty());
  restart();
  subscribe();
  const std::string savepoint = complete_savepoint();
  EXPECT_EQ(record().savepoints.taken.at(0).cause, SavepointCause::kPreemption);
  const Ids victims = take_killed();
  ASSERT_THAT(victims, SizeIs(2));
  for (const std::string& id : victims) {
    report(id, TaskState::kKilled);
    EXPECT_EQ(worker(id).reason, EndReason::kPreempted);
  }
  EXPECT_THAT(reserved(Purpose::kUpgrade), IsEmpty());
  EXPECT_EQ(view().phase, Phase::kStarting);
  EXPECT_THAT(view().message, HasSubstr("pre-empted for pool owner of fraud"));
  EXPECT_EQ(std::pair(record().failures.in_a_row, record().failures.retry_at), std::pair(0, Time()));
  EXPECT_EQ(worker(run_on("a", "cpus:1;mem:1024;gpus:2").at(0)).pool, "owner");

  give_it_back();
  EXPECT_EQ(start_and_run(), savepoint);
  EXPECT_EQ(view().message, "");
}

TEST_F(PreemptibleApplications, AnUpgradeDoesNotShieldThem) {
  ApplicationSpec spec = borrowing();
  spec.upgrade_timeout = 3650 * 24h;
  put(spec);
  start_and_run();
  spec.taskmanager.placement.constraints = {{"rakc", "IS", "1"}};
  put(spec);
  complete_savepoint();
  end_killed_workers();
  ASSERT_THAT(reserved(Purpose::kUpgrade), ElementsAre("job@a"));
  create(Scenario::spec("owner", 1, 2), "fraud");
  run_on("a", kAgent);
  EXPECT_THAT(workers("owner", kRunning), SizeIs(1));
}

TEST_F(PreemptibleApplications, ASavepointThatHangsHasOnlyTheGrace) {
  put(borrowing());
  start_and_run();
  const std::string checkpoint = run_for(1min, true);
  claim_its_agent();
  const auto is_stopping = [&] {
    if (record().run.may_run) tell({JobStatus::kRunning});
    return !take<call::Kill>().empty();
  };
  EXPECT_NEAR(to_seconds(pass_until(is_stopping)), 29.5, 0.7);
  EXPECT_EQ(record().lineage.newest.path, checkpoint);
  EXPECT_THAT(reserved(Purpose::kClaim), ElementsAre("owner@a"));
}

TEST_F(PreemptibleApplications, ASavepointThatFailsDoesNotKeepTheRoom) {
  put(borrowing());
  start_and_run();
  claim_its_agent();
  const int number = tell({JobStatus::kRunning}).savepoint.value().number;
  tell({.status = JobStatus::kRunning, .savepoint = SavepointOutcome{number, {}, "no space"}});
  EXPECT_THAT(take_killed(), SizeIs(2));
}

TEST_F(PreemptibleApplications, AreNotRolledBackForTheTimeWithoutRoom) {
  put(borrowing());
  start_and_run();
  put(borrowing("2"));
  complete_savepoint();
  start_and_run(1s);
  claim_its_agent();
  complete_savepoint();
  end_killed_workers();
  run_on("a", "cpus:1;mem:1024;gpus:2");
  pass(20min);
  give_it_back();
  start_and_run(1s);
  pass(1s);
  EXPECT_EQ(std::pair(record().versions.deployed.number, is_rolled_back()), std::pair(2, false));
}

TEST_F(PreemptibleApplications, TwoThatAreGuaranteedDoNotEvictEachOthersJobManagers) {
  settings_.teams["team"].guaranteed_gpus = 1;
  restart();
  subscribe();
  put(borrowing());
  start();
  ApplicationSpec other = borrowing();
  std::tie(other.id, other.state_dir) = std::tuple("other", "file:///other");
  core_->create_application(admit(other, settings_.admission), "key", "fraud");
  show_capacity({{"a", kAgent, "mem:10000;gpus:2;ports:[20-99]"}});
  pass(2s);
  EXPECT_THAT(take_killed(), IsEmpty());
  EXPECT_EQ(reasons("other").back().reason, "no_victims");
}

TEST_F(PreemptibleApplications, NobodyIsStoppedForAJobThatWouldGetOnlySomeOfItsTaskManagers) {
  PoolSpec hog = spec("hog", 1, 1);
  hog.preemptible = true;
  create(hog, "ads");
  run_on("a", kAgent);
  put(job());
  core_->hand_over_application("job", "fraud", "");
  start();
  for (int worker = 0; worker < 2; ++worker) core_->add_worker("job-taskmanager", "", jobmanager());
  const auto killed_with = [&](const char* free) {
    show_capacity({{"a", kAgent, free}});
    pass(5s);
    return take_killed();
  };
  EXPECT_THAT(killed_with("cpus:9;mem:10000;ports:[20-99]"), IsEmpty());
  EXPECT_THAT(killed_with("cpus:9;mem:10000;gpus:1;ports:[20-99]"), SizeIs(1));
}

TEST_F(PreemptibleApplications, AJobManagerClaimsRoomOnlyWhereItsWholeJobIsGuaranteed) {
  PoolSpec hog = spec("hog", 1, 2);
  std::tie(hog.cpus, hog.preemptible) = std::pair(16, true);
  create(hog, "ads");
  run_on("a", kAgent);
  ApplicationSpec large = job();
  large.parallelism = 3;
  put(large);
  core_->hand_over_application("job", "fraud", "");
  const auto killed = [&] {
    pass(6s);
    show_capacity({{"a", kAgent, "mem:10000;ports:[1-99]"}});
    pass(1s);
    return take_killed();
  };
  EXPECT_THAT(killed(), IsEmpty());
  send(command::Patch{2});
  EXPECT_EQ(worker(killed().at(0)).pool, "hog");
}

}  // namespace
}  // namespace offergate
