#include "scenario.h"

namespace offergate {
namespace {

using Action = JobOrders::Action;
constexpr const char* kAgent = "cpus:16;mem:16384;gpus:2;ports:[1-99]";

// The test plays the JobManager too.
class Applications : public Scenario {
 protected:
  Applications() { settings_.patience = 0s; }

  static ApplicationSpec job(const std::string& version = "1") {
    ApplicationSpec spec{
        {.jar = "/job.jar", .args = {version}, .state_dir = "file:///state"}, "job", Upgrade::kSavepoint};
    spec.jobmanager.flink.emplace();
    spec.taskmanager.flink.emplace();
    spec.taskmanager.gpus = 1;
    return spec;
  }

  void put(const ApplicationSpec& spec) {
    const CompiledApplication compiled = admit(spec, settings_.admission);
    if (store_.applications.empty()) {
      core_->create_application(compiled, "key", "team");
    } else {
      core_->replace_application(compiled, "team");
    }
    settle();
  }

  ApplicationView view() const { return core_->application("job"); }
  ApplicationRecord record() const { return view().record; }

  JobOrders tell(JobReport report) {
    std::tie(report.run, report.origin) = std::tie(run_, origin_);
    JobOrders orders = core_->report(record().jobmanager, report);
    settle();
    return orders;
  }

  void end_killed_workers() {
    for (const std::string& id : take_killed()) report(id, TaskState::kKilled);
  }

  // Launches the JobManager, which finds no later state than it is told of. Returns those orders.
  JobOrders start() {
    end_killed_workers();
    pass_until(
        [&] { return view().jobmanagers.workers[0] > 0 && view().jobmanagers.record.backoff_until <= now_; });
    run_on("a", kAgent);
    run_ = 0;
    JobOrders orders = tell({});
    EXPECT_EQ(orders.action, Action::kLook);
    std::tie(run_, origin_) = std::tuple(orders.last_run + 1, orders.known);
    EXPECT_EQ(tell({JobStatus::kFound}).action, Action::kRun);
    return orders;
  }

  JobOrders start_and_run(Duration running_for = 1min) {
    JobOrders orders = start();
    if (view().taskmanagers.record.count == 0) core_->add_worker("job-taskmanager", "", record().jobmanager);
    run_on("a", kAgent);
    tell({.status = JobStatus::kRunning, .running_for = running_for});
    return orders;
  }

  std::string complete_savepoint() {
    const int number = tell({JobStatus::kRunning}).savepoint.value().number;
    const StatePoint state{"savepoint-" + std::to_string(number), run_, number, true};
    tell({.status = JobStatus::kRunning, .savepoint = SavepointOutcome{number, state}});
    return state.path;
  }

