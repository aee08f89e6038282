#include "application_scenario.h"
#include "offergate/spec/flink_conf.h"

// What a JobManager is told of the state, who may use a folder, and what is kept.
namespace offergate {
namespace {

using Lineages = Applications;

TEST_F(Lineages, ARollbackKeepsWhatTheFailedVersionCommitted) {
  put(job());
  start_and_run();
  upgrade_to(job("2"));
  const std::string checkpoint = run_for(2s, true);
  tell({.status = JobStatus::kStarting, .message = "boom", .restarts = 2});
  EXPECT_FALSE(is_rolled_back());
  tell({.status = JobStatus::kStarting, .message = "boom", .restarts = 3});
  EXPECT_THAT(view().message, HasSubstr("version 2 was rolled back to version 1: boom"));
  EXPECT_EQ(start(), checkpoint);
  EXPECT_EQ(orders_.lineage.fit, Fit::kKeep);
}

TEST_F(Lineages, ARollbackThatLacksStateStaysRefusedUntilItIsForced) {
  put(job());
  start_and_run();
  upgrade_to(job("2"));
  tell({JobStatus::kFailed});
  start();
  tell({.status = JobStatus::kCannotStart, .message = "count lacks state"});
  EXPECT_EQ(view().phase, Phase::kFailed);
  put(job("3"));
  start();
  EXPECT_EQ(orders_.lineage.fit, Fit::kKeep);
  send(command::Restart{}, true);
  start();
  EXPECT_EQ(orders_.lineage.fit, Fit::kReport);
}

TEST_F(Lineages, ASavepointThatDoesNotStopTheJobIsNoPartOfTheLine) {
  put(job());
  start_and_run();
  const std::string checkpoint = said_.newest.path;
  core_->take_savepoint("job", "");
  complete_savepoint();
  tell({JobStatus::kFailed});
  EXPECT_EQ(start(), checkpoint);
}

TEST_F(Lineages, AStatelessVersionThatNeverBeganCostsNoState) {
  put(job());
  start_and_run();
  const std::string checkpoint = said_.newest.path;
  ApplicationSpec afresh = job("2");
  afresh.upgrade = Upgrade::kStateless;
  put(afresh);
  EXPECT_EQ(start(), "");
  tell({JobStatus::kCannotStart});
  EXPECT_EQ(start(), checkpoint);
}

TEST_F(Lineages, StateThatWasAskedForCountsOnceAndAMisfitCostsNothing) {
  put(job());
  start_and_run();
  const std::string checkpoint = said_.newest.path;
  send(command::Restart{"misfit"});
  EXPECT_EQ(start(), "misfit");
  tell({.status = JobStatus::kCannotStart, .message = "no fit"});
  EXPECT_EQ(view().phase, Phase::kFailed);
  send(command::Restart{});
  EXPECT_EQ(start(), checkpoint);

  send(command::Restart{""});
  start();
  report(jobmanager(), TaskState::kFailed);
  // That run may have begun unheard, which only its record can tell.
  start();
  EXPECT_EQ(orders_.lineage.request, (StateRequest{"", said_.run - 2}));
  run_for(1s, false);
  EXPECT_EQ(record().lineage.request, std::nullopt);
}

TEST_F(Lineages, StateThatWasAskedForOutlastsAFailureThatHasAnotherCause) {
  put(job());
  send(command::Restart{"named"});
  for (const auto& go_on :
       std::vector<std::function<void()>>{[&] { put(job("2")); }, [&] { send(command::Restart{}); }}) {
    EXPECT_EQ(start(), "named");
    tell({JobStatus::kCannotStart, "no such class"});
    go_on();
  }
  EXPECT_EQ(start_and_run(), "named");
  send(command::Restart{"another"});
  start();
  tell({JobStatus::kCannotStart, "no such class"});
  EXPECT_THAT(view().message, HasSubstr("apply it again to start from the state that you named"));
  put(job("3"));
  EXPECT_EQ(start(), "another");
}

TEST_F(Lineages, AStopCountsAlthoughACheckpointHasOvertakenItsSavepoint) {
  put(job());
  start_and_run();
  tell({.status = JobStatus::kRunning, .newest = {"overtaker", said_.run, 9}});
  tell({.status = JobStatus::kStopped, .newest = {"manual", said_.run, 8, true}});
  EXPECT_EQ(std::pair(record().lineage.newest.path, version(1).savepoint),
            std::pair(std::string("manual"), std::string("manual")));
}

TEST_F(Lineages, AFolderInWhichARunMayHaveBegunIsLookedAtUntilAnotherHas) {
  put(job());
  start_and_run();
  const std::string checkpoint = said_.newest.path;
  ApplicationSpec afresh = job("2");
  std::tie(afresh.upgrade, afresh.state_dir) = std::tuple(Upgrade::kStateless, "file:///other");
  put(afresh);
  start();
  put(job());
  EXPECT_EQ(start_and_run(), checkpoint);
  EXPECT_EQ(std::tuple(orders_.lineage.dir, orders_.lineage.run), std::tuple("file:///state", 1));
  EXPECT_THAT(orders_.lineage.other_dirs, ElementsAre("file:///other"));
  EXPECT_THAT(record().lineage.other_dirs, IsEmpty());
}

TEST_F(Lineages, NoRollbackRunsAFinishedJobAgain) {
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

TEST_F(Lineages, TheFirstSavepointCanBeCorrectedUntilATaskHasRun) {
  ApplicationSpec spec = job();
  spec.conf["execution.savepoint.path"] = "misfit";
  put(spec);
  start();
  tell({JobStatus::kStarting});
  spec.conf["execution.savepoint.path"] = "right";
  put(spec);
  EXPECT_EQ(start_and_run(), "right");
  spec.conf["execution.savepoint.path"] = "another";
  EXPECT_THAT(refusal_of([&] { put(spec); }), HasSubstr("offergate restart job --from PATH"));
  upgrade_to(job());
}

TEST_F(Lineages, ASuspensionKeepsTheStateWhateverUpgradeSays) {
  ApplicationSpec spec = job();
  std::tie(spec.upgrade, spec.state_dir) = std::tuple(Upgrade::kStateless, "");
  put(spec);
  start_and_run();
  spec.state_dir = "file:///state";
  put(spec);
  EXPECT_EQ(start_and_run(), "");
  send(command::Patch{.suspended = true});
  const std::string savepoint = complete_savepoint();
  send(command::Patch{.suspended = false});
  EXPECT_EQ(start(), savepoint);
}

TEST_F(Lineages, AJobThatWasStoppedThroughFlinkGoesOnFromThatSavepoint) {
  put(job());
  start_and_run();
  int checkpoint = 100;
  for (const auto& go_on : std::vector<std::function<void()>>{
           [&] { send(command::Restart{}); }, [&] { send(command::Patch{.suspended = false}); },
           [&] { put(job()); }}) {
    const StatePoint savepoint{"manual-" + std::to_string(++checkpoint), said_.run, checkpoint, true};
    tell({.status = JobStatus::kStopped, .newest = savepoint});
    end_killed_workers();
    pass(1min);
    EXPECT_EQ(view().phase, Phase::kSuspended);
    go_on();
    EXPECT_EQ(start_and_run(), savepoint.path);
  }
}

TEST_F(Lineages, TheSavepointsInUseAreNotPruned) {
  ApplicationSpec spec = job();
  spec.savepoints = {5s, 1};
  put(spec);
  start_and_run();
  send(command::Restart{});
  const std::string in_use = complete_savepoint();
  start_and_run();
  Ids taken;
  for (int i = 0; i < 3; ++i) {
    pass(6s);
    taken.push_back(complete_savepoint());
  }
  EXPECT_THAT(tell({JobStatus::kRunning}).dispose, ElementsAre(taken[0], taken[1]));
  EXPECT_EQ(record().savepoints.taken.front().path, in_use);
  EXPECT_THAT(tell({.status = JobStatus::kRunning, .disposed = {taken[0]}}).dispose, ElementsAre(taken[1]));
}

TEST_F(Lineages, StateThatAnotherApplicationIsToStartFromIsKept) {
  put(job());
  start_and_run();
  ApplicationSpec copy = job();
  std::tie(copy.id, copy.state_dir, copy.suspended) = std::tuple("copy", "file:///copy", true);
  copy.conf["execution.state-recovery.path"] = "file:///state/run-1/savepoints/1/savepoint-a";
  put(copy);
  EXPECT_THAT(tell({JobStatus::kRunning}).keep_states, Contains(first_savepoint(copy)));
}

TEST_F(Lineages, AFolderHasOneApplicationHoweverItIsSpelled) {
  ApplicationSpec first = job();
  first.state_dir = "s3://b/x";
  put(first);
  ApplicationSpec second = job();
  second.id = "second";
  for (const char* same : {"s3://b/x", "s3p://b/x", "S3A://b//x", "s3://b/y/../x", "s3://b/x/in", "s3://b"}) {
    second.state_dir = same;
    EXPECT_THAT(refusal_of([&] { put(second); }), HasSubstr("application 'job' keeps its state there"))
        << same;
  }
  second.state_dir = "s3://b/xy";
  put(second);
  EXPECT_EQ(store_.applications.size(), 2U);
}

TEST_F(Lineages, AFolderThatAnotherApplicationHasClaimedIsRefusedBeforeItIsTouched) {
  ApplicationSpec first = job();
  std::tie(first.id, first.state_dir) = std::tuple("first", "file:///linked");
  put(first);
  run_on("a", kAgent);
  const ApplicationRecord owner = core_->application("first").record;
  core_->report(owner.run.jobmanager, {JobStatus::kClaiming});
  put(job());
  const JobReport claiming{.status = JobStatus::kClaiming, .rivals = {{owner.identity, "file:///linked"}}};
  launch_jobmanager();
  EXPECT_EQ(tell({}).action, Action::kClaim);
  EXPECT_EQ(tell(claiming).action, Action::kWait);
  EXPECT_THAT(view().message,
              HasSubstr("application 'first' keeps its state in file:///state, under another path"));

  core_->change_application({"first", command::Delete{}});
  send(command::Restart{});
  launch_jobmanager();
  EXPECT_EQ(tell(claiming).action, Action::kLook);
}

TEST_F(Lineages, ClustersOfOneNameAreApartInZooKeeper) {
  const auto cluster_ids = [&] {
    ApplicationSpec spec = job();
    spec.conf["high-availability.type"] = "zookeeper";
    put(spec);
    const auto id_of = [](const PoolView& pool) {
      return value_of(pool.record.spec->flink->conf, "high-availability.cluster-id");
    };
    std::pair ids(id_of(view().jobmanagers), id_of(view().taskmanagers));
    send(command::Delete{});
    return ids;
  };
  const auto first = cluster_ids();
  EXPECT_THAT(first.first, testing::StartsWith("job-"));
  EXPECT_EQ(first.first, first.second);
  EXPECT_NE(cluster_ids(), first);
}

TEST_F(Lineages, NothingIsBelievedOfARunWithoutPermission) {
  put(job());
  launch_jobmanager();
  for (const JobStatus status :
       {JobStatus::kStarting, JobStatus::kRunning, JobStatus::kStopped, JobStatus::kFinished})
    EXPECT_THAT(refusal_of([&] { tell({.status = status, .run = 1}); }),
                HasSubstr("comes before the permission"));
  EXPECT_EQ(std::pair(view().phase, record().run.number), std::pair(Phase::kStarting, int64_t{0}));
}

TEST_F(Lineages, ADriverWithoutRecordsIsToldNoOriginAndIsReplaced) {
  put(job());
  launch_jobmanager();
  const std::string outdated = jobmanager();
  EXPECT_EQ(tell({.keeps_records = false}).action, Action::kWait);
  pass(11s);
  EXPECT_NE(jobmanager(), outdated);
  EXPECT_THAT(view().message, HasSubstr("update artifacts.driver"));
}

TEST_F(Lineages, ADriverWithoutRecordsThatRunsIsFollowed) {
  put(job());
  launch_jobmanager();
  JobReport told{.status = JobStatus::kFound, .keeps_records = false, .run = 1, .origin = {"named"}};
  core_->report(jobmanager(), told);
  // It takes its origin for a checkpoint.
  std::tie(told.status, told.running_for, told.newest) =
      std::tuple(JobStatus::kRunning, 1min, StatePoint{"named", 1, 5});
  core_->report(jobmanager(), told);
  EXPECT_FALSE(record().versions.is_stable());
  told.newest = {"own", 1, 6};
  core_->report(jobmanager(), told);
  EXPECT_TRUE(record().versions.is_stable());
  std::tie(told.status, told.newest) = std::tuple(JobStatus::kFinished, StatePoint{"manual", 1, 7, true});
  core_->report(jobmanager(), told);
  send(command::Restart{});
  EXPECT_EQ(start(), "manual");
  EXPECT_TRUE(orders_.lineage.is_unrecorded);
}

}  // namespace
}  // namespace offergate
