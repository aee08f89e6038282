#include "scenario.h"

namespace offergate {
namespace {

auto variables_of(const TaskLaunch& task) { return task.command({.variables_in_tasks = true}).env; }

class Ranks : public Scenario {
 protected:
  static constexpr const char* kOne = "cpus:1;mem:1024;ports:[31000-31009]";

  static PoolSpec trainer(Restart restart, bool together) {
    PoolSpec made = gang("g", 3);
    made.ports = {{"peer"}};
    made.restart = restart;
    made.placement.restart_together = together;
    return made;
  }
  // Offers the agents, and returns the launches by rank, all running.
  std::map<int, TaskLaunch> run(const Ids& agents = {"a", "b", "c"}) {
    pass(2s);
    offer_together(agents, kOne);
    std::map<int, TaskLaunch> tasks;
    for (const call::Accept& accept : take<call::Accept>()) {
      for (const TaskLaunch& task : accept.tasks)
        tasks.emplace(std::stoi(variables_of(task).at("OFFERGATE_RANK")), task);
    }
    for (const auto& [rank, task] : tasks) report(task.id(), TaskState::kRunning);
    return tasks;
  }
  size_t confirm_kills() {
    const Ids killed = take_killed();
    for (const std::string& id : killed) report(id, TaskState::kKilled);
    return killed.size();
  }
};

TEST_F(Ranks, EachWorkerIsToldItsRankAndWhereAllAre) {
  create(trainer(Restart::kAlways, false));
  const auto tasks = run();
  ASSERT_THAT(tasks, SizeIs(3));
  for (const auto& [rank, task] : tasks) {
    EXPECT_EQ(worker(task.id()).rank, rank);
    EXPECT_EQ(variables_of(task).at("OFFERGATE_SIZE"), "3");
    EXPECT_EQ(split(variables_of(task).at("OFFERGATE_PEERS"), ',').at(rank),
              worker(task.id()).agent->hostname + ":31000");
  }
}

TEST_F(Ranks, AReplacementTakesTheRankThatFailedAndNotOneThatIsDone) {
  for (const auto& [finishes, fails] : {std::pair(0, 2), {2, 0}}) {
    create(trainer(Restart::kOnFailure, false));
    const auto tasks = run();
    report(tasks.at(finishes).id(), TaskState::kFinished);
    report(tasks.at(fails).id(), TaskState::kFailed);
    restart();
    subscribe();
    const Ids peers = split(variables_of(run({"d"}).at(fails)).at("OFFERGATE_PEERS"), ',');
    EXPECT_EQ(peers.at(fails), "d.example:31000");
    EXPECT_EQ(peers.at(finishes), "");
    core_->delete_pool("g", "");
    confirm_kills();
  }
}

TEST_F(Ranks, AGangShrinksFromItsLastRank) {
  create(trainer(Restart::kAlways, false));
  const auto tasks = run();
  core_->scale_pool("g", 2, "");
  EXPECT_THAT(take_killed(), ElementsAre(tasks.at(2).id()));
}

TEST_F(Ranks, OneFailureRestartsAllButOnlyOnceTheyHaveStopped) {
  create(trainer(Restart::kOnFailure, true));
  const auto tasks = run();
  report(tasks.at(0).id(), TaskState::kFinished);
  EXPECT_THAT(take_killed(), IsEmpty()) << "a clean exit stops nobody";
  report(tasks.at(1).id(), TaskState::kFailed);
  EXPECT_THAT(take_killed(), ElementsAre(tasks.at(2).id()));
  EXPECT_THAT(run(), IsEmpty());
  EXPECT_THAT(why("g").message, HasSubstr("have stopped"));
  report(tasks.at(2).id(), TaskState::kKilled);
  EXPECT_EQ(worker(tasks.at(2).id()).reason, EndReason::kGang);
  EXPECT_THAT(run(), SizeIs(3));
}

TEST_F(Ranks, TheRestartPolicyAppliesToTheGangAsOne) {
  const auto runs_again = [&](Restart restart, TaskState end) {
    create(trainer(restart, true));
    for (const auto& [rank, task] : run()) {
      if (worker(task.id()).state == kRunning) report(task.id(), end);
    }
    confirm_kills();
    const size_t again = run().size();
    core_->delete_pool("g", "");
    confirm_kills();
    return again;
  };
  EXPECT_EQ(runs_again(Restart::kAlways, TaskState::kFinished), 3U);
  EXPECT_EQ(runs_again(Restart::kOnFailure, TaskState::kFinished), 0U);
  EXPECT_EQ(runs_again(Restart::kOnFailure, TaskState::kGone), 3U);
  EXPECT_EQ(runs_again(Restart::kNever, TaskState::kFailed), 0U);
}

TEST_F(Ranks, ANewSpecOrSizeOrAMaintenanceWindowRestartsAll) {
  PoolSpec made = trainer(Restart::kAlways, true);
  create(made);
  run();
  made.env["VERSION"] = "2";
  replace(made);
  pass(100ms);
  EXPECT_EQ(confirm_kills(), 3U);
  run();
  core_->scale_pool("g", 2, "");
  EXPECT_EQ(confirm_kills(), 3U);
  EXPECT_EQ(variables_of(run({"a", "b"}).at(1)).at("OFFERGATE_SIZE"), "2");
  feed(event::InverseOffers{{{"I1", "a", Window{now_ + 5min}}}});
  pass(100ms);
  EXPECT_EQ(confirm_kills(), 2U);
}

TEST_F(Ranks, ButNotASpecThatCouldNeverFit) {
  PoolSpec made = trainer(Restart::kAlways, true);
  create(made);
  run();
  show_capacity({{"a", kOne}, {"b", kOne}, {"c", kOne}});
  made.gpus = 1;
  replace(made);
  pass(1min);
  EXPECT_THAT(take_killed(), IsEmpty());
  EXPECT_THAT(pool("g").last_failure, HasSubstr("the old workers run on"));
}

TEST_F(Ranks, AFailedDownloadDoesNotRunTheOthersCommandsAgain) {
  create(trainer(Restart::kNever, false));
  offer_together({"a", "b", "c"}, kOne);
  feed(event::Update{take_launched().at(0), TaskState::kFailed, "a", "uuid", "",
                     "REASON_CONTAINER_LAUNCH_FAILED"});
  EXPECT_EQ(confirm_kills(), 2U);
  EXPECT_THAT(run(), IsEmpty());
}

TEST_F(Ranks, WhatCouldNotWorkIsRefused) {
  PoolSpec loose = spec("p");
  loose.placement.restart_together = true;
  EXPECT_THAT(refusal_of([&] { create(loose); }), HasSubstr(R"(add "gang": true)"));
  EXPECT_THAT(refusal_of([&] { create(gang("huge", kLargestGang + 1)); }), HasSubstr("at most 2048"));
  create(trainer(Restart::kNever, true));
  run();
  EXPECT_THAT(refusal_of([&] { core_->scale_pool("g", 4, ""); }), HasSubstr("run the gang again"));
  PoolSpec larger = trainer(Restart::kNever, true);
  larger.count = 4;
  EXPECT_THAT(refusal_of([&] { replace(larger); }), HasSubstr("run the gang again"));
  EXPECT_THAT(refusal_of([&] { core_->add_worker("g", "", ""); }), HasSubstr("PATCH"));
}

class UnderQuota : public Scenario {
 protected:
  static constexpr const char* kAgent = "cpus:4;mem:8192";