  int64_t run_ = 0;
  StatePoint origin_;
};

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
  const std::string old = record().jobmanager;
  infer(old, TaskState::kUnreachable);
  pass(5min + 2s);
  EXPECT_THAT(refusal_of([&] { core_->report(old, {}); }), HasSubstr("no longer the JobManager"));
  run_on("b", kAgent);
  run_ = 0;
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
  EXPECT_EQ(pass_until([&] { return record().rolled_back; }) / 1min, 5);
  EXPECT_THAT(view().message, HasSubstr("not running and stable within 5m: the JobManager waits: "));
  EXPECT_THAT(reserved(Purpose::kUpgrade), ElementsAre("job@a"));
  const JobOrders orders = start();
  EXPECT_EQ(orders.known.path, savepoint);
  EXPECT_THAT(orders.spec->args, ElementsAre("1"));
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
  EXPECT_FALSE(record().rolled_back);
  EXPECT_THAT(reserved(Purpose::kUpgrade), ElementsAre("job@a"));
}

TEST_F(Applications, ARollbackKeepsWhatTheFailedVersionCommitted) {
  put(job());
  start_and_run();
  put(job("2"));
  complete_savepoint();
  start_and_run(1s);
  tell({.status = JobStatus::kStarting, .message = "boom", .restarts = 2, .newest = {"checkpoint", run_, 9}});
  EXPECT_FALSE(record().rolled_back);
  tell({.status = JobStatus::kStarting, .message = "boom", .restarts = 3});
  EXPECT_THAT(view().message, HasSubstr("version 2 was rolled back to version 1: boom"));
  EXPECT_EQ(start().known.path, "checkpoint");
}

TEST_F(Applications, AStatelessVersionThatNeverRanCostsNoState) {
  put(job());
  start_and_run();
  tell({.status = JobStatus::kRunning, .newest = {"checkpoint", run_, 9}});
  ApplicationSpec afresh = job("2");
  afresh.upgrade = Upgrade::kStateless;
  put(afresh);
  const JobOrders orders = start();
  EXPECT_TRUE(orders.is_exact && orders.known.path.empty());
  tell({JobStatus::kCannotStart});
  EXPECT_EQ(start().known.path, "checkpoint");
}

TEST_F(Applications, StateThatWasAskedForCountsOnceAndAMisfitCostsNothing) {
  put(job());
  start_and_run();
  tell({.status = JobStatus::kRunning, .newest = {"checkpoint", run_, 9}});
  core_->restart_application("job", "misfit", "");
  EXPECT_TRUE(start().is_exact);
  tell({.status = JobStatus::kCannotStart, .message = "no fit"});
  EXPECT_EQ(view().phase, Phase::kFailed);
  core_->restart_application("job", std::nullopt, "");
  EXPECT_EQ(start().known.path, "checkpoint");

  core_->restart_application("job", "", "");
  start();
  report(record().jobmanager, TaskState::kFailed);
  // That run may have state of its own by now.
  const JobOrders orders = start();
  EXPECT_FALSE(orders.is_exact);
  EXPECT_EQ(orders.known, (StatePoint{"", run_ - 1}));
}

TEST_F(Applications, AFreshStartIsTakenBackWithTheVersionThatItWasFor) {
  put(job());
  start_and_run();
  tell({.status = JobStatus::kRunning, .newest = {"checkpoint", run_, 9}});
  ApplicationSpec afresh = job("2");
  std::tie(afresh.upgrade, afresh.state_dir) = std::tuple(Upgrade::kStateless, "file:///other");
  put(afresh);
  start();
  put(job());
  const JobOrders orders = start_and_run();
  EXPECT_EQ(std::tuple(orders.known.path, orders.look_in, orders.expected_run),
            std::tuple("checkpoint", "file:///state", 1));

  put(job("3"));
  core_->restart_application("job", "", "");
  EXPECT_TRUE(start().is_exact);
  tell({JobStatus::kCannotStart});
  EXPECT_EQ(start().known.path, "checkpoint");
}

TEST_F(Applications, NoRollbackRunsAFinishedJobAgain) {
  ApplicationSpec spec = job();
  spec.upgrade = Upgrade::kStateless;
  put(spec);
  start_and_run();
  tell({JobStatus::kFinished});
  spec.args = {"2"};
  put(spec);
  start();
  tell({JobStatus::kCannotStart});
  EXPECT_EQ(view().phase, Phase::kFailed);
}

TEST_F(Applications, TheFirstSavepointCanBeCorrectedUntilAJobHasRun) {
  ApplicationSpec spec = job();
  spec.conf["execution.savepoint.path"] = "misfit";
  put(spec);
  start();
  tell({JobStatus::kCannotStart});
  spec.conf["execution.savepoint.path"] = "right";
  put(spec);
  EXPECT_EQ(start_and_run().known.path, "right");
  spec.conf["execution.savepoint.path"] = "another";
  put(spec);
  const std::string savepoint = complete_savepoint();
  EXPECT_EQ(start().known.path, savepoint);
}

TEST_F(Applications, ARestartEndsAStopThatHangs) {
  put(job());
  start_and_run();
  put(job("2"));
  EXPECT_TRUE(tell({JobStatus::kRunning}).savepoint);
  core_->restart_application("job", std::nullopt, "");
  EXPECT_THAT(start().spec->args, ElementsAre("2"));
}

TEST_F(Applications, AnUpgradeByCheckpointTakesASavepointWhereThereIsNone) {
  ApplicationSpec spec = job();
  spec.upgrade = Upgrade::kCheckpoint;
  put(spec);
  start_and_run();
  spec.args = {"2"};
  put(spec);
  const std::string savepoint = complete_savepoint();
  EXPECT_EQ(start().known.path, savepoint);
}

TEST_F(Applications, TheSavepointInUseIsNotPruned) {
  ApplicationSpec spec = job();
  spec.savepoints = {5s, 1};
  put(spec);
  start_and_run();
  core_->restart_application("job", std::nullopt, "");
  const std::string in_use = complete_savepoint();
  start_and_run();
  Ids taken;
  for (int i = 0; i < 3; ++i) {
    pass(6s);
    taken.push_back(complete_savepoint());
  }
  EXPECT_THAT(tell({JobStatus::kRunning}).dispose, ElementsAre(taken[0], taken[1]));
  EXPECT_EQ(record().savepoints.front().path, in_use);
  EXPECT_THAT(tell({.status = JobStatus::kRunning, .disposed = {taken[0]}}).dispose, ElementsAre(taken[1]));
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
    EXPECT_EQ(record().retry_at - now_, pause);
    EXPECT_THAT(view().message, HasSubstr("boom; the next try is in"));
    EXPECT_EQ(reserved(Purpose::kUpgrade).empty(), pause == 8s);
    start_and_run(1s);
  }
  tell({.status = JobStatus::kRunning, .running_for = 30s});
  EXPECT_EQ(record().failures, 0);
}

