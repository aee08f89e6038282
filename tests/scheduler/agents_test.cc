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

class TakenPorts : public Scenario {
 protected:
  using Ports = std::vector<int>;

  static PoolSpec with_ports(const std::string& id, size_t count) {
    PoolSpec made = spec(id);
    made.ports.resize(count);
    return made;
  }
  // Launches the one waiting worker, and gives its ports.
  Ports launch(const std::string& agent, const std::string& range) {
    last_ = launch_on(agent, "cpus:1;mem:1024;ports:[" + range + "]").at(0);
    Ports ports;
    for (const auto& [name, port] : worker(last_).ports) ports.push_back(port);
    return ports;
  }
  void fail_last() {
    report(last_, TaskState::kFailed);
    pass(pool(worker(last_).pool).backoff_until - now_);
  }

  std::string last_;
};

TEST_F(TakenPorts, AYoungFailureSendsAnyPoolToOtherPortsOfThatAgentForATime) {
  PoolSpec once = with_ports("once", 2);
  once.restart = Restart::kNever;
  create(once);
  EXPECT_THAT(launch("a", "100-109"), ElementsAre(100, 101));
  fail_last();
  create(with_ports("next", 1));
  EXPECT_THAT(launch("a", "100-109"), ElementsAre(102));
  create(with_ports("elsewhere", 1));
  EXPECT_THAT(launch("b", "100-109"), ElementsAre(100));
  pass(settings_.avoid_for);
  create(with_ports("later", 1));
  EXPECT_THAT(launch("a", "100-101,103-109"), ElementsAre(100));
}

TEST_F(TakenPorts, WithTooFewOthersTheSuspectsTakeTurns) {
  create(with_ports("p", 2));
  for (const Ports& expected : {Ports{100, 101}, Ports{102, 100}, Ports{101, 102}}) {
    EXPECT_EQ(launch("a", "100-102"), expected);
    fail_last();
  }
}

TEST_F(TakenPorts, AWorkerThatHasProvenItselfLeavesNoSuspects) {
  create(with_ports("p", 1));
  launch("a", "100-109");
  report(last_, TaskState::kRunning);
  pass(settings_.stable_after + 1s);
  fail_last();
  EXPECT_THAT(launch("a", "100-109"), ElementsAre(100));
}

TEST_F(TakenPorts, OnlySoManyAreRemembered) {
  create(with_ports("p", 50));
  for (int failure = 0; failure < 6; ++failure) {
    launch("a", "1000-1999");
    fail_last();
  }
  EXPECT_THAT(row("a").suspect_ports, SizeIs(256));
  EXPECT_EQ(row("a").suspect_ports.back(), 1299);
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