  void set_up(Milli limit, Milli used = 0) {
    show_capacity({{"a", kAgent}, {"b", kAgent}, {"c", kAgent}},
                  {{"*", {{"cpus", limit * kUnit}}, {.cpus = used * kUnit}}});
    PoolSpec made = gang("g", 3);
    made.cpus = 3;
    create(made);
  }
};

TEST_F(UnderQuota, AGangGathersOffersThatMesosHasCutToSize) {
  set_up(10);
  EXPECT_EQ(why("g").reason, "quota");
  offer_together({"a", "b"}, kAgent);
  const call::Accept trim = take<call::Accept>().at(0);
  const TaskLaunch& spacer = trim.tasks.at(0);
  EXPECT_EQ(Aggregate(spacer.resources).scalars(), Amounts{.cpus = 3 * kUnit})
      << "10 less 4 held and 3 to come";
  EXPECT_THAT(workers("g", kPending), SizeIs(3));
  infer(spacer.id(), TaskState::kRunning);
  EXPECT_THAT(take_killed(), IsEmpty());
  EXPECT_THAT(core_->orphans({}).items, IsEmpty());

  offer("c", "cpus:3;mem:8192");
  EXPECT_THAT(take_killed(), ElementsAre(spacer.id()));
  infer(spacer.id(), TaskState::kKilled);
  const std::string crumb = offer("c", "cpus:1");
  EXPECT_THAT(take<call::Decline>().at(0).offer_ids, ElementsAre(crumb));
  EXPECT_THAT(launch_on(trim.agent_id, "cpus:3;mem:8192"), SizeIs(3));
}

TEST_F(UnderQuota, ASpacerEndsWithItsGangAndWithTheGateway) {
  set_up(10);
  offer_together({"a", "b"}, kAgent);
  const std::string spacer = take_launched().at(0);
  core_->delete_pool("g", "");
  EXPECT_THAT(take_killed(), ElementsAre(spacer));
  restart();
  subscribe();
  infer(spacer, TaskState::kRunning);
  EXPECT_THAT(take_killed(), ElementsAre(spacer));
  EXPECT_THAT(core_->orphans({}).items, IsEmpty());
}

TEST_F(UnderQuota, AGangThatCannotFitHoldsNothingSaysSoAndAsksAgainWhenItCan) {
  set_up(10, 2);
  pass(5s);
  offer_together({"a", "b"}, kAgent);
  EXPECT_FALSE(row("a").held);
  EXPECT_EQ(why("g").reason, "quota");
  EXPECT_THAT(
      why("g").message,
      HasSubstr("the gang needs 9 cpus, and Mesos's quota limits role '*' to 10 cpus, with 8 cpus left"));
  EXPECT_EQ(plan({spec("p", 9)}).waiting.at(0).reasons.at(0).reason, "quota");
  EXPECT_THAT(plan({spec("p", 9)}).placements, SizeIs(8));
  take<call::Revive>();
  show_capacity({{"a", kAgent}, {"b", kAgent}, {"c", kAgent}}, {{"*", {{"cpus", 10 * kUnit}}}});
  EXPECT_THAT(take<call::Revive>(), SizeIs(1));
}

}  // namespace
}  // namespace offergate
