#include "scenario.h"

namespace offergate {
namespace {

using Order = Scenario;
using Gangs = Scenario;
using Reasons = Scenario;

class Patience : public Scenario {
 protected:
  // One GPU would break the whole agent, and another agent has exactly one free.
  Patience() {
    show_capacity({{"whole", kFourGpus}, {"used", kFourGpus, kOneGpu}});
    create(spec("p", 1, 1));
  }
};

TEST_F(Patience, ACostlyPlacementWaitsForTheBetterAgent) {
  EXPECT_THAT(launch_on("whole", kFourGpus), IsEmpty());
  EXPECT_EQ(why("p").reason, "patience");
  pass(2s);
  EXPECT_EQ(worker(launch_on("used", kOneGpu).at(0)).agent->id, "used");
  EXPECT_EQ(fate("whole"), "no_work");
}

TEST_F(Patience, EndsInTimeAndUsesTheKeptOffer) {
  offer("whole", kFourGpus);
  EXPECT_EQ(time_to_next<call::Accept>(), settings_.patience);
  EXPECT_THAT(take<call::Decline>(), IsEmpty());
}

TEST_F(Patience, IsNotSpentWhenNothingBetterIsFree) {
  show_capacity({{"whole", kFourGpus}, {"used", kFourGpus, kSmall}});
  EXPECT_THAT(launch_on("whole", kFourGpus), SizeIs(1));
}

TEST_F(Patience, NeverKeepsAnOfferPastTheHold) {
  settings_.patience = 1min;
  offer("whole", kFourGpus);
  pass(settings_.hold - 100ms);
  EXPECT_EQ(fate("whole"), "held");
  pass(100ms);
  EXPECT_EQ(fate("whole"), "held_too_long");
  EXPECT_GE(take<call::Decline>().at(0).refuse, 1s) << "another framework needs an allocation round";
}

TEST_F(Order, ACostlyPlacementWaitsForTheFirstViewOfTheCluster) {
  create(spec("p"));
  EXPECT_THAT(launch_on("gpu", kFourGpus), IsEmpty());
  show_capacity({{"gpu", kFourGpus}, {"cpu", kLarge}});
  EXPECT_EQ(worker(launch_on("cpu").at(0)).agent->id, "cpu");
}

TEST_F(Order, ButNotForLongAndAGoodFitNotAtAll) {
  create(spec("good", 1, 4));
  EXPECT_THAT(launch_on("a", "cpus:1;mem:1024;gpus:4"), SizeIs(1));
  create(spec("costly"));
  offer("b", kFourGpus);
  EXPECT_EQ(time_to_next<call::Accept>(), 2s);
}

TEST_F(Order, IsPriorityThenAgeAndWhatCannotFitBlocksNothing) {
  PoolSpec impossible = spec("impossible", 1, 8);
  impossible.priority = 9;
  PoolSpec urgent = spec("urgent");
  urgent.priority = 1;
  for (const PoolSpec& each : {impossible, spec("old"), spec("new"), urgent}) create(each);
  for (const char* expected : {"urgent", "old", "new"})
    EXPECT_EQ(worker(launch_on("a", kSmall).at(0)).pool, expected);
}

TEST_F(Order, AStarvingWorkerEarmarksTheAgentNearestToHavingRoom) {
  show_capacity({{"far", kFourGpus, kSmall}, {"near", kFourGpus, kOneGpu}, {"little", kOneGpu, kSmall}});
  create(spec("impossible", 1, 8));
  create(spec("big", 1, 4));
  const Duration waited = pass_until([&] { return !reserved(Purpose::kStarvation).empty(); });
  EXPECT_GE(waited, settings_.starvation_after);
  EXPECT_LE(waited, settings_.starvation_after + 5s);
  EXPECT_THAT(reserved(Purpose::kStarvation), ElementsAre("big@near"));

  create(spec("later", 1, 1));
  EXPECT_THAT(launch_on("near", kOneGpu), IsEmpty());
  EXPECT_EQ(fate("near"), "ruled_out");
  PoolSpec urgent = spec("urgent", 1, 1);
  urgent.priority = 1;
  create(urgent);
  EXPECT_EQ(worker(launch_on("near", kOneGpu).at(0)).pool, "urgent");

  EXPECT_EQ(worker(launch_on("near", kFourGpus).at(0)).pool, "big");
  pass(100ms);
  EXPECT_THAT(reserved(Purpose::kStarvation), IsEmpty());
}

TEST_F(Order, WithoutCapacityAnAgentThatIsTooSmallIsNotEarmarked) {
  create(spec("fills", 1, 4));
  ASSERT_THAT(run_on("a", kFourGpus), SizeIs(1));
  create(spec("big", 1, 8));
  pass(settings_.starvation_after + 10s);
  EXPECT_THAT(reserved(Purpose::kStarvation), IsEmpty());
}

TEST_F(Order, AGangThatIsLargerThanTheClusterEarmarksNothing) {
  show_capacity({{"a", kLarge}});
  create(gang("g", 17));
  pass(settings_.starvation_after + 10s);
  EXPECT_THAT(reserved(Purpose::kStarvation), IsEmpty());
}

TEST_F(Gangs, GatherAndThenStartTogether) {
  create(gang("g", 3));
  offer("a", kSmall);
  pass(20s);
  EXPECT_THAT(launch_on("b", kSmall), IsEmpty());
  EXPECT_THAT(take<call::Decline>(), IsEmpty());
  EXPECT_THAT(launch_on("c", kSmall), SizeIs(3));
  EXPECT_LE(time_to_next<call::Suppress>(), 3s);
}

TEST_F(Gangs, HoldOffersForAFifthOfTheTimeAtMost) {
  for (const char* id : {"g1", "g2", "g3"}) create(gang(id, 2));
  Duration held{};
  Duration spell{};
  std::set<std::string> gatherers;
  offer("a", kSmall);
  for (Duration elapsed = 1s; elapsed <= 25min; elapsed += 1s) {
    if (!row("a").held) offer("a", kSmall);
    spell = row("a").held ? spell + 1s : 0s;
    if (spell > 0s) held += 1s;
    ASSERT_LE(spell, settings_.gang_hold);
    ASSERT_LE(held, elapsed / 5 + settings_.gang_hold);
    for (const PoolView& view : core_->pools({}).items) {
      if (find_reservation(core_->cluster().reservations, Purpose::kGang, view.record.spec->id) != nullptr)
        gatherers.insert(view.record.spec->id);
    }
    pass(1s);
  }
  EXPECT_THAT(gatherers, SizeIs(3)) << "a gang that cannot fit must not take every turn";
}

TEST_F(Gangs, OneThatNotEvenTheEmptyClusterWouldHoldGathersNothing) {
  create(gang("g", 3));
  offer("a", kSmall);
  show_capacity({{"a", kSmall}, {"b", kSmall}});
  EXPECT_EQ(time_to_next<call::Decline>(), 100ms) << "it began before the capacity was known";
  create(gang("second", 3));
  pass(1s);
  offer("a", kSmall);
  EXPECT_EQ(fate("a"), "ruled_out");
  core_->scale_pool("g", 2, "");
  offer("a", kSmall);
  EXPECT_THAT(launch_on("b", kSmall), SizeIs(2));
}

TEST_F(Gangs, PauseLongerAfterEachFailure) {
  create(gang("g", 2));
  const auto gathers_again = [&] {
    offer("a", kSmall);
    return find_reservation(core_->cluster().reservations, Purpose::kGang, "g") != nullptr;
  };
  ASSERT_TRUE(gathers_again());
  for (const Duration pause : {2min, 4min}) {
    EXPECT_EQ(time_to_next<call::Decline>(), settings_.gang_hold);
    EXPECT_EQ(fate("a"), "held_too_long");
    EXPECT_EQ(pass_until(gathers_again), pause + 5s);
  }
}

TEST_F(Gangs, APausedOneAsksOnceWhenItsRoomAppears) {
  create(gang("g", 2));
  offer("a", kSmall);
  pass(settings_.gang_hold + 10s);
  offer("a", kSmall);
  take<call::Revive>();
  for (int refresh = 0; refresh < 3; ++refresh) {
    show_capacity({{"a", kSmall}, {"b", kSmall}});
    pass(5s);
    offer("a", kSmall);
  }
  EXPECT_THAT(take<call::Revive>(), SizeIs(1));
  EXPECT_EQ(why("g").reason, "gang");
  offer_together({"a", "b"}, kSmall);
  EXPECT_THAT(take_launched(), SizeIs(2));
}

TEST_F(Gangs, ARefusedPartStopsTheRestAndTheWholeGangWaitsAgain) {
  PoolSpec once = gang("g", 3);
  once.restart = Restart::kNever;
  create(once);
  const Ids launched = launch_on("a");
  report(launched.at(0), TaskState::kRunning);
  infer(launched.at(2), TaskState::kError, "REASON_TASK_UNAUTHORIZED");
  EXPECT_THAT(take_killed(), UnorderedElementsAreArray({launched[0], launched[1]}));
  EXPECT_THAT(workers("g", kPending), SizeIs(3));
}

TEST_F(Reasons, NoOffersNamesQuota) {
  create(spec("p"));
  EXPECT_EQ(why("p").reason, "no_offers");
  show_capacity({{"a", kLarge}});
  EXPECT_EQ(why("p").message, "the master has been asked for an offer");
  pass(5s);
  EXPECT_THAT(why("p").message, testing::AllOf(HasSubstr("1 of the agents have room"), HasSubstr("quota")));
}

TEST_F(Reasons, AShortageHasNumbersAndTheNearestMiss) {
  show_capacity({{"a", kFourGpus, kOneGpu}, {"b", kFourGpus, kSmall}});
  create(spec("p", 1, 2));
  EXPECT_EQ(why("p").reason, "gpus");
  EXPECT_EQ(why("p").agents, 2);
  EXPECT_EQ(why("p").message, "needs 2 GPUs; the most free on one agent is 1 (a.example)");
}

TEST_F(Reasons, LargerThanAnyAgent) {
  show_capacity({{"a", kFourGpus, kOneGpu}});
  create(spec("p", 1, 8));
  EXPECT_EQ(why("p").reason, "too_large");
  EXPECT_THAT(why("p").message, HasSubstr("the most on one agent is 4 in all"));
}

TEST_F(Reasons, TellWhatIsFreeOnALargeAgentFromWhatASmallOneHas) {
  create(spec("p", 1, 3));
  show_capacity({{"small", "cpus:8;mem:8192;gpus:2"}, {"large", kFourGpus, "cpus:8;mem:8192"}});
  EXPECT_EQ(why("p").message,
            "needs 3 GPUs; the most free on an agent that is large enough is 0 (large.example)");
}

TEST_F(Reasons, AFullAgentThatIsDrainedIsNotTheOneToActOn) {
  create(spec("p", 1, 1));
  show_capacity({{"a", kFourGpus, "cpus:8;mem:8192"}, {"b", kFourGpus, "cpus:8;mem:8192"}});
  core_->set_drain("a", true, "");
  EXPECT_EQ(why("p").reason, "gpus");
  EXPECT_EQ(reasons("p").back().reason, "cordoned");
}

TEST_F(Reasons, AConstraint) {
  show_capacity({{"a", kLarge}});
  PoolSpec picky = spec("p");
  picky.placement.constraints = {{"rack", "IS", "r1"}};
  create(picky);
  EXPECT_EQ(why("p").reason, "constraint");
}

TEST_F(Reasons, Disconnected) {
  create(spec("p"));
  feed(event::Disconnected{"connection refused"});
  EXPECT_EQ(why("p").reason, "disconnected");
  EXPECT_EQ(why("p").message, "connection refused");
}

TEST_F(Reasons, BackOffWithTheLastFailure) {
  create(spec("p"));
  report(run_on("a").at(0), TaskState::kFailed, "Command exited with status 3");
  EXPECT_EQ(why("p").reason, "backoff");
  EXPECT_THAT(why("p").message, HasSubstr("status 3"));
}

TEST_F(Reasons, ARoleThatTheOperatorRemoved) {
  create(spec("p"));
  settings_.admission.roles = {"batch"};
  restart();
  subscribe();
  EXPECT_EQ(why("p").reason, "role");
  EXPECT_THAT(take<call::Revive>(), IsEmpty());
}

TEST_F(Reasons, PendingTimeoutEndsTheWaitWithItsReason) {
  show_capacity({{"a", kFourGpus}});
  PoolSpec hasty = spec("p", 2, 8);
  hasty.pending_timeout = 1min;
  create(hasty);
  EXPECT_EQ(pass_until([&] { return workers("p", kPending).empty(); }), 1min);
  ASSERT_THAT(workers("p", kFailed), SizeIs(2));
  EXPECT_THAT(worker(workers("p", kFailed)[0]).message, HasSubstr("needs 8 GPUs"));
}

TEST_F(Reasons, PendingTimeoutDoesNotFireBeforeARestartedGatewayHasSeenOffers) {
  PoolSpec hasty = spec("p");
  hasty.pending_timeout = 1min;
  create(hasty);
  now_ += 1h;
  restart();
  pass(1s);
  subscribe();
  EXPECT_THAT(launch_on("a"), SizeIs(1));
}

}  // namespace
}  // namespace offergate
