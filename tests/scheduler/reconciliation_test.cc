#include "scenario.h"

namespace offergate {
namespace {

// One running worker of pool "p" on agent "a".
class Recovery : public Scenario {
 protected:
  Recovery() {
    create(spec("p"));
    id_ = run_on("a").at(0);
    calls_.clear();
  }

  // "*" stands for an implicit reconciliation.
  Ids take_questions() {
    Ids asked;
    for (const call::Reconcile& question : take<call::Reconcile>()) {
      if (question.tasks.empty()) asked.emplace_back("*");
      for (const TaskRef& task : question.tasks) asked.push_back(task.task_id);
    }
    return asked;
  }
  std::string launch_another() {
    core_->scale_pool("p", 2, "");
    return launch_on("a").at(0);
  }

  std::string id_;
};

TEST_F(Recovery, ARestartKeepsTheIdAndAsksExplicitlyThenImplicitly) {
  restart();
  subscribe();
  EXPECT_THAT(subscriptions_, ElementsAre("F1"));
  EXPECT_THAT(take_questions(), ElementsAre(id_));
  infer(id_, TaskState::kRunning);
  EXPECT_THAT(take_questions(), ElementsAre("*"));
  EXPECT_THAT(launch_on("a"), IsEmpty());
  EXPECT_EQ(time_to_next<call::Reconcile>(), settings_.reconcile_interval);
}

TEST_F(Recovery, QuestionsBackOffAndSilenceIsNotLoss) {
  feed(event::Disconnected{"the master restarted"});
  subscribe();
  const Time start = now_;
  for (const Duration due : {2s, 6s, 10s, 14s, 30s, 62s, 122s, 182s}) {
    time_to_next<call::Reconcile>();
    EXPECT_EQ(now_ - start, due) << "the one at 10 s is the implicit one, which does not wait for ever";
  }
  pass(3h);
  EXPECT_EQ(core_->pool("p").workers, (StateCounts{0, 0, 1}));
}

TEST_F(Recovery, OnlyUpdatesWithAUuidAreAcknowledged) {
  infer(id_, TaskState::kRunning);
  EXPECT_THAT(take<call::Acknowledge>(), IsEmpty());
  core_->handle(event::Update{id_, TaskState::kFailed, "a", "uuid"});
  const Output output = core_->settle();
  EXPECT_EQ(std::get<call::Acknowledge>(output.calls.at(0)).uuid, "uuid");
  EXPECT_EQ(output.changes.workers.at(0).state, kFailed);
}

TEST_F(Recovery, ALaunchThatWasStoredButNeverSentIsReplacedUnderANewId) {
  const std::string unsent = launch_another();
  restart();
  subscribe();
  EXPECT_THAT(launch_on("a"), IsEmpty());
  infer(unsent, TaskState::kGone);
  EXPECT_THAT(launch_on("a"), ElementsAre(testing::Ne(unsent)));
}

TEST_F(Recovery, ASilentLaunchIsAskedAboutAndOneStuckInStagingIsGivenUp) {
  const std::string silent = launch_another();
  pass(30s);
  EXPECT_THAT(take_questions(), Contains(silent));
  infer(silent, TaskState::kStaging);
  EXPECT_EQ(worker(silent).state, kLaunching);
  pass(settings_.launch_timeout);
  infer(silent, TaskState::kStaging);
  EXPECT_EQ(worker(silent).state, kFailed);
  EXPECT_THAT(take_killed(), ElementsAre(silent));
}

TEST_F(Recovery, ALaunchThatLostARaceWithARescindIsNobodysFailure) {
  PoolSpec once = spec("once");
  once.restart = Restart::kNever;
  create(once);
  show_capacity({{"a", kLarge}, {"b", kLarge}});
  for (int race = 0; race < 5; ++race)
    infer(launch_on("a").at(0), TaskState::kDropped, "REASON_INVALID_OFFERS");
  EXPECT_EQ(pool("once").failures, 0);
  EXPECT_THAT(row("a").avoided, IsEmpty());
  EXPECT_THAT(workers("once", kPending), SizeIs(1));
}

TEST_F(Recovery, TheRefusalOfARepeatedAcceptDoesNotEndTheLiveTask) {
  infer(id_, TaskState::kError, "REASON_TASK_INVALID");
  EXPECT_EQ(worker(id_).state, kRunning);
  EXPECT_THAT(take_questions(), ElementsAre(id_));
  infer(id_, TaskState::kDropped);
  EXPECT_EQ(worker(id_).state, kLost) << "but the answer to the question counts";
  EXPECT_THAT(take_questions(), IsEmpty());
}

TEST_F(Recovery, TheAgentsExitMessageReplacesTheReconciledOne) {
  feed(event::Update{id_, TaskState::kFailed, "a", "", "Reconciliation: Latest task state"});
  report(id_, TaskState::kFailed, "Command exited with status 3");
  EXPECT_EQ(worker(id_).message, "Command exited with status 3");
  EXPECT_EQ(pool("p").last_failure, "Command exited with status 3");
  EXPECT_EQ(pool("p").failures, 1);
}

TEST_F(Recovery, AKillRepeatsUntilItHasWorkedAlsoAcrossARestart) {
  core_->delete_pool("p", "");
  EXPECT_THAT(take_killed(), ElementsAre(id_));
  for (const Duration pause : {5s, 10s, 20s, 40s, 60s, 60s}) EXPECT_EQ(time_to_next<call::Kill>(), pause);
  restart();
  subscribe();
  EXPECT_THAT(take_killed(), ElementsAre(id_));
  report(id_, TaskState::kKilled);
  EXPECT_EQ(time_to_next<call::Kill>(5min), 5min);
}

TEST_F(Recovery, ACallIsRepeatedOnlyAfterItWasSent) {
  sends_at_once_ = false;
  feed(event::AgentFailure{core_->worker(id_).record.agent->id});
  const std::vector<TaskRef> tasks = take<call::Reconcile>().back().tasks;
  EXPECT_EQ(time_to_next<call::Reconcile>(1min), 1min);
  feed(event::Sent{.asked_about = tasks});
  EXPECT_EQ(time_to_next<call::Reconcile>(), 2s);

  core_->stop_worker(id_, "");
  EXPECT_THAT(take_killed(), ElementsAre(id_));
  EXPECT_EQ(time_to_next<call::Kill>(2min), 2min);
  feed(event::Sent{.killed = tasks});
  EXPECT_EQ(time_to_next<call::Kill>(), 5s);
}

TEST_F(Recovery, ATaskWhoseKillWasForgottenIsKilledWhenItReturns) {
  infer(id_, TaskState::kUnreachable);
  core_->stop_worker(id_, "");
  infer(id_, TaskState::kUnknown);
  EXPECT_EQ(worker(id_).state, kStopped);
  pass(48h);
  restart();
  subscribe();
  infer(id_, TaskState::kRunning, "REASON_AGENT_REREGISTERED");
  EXPECT_THAT(take_killed(), ElementsAre(id_));
  EXPECT_THAT(core_->orphans({}).items, IsEmpty());
}

TEST_F(Recovery, AnUnreachableWorkerThatReturnsInTimeIsKept) {
  infer(id_, TaskState::kUnreachable);
  pass(5min - 1s);
  infer(id_, TaskState::kRunning, "REASON_AGENT_REREGISTERED");
  pass(1min);
  EXPECT_EQ(core_->pool("p").workers, (StateCounts{0, 0, 1}));
}

TEST_F(Recovery, AnUnreachableWorkerIsReplacedAfterItsGraceAndKilledIfItReturns) {
  settings_.reconcile_interval = 1h;
  infer(id_, TaskState::kUnreachable);
  EXPECT_EQ(pass_until([&] { return worker(id_).state == kLost; }), 5min);
  const Ids replacement = run_on("b");
  infer(id_, TaskState::kRunning, "REASON_AGENT_REREGISTERED");
  EXPECT_THAT(take_killed(), ElementsAre(id_));
  EXPECT_EQ(workers("p", kRunning), replacement);
}

TEST_F(Recovery, AGraceThatRanOutWhileTheGatewayWasAwayWaitsForTheMastersWord) {
  infer(id_, TaskState::kUnreachable);
  now_ += 1h;
  restart();
  pass(1s);
  subscribe();
  pass(1s);
  infer(id_, TaskState::kRunning);
  EXPECT_EQ(worker(id_).state, kRunning);
}

TEST_F(Recovery, AFailedAgentsWorkersAreAskedAbout) {
  feed(event::AgentFailure{"a"});
  EXPECT_THAT(take_questions(), ElementsAre(id_));
  EXPECT_FALSE(row("a").confirmed);
}

TEST_F(Recovery, AnOrphanIsListedUntilItIsAdoptedKilledOrEnds) {
  for (const char* stranger : {"adopted", "killed", "ends"}) infer(stranger, TaskState::kRunning);
  pass(1min);
  EXPECT_THAT(take_killed(), IsEmpty());
  ASSERT_THAT(core_->orphans({}).items, SizeIs(3));
  EXPECT_EQ(core_->orphans({}).items[0].hostname, "a.example");
  EXPECT_THAT(refusal_of([&] { core_->add_worker("p", "ends", ""); }), HasSubstr("orphan"));

  core_->scale_pool("p", 2, "");
  core_->adopt_orphan("adopted", "p", "");
  EXPECT_EQ(core_->pool("p").workers, (StateCounts{0, 0, 2})) << "it takes the pending worker's place";
  core_->kill_orphan("killed", "");
  EXPECT_THAT(take_killed(), ElementsAre("killed"));
  infer("ends", TaskState::kFinished);
  EXPECT_THAT(core_->orphans({}).items, IsEmpty());
}

TEST_F(Recovery, AWorkerThatARestoredBackupHasAsPendingIsNotLaunchedAgain) {
  for (const TaskState state : {TaskState::kRunning, TaskState::kFinished}) {
    core_->scale_pool("p", pool("p").count + 1, "");
    const std::string pending = workers("p", kPending).at(0);
    infer(pending, state);
    EXPECT_EQ(take_killed().size(), state == TaskState::kRunning ? 1U : 0U);
    EXPECT_THAT(launch_on("a"), ElementsAre(testing::Ne(pending)));
  }
}

TEST_F(Recovery, AnEmptyDatabaseAsksForANewFrameworkId) {
  store_ = {};
  restart();
  settle();
  EXPECT_THAT(subscriptions_, ElementsAre(""));
}

TEST_F(Recovery, ARemovedFrameworkRegistersAnewOnlyWhenAsked) {
  EXPECT_THAT(refusal_of([&] { core_->register_again(""); }), HasSubstr("reconnects by itself"));
  subscriptions_.clear();
  feed(event::Error{"Framework has been removed"});
  feed(event::Disconnected{"the master closed the stream"});
  pass(10min);
  EXPECT_THAT(subscriptions_, IsEmpty());
  EXPECT_EQ(worker(id_).state, kLost);
  EXPECT_THAT(why("p").message, HasSubstr("POST /v1/framework/register"));
  core_->register_again("");
  subscribe("F2");
  EXPECT_THAT(subscriptions_, ElementsAre(""));
  EXPECT_EQ(store_.framework.id, "F2");
  EXPECT_THAT(launch_on("a"), SizeIs(1));
}

TEST_F(Recovery, ASupersededGatewayDoesNotFight) {
  restart();
  feed(event::Error{"Framework failed over"});
  feed(event::Disconnected{"the master closed the stream"});
  pass(10min);
  EXPECT_EQ(core_->status().link.state, LinkState::kSuperseded);
  EXPECT_THAT(subscriptions_, IsEmpty());
  EXPECT_THAT(calls_, IsEmpty());
  EXPECT_EQ(worker(id_).state, kRunning);
  core_->register_again("");
  settle();
  EXPECT_THAT(subscriptions_, ElementsAre("F1"));
}

TEST_F(Recovery, ATeardownNeedsTheIdAndSurvivesACrash) {
  EXPECT_THAT(refusal_of([&] { core_->tear_down("F9", ""); }), HasSubstr("confirm"));
  core_->tear_down("F1", "");
  settle();
  restart();
  subscribe();
  EXPECT_THAT(take<call::Teardown>(), SizeIs(1));
  feed(event::Error{"Framework has been removed"});
  EXPECT_EQ(worker(id_).state, kStopped);
  EXPECT_THAT(store_.pools, IsEmpty());
}

}  // namespace
}  // namespace offergate
