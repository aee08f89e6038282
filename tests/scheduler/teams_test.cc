#include "team_scenario.h"

// Guarantees, borrowing and accounts. preemption_test.cc has what takes GPUs back.
namespace offergate {
namespace {

using Sharing = TeamScenario;

TEST_F(Sharing, FirmWorkWaitsAtItsGuaranteeAndSaysSo) {
  machines_ = {{"a", {8}}};
  set_teams({{"fraud", {.guaranteed_gpus = 3}}});
  const Ids running = start(spec("firm", 5, 1), "fraud", {"a"});
  ASSERT_THAT(running, SizeIs(3));
  show_room();
  EXPECT_EQ(why("firm").reason, "guarantee");
  EXPECT_THAT(why("firm").message, HasSubstr("holds 3 of its guarantee of 3"));
  EXPECT_EQ(account("fraud").used, 3000);
  EXPECT_EQ(account("fraud").waiting.gpus, 2000);
  EXPECT_THAT(start(spec("no-gpus", 2), "fraud", {"a"}), SizeIs(2));
  EXPECT_THAT(start(spec("unlisted", 2, 1), "ops", {"a"}), SizeIs(2));

  pass(1min);
  offer_free({"a"});
  core_->stop_worker(running[0], "fraud");
  EXPECT_THAT(offer_free({"a"}), IsEmpty()) << "a worker that is stopping still holds its GPU";
  take<call::Revive>();
  end({running[0]});
  EXPECT_THAT(take<call::Revive>(), SizeIs(1));
  EXPECT_THAT(offer_free({"a"}), SizeIs(1));
}

TEST_F(Sharing, WorkThatOnlyWaitsUsesNoneOfTheGuarantee) {
  machines_ = {{"a", {4}}};
  set_teams({{"fraud", {.guaranteed_gpus = 8}}});
  create(spec("too-large", 1, 8), "fraud");
  EXPECT_THAT(start(spec("small", 4, 1), "fraud", {"a"}), SizeIs(4));
}

TEST_F(Sharing, SeveralPoolsInOneRoundStayWithinOneGuarantee) {
  machines_ = {{"a", {8}}};
  set_teams({{"fraud", {.guaranteed_gpus = 3}}});
  for (const char* id : {"p", "q", "r"}) create(spec(id, 2, 1), "fraud");
  create(spec("other", 5, 1), "ops");
  for (int round = 0; round < 3; ++round) offer_free({"a"});
  EXPECT_EQ(account("fraud").used, 3000);
  EXPECT_EQ(account("ops").used, 5000);
}

TEST_F(Sharing, PreemptibleWorkBorrowsUpToMaxGpusAndLeavesTheGuaranteeToFirmWork) {
  machines_ = {{"a", {16}}};
  set_teams({{"fraud", {.guaranteed_gpus = 4, .max_gpus = 8}}});
  EXPECT_THAT(start(borrower("spare", 6), "fraud", {"a"}), SizeIs(6));
  EXPECT_THAT(start(spec("firm", 1, 1), "fraud", {"a"}), SizeIs(1));
  EXPECT_THAT(start(borrower("more", 6), "fraud", {"a"}), SizeIs(1));
  show_room();
  EXPECT_EQ(why("more").reason, "max_gpus");
  EXPECT_EQ(account("fraud").borrowed_by(settings_.teams.at("fraud")), 4000);

  set_teams({{"fraud", {.guaranteed_gpus = 4, .max_gpus = 10}}});
  EXPECT_THAT(offer_free({"a"}), SizeIs(2));
}

TEST_F(Sharing, FirmWorkGoesBeforeBorrowersOfAnyPriority) {
  machines_ = {{"a", {2}}};
  set_teams({{"fraud", {.guaranteed_gpus = 2}}, {"ads", {}}});
  create(borrower("eager", 2, 1, 1000), "ads");
  create(spec("firm", 2, 1), "fraud");
  EXPECT_THAT(pools_of(offer_free({"a"})), ElementsAre("firm", "firm"));
}

class SharingByWeight : public TeamScenario, public testing::WithParamInterface<const char*> {
 protected:
  SharingByWeight() {
    for (const char* agent : {"a", "b", "c", "d"}) machines_[agent] = {4};
    set_teams({{"light", {.weight = 1}}, {"heavy", {.weight = 3}}});
  }

