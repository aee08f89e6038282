#include "scenario.h"

// No running work is lost, and none is repeated, through the gateway's own rules.
namespace offergate {
namespace {

class OwnRules : public Scenario {
 protected:
  static PoolSpec hasty(int count = 1) {
    PoolSpec made = spec("p", count);
    made.pending_timeout = 1min;
    return made;
  }
  Duration time_to_timeout() {
    return pass_until([&] { return pool("p").timed_out > 0; });
  }
};

TEST_F(OwnRules, APendingTimeoutDoesNotRunDuringABackoff) {
  settings_.backoff_initial = 3min;
  create(hasty());
  report(run_on("a").at(0), TaskState::kFailed);
  EXPECT_EQ(time_to_timeout(), 4min);
}

TEST_F(OwnRules, APendingTimeoutPausesWhileTheMasterIsAway) {
  create(hasty());
  pass(20s);
  feed(event::Disconnected{"cut"});
  pass(10min);
  subscribe();
  EXPECT_EQ(time_to_timeout(), 40s);
  EXPECT_THAT(pool("p").last_failure, HasSubstr("pending_timeout (1m)"));
  core_->clear_backoff("p", "");
  EXPECT_THAT(launch_on("a"), SizeIs(1));
}

TEST_F(OwnRules, EachWorkerHasItsOwnTimeoutButAGangHasOne) {
  for (const bool is_gang : {false, true}) {
    PoolSpec made = hasty();
    made.placement.gang = is_gang;
    create(made);
    pass(30s);
    core_->scale_pool("p", 2, "");
    EXPECT_EQ(time_to_timeout(), 30s);
    EXPECT_EQ(pool("p").timed_out, is_gang ? 2 : 1);
    core_->delete_pool("p", "");
  }
}

TEST_F(OwnRules, ALowerCountTakesAwayThoseThatTimedOutFirst) {
  create(hasty(4));
  run_on("a", "cpus:2;mem:2048");
  time_to_timeout();
  core_->scale_pool("p", 2, "");
  EXPECT_THAT(take_killed(), IsEmpty());
  EXPECT_EQ(pool("p").timed_out, 0);
}

TEST_F(OwnRules, APendingTimeoutDoesNotRunWhileThePoolIsPatient) {
  show_capacity({{"cpu", kLarge}, {"gpu", "cpus:16;mem:16384;gpus:4"}});
  PoolSpec made = hasty();
  made.pending_timeout = 1s;
  create(made);
  offer("gpu", "cpus:16;mem:16384;gpus:4");
  pass(settings_.patience);
  EXPECT_THAT(take_launched(), SizeIs(1));
}

TEST_F(OwnRules, ASpecThatFitsNowhereCostsOneBatchHoweverOftenItIsResumed) {
  create(spec("p", 4));
  run_on("a");
  PoolSpec unfit = hasty(4);
  unfit.gpus = 8;
  for (int attempt = 0; attempt < 6; ++attempt) {
    unfit.env["ATTEMPT"] = std::to_string(attempt / 3);
    replace(unfit);
    pass(2min);
    for (const std::string& id : take_killed()) report(id, TaskState::kKilled);
    core_->clear_backoff("p", "");
    if (attempt == 4) {
      settle();
      restart();
      subscribe();
    }
  }
  EXPECT_THAT(workers("p", kRunning), SizeIs(3));
}

TEST_F(OwnRules, APauseOfTheProcessEndsNoLeaseAndNoWait) {
  PoolSpec leased = hasty();
  leased.lease = 2min;
  create(leased);
  core_->set_time(now_ += 1h);
  core_->note_pause();
  pass(59s);
  EXPECT_THAT(workers("p", kPending), SizeIs(1));
  EXPECT_EQ(pass_until([&] { return store_.pools.empty(); }), 61s);
}

TEST_F(OwnRules, AClockThatWasSetBackStretchesNoBackoffAndNoGrace) {
  create(spec("p", 2));
  const Ids ids = run_on("a");
  report(ids.at(0), TaskState::kFailed);
  infer(ids.at(1), TaskState::kUnreachable);
  now_ -= 24h;
  settings_.reconcile_interval = 1h;
  restart();
  subscribe();
  infer(ids.at(1), TaskState::kUnreachable);
  pass(1s);
  EXPECT_THAT(launch_on("b"), SizeIs(1));
  EXPECT_LE(pass_until([&] { return worker(ids.at(1)).state == kLost; }), 5min);
}

TEST_F(OwnRules, StoppingAReplacementCallsTheMoveOffAndKeepsTheWorker) {
  create(spec("p"));
  const std::string id = run_on("a").at(0);
  feed(event::InverseOffers{{{"I1", "a", Window{now_ + 10min}}}});
  pass(100ms);
  core_->stop_worker(workers("p", kPending).at(0), "");
  pass(1min);
  EXPECT_THAT(take_killed(), IsEmpty());
  EXPECT_EQ(core_->pool("p").workers, (StateCounts{0, 0, 1}));
  EXPECT_FALSE(worker(id).moving);
}

TEST_F(OwnRules, ACommandThatMayHaveRunIsNotRunAgain) {
  const auto is_replaced = [&](TaskState state, const char* reason, bool is_gang = false) {
    PoolSpec once = spec("p", 2);
    once.restart = Restart::kNever;
    once.placement.gang = is_gang;
    create(once);
    infer(launch_on("a").at(0), state, reason);
    const bool replaced = !workers("p", kPending).empty();
    core_->delete_pool("p", "");
    return replaced;
  };
  EXPECT_FALSE(is_replaced(TaskState::kUnknown, "REASON_RECONCILIATION"));
  EXPECT_FALSE(is_replaced(TaskState::kUnknown, "REASON_RECONCILIATION", true));
  EXPECT_FALSE(is_replaced(TaskState::kGoneByOperator, "REASON_AGENT_REMOVED_BY_OPERATOR"));
  EXPECT_FALSE(is_replaced(TaskState::kLost, "REASON_AGENT_REMOVED"));
  EXPECT_FALSE(is_replaced(TaskState::kGone, "REASON_AGENT_RESTARTED"));
  EXPECT_TRUE(is_replaced(TaskState::kGone, "REASON_RECONCILIATION"))
      << "its agent is there, and never had it";
  EXPECT_TRUE(is_replaced(TaskState::kDropped, "REASON_INVALID_OFFERS"));
}

TEST_F(OwnRules, NorIsOneThatARestoredBackupHasAsPending) {
  PoolSpec once = spec("p");
  once.restart = Restart::kNever;
  create(once);
  infer(workers("p", kPending).at(0), TaskState::kRunning);
  EXPECT_THAT(launch_on("a"), IsEmpty());
}

TEST_F(OwnRules, ASlowFetchAndThenACrashBacksOff) {
  create(spec("p"));
  const std::string id = launch_on("a").at(0);
  pass(2 * settings_.stable_after);
  report(id, TaskState::kRunning);
  report(id, TaskState::kFailed);
  EXPECT_EQ(why("p").reason, "backoff");
}

TEST_F(OwnRules, TheCountOfADriversPoolIsItsOwnersAlone) {
  PoolSpec driven = spec("p", 0);
  driven.owner_managed = true;
  driven.lease = 10min;
  create(driven);
  EXPECT_THAT(refusal_of([&] { core_->scale_pool("p", 2, ""); }), HasSubstr("would undo this"));
  driven.count = 2;
  EXPECT_THAT(refusal_of([&] { replace(driven); }), HasSubstr("would undo this"));
}

}  // namespace
}  // namespace offergate
