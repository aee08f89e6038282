#include "application_scenario.h"

// Versions, rollbacks, deletion, and what a command says that it will do.
namespace offergate {
namespace {

using ApplicationCommands = Applications;
using Stop = JobEffect::Stop;
using Start = JobEffect::Start;

TEST_F(ApplicationCommands, EachVersionIsKeptWithHowItEnded) {
  put(job());
  start_and_run();
  const std::string savepoint = upgrade_to(job("2"));
  tell({JobStatus::kFailed, "boom"});
  start_and_run();
  put(job("3"));
  put(job("4"));
  tell({.status = JobStatus::kRunning,
        .savepoint = SavepointOutcome{record().savepoints.taking->number, {}, "no space"}});
  restart();
  std::vector<VersionOutcome> outcomes;
  const Versions versions = record().versions;
  for (const auto& kept : versions.history) outcomes.push_back(kept->outcome);
  using enum VersionOutcome;
  EXPECT_THAT(outcomes, ElementsAre(kCurrent, kRolledBack, kSkipped, kCalledOff));
  EXPECT_EQ(std::tuple(version(2).actor, version(2).restored_from, version(2).message),
            std::tuple("team", savepoint, "boom"));
  EXPECT_EQ(version(1).savepoint, savepoint);
}

TEST_F(ApplicationCommands, TheHistoryIsBoundedAndKeepsTheGoodVersion) {
  put(job());
  start_and_run();
  for (int number = 2; number <= 150; ++number) put(job(std::to_string(number)));
  const Versions versions = record().versions;
  EXPECT_THAT(versions.history, SizeIs(100));
  EXPECT_EQ(std::pair(versions.history[0]->number, versions.history[1]->number), std::pair(1, 52));
}

TEST_F(ApplicationCommands, ARollbackKeepsThePresentStateOrTakesThatVersionsSavepoint) {
  ApplicationSpec first = job();
  first.upgrade = Upgrade::kStateless;
  put(first);
  start_and_run();
  upgrade_to(job("2"));
  run_for(1min, true);
  const std::string of_second = upgrade_to(job("3"));
  run_for(1min, true);
  EXPECT_EQ(rollback().version, 2);

  send(rollback(1));
  const std::string of_third = complete_savepoint();
  EXPECT_EQ(start_and_run(), of_third);
  EXPECT_EQ(std::tuple(record().deployed().args, version(3).outcome, is_rolled_back()),
            std::tuple(Ids{"1"}, VersionOutcome::kRolledBack, false));

  send(rollback(2, version(2).savepoint));
  complete_savepoint();
  EXPECT_EQ(start_and_run(), of_second);
  EXPECT_THAT(refusal_of([&] { send(rollback(2)); }), HasSubstr("2 is the present one"));
  EXPECT_THAT(refusal_of([&] { rollback(9); }), HasSubstr("there is no version 9"));
}

TEST_F(ApplicationCommands, ARollbackNamesTheOperatorsThatWouldLoseState) {
  operators_ = {{"1", "source", true}, {"2", "count", true}, {"3", "print"}};
  put(job());
  start_and_run();
  operators_ = {{"1", "source", true}, {"4", "window", true}};
  upgrade_to(job("2"));
  run_for(1min, true);
  EXPECT_THAT(effect_of(rollback()).losses,
              ElementsAre("these operators would start without state: count",
                          "the state of these operators would be dropped: window"));
  EXPECT_THAT(effect_of(rollback(1, version(1).savepoint)).losses, IsEmpty());
  EXPECT_THAT(refusal_of([&] { send(rollback()); }), HasSubstr("without state: count"));
  send(rollback(), true);
  complete_savepoint();
  start();
  EXPECT_EQ(orders_.lineage.fit, Fit::kDrop);
}

TEST_F(ApplicationCommands, AChangedJarIsTriedAsAVersionAndTheEarlierOneIsKept) {
  put(job());
  start_and_run();
  tell({.status = JobStatus::kRunning, .jar = "old", .jar_at_source = "new"});
  EXPECT_EQ(record().versions.wanted.number, 1);
  upgrade_to(job());
  EXPECT_EQ(orders_.version->jar_digest, "");
  EXPECT_THAT(tell({.status = JobStatus::kRunning, .jar = "new", .jar_at_source = "new"}).keep_jars,
              ElementsAre("old", "new"));
  tell({JobStatus::kFailed});
  start();
  EXPECT_EQ(orders_.version->jar_digest, "old");
  // Its copy is gone.
  tell({.status = JobStatus::kStarting, .jar = "new", .jar_at_source = "new"});
  EXPECT_EQ(std::pair(record().versions.deployed.number, version(3).jar_digest),
            std::pair(3, std::string("new")));
}

TEST_F(ApplicationCommands, ADeletionWaitsForItsSavepointAlsoAcrossARestart) {
  put(job());
  start_and_run();
  const std::string identity = record().identity;
  send(command::Delete{});
  restart();
  subscribe();
  EXPECT_THAT(take_killed(), IsEmpty());
  EXPECT_THAT(refusal_of([&] { put(job("2")); }), HasSubstr("is being deleted"));
  EXPECT_EQ(core_->deletion("job", identity).progress, Deletion::Progress::kUnderWay);
  const std::string savepoint = complete_savepoint();
  EXPECT_EQ(core_->deletion("job", identity).savepoint, savepoint);
  EXPECT_TRUE(store_.applications.empty() && store_.pools.empty());
  EXPECT_THAT(take_killed(), SizeIs(2));
}

TEST_F(ApplicationCommands, ADeletionWhoseSavepointFailsIsCalledOffUnlessForced) {
  put(job());
  start_and_run();
  send(command::Delete{});
  tell({.status = JobStatus::kRunning,
        .savepoint = SavepointOutcome{record().savepoints.taking->number, {}, "no space"}});
  EXPECT_EQ(core_->deletion("job", record().identity).error, "no space");
  EXPECT_EQ(view().phase, Phase::kRunning);
  send(command::Delete{}, true);
  EXPECT_TRUE(store_.applications.empty());
}

TEST_F(ApplicationCommands, ASessionClustersJobsEndOnlyByForce) {
  ApplicationSpec session = job();
  std::tie(session.jar, session.args, session.upgrade) = std::tuple("", Ids(), Upgrade::kStateless);
  put(session);
  start();
  tell({.status = JobStatus::kRunning, .jobs = 2});
  session.conf["parallelism.default"] = "2";
  for (const auto& what : std::vector<decltype(ApplicationCommand::what)>{
           command::Replace{admit(session, settings_.admission)}, command::Patch{3},
           command::Patch{.suspended = true}, command::Restart{}, command::Delete{}})
    EXPECT_THAT(refusal_of([&] { send(what); }), HasSubstr("the session cluster's 2 running jobs would end"));
  EXPECT_THAT(take_killed(), IsEmpty());
  send(command::Patch{3}, true);
  start();
  tell({.status = JobStatus::kRunning, .jobs = 0});
  send(command::Delete{});
  EXPECT_TRUE(store_.applications.empty());
}

TEST_F(ApplicationCommands, AnEffectIsTrueOfEveryPhase) {
  const auto says = [&](auto what) {
    const JobEffect effect = effect_of(what);
    return std::pair(effect.stop, effect.start);
  };
  const command::Patch suspension{.suspended = true};
  put(job());
  EXPECT_EQ(says(suspension), std::pair(Stop::kNothingRuns, Start::kFromLatest));
  start_and_run();
  EXPECT_EQ(says(suspension), std::pair(Stop::kWithSavepoint, Start::kFromLatest));
  EXPECT_EQ(says(command::Restart{"named"}), std::pair(Stop::kAtOnce, Start::kFromPath));
  EXPECT_EQ(says(command::Delete{}), std::pair(Stop::kWithSavepoint, Start::kNone));
  const command::Replace same{admit(job(), settings_.admission)};
  EXPECT_EQ(says(same), std::pair(Stop::kNone, Start::kNone));
  tell({JobStatus::kStateLost});
  EXPECT_EQ(says(same), std::pair(Stop::kNothingRuns, Start::kFromLatest));
  send(same);
  start_and_run();
  tell({JobStatus::kFinished});
  EXPECT_EQ(says(suspension), std::pair(Stop::kNothingRuns, Start::kNone));
  EXPECT_EQ(says(command::Restart{""}), std::pair(Stop::kNothingRuns, Start::kEmpty));
}

}  // namespace
}  // namespace offergate