  void want(const std::string& id, int count, const std::string& owner, int priority = 0) {
    PoolSpec pool = borrower(id, count, 1, priority);
    pool.placement.strategy = GetParam();
    create(pool, owner);
  }
  std::pair<Milli, Milli> shares() const {
    return {account("light").used / kUnit, account("heavy").used / kUnit};
  }
};
INSTANTIATE_TEST_SUITE_P(, SharingByWeight, testing::Values("gpu-aware", "spread"));

TEST_P(SharingByWeight, HoldsWhateverThePriorityAndTheAge) {
  want("first", 50, "light", 100);
  want("second", 50, "heavy");
  offer_free({"a", "b", "c", "d"});
  EXPECT_EQ(shares(), std::pair(4L, 12L));
  EXPECT_THAT(killed_within(10s), IsEmpty());
}

TEST_P(SharingByWeight, HoldsWhenRoomComesAnAgentAtATime) {
  want("first", 50, "light");
  want("second", 50, "heavy");
  for (const char* agent : {"a", "b", "c", "d"}) offer_free({agent});
  EXPECT_EQ(shares(), std::pair(4L, 12L));
}

TEST_P(SharingByWeight, HoldsBehindAVeryLongLineOfOneTeam) {
  for (int pool = 0; pool < 300; ++pool) want("light-" + std::to_string(pool), 1, "light");
  want("second", 50, "heavy");
  offer_free({"a", "b", "c", "d"});
  EXPECT_EQ(shares(), std::pair(4L, 12L));
}

TEST_P(SharingByWeight, GivesAwayWhatATeamCannotUse) {
  create(borrower("fits-nowhere", 50, 8), "heavy");
  want("first", 50, "light");
  want("few", 5, "heavy");
  offer_free({"a", "b", "c", "d"});
  EXPECT_EQ(shares(), std::pair(11L, 5L));
}

TEST_P(SharingByWeight, CountsOnlyWhatIsBorrowed) {
  set_teams({{"light", {.guaranteed_gpus = 8}}, {"heavy", {.weight = 3}}});
  want("first", 50, "heavy");
  want("second", 50, "light");
  offer_free({"a", "b", "c", "d"});
  EXPECT_EQ(shares(), std::pair(10L, 6L));
}

TEST_F(Sharing, BorrowedGpusCannotBeMadeFirm) {
  machines_ = {{"a", {8}}};
  set_teams({{"fraud", {.guaranteed_gpus = 2}}, {"ads", {.guaranteed_gpus = 8}}});
  start(borrower("p", 3), "fraud", {"a"});
  EXPECT_THAT(refusal_of([&] { replace(spec("p", 3, 1)); }),
              HasSubstr("holds 3 GPUs, and team 'fraud' has 2"));
  core_->scale_pool("p", 2, "");
  end(killed_within(1s));
  replace(spec("p", 2, 1));
  EXPECT_THAT(claim(spec("all", 1, 8), "ads"), IsEmpty());
  replace(borrower("p", 2));
  EXPECT_EQ(pool("p").revision, 1) << "neither change restarts a worker";
}

TEST_F(Sharing, AGuaranteeIsNoWayToBorrowOutOfTurn) {
  machines_ = {{"a", {4}}};
  set_teams({{"fraud", {.guaranteed_gpus = 1}}, {"ads", {}}});
  start(borrower("spare", 4), "ads", {"a"});
  for (const char* id : {"first", "second"}) {
    PoolSpec firm = spec(id, 1, 1);
    firm.priority = 1;
    end(claim(firm, "fraud"));
    offer_free({"a"});
    EXPECT_THAT(refusal_of([&] { replace(borrower(id, 1, 1, 1)); }),
                HasSubstr(firm.id == "first" ? "(not refused)" : "already borrows"));
  }
}

TEST_F(Sharing, WorkersThatWereLaunchedWithALongGraceCannotBeMadePreemptible) {
  machines_ = {{"a", {4}}};
  PoolSpec slow = spec("p", 1, 1);
  slow.kill_grace = 1h;
  start(slow, "ads", {"a"});
  store_.workers.begin()->second.grace = 0s;  // As in a database of an earlier format.
  restart();
  slow.preemptible = true;
  EXPECT_THAT(refusal_of([&] { replace(slow); }), HasSubstr("first lower kill_grace to 2m"));
}

TEST_F(Sharing, WarnsOnceWhileTheGuaranteesExceedTheCluster) {
  machines_ = {{"a", {8}}};
  set_teams({{"fraud", {.guaranteed_gpus = 5}}, {"ads", {.guaranteed_gpus = 4}}});
  killed_within(3s);
  EXPECT_THAT(core_->teams().warning, HasSubstr("guaranteed 9 GPUs, and the cluster has 8"));
  EXPECT_EQ(std::count_if(store_.events.begin(), store_.events.end(),
                          [](const EventRecord& event) { return event.type == "teams.overcommitted"; }),
            1);
  machines_["b"] = {1};
  show_room();
  EXPECT_EQ(core_->teams().warning, "");
}

TEST_F(Sharing, AHandOverMovesTheWorkersAndSplitsTheirTime) {
  machines_ = {{"a", {8}}};
  attributes_["a"] = "gpu_model:T4";
  const Time launch = now_;
  const Ids running = start(spec("p", 1, 2), "ops", {"a"});
  pass(10s);
  core_->hand_over_pool("p", "fraud", "ops");
  settle();
  EXPECT_EQ(worker(running[0]).owner, "fraud");
  EXPECT_EQ(std::pair(account("ops").used, account("fraud").used), std::pair(0L, 2000L));
  restart();
  subscribe();
  pass(5s);
  report(running[0], TaskState::kFailed);
  report(running[0], TaskState::kFailed);
  EXPECT_THAT(store_.stints,
              ElementsAre(Stint{"ops", "p", "T4", launch, launch + 10s, 1000, 1'024'000, 2000},
                          Stint{"fraud", "p", "T4", launch + 10s, launch + 15s, 1000, 1'024'000, 2000}));
}

TEST_F(Sharing, AHandOverOrAnOwnersNameIsNoWayRoundAGpuCap) {
  settings_.gpu_caps = {{"lab", 2}};
  create(spec("mine", 2, 1), "lab");
  create(spec("theirs", 1, 1), "ops");
  EXPECT_THAT(refusal_of([&] { core_->hand_over_pool("mine", "ops", "lab"); }), HasSubstr("has a GPU cap"));
  core_->hand_over_pool("theirs", "lab", "ops");
  EXPECT_THAT(launch_on("a", kFourGpus), SizeIs(2));
  EXPECT_THAT(refusal_of([&] { core_->create_pool(admit(spec("new", 1, 1), {}), "", "lab", "ops"); }),
              HasSubstr("has a GPU cap"));
}

}  // namespace
}  // namespace offergate
