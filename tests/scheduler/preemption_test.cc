#include "offergate/scheduler/insight.h"
#include "team_scenario.h"

namespace offergate {
namespace {

// "fraud" owns the cluster, and the others borrow it.
class Preemption : public TeamScenario {
 protected:
  Preemption() {
    machines_ = {{"a", {4}}, {"b", {4}}};
    set_teams({{"fraud", {.guaranteed_gpus = 8}}, {"ads", {}}, {"lab", {}}});
  }

  void fill_in_turns() {
    for (int worker = 0; worker < 8; ++worker) {
      start(borrower("w" + std::to_string(worker), 1), "ads", {worker % 2 == 0 ? "a" : "b"});
      pass(1s);
    }
  }
  size_t events(const std::string& type) const {
    return static_cast<size_t>(std::count_if(store_.events.begin(), store_.events.end(),
                                             [&](const EventRecord& event) { return event.type == type; }));
  }
};

// The reports that users of Kueue and Volcano have made, and the one that Mesos adds.

TEST_F(Preemption, FreesItsGpusOnOneMachine) {
  fill_in_turns();
  const Ids victims = claim(spec("whole", 1, 4), "fraud");
  EXPECT_THAT(pools_of(victims), ElementsAre("w1", "w3", "w5", "w7"));
  EXPECT_EQ(why("whole").reason, "preemption");
  EXPECT_THAT(why("whole").message, HasSubstr("waits for 4 to stop"));
  end(victims);
  EXPECT_THAT(pools_of(offer_free({"b"})), ElementsAre("whole"));
  EXPECT_THAT(reserved(Purpose::kClaim), IsEmpty());
  EXPECT_THAT(killed_within(5min), IsEmpty());
}

TEST_F(Preemption, StopsNobodyForAGangThatStillCouldNotStart) {
  start(spec("firm", 1, 1), "ops", {"a"});
  start(borrower("spare", 7), "ads", {"a", "b"});
  create(as_gang(spec("train", 2, 4)), "fraud");
  EXPECT_THAT(killed_within(1min), IsEmpty());
  EXPECT_EQ(reasons("train").back().reason, "no_victims");

  core_->delete_pool("firm", "");
  const Ids stopped = killed_within(7s);
  ASSERT_THAT(stopped, SizeIs(8));
  end(stopped);
  EXPECT_THAT(offer_free({"a"}), IsEmpty());
  EXPECT_THAT(pools_of(offer_free({"b"})), ElementsAre("train", "train"));
}

TEST_F(Preemption, ARequestThatNeverFitsBlocksNoOtherAndEvictsNobody) {
  fill_in_turns();
  PoolSpec hopeless = spec("hopeless", 1, 8);
  hopeless.priority = 100;
  create(hopeless, "fraud");
  EXPECT_THAT(killed_within(6min), IsEmpty());
  const Ids victims = claim(spec("modest", 1, 1), "fraud");
  ASSERT_THAT(pools_of(victims), ElementsAre("w7"));
  end(victims);
  EXPECT_THAT(pools_of(offer_free({"b"})), ElementsAre("modest"));
  EXPECT_THAT(killed_within(1min), IsEmpty());
}

TEST_F(Preemption, NoOtherWorkTakesTheFreedRoomFirstEvenAcrossARestart) {
  fill_in_turns();
  const Ids victims = claim(spec("whole", 1, 4), "fraud");
  PoolSpec urgent = spec("urgent", 4, 1);
  urgent.priority = 1000;
  create(urgent, "ops");
  create(borrower("eager", 4, 1, 1000), "lab");
  end({victims[0], victims[1]});
  EXPECT_THAT(offer_free({"b"}), IsEmpty());
  EXPECT_EQ(fate("b"), "held");

  now_ += 10min;
  restart();
  subscribe();
  EXPECT_THAT(offer_free({"b"}), IsEmpty());
  EXPECT_THAT(killed_within(10s), IsEmpty());
  end({victims[2], victims[3]});
  EXPECT_THAT(pools_of(offer_free({"b"})), ElementsAre("whole"));
}

TEST_F(Preemption, AVictimOnAnAgentThatDiesInSilenceIsNotAwaitedForEver) {
  fill_in_turns();
  EXPECT_THAT(pools_of(claim(spec("one", 1, 1), "fraud")), ElementsAre("w7"));
  EXPECT_THAT(killed_within(45s), IsEmpty());
  const Ids next = killed_within(10s);
  EXPECT_THAT(pools_of(next), ElementsAre("w6")) << "no second victim is sought on that agent";
  end(next);
  EXPECT_THAT(pools_of(offer_free({"a"})), ElementsAre("one"));
}

TEST_F(Preemption, AnAgentThatTheMasterGivesUpEndsTheClaimAtOnce) {
  fill_in_turns();
  const Ids victims = claim(spec("whole", 1, 4), "fraud");
  for (const std::string& id : victims) infer(id, TaskState::kUnreachable);
  machines_.erase("b");
  EXPECT_THAT(agents_of(killed_within(2s)), ElementsAre("a"));
}

TEST_F(Preemption, ABorrowingGangGoesWholeAndComesBackWhole) {
  for (const int guarantee : {0, 4}) {
    const std::string suffix = std::to_string(guarantee);
    set_teams({{"fraud", {.guaranteed_gpus = 4}}, {"ads", {.guaranteed_gpus = guarantee}}});
    PoolSpec gang = as_gang(borrower("gang" + suffix, 4, 2));
    gang.restart = Restart::kNever;
    gang.placement.restart_together = guarantee > 0;
    start(gang, "ads", {"a", "b"});
    const Ids victims = claim(spec("one", 1, 1), "fraud");
    ASSERT_THAT(victims, SizeIs(4));
    end(victims);
    EXPECT_THAT(pools_of(offer_free({"a", "b"})), ElementsAre("one"));
    EXPECT_THAT(killed_within(1min), IsEmpty());
    core_->delete_pool("one", "");
    end(killed_within(1s));
    EXPECT_THAT(offer_free({"a", "b"}), SizeIs(4));
    core_->delete_pool(gang.id, "");
    end(killed_within(1s));
  }
}

TEST_F(Preemption, ARivalThatTakesTheRoomCostsABoundedNumberOfEvictions) {
  fill_in_turns();
  create(spec("one", 1, 1), "fraud");
  std::vector<int64_t> seconds;
  for (int64_t second = 0; second < 900; ++second) {
    for (const std::string& victim : killed_within(1s)) {
      ++machines_[worker(victim).agent->id].rivals_gpus;
      end({victim});
      seconds.push_back(second);
    }
    if (second == 30) {
      EXPECT_THAT(why("one").message,
                  HasSubstr("another framework may have taken it; it pre-empts again in"));
    }
    if (second == 100) restart(), subscribe();
  }
  ASSERT_THAT(seconds, SizeIs(3));
  EXPECT_GE(seconds[1] - seconds[0], 80);
  EXPECT_GE(seconds[2] - seconds[1], 140);
  EXPECT_EQ(why("one").reason, "preemption_backoff");
  EXPECT_THAT(why("one").message, HasSubstr("no more until DELETE /v1/pools/one/backoff"));
  EXPECT_EQ(events("pool.claim_failed"), 3U);
  core_->clear_backoff("one", "");
  EXPECT_THAT(killed_within(2s), SizeIs(1));
}

// Who goes.

TEST_F(Preemption, TakesNoTeamBelowItsGuaranteeAndNoFirmWorker) {
  set_teams(
      {{"fraud", {.guaranteed_gpus = 4}}, {"ads", {.guaranteed_gpus = 2}}, {"lab", {.guaranteed_gpus = 4}}});
  start(borrower("spare", 4), "ads", {"a"});
  start(spec("firm", 4, 1), "lab", {"b"});
  EXPECT_THAT(claim(spec("three", 1, 3), "fraud"), IsEmpty());
  EXPECT_THAT(claim(spec("singles", 4, 1), "fraud"), SizeIs(2));
  EXPECT_THAT(killed_within(20s), IsEmpty());
}

TEST_F(Preemption, OnlyWorkWithinAGuaranteeStopsAnotherTeamsWork) {
  set_teams({{"fraud", {.guaranteed_gpus = 2}}, {"ads", {}}, {"lab", {}}});
  machines_ = {{"a", {4, 4}}};
  start(borrower("spare", 4), "ads", {"a"});
  PoolSpec operators = spec("operators", 1, 1);
  operators.priority = 1000;
  EXPECT_THAT(claim(operators, "ops"), IsEmpty());
  EXPECT_THAT(claim(borrower("eager", 1, 1, 1000), "lab"), IsEmpty());
  EXPECT_THAT(claim(spec("too-much", 1, 3), "fraud"), IsEmpty());
  EXPECT_THAT(claim(spec("no-gpus", 1), "fraud"), IsEmpty());
  EXPECT_THAT(claim(borrower("within", 4), "fraud"), SizeIs(2));
}

TEST_F(Preemption, HigherPriorityTakesTheRoomOfItsOwnTeamsPreemptibleWork) {
  start(borrower("theirs", 4, 1, -5), "lab", {"a"});
  start(borrower("low", 4), "ads", {"b"});
  EXPECT_THAT(claim(borrower("equal", 1), "ads"), IsEmpty());
  const Ids victims = claim(borrower("high", 1, 1, 1), "ads");
  EXPECT_THAT(pools_of(victims), ElementsAre("low"));
  end(victims);
  EXPECT_THAT(pools_of(offer_free({"b"})), ElementsAre("high"));
}

TEST_F(Preemption, PrefersABorrowerToTheTeamsOwnWorkWithinItsGuarantee) {
  start(borrower("theirs", 4, 1, 50), "lab", {"a"});
  start(borrower("own", 4), "fraud", {"b"});
  EXPECT_THAT(pools_of(claim(borrower("high", 1, 1, 10), "fraud")), ElementsAre("theirs"));
}

TEST_F(Preemption, FirmWorkGetsItsTeamsGpusBackFromItsOwnBorrowersAtMaxGpus) {
  set_teams({{"fraud", {.guaranteed_gpus = 2, .max_gpus = 2}}});
  start(borrower("own", 2), "fraud", {"a"});
  const Ids victims = claim(spec("firm", 1, 1), "fraud");
  ASSERT_THAT(victims, SizeIs(1));
  EXPECT_THAT(offer_free({"a", "b"}), IsEmpty());
  end(victims);
  EXPECT_THAT(pools_of(take_launched()), ElementsAre("firm"));
}

TEST_F(Preemption, FreesTheRolesQuotaWhereThatIsWhatBorrowersHold) {
  start(borrower("spare", 4), "ads", {"a"});
  create(spec("firm", 1, 2), "fraud");
  EXPECT_THAT(killed_within(5s, {{"*", {{"gpus", 4000}}, {.gpus = 4000}}}), SizeIs(2));
}

TEST_F(Preemption, OtherWorkGetsOnlyTheQuotaThatAClaimLeaves) {
  machines_ = {{"a", {4}}, {"b", {1}}};
  start(borrower("spare", 4), "ads", {"a"});
  create(spec("firm", 1, 4), "fraud");
  const Ids victims = killed_within(5s, {{"*", {{"cpus", 4000}}, {.cpus = 4000}}});
  ASSERT_THAT(victims, SizeIs(4));
  core_->delete_pool("spare", "");
  end(victims);
  show_room({{"*", {{"cpus", 3000}}, {}}});
  create(spec("plain", 5), "ops");
  EXPECT_THAT(offer_free({"b"}), SizeIs(2));
  EXPECT_THAT(offer_free({"b"}), IsEmpty()) << "the reading of the quota is older than those launches";
  EXPECT_THAT(why("plain").message, HasSubstr("with 1 cpus left and 1 cpus claimed by pre-emption"));
  EXPECT_THAT(pools_of(offer_free({"a"})), Contains("firm"));
}

TEST_F(Preemption, AClaimThatShrinksAsItRunsOutEndsWithItsReservation) {
  fill_in_turns();
  end(claim(spec("pair", 2, 1), "fraud"));
  pass(1s);
  now_ += settings_.preemption_offer_wait;
  core_->set_time(now_);
  core_->scale_pool("pair", 1, "");
  settle();
  EXPECT_THAT(reserved(Purpose::kClaim), IsEmpty());
  EXPECT_THAT(pool("pair").claim.places, IsEmpty());
  EXPECT_EQ(events("pool.claim_failed"), 1);
}

TEST_F(Preemption, StopsNobodyWhileThereIsRoomOrRoomIsOnItsWay) {
  const Ids spare = start(borrower("spare", 7), "ads", {"a", "b"});
  EXPECT_THAT(claim(spec("fits", 1, 1), "fraud"), IsEmpty());
  EXPECT_THAT(pools_of(offer_free({"a", "b"})), ElementsAre("fits"));
  core_->stop_worker(spare[0], "");
  EXPECT_THAT(killed_within(1s), ElementsAre(spare[0]));
  EXPECT_THAT(claim(spec("waits", 1, 1), "fraud"), IsEmpty());
  EXPECT_THAT(claim(spec("third", 1, 1), "fraud"), SizeIs(1));
}

TEST_F(Preemption, AReadingFromBeforeAWorkersEndCostsNoEviction) {
  const Ids spare = start(borrower("spare", 8), "ads", {"a", "b"});
  show_room();
  create(spec("hopeless", 1, 16), "ops");
  pass(1s);
  report(spare[0], TaskState::kFailed);
  create(spec("one", 1, 1), "fraud");
  const char* total = "cpus:64;mem:1048576;gpus:4";
  show_capacity({{"a", total, "cpus:60;mem:1000000"}, {"b", total, "cpus:60;mem:1000000"}});
  pass(2s);
  EXPECT_THAT(take_killed(), IsEmpty());
}

TEST_F(Preemption, TwoClaimsShareAnAgentAndEachGetsItsOwnRoom) {
  machines_.erase("b");
  start(borrower("spare", 4), "ads", {"a"});
  set_teams({{"fraud", {.guaranteed_gpus = 1}}, {"lab", {.guaranteed_gpus = 1}}});
  const Ids first = claim(borrower("greedy", 4, 1, 10), "fraud");
  const Ids second = claim(borrower("modest", 1), "lab");
  ASSERT_THAT(first, SizeIs(1));
  ASSERT_THAT(second, SizeIs(1));
  end({first[0], second[0]});
  EXPECT_THAT(pools_of(offer_free({"a"})), ElementsAre("greedy", "modest"));
}

TEST_F(Preemption, AnEarmarkShieldsNoBorrower) {
  // Otherwise the starving work could never have all those CPUs.
  settings_.placement.guaranteed_share = 0;
  machines_.erase("b");
  set_teams({{"fraud", {.guaranteed_gpus = 2}}, {"ads", {.guaranteed_gpus = 1}}});
  start(spec("firm", 1), "ops", {"a"});
  start(borrower("spare", 4), "ads", {"a"});
  for (const int gpus : {0, 1}) {
    PoolSpec starving = spec("starving", 1, gpus);
    starving.cpus = 64;
    create(starving, "ads");
    EXPECT_THAT(killed_within(310s), IsEmpty());
    ASSERT_THAT(reserved(Purpose::kStarvation), ElementsAre("starving@a"));
    end(claim(spec("one" + std::to_string(gpus), 1, 1), "fraud"));
    EXPECT_THAT(offer_free({"a"}), SizeIs(1));
    core_->delete_pool("starving", "");
  }
}

TEST_F(Preemption, HonoursConstraintsAndClosedAgents) {
  machines_ = {{"a", {2}}, {"b", {2}}, {"c", {2}}, {"d", {2}}, {"e", {2}}};
  attributes_ = {{"a", "rack:r1"}, {"b", "rack:r1"}, {"c", "rack:r2"}, {"d", "rack:r2"}, {"e", "rack:r3"}};
  for (const auto& [agent, machine] : machines_)
    start(borrower("on-" + agent, 2, 1, agent < "c" ? 5 : 0), "ads", {agent});
  core_->set_cordon("d", true, "");
  PoolSpec train = as_gang(spec("train", 2, 1));
  train.placement.constraints = {{"rack", "CLUSTER"}, {"@hostname", "UNIQUE"}};
  EXPECT_THAT(pools_of(claim(train, "fraud")), ElementsAre("on-a", "on-b"));
}

TEST_F(Preemption, StopsTheHolderOfANamedPortToo) {
  machines_.erase("b");
  PoolSpec listener = borrower("listener", 1, 0);
  listener.ports = {{"http", 80}};
  start(listener, "ads", {"a"});
  start(borrower("spare", 4), "ads", {"a"});
  PoolSpec server = spec("server", 1, 1);
  server.ports = listener.ports;
  create(server, "fraud");
  show_capacity({{"a", "cpus:64;mem:1048576;gpus:4;ports:[1-99]", "cpus:59;mem:1000000;ports:[1-79,81-99]"}});
  pass(1s);
  EXPECT_THAT(pools_of(take_killed()), ElementsAre("listener", "spare"));
}

TEST_F(Preemption, CountsAVictimsPortOnceThoughTheViewShowsItAsFree) {
  machines_.erase("b");
  PoolSpec listener = borrower("listener", 1, 4);
  listener.ports = {{"http", 80}};
  start(listener, "ads", {"a"});
  PoolSpec servers = as_gang(spec("servers", 3, 1));
  servers.ports = {{"http", 0}};
  create(servers, "fraud");
  const Room room{"a", "cpus:64;mem:1048576;gpus:4;ports:[80-81]", "cpus:59;mem:1000000;ports:[80-81]"};
  show_capacity({room});
  pass(5s);
  EXPECT_THAT(take_killed(), IsEmpty());
  core_->scale_pool("servers", 2, "");
  show_capacity({room});
  pass(2s);
  EXPECT_THAT(pools_of(take_killed()), ElementsAre("listener"));
}

TEST_F(Preemption, CountsNoRoomThatIsReservedForTheVictimsRole) {
  settings_.admission.roles = {"*", "batch"};
  restart();
  subscribe();
  PoolSpec spare = borrower("spare", 4);
  spare.role = "batch";
  create(spare, "ads");
  const char* total = "cpus:64;mem:65536;gpus(batch):3;gpus:1";
  offer("a", total, "batch");
  for (const std::string& id : take_launched()) report(id, TaskState::kRunning);
  create(spec("two", 1, 2), "fraud");
  show_capacity({{"a", total, "cpus:60;mem:60000"}});
  pass(2s);
  EXPECT_THAT(take_killed(), IsEmpty());
}

TEST_F(Preemption, WorksWhereTheMasterHidesItsCapacity) {
  fill_in_turns();
  restart();
  subscribe();
  create(spec("whole", 1, 4), "fraud");
  feed(event::NoCapacity{.forbidden = true});
  pass(7s);
  const Ids victims = take_killed();
  EXPECT_THAT(agents_of(victims), ElementsAre("b"));
  end(victims);
  EXPECT_THAT(pools_of(offer_free({"b"})), ElementsAre("whole"));
}

// How victims fare.

TEST_F(Preemption, AVictimGetsItsGraceUpToTheLimitAndWaitsAgainWithoutBackOff) {
  PoolSpec patient = borrower("patient", 1, 4);
  patient.kill_grace = 24h;
  patient.restart = Restart::kNever;
  const std::string slow = start(patient, "ads", {"a"}).at(0);
  const std::string quick = start(borrower("quick", 1, 4), "ads", {"b"}).at(0);
  create(spec("both", 2, 4), "fraud");
  show_room();
  pass(1s);
  EXPECT_THAT(take_killed(), UnorderedElementsAreArray({slow, quick}));
  EXPECT_EQ(std::pair(worker(slow).grace, worker(quick).grace), std::pair(Duration(2min), Duration(30s)));

  machines_["c"] = {4};
  core_->scale_pool("quick", 0, "");
  core_->scale_pool("both", 0, "");
  EXPECT_THAT(offer_free({"c"}), IsEmpty()) << "it would run beside the worker that it replaces";
  EXPECT_EQ(why("patient").reason, "preempted");
  report(slow, TaskState::kFailed);
  EXPECT_EQ(std::pair(worker(slow).state, worker(slow).reason), std::pair(kStopped, EndReason::kPreempted));
  EXPECT_EQ(worker(slow).message, "pre-empted for pool both of fraud");
  EXPECT_EQ(std::pair(pool("patient").failures, pool("patient").done), std::pair(0, 0));
  EXPECT_THAT(pools_of(offer_free({"c"})), ElementsAre("patient"));
  pass(1s);
  EXPECT_THAT(reserved(Purpose::kClaim), IsEmpty());
}

TEST_F(Preemption, TheWaitForVictimsDoesNotUseUpThePendingTimeout) {
  fill_in_turns();
  PoolSpec hasty = spec("hasty", 1, 1);
  hasty.pending_timeout = 5s;
  const Ids victims = claim(hasty, "fraud");
  killed_within(25s);
  end(victims);
  EXPECT_THAT(pools_of(offer_free({"b"})), ElementsAre("hasty"));
}

TEST_F(Preemption, TheDryRunNamesTheWorkersThatThenGo) {
  fill_in_turns();
  show_room();
  const auto plan_for = [&](const PoolSpec& pool, const std::string& owner) {
    return dry_run(core_->planning_view(), std::array{admit(pool, settings_.admission)}, settings_.placement,
                   [] { return int64_t{0}; }, {&owner, 1});
  };
  EXPECT_THAT(plan_for(borrower("p", 1, 3), "lab").victims, IsEmpty());
  EXPECT_EQ(plan_for(spec("p", 1, 3), "lab").waiting.at(0).reasons.at(0).reason, "guarantee");
  const Plan plan = plan_for(spec("p", 2, 3), "fraud");
  Ids named;
  for (const Plan::Victim& victim : plan.victims) named.push_back(victim.worker);
  EXPECT_THAT(named, SizeIs(6));
  EXPECT_EQ(plan.waiting.at(0).reasons.at(0).reason, "preemption");
  EXPECT_THAT(take_killed(), IsEmpty());
  EXPECT_THAT(claim(spec("p", 2, 3), "fraud"), UnorderedElementsAreArray(named));
}

}  // namespace
}  // namespace offergate
