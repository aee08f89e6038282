#include "scenario.h"

namespace offergate {
namespace {

using Pools = Scenario;

class Rollout : public Scenario {
 protected:
  Rollout() {
    create(old_spec_);
    old_ = run_on("a");
    new_spec_.env["VERSION"] = "2";
  }

  PoolSpec old_spec_ = spec("p", 4);
  PoolSpec new_spec_ = old_spec_;
  Ids old_;
};

TEST_F(Pools, ARepeatedCreateAddsNothingAndAnotherSpecConflicts) {
  EXPECT_TRUE(create(spec("p", 2)));
  EXPECT_FALSE(create(spec("p", 2)));
  EXPECT_THAT(refusal_of([&] { create(spec("p", 2, 1)); }), HasSubstr("offergate apply"));
  EXPECT_THAT(workers("p", kPending), SizeIs(2));
}

TEST_F(Pools, RestartPolicyDecidesWhatIsReplaced) {
  const auto is_replaced = [&](Restart restart, TaskState end) {
    PoolSpec made = spec("p");
    made.restart = restart;
    create(made);
    const std::string id = run_on("a").at(0);
    report(id, end, "the exit message");
    EXPECT_EQ(worker(id).message, "the exit message");
    const Ids pending = workers("p", kPending);
    EXPECT_THAT(pending, testing::Not(Contains(id)));
    core_->delete_pool("p", "");
    return !pending.empty();
  };
  EXPECT_TRUE(is_replaced(Restart::kAlways, TaskState::kFinished));
  EXPECT_TRUE(is_replaced(Restart::kAlways, TaskState::kFailed));
  EXPECT_FALSE(is_replaced(Restart::kOnFailure, TaskState::kFinished));
  EXPECT_TRUE(is_replaced(Restart::kOnFailure, TaskState::kFailed));
  EXPECT_TRUE(is_replaced(Restart::kOnFailure, TaskState::kKilled));
  EXPECT_FALSE(is_replaced(Restart::kNever, TaskState::kFailed));
}

TEST_F(Pools, BackOffDoublesToItsCapCountsABatchOnceAndCanBeCleared) {
  settings_.backoff_max = 5s;
  create(spec("p", 2));
  for (const Duration pause : {1s, 2s, 4s, 5s, 5s}) {
    pass(pool("p").failures == 0 ? 0s : pool("p").backoff_until - now_);
    for (const std::string& id : run_on("a")) report(id, TaskState::kFailed);
    EXPECT_EQ(pool("p").backoff_until - now_, pause);
    EXPECT_THAT(launch_on("a"), IsEmpty());
  }
  restart();
  subscribe();
  EXPECT_THAT(launch_on("a"), IsEmpty());
  core_->clear_backoff("p", "");
  EXPECT_THAT(launch_on("a"), SizeIs(2));
}

TEST_F(Pools, AReplacementThatLastsEndsTheRowOfFailures) {
  create(spec("p"));
  report(run_on("a").at(0), TaskState::kFailed);
  pass(1s);
  const std::string stable = run_on("a").at(0);
  EXPECT_EQ(pass_until([&] { return pool("p").failures == 0; }), settings_.stable_after);
  report(stable, TaskState::kFailed);
  EXPECT_THAT(launch_on("a"), SizeIs(1));
}

TEST_F(Pools, ALongExitMessageIsCutBetweenCharacters) {
  create(spec("p"));
  const std::string id = run_on("a").at(0);
  report(id, TaskState::kFailed, std::string(1999, 'x') + "é");
  EXPECT_EQ(worker(id).message, std::string(1999, 'x'));
}

TEST_F(Pools, ScalingDownTakesPendingWorkersThenThoseThatFreeAWholeGpuAgent) {
  settings_.patience = 0s;
  create(spec("neighbour", 1, 1));
  create(spec("p", 5, 1));
  run_on("shared", "cpus:8;mem:8192;gpus:2");
  const Ids alone = run_on("alone", "cpus:8;mem:8192;gpus:1");
  const Ids pair = run_on("pair", "cpus:8;mem:8192;gpus:2");
  core_->scale_pool("p", 4, "");
  EXPECT_THAT(take_killed(), IsEmpty());
  EXPECT_THAT(workers("p", kStopped), SizeIs(1));
  core_->scale_pool("p", 3, "");
  EXPECT_EQ(take_killed(), alone);
  core_->scale_pool("p", 1, "");
  EXPECT_THAT(take_killed(), UnorderedElementsAreArray(pair));
}

TEST_F(Pools, StoppingAWorkerLowersTheCountOnce) {
  create(spec("p", 2));
  const std::string id = run_on("a").at(0);
  core_->stop_worker(id, "");
  core_->stop_worker(id, "");
  EXPECT_THAT(take_killed(), ElementsAre(id));
  report(id, TaskState::kKilled);
  EXPECT_EQ(worker(id).state, kStopped);
  EXPECT_EQ(pool("p").count, 1);
}

TEST_F(Pools, ANewPoolDoesNotInheritTheWorkersOfADeletedOne) {
  create(spec("p"));
  const std::string old = run_on("a").at(0);
  core_->delete_pool("p", "");
  create(spec("p"));
  restart();
  subscribe();
  report(old, TaskState::kFailed);
  EXPECT_EQ(core_->pool("p").workers, (StateCounts{1}));
  EXPECT_EQ(pool("p").failures, 0);
}

TEST_F(Rollout, ReplacesOneBatchAtATime) {
  replace(new_spec_);
  pass(100ms);
  for (const std::string& id : old_) {
    ASSERT_THAT(take_killed(), ElementsAre(id));
    report(id, TaskState::kKilled);
    pass(1min);
    EXPECT_THAT(take_killed(), IsEmpty()) << "the replacement is still pending";
    EXPECT_EQ(worker(run_on("a").at(0)).revision, 2);
    pass(settings_.rollout_settle - 100ms);
    EXPECT_THAT(take_killed(), IsEmpty());
    pass(100ms);
  }
  EXPECT_EQ(core_->pool("p").outdated, 0);
  EXPECT_THAT(workers("p", kRunning), SizeIs(4));
}

TEST_F(Rollout, IsNotStartedByAChangeThatLeavesWorkersAlone) {
  old_spec_.priority = 5;
  replace(old_spec_);
  pass(1min);
  EXPECT_THAT(take_killed(), IsEmpty());
}

TEST_F(Rollout, HaltsWhenANewWorkerFailsUntilItIsResumed) {
  replace(new_spec_);
  pass(100ms);
  report(take_killed().at(0), TaskState::kKilled);
  report(run_on("a").at(0), TaskState::kFailed);
  pass(1s);
  run_on("a");
  restart();
  subscribe();
  pass(10min);
  EXPECT_TRUE(pool("p").rollout_halted);
  EXPECT_THAT(take_killed(), IsEmpty());
  core_->clear_backoff("p", "");
  pass(4s);
  EXPECT_THAT(take_killed(), SizeIs(1));
}

TEST_F(Rollout, HaltsWhenTheNewSpecTimesOut) {
  new_spec_.pending_timeout = 1min;
  replace(new_spec_);
  pass(10min);
  EXPECT_TRUE(pool("p").rollout_halted);
  EXPECT_THAT(workers("p", kRunning), SizeIs(3));
}

TEST_F(Rollout, TakenBackSparesTheWorkersThatItHadNotReached) {
  pass(settings_.rollout_settle);
  replace(new_spec_);
  pass(100ms);
  report(take_killed().at(0), TaskState::kKilled);
  const Ids changed = run_on("a");
  replace(old_spec_);
  pass(100ms);
  EXPECT_EQ(take_killed(), changed);
  EXPECT_EQ(core_->pool("p").outdated, 0);
}

TEST_F(Rollout, IsNotHeldUpByWorkersThatHadNoRoomBefore) {
  core_->scale_pool("p", 6, "");
  new_spec_.count.reset();
  replace(new_spec_);
  pass(1min);
  EXPECT_THAT(workers("p", kStopping), SizeIs(1));
}

class Owned : public Scenario {
 protected:
  Owned() {
    owned_.owner_managed = true;
    owned_.lease = 10min;
    create(owned_);
  }

