#include "scenario.h"

namespace offergate {
namespace {

class Avoiding : public Scenario {
 protected:
  Avoiding() { create(spec("p")); }

  void fail_three_times_on(const std::string& agent) {
    for (int failure = 0; failure < 3; ++failure) {
      report(launch_on(agent).at(0), TaskState::kFailed);
      pass(pool("p").backoff_until - now_);
    }
  }
};

TEST_F(Avoiding, AnAgentOnWhichAPoolKeepsFailingIsAvoidedByThatPoolForATime) {
  show_capacity({{"bad", kLarge}, {"good", kLarge}});
  fail_three_times_on("bad");
  const Avoidance avoidance = row("bad").avoided.at(0);
  EXPECT_EQ(avoidance.pool, "p");
  create(spec("other"));
  EXPECT_THAT(launch_on("bad"), ElementsAre(testing::StartsWith("other-")));
  pass(avoidance.until - now_ - 100ms);
  EXPECT_THAT(launch_on("bad"), IsEmpty());
  EXPECT_EQ(time_to_next<call::Revive>(), 100ms);
  EXPECT_THAT(launch_on("bad"), SizeIs(1));
}

TEST_F(Avoiding, CanBeCleared) {
  show_capacity({{"bad", kLarge}, {"good", kLarge}});
  fail_three_times_on("bad");
  EXPECT_EQ(core_->clear_avoidance("bad.example", ""), "bad.example");
  EXPECT_THAT(row("bad").avoided, IsEmpty());
  EXPECT_THAT(launch_on("bad"), SizeIs(1));
}

TEST_F(Avoiding, TheLastAgentThatCouldServeIsNeverAvoided) {
  show_capacity({{"a", kLarge}, {"b", kLarge}, {"tiny", "cpus:0.1;mem:32"}});
  fail_three_times_on("a");
  fail_three_times_on("b");
  EXPECT_THAT(launch_on("a"), IsEmpty());
  EXPECT_THAT(launch_on("b"), SizeIs(1));
}

class Maintenance : public Scenario {
 protected:
  std::string run_one(const PoolSpec& made = spec("p")) {
    create(made);
    return run_on("a").at(0);
  }
  void announce(Duration ahead) {
    feed(event::InverseOffers{{{"I1", "a", Window{now_ + ahead, now_ + ahead + 1h}}}});
    pass(100ms);
  }
};

TEST_F(Maintenance, NothingLaunchesInOrShortlyBeforeAWindow) {
  create(spec("p", 9));
  const auto launches = [&](Duration start, Duration end) {
    offer("a", kSmall, "*", Window{now_ + start, now_ + end});
    return !take_launched().empty();
  };
  EXPECT_TRUE(launches(settings_.maintenance_lead + 1s, 1h));
  EXPECT_FALSE(launches(settings_.maintenance_lead, 1h));
  EXPECT_FALSE(launches(-1min, 1min));
  EXPECT_EQ(why("p").reason, "maintenance");
  EXPECT_TRUE(launches(-2min, -1min));
}

TEST_F(Maintenance, AHeldOfferKeepsItsWindow) {
  settings_.idle_hold = 1h;
  offer("a", kLarge, "*", Window{now_ + 10min});
  pass(5min);
  create(spec("p"));
  EXPECT_THAT(take_launched(), IsEmpty());
}

TEST_F(Maintenance, AWorkerIsListedAtOnceAndMovedWhenTheWindowNears) {
  const std::string id = run_one();
  announce(settings_.maintenance_lead + 1min);
  EXPECT_THAT(take<call::AcceptInverseOffers>().at(0).offer_ids, ElementsAre("I1"));
  EXPECT_TRUE(core_->worker(id).maintenance);
  EXPECT_FALSE(core_->worker(id).draining);
  EXPECT_EQ(pass_until([&] { return worker(id).moving; }), 1min - 100ms);

  const std::string replacement = launch_on("b").at(0);
  pass(10s);
  EXPECT_THAT(take_killed(), IsEmpty()) << "the replacement comes first";
  report(replacement, TaskState::kRunning);
  pass(100ms);
  EXPECT_THAT(take_killed(), ElementsAre(id));
  EXPECT_EQ(pool("p").count, 1);
}

TEST_F(Maintenance, AWindowThatIsCalledOffCancelsTheMove) {
  const std::string id = run_one();
  announce(10min);
  offer("a", "cpus:0.1");
  pass(100ms);
  EXPECT_FALSE(worker(id).moving);
  EXPECT_EQ(core_->pool("p").workers, (StateCounts{0, 0, 1}));
}

TEST_F(Maintenance, OnlyAConnectedMastersSilenceCallsAWindowOff) {
  const std::string id = run_one();
  announce(14min);
  restart();
  pass(10min);
  subscribe();
  EXPECT_EQ(pass_until([&] { return !worker(id).moving; }), 3min + 100ms);
}

TEST_F(Maintenance, AReplacementWithoutRoomDoesNotTimeOutTheWorkerThatServes) {
  PoolSpec hasty = spec("p");
  hasty.pending_timeout = 1min;
  const std::string id = run_one(hasty);
  announce(10min);
  pass(2min);
  EXPECT_EQ(core_->pool("p").workers, (StateCounts{1, 0, 1}));
  report(id, TaskState::kKilled);
  EXPECT_THAT(workers("p", kPending), SizeIs(1)) << "the drain adds no second replacement";
}

TEST_F(Maintenance, WorkThatFinishesWhileMovingIsNotRunAgain) {
  PoolSpec job = spec("p");
  job.restart = Restart::kOnFailure;
  const std::string id = run_one(job);
  announce(10min);
  report(id, TaskState::kFinished);
  EXPECT_EQ(core_->pool("p").workers, StateCounts{});
}

TEST_F(Maintenance, WorkThatMustNotRunTwiceIsNotMoved) {
  PoolSpec once = spec("p");
  once.restart = Restart::kNever;
  const std::string id = run_one(once);
  announce(10min);
  EXPECT_TRUE(core_->worker(id).draining);
  EXPECT_THAT(workers("p", kPending), IsEmpty());
}

}  // namespace
}  // namespace offergate