TEST_F(Applications, CountAgainstTheirOwnersGpuCap) {
  settings_.gpu_caps["team"] = 1;
  ApplicationSpec two = job();
  two.parallelism = 2;
  EXPECT_THAT(refusal_of([&] { put(two); }), HasSubstr("its cap is 1"));
  put(job());
  start_and_run();
  EXPECT_THAT(refusal_of([&] { core_->patch_application("job", 2, std::nullopt, "team"); }),
              HasSubstr("its cap is 1"));
  EXPECT_THAT(refusal_of([&] { core_->add_worker("job-taskmanager", "", record().jobmanager); }),
              HasSubstr("its cap is 1"));
}

TEST_F(Applications, GoWithATeardown) {
  put(job());
  start_and_run();
  core_->tear_down("F1", "");
  settle();
  EXPECT_TRUE(store_.applications.empty() && store_.pools.empty());
  EXPECT_THAT(take_killed(), SizeIs(2));
}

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
  EXPECT_EQ(record().savepoints.at(0).cause, SavepointCause::kPreemption);
  const Ids victims = take_killed();
  ASSERT_THAT(victims, SizeIs(2));
  for (const std::string& id : victims) {
    report(id, TaskState::kKilled);
    EXPECT_EQ(worker(id).reason, EndReason::kPreempted);
  }
  EXPECT_THAT(reserved(Purpose::kUpgrade), IsEmpty());
  EXPECT_EQ(view().phase, Phase::kStarting);
  EXPECT_THAT(view().message, HasSubstr("pre-empted for pool owner of fraud"));
  EXPECT_EQ(std::pair(record().failures, record().retry_at), std::pair(0, Time()));
  EXPECT_EQ(worker(run_on("a", "cpus:1;mem:1024;gpus:2").at(0)).pool, "owner");

  give_it_back();
  EXPECT_EQ(start_and_run().known.path, savepoint);
  EXPECT_EQ(view().message, "");
}

TEST_F(PreemptibleApplications, ASavepointThatHangsHasOnlyTheGrace) {
  put(borrowing());
  start_and_run();
  tell({.status = JobStatus::kRunning, .newest = {"chk-7", run_, 7}});
  claim_its_agent();
  const auto is_stopping = [&] {
    if (!record().jobmanager.empty()) tell({JobStatus::kRunning});
    return !take<call::Kill>().empty();
  };
  EXPECT_NEAR(to_seconds(pass_until(is_stopping)), 29.5, 0.7);
  EXPECT_EQ(record().latest.path, "chk-7");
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
  EXPECT_EQ(std::pair(record().deployed.number, record().rolled_back), std::pair(2, false));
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
  for (int worker = 0; worker < 2; ++worker) core_->add_worker("job-taskmanager", "", record().jobmanager);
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
  core_->patch_application("job", 2, {}, "");
  EXPECT_EQ(worker(killed().at(0)).pool, "hog");
}

}  // namespace
}  // namespace offergate