  PoolSpec owned_ = spec("p", 0);
};

TEST_F(Owned, AWorkerThatEndsLowersTheCountAndItsIdIsSpent) {
  EXPECT_TRUE(core_->add_worker("p", "w", "").second);
  EXPECT_FALSE(core_->add_worker("p", "w", "").second);
  EXPECT_THAT(run_on("a"), ElementsAre("w"));
  EXPECT_EQ(pool("p").count, 1);
  report("w", TaskState::kFailed);
  EXPECT_EQ(pool("p").count, 0);
  EXPECT_THAT(workers("p", kPending), IsEmpty());
  EXPECT_THAT(refusal_of([&] { core_->add_worker("p", "w", ""); }), HasSubstr("never used twice"));
  EXPECT_THAT(refusal_of([&] { core_->add_worker("p", "a/b", ""); }), testing::StartsWith("id: "));
}

TEST_F(Owned, NeitherANewSpecNorMaintenanceMakesAWorker) {
  core_->add_worker("p", "w", "");
  run_on("a");
  owned_.count.reset();
  owned_.cpus = 2;
  replace(owned_);
  feed(event::InverseOffers{{{"I1", "a", Window{now_ + 5min}}}});
  pass(1min);
  EXPECT_TRUE(core_->worker("w").draining);
  EXPECT_EQ(core_->pool("p").workers, (StateCounts{0, 0, 1}));
}

TEST_F(Owned, WorkersAndRequestsGoWithTheLease) {
  core_->add_worker("p", "runs", "");
  run_on("a");
  core_->add_worker("p", "waits", "");
  pass(9min);
  core_->renew_lease("p");
  EXPECT_EQ(pass_until([&] { return store_.pools.empty(); }), 10min);
  EXPECT_THAT(take_killed(), ElementsAre("runs"));
  EXPECT_EQ(worker("waits").state, kStopped);
}

TEST_F(Owned, TheLeaseStartsAfreshOnceGatewayAndMasterAreBack) {
  now_ += 1h;
  restart();
  pass(20min);
  subscribe();
  EXPECT_EQ(pass_until([&] { return store_.pools.empty(); }), 10min);
}

}  // namespace
}  // namespace offergate
