#include "base/expect_refusal.h"
#include "scenario.h"

namespace offergate {
namespace {

class Draining : public Scenario {
 protected:
  void drain(const std::string& agent, bool drained = true) {
    core_->set_drain(agent, drained, "ops");
    pass(200ms);
  }
  std::vector<Departure> departures(const std::string& agent) const {
    std::vector<Departure> all;
    for (const HostView::Resident& resident : core_->host(agent).workers) all.push_back(resident.departure);
    return all;
  }
};

TEST_F(Draining, AWorkerRunsUntilItsReplacementDoesElsewhere) {
  create(spec("p"));
  const std::string old = run_on("a").at(0);
  drain("a");
  EXPECT_TRUE(core_->worker(old).draining);
  EXPECT_THAT(launch_on("a"), IsEmpty());
  pass(1h);
  EXPECT_EQ(worker(old).state, kRunning);
  EXPECT_THAT(run_on("b"), SizeIs(1));
  pass(200ms);
  EXPECT_THAT(take_killed(), ElementsAre(old));
  EXPECT_THAT(departures("a.example"), ElementsAre(Departure::kStopping));
  report(old, TaskState::kKilled);
  EXPECT_EQ(worker(old).reason, EndReason::kMoved);
  EXPECT_EQ(worker(old).message, "moved off its drained agent");
  EXPECT_EQ(core_->drains(), (std::map<std::string, int>{{"a.example", 0}}));
  EXPECT_EQ(pool("p").count, 1);
}

TEST_F(Draining, WhatMustNotRunTwiceOrHasAnOwnerStays) {
  PoolSpec once = spec("once");
  once.restart = Restart::kNever;
  PoolSpec owned = spec("owned");
  owned.owner_managed = true;
  create(once);
  create(owned);
  run_on("a");
  drain("a");
  EXPECT_THAT(run_on("b"), IsEmpty());
  EXPECT_THAT(take_killed(), IsEmpty());
  EXPECT_THAT(departures("a"), ElementsAre(Departure::kRunsOnce, Departure::kByOwner));
}

TEST_F(Draining, ItOutlastsARestartInWhichTheFullAgentMakesNoOffer) {
  create(spec("p"));
  const std::string old = run_on("a", kSmall).at(0);
  restart();
  subscribe();
  report(old, TaskState::kRunning);
  drain("a.example");
  restart();
  subscribe();
  report(old, TaskState::kRunning);
  EXPECT_TRUE(core_->host("a").drained_since.has_value());
  drain("a", false);
  EXPECT_FALSE(worker(old).moving);
  EXPECT_THAT(workers("p", kPending), IsEmpty());
  EXPECT_REFUSAL("there is no agent 'b'", core_->set_drain("b", true, ""));
}

TEST_F(Draining, OneThatEndsWhileTheMasterIsAwayLeavesNoTrace) {
  create(spec("p"));
  const std::string old = run_on("a").at(0);
  drain("a");
  feed(event::Disconnected{"gone"});
  drain("a", false);
  restart();
  EXPECT_FALSE(core_->worker(old).draining);
  EXPECT_THAT(workers("p", kPending), IsEmpty());
}

TEST_F(Draining, ItsEndLeavesACordonButLiftingTheCordonEndsBoth) {
  offer("a", kSmall);
  core_->set_cordon("a", true, "");
  EXPECT_TRUE(core_->set_drain("a", true, ""));
  EXPECT_FALSE(core_->set_drain("a", true, ""));
  drain("a", false);
  EXPECT_TRUE(row("a").cordoned);
  drain("a");
  core_->set_cordon("a", false, "");
  EXPECT_FALSE(row("a").cordoned);
  EXPECT_THAT(core_->drains(), IsEmpty());
}

using Rebooting = Scenario;

TEST_F(Rebooting, AnAgentThatKeepsItsIdLosesItsWorkersWithoutBlame) {
  create(spec("p"));
  const std::string old = run_on("a").at(0);
  feed(event::Update{.task_id = old,
                     .state = TaskState::kFailed,
                     .message = "Abnormal executor termination: unknown container",
                     .reason = "REASON_EXECUTOR_TERMINATED"});
  EXPECT_EQ(std::pair(worker(old).state, worker(old).reason), std::pair(kLost, EndReason::kAgentLost));
  EXPECT_EQ(pool("p").failures, 0);
}

using RestartingOne = Scenario;

TEST_F(RestartingOne, ReplacesItOnceWithoutAFailureInEveryKindOfPool) {
  for (const std::string id : {"always", "never", "owned"}) {
    PoolSpec given = spec(id);
    given.restart = id == "never" ? Restart::kNever : Restart::kAlways;
    given.owner_managed = id == "owned";
    create(given);
    const std::string old = run_on(id).at(0);
    const std::string next = core_->restart_worker(old, "ops").value_or("");
    EXPECT_EQ(core_->restart_worker(old, "ops"), std::nullopt);
    EXPECT_REFUSAL("is pending, so there is nothing to restart", core_->restart_worker(next, ""));
    report(old, TaskState::kKilled);
    EXPECT_THAT(run_on(id), ElementsAre(next));
    EXPECT_EQ(worker(old).reason, EndReason::kRestarted);
    EXPECT_EQ(std::tuple(pool(id).count, pool(id).done, pool(id).failures), std::tuple(1, 0, 0));
  }
}

TEST_F(RestartingOne, TakesAGangThatRestartsTogetherAlong) {
  PoolSpec together = gang("g", 2);
  together.placement.restart_together = true;
  create(together);
  const Ids old = run_on("a");
  core_->restart_worker(old.at(1), "");
  settle();
  EXPECT_THAT(take_killed(), UnorderedElementsAreArray(old));
  EXPECT_THAT(workers("g", kPending), SizeIs(2));
}

}  // namespace
}  // namespace offergate
