#include "scenario.h"

namespace offergate {
namespace {

using Offers = Scenario;
using OfferView = Scenario;

// After this long without a new request, declines are long ones.
constexpr Duration kBurstOver = 3s;

TEST_F(Offers, AnIdleGatewayAsksForNothing) {
  pass(4min);
  EXPECT_THAT(calls_, IsEmpty());
}

TEST_F(Offers, WorkersShareOneAcceptOfAllTheAgentsOffers) {
  create(gang("p", 2));
  const std::string first = offer("a", "cpus:1;mem:1536");
  const std::string rest = offer("a", "cpus:1;mem:512");
  const auto accepts = take<call::Accept>();
  ASSERT_THAT(accepts, SizeIs(1));
  EXPECT_THAT(accepts[0].offer_ids, ElementsAre(first, rest));
  EXPECT_THAT(accepts[0].tasks, SizeIs(2));
  EXPECT_EQ(fate("a"), "accepted");
}

TEST_F(Offers, AUselessOneIsDeclinedAtOnceForATimeThatFitsTheReason) {
  PoolSpec picky = spec("p");
  picky.placement.constraints = {{"@hostname", "UNLIKE", "other.*"}};
  create(picky);
  show_capacity({{"closed", kLarge}});
  core_->set_cordon("closed", true, "");
  pass(kBurstOver);
  const auto expect_decline = [&](const std::string& agent, const char* reason, Duration refuse) {
    const auto declines = take<call::Decline>();
    ASSERT_THAT(declines, SizeIs(1)) << reason;
    EXPECT_EQ(declines[0].refuse, refuse) << reason;
    EXPECT_EQ(fate(agent), reason);
    EXPECT_EQ(core_->status().counters.declines[reason], 1U);
  };
  offer("tiny", "cpus:0.5;mem:64");
  expect_decline("tiny", "too_small", 2min);
  offer("other", kLarge);
  expect_decline("other", "ruled_out", 5min);
  offer("closed", kLarge);
  expect_decline("closed", "cordoned", 5min);
  offer("ailing", kLarge, "*", Window{now_ + 1min});
  expect_decline("ailing", "maintenance", 1min);
  core_->delete_pool("p", "");
  offer("spare", kLarge);
  expect_decline("spare", "no_work", 5min);
}

TEST_F(Offers, OnlyTheRoleWithWorkIsRevivedAndThenSuppressedAgain) {
  settings_.admission.roles = {"*", "batch"};
  restart();
  subscribe();
  create(spec("p"));
  EXPECT_THAT(take<call::Revive>().at(0).roles, ElementsAre("*"));
  run_on("a");
  pass(kBurstOver);
  EXPECT_THAT(take<call::Suppress>().at(0).roles, ElementsAre("*"));
  offer("a", kLarge);
  EXPECT_THAT(take<call::Suppress>(), SizeIs(1)) << "an offer shows that the SUPPRESS was lost";
}

TEST_F(Offers, ABurstOfSubmissionsCausesOneRevive) {
  for (int i = 0; i < 100; ++i) {
    create(spec("p" + std::to_string(i), 1, i % 2));
    offer_together({"a", "b"}, kSmall);
    pass(100ms);
  }
  EXPECT_THAT(take_launched(), SizeIs(50));
  EXPECT_THAT(take<call::Revive>(), SizeIs(1));
  for (const call::Decline& decline : take<call::Decline>()) EXPECT_LE(decline.refuse, 1s);
}

TEST_F(Offers, NewWorkRevivesWhatWasDeclinedForLong) {
  create(spec("huge", 1, 8));
  pass(kBurstOver);
  offer("a", kLarge);
  take<call::Revive>();
  pass(1min);
  EXPECT_THAT(take<call::Revive>(), IsEmpty());
  create(spec("small"));
  EXPECT_THAT(take<call::Revive>(), SizeIs(1));
}

TEST_F(Offers, AnEndedWorkerReopensItsPlaceUnderAConstraint) {
  PoolSpec unique = spec("p", 2);
  unique.placement.constraints = {{"@hostname", "UNIQUE"}};
  unique.restart = Restart::kNever;
  create(unique);
  const std::string first = run_on("a").at(0);
  pass(kBurstOver);
  EXPECT_THAT(launch_on("a"), IsEmpty());
  take<call::Revive>();
  report(first, TaskState::kFinished);
  EXPECT_THAT(take<call::Revive>(), SizeIs(1));
}

TEST_F(Offers, ARefusedLaunchReopensItsRoomToOtherPools) {
  create(spec("refused"));
  create(spec("next"));
  pass(kBurstOver);
  const std::string id = launch_on("a", kSmall).at(0);
  take<call::Revive>();
  infer(id, TaskState::kError, "REASON_TASK_UNAUTHORIZED");
  EXPECT_THAT(take<call::Revive>(), SizeIs(1));
}

TEST_F(Offers, ALostReviveIsRepeatedAfterLongSilence) {
  create(spec("p"));
  EXPECT_EQ(time_to_next<call::Revive>(), 6min + 100ms);
}

TEST_F(Offers, IdleHoldLaunchesAtOnceAndStillReturnsOffers) {
  settings_.idle_hold = 1min;
  offer_together({"a", "b"}, kSmall);
  pass(20s);
  create(spec("p"));
  EXPECT_THAT(take_launched(), SizeIs(1));
  EXPECT_EQ(time_to_next<call::Decline>(), 40s);
  EXPECT_THAT(take<call::Suppress>(), IsEmpty());
}

TEST_F(Offers, IdleHoldGivesWayToTheWorkOfAnotherRole) {
  settings_.admission.roles = {"*", "batch"};
  settings_.idle_hold = 1h;
  restart();
  subscribe();
  const std::string idle = offer("a", kLarge);
  PoolSpec batch = spec("p");
  batch.role = "batch";
  create(batch);
  EXPECT_THAT(take<call::Decline>().at(0).offer_ids, ElementsAre(idle));
}

TEST_F(Offers, IdleHoldDoesNotUseUpTheQuotaOfWaitingWork) {
  settings_.idle_hold = 1h;
  show_capacity({{"a", kSmall}, {"b", kLarge}}, {{"*", {{"cpus", 100 * kUnit}}, {}}});
  const std::string idle = offer("a", kSmall);
  EXPECT_THAT(take<call::Decline>(), IsEmpty());
  PoolSpec large = spec("p");
  large.cpus = 16;
  create(large);
  EXPECT_THAT(take<call::Decline>().at(0).offer_ids, ElementsAre(idle));
}

TEST_F(Offers, ShutdownReturnsHeldOffersWithoutAFilterAndKillsNothing) {
  create(spec("runs"));
  run_on("a");
  create(gang("p", 2));
  const std::string held = offer("b", kSmall);
  core_->release_offers();
  EXPECT_THAT(take_killed(), IsEmpty());
  const call::Decline decline = take<call::Decline>().at(0);
  EXPECT_THAT(decline.offer_ids, ElementsAre(held));
  EXPECT_EQ(decline.refuse, 0s);
}

TEST_F(Offers, ARescindedOrDisconnectedOfferIsNeverUsed) {
  settings_.idle_hold = 1min;
  feed(event::Rescind{offer("a", kSmall)});
  EXPECT_EQ(fate("a"), "rescinded");
  offer("b", kSmall);
  feed(event::Disconnected{"cut"});
  subscribe();
  create(spec("p"));
  EXPECT_THAT(take_launched(), IsEmpty());
}

TEST_F(Offers, ACordonOutlivesTheGatewayAndLiftingItRevives) {
  show_capacity({{"a", kLarge}});
  EXPECT_EQ(core_->set_cordon("a", true, ""), "a.example");
  create(spec("p"));
  restart();
  subscribe();
  pass(kBurstOver);
  EXPECT_THAT(launch_on("a"), IsEmpty());
  take<call::Revive>();
  core_->set_cordon("a.example", false, "");
  settle();
  EXPECT_THAT(take<call::Revive>(), SizeIs(1));
  EXPECT_THAT(launch_on("a"), SizeIs(1));
  EXPECT_THAT(refusal_of([&] { core_->set_cordon("z", true, ""); }), HasSubstr("GET /v1/offers"));
}

TEST_F(OfferView, CapacityIsReadEveryFiveSecondsWhileSomeoneLooks) {
  int reads = 0;
  const auto look = [&] {
    core_->note_viewer();
    for (size_t asked = take<call::ReadCapacity>().size(); asked > 0; --asked, ++reads)
      show_capacity({{"a", kLarge}});
    return false;
  };
  pass_until(look, 19s);
  EXPECT_EQ(reads, 4);
  pass(5s);
  EXPECT_EQ(time_to_next<call::ReadCapacity>(2min), 2min);
  EXPECT_THAT(take<call::Revive>(), IsEmpty());
}

TEST_F(OfferView, CapacityIsReadWhileWorkWaits) {
  offer("b", kLarge);
  create(spec("p"));
  show_capacity({{"a", kLarge}, {"b", kLarge}});
  EXPECT_EQ(time_to_next<call::ReadCapacity>(), 5s);
  show_capacity({{"a", kLarge, kSmall}});
  EXPECT_TRUE(core_->cluster().is_capacity);
  EXPECT_EQ(row("a").free->scalars().cpus, kUnit);
  EXPECT_FALSE(row("b").confirmed);
}

TEST_F(OfferView, AReadThatCrossedALaunchDoesNotFreeItsRoom) {
  create(spec("p"));
  ASSERT_THAT(launch_on("a"), SizeIs(1));
  show_capacity({{"a", kLarge}});
  EXPECT_EQ(row("a").free->scalars().cpus, 15 * kUnit);
  show_capacity({{"a", kLarge, kSmall}});
  EXPECT_EQ(row("a").free->scalars().cpus, kUnit);
}

TEST_F(OfferView, AForbiddenReadFallsBackToALookOnceAMinute) {
  offer("gone", kLarge);
  pass(1s);
  calls_.clear();
  EXPECT_TRUE(core_->note_viewer());
  feed(event::NoCapacity{.forbidden = true});
  EXPECT_THAT(take<call::Revive>(), SizeIs(1));
  offer("a", kLarge);
  EXPECT_THAT(take<call::Decline>(), SizeIs(1));
  pass(kBurstOver);
  EXPECT_THAT(take<call::Suppress>(), SizeIs(1));
  EXPECT_FALSE(core_->cluster().is_capacity);
  EXPECT_TRUE(row("a").confirmed);
  EXPECT_FALSE(row("gone").confirmed);

  const auto looks_again = [&] {
    core_->note_viewer();
    return !take<call::Revive>().empty();
  };
  EXPECT_EQ(kBurstOver + pass_until(looks_again), 1min);
  EXPECT_THAT(take<call::ReadCapacity>(), SizeIs(1));
}

}  // namespace
}  // namespace offergate
