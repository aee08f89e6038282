#include "application_scenario.h"
#include "team_scenario.h"

namespace offergate {
namespace {

using testing::Not;

constexpr const char* kRole = "flink";

RoleStanding beside_a_rival(const Amounts& allocated = {}, const Amounts& secured = {}) {
  return {.has_rivals = true,
          .allocated = allocated,
          .secured = secured,
          .total = {.cpus = 16 * kUnit, .mem = 16384 * kUnit, .gpus = 8 * kUnit}};
}

class RivalOfApplication : public Applications {
 protected:
  void run_job() {
    put(job());
    start_and_run();
    pass(10s);
    standings_["*"] = beside_a_rival();
    show_capacity({{"a", kAgent, "mem:4096"}});
    calls_.clear();
  }
  void upgrade() {
    put(job("2"));
    // The job is stopped only once a reading has shown room for its next run.
    pass_until(
        [&] {
          show_capacity({{"a", kAgent, "mem:4096;ports:[50-99]"}});
          return tell({JobStatus::kRunning}).savepoint.has_value();
        },
        10s);
    complete_savepoint();
  }
};

TEST_F(RivalOfApplication, TheRoleAsksFromAJobManagersEndUntilTheRoomIsInUseAgain) {
  run_job();
  report(jobmanager(), TaskState::kFailed);
  ASSERT_THAT(workers("job", kPending), IsEmpty());
  const auto first_of = [&]<typename Kind>(Kind) {
    return std::ranges::find_if(calls_, [](const Call& call) { return std::holds_alternative<Kind>(call); });
  };
  ASSERT_NE(first_of(call::Kill{}), calls_.end());
  EXPECT_LT(first_of(call::Revive{}), first_of(call::Kill{}));

  end_killed_workers();
  offer("a", kAgent);
  EXPECT_EQ(fate("a"), "held");
  pass(1s);
  const Ids launched = take_launched();
  ASSERT_THAT(launched, SizeIs(1));
  EXPECT_EQ(time_to_next<call::Suppress>(10s), 10s) << "the TaskManager's room is still to be taken";
  report(launched[0], TaskState::kRunning);
  pass(100ms);
  ASSERT_THAT(run_on("a", kAgent), SizeIs(1));
  EXPECT_LE(time_to_next<call::Suppress>(), 3s);
}

TEST_F(RivalOfApplication, AnOfferThatNoWorkerCouldUseIsNotHeld) {
  run_job();
  upgrade();
  end_killed_workers();
  for (const char* leftover : {"mem:4096;disk:1000", "cpus:4;disk:1000"}) {
    offer("a", leftover);
    EXPECT_EQ(fate("a"), "too_small");
    EXPECT_LE(take<call::Decline>().at(0).refuse, 1s);
  }
}

TEST_F(RivalOfApplication, NothingIsHeldWhileMesosHasYetToHandOutTheRest) {
  run_job();
  report(jobmanager(), TaskState::kFailed);
  offer("a", "cpus:1;mem:4096;disk:1000");
  EXPECT_EQ(fate("a"), "contested");
  EXPECT_EQ(take<call::Decline>().at(0).refuse, 0s);

  standings_["*"].has_rivals = false;
  show_capacity({{"a", kAgent, "mem:4096"}});
  offer("a", "cpus:1;mem:4096;disk:1000");
  EXPECT_EQ(fate("a"), "held");
}

TEST_F(RivalOfApplication, ThePreviewOfARestartWarnsOfIt) {
  run_job();
  show_capacity({{"a", kAgent}});
  EXPECT_THAT(core_->preview_application({"job", command::Restart{}}).rival_warning,
              HasSubstr("a role of its own"));
}

TEST_F(RivalOfApplication, WhySaysWhereTheRoomWent) {
  run_job();
  upgrade();
  EXPECT_EQ(why("job").reason, "cpus") << "its own workers still have it";
  end_killed_workers();
  show_capacity({{"a", kAgent, "mem:4096"}});
  pass(6s);
  show_capacity({{"a", kAgent, "mem:4096"}});
  EXPECT_EQ(why("job").reason, "other_framework");
  EXPECT_THAT(why("job").message, HasSubstr("its room on a.example has gone to another framework"));
  EXPECT_THAT(why("job").message, HasSubstr("a role of its own"));
}

class RivalWarning : public Scenario {
 protected:
  // For two workers of 1 CPU and 1 GiB that find no room.
  std::string warning(const std::string& role, const RoleStanding& standing,
                      const std::vector<Quota>& quotas = {}) {
    settings_.admission.roles = {role};
    restart();
    feed(event::Subscribed{.framework_id = "F1", .master_url = "http://master:5050"});
    PoolSpec waiting = spec("p", 2);
    waiting.role = role;
    if (store_.pools.empty()) create(waiting);
    replace(waiting);
    standings_ = {{role, standing}};
    show_capacity({{"a", kLarge, "mem:1"}}, quotas);
    const Reason last = reasons("p").back();
    return last.reason == "other_framework" ? last.message : "";
  }
};

TEST_F(RivalWarning, GivesTheCommandThatCoversWhatRunsAndWaitsAndKeepsTheRestOfTheQuota) {
  RoleStanding standing = beside_a_rival({.cpus = 1500, .mem = 512 * kUnit}, {.gpus = kUnit});
  standing.guarantee = standing.secured;
  EXPECT_THAT(
      warning(kRole, standing, {{kRole, {{"cpus", 3 * kUnit}}}}),
      testing::EndsWith(
          R"(curl -H 'Content-Type: application/json' 'http://master:5050/api/v1' -d '{"type":)"
          R"("UPDATE_QUOTA","update_quota":{"quota_configs":[{"role":"flink","guarantees":{"cpus":)"
          R"({"value":3},"gpus":{"value":1},"mem":{"value":2560}},"limits":{"cpus":{"value":3}}}]}}')"));
  EXPECT_THAT(warning(R"(o'"x)", standing), HasSubstr(R"("role":"o'\''\"x")"));
}

TEST_F(RivalWarning, IsAbsentWithoutARivalOrWithEnoughSecured) {
  const Amounts enough{.cpus = 2 * kUnit, .mem = 2048 * kUnit};
  EXPECT_EQ(warning(kRole, {}), "");
  EXPECT_EQ(warning(kRole, beside_a_rival({}, enough)), "");
  EXPECT_THAT(warning(kRole, beside_a_rival({.cpus = 1}, enough)), HasSubstr("UPDATE_QUOTA"));
}

TEST_F(RivalWarning, OffersNoGuaranteeWhereMesosWouldNotHonourIt) {
  RoleStanding shared = beside_a_rival();
  shared.is_shared = true;
  EXPECT_THAT(warning(kRole, shared), HasSubstr("it has that role too"));
  EXPECT_THAT(warning("*", beside_a_rival()), HasSubstr("Mesos keeps nothing for that role"));
  EXPECT_THAT(warning("flink/batch", beside_a_rival()),
              testing::AllOf(HasSubstr("RESERVE_RESOURCES"), Not(HasSubstr("curl"))));
}

using RivalOfClaim = TeamScenario;

TEST_F(RivalOfClaim, CostsOneVictimUntilTheRoomIsSafe) {
  machines_ = {{"a", {4}}};
  set_teams({{"fraud", {.guaranteed_gpus = 4}}, {"ads", {}}});
  standings_["*"] = beside_a_rival();
  start(borrower("spare", 4), "ads", {"a"});
  const Ids victims = claim(spec("one", 1, 1), "fraud");
  ASSERT_THAT(victims, SizeIs(1));
  machines_["a"].rivals_gpus = 1;
  end(victims);
  EXPECT_THAT(killed_within(3min), IsEmpty());
  restart();
  subscribe();
  pass(1s);
  EXPECT_THAT(killed_within(1min), IsEmpty());
  EXPECT_THAT(why("one").message, HasSubstr("no more until Mesos keeps room for its role"));
  EXPECT_EQ(reasons("one").back().reason, "other_framework");

  standings_["*"].has_rivals = false;
  EXPECT_THAT(killed_within(2s), SizeIs(1));
}

class LostAgent : public Scenario {
 protected:
  size_t listed() const { return core_->cluster().agents->size(); }
};

TEST_F(LostAgent, LeavesTheViewOnceNoWorkerWaitsForIt) {
  create(spec("p"));
  show_capacity({{"a", kLarge}, {"idle", kLarge}});
  const std::string id = run_on("a").at(0);
  infer(id, TaskState::kUnreachable);
  for (const char* agent : {"a", "idle"}) feed(event::AgentFailure{agent});
  pass(100ms);
  EXPECT_EQ(listed(), 1U);
  infer(id, TaskState::kGoneByOperator);
  pass(100ms);
  EXPECT_EQ(listed(), 0U);
  EXPECT_EQ(core_->set_cordon("idle.example", true, ""), "idle.example");
  offer("idle", kLarge);
  EXPECT_EQ(listed(), 1U);
}

TEST_F(LostAgent, IsNotBroughtBackByAReadingThatCrossedTheNews) {
  offer("a", kLarge);
  core_->note_viewer();
  feed(event::AgentFailure{"a"});
  show_capacity({{"a", kLarge}});
  pass(100ms);
  EXPECT_EQ(listed(), 0U);
  pass(5s);
  core_->note_viewer();
  show_capacity({{"a", kLarge}});
  EXPECT_EQ(listed(), 1U);
}

TEST_F(Scenario, AReservationThatIsNotPlainIsLeftAlone) {
  create(spec("p", 2));
  const auto labelled = std::make_shared<const Origin>(Origin{.reserved_for = "*", .plain = false});
  const Resources resources{{"cpus", Value::of_scalar(8 * kUnit), labelled},
                            {"cpus", Value::of_scalar(kUnit)},
                            {"mem", Value::of_scalar(8192 * kUnit)}};
  feed(event::Offers{{{"O", "*", std::make_shared<const AgentInfo>(AgentInfo{"a", "a.example"}),
                       std::make_shared<const Aggregate>(resources)}}});
  const std::vector<TaskLaunch> tasks = take<call::Accept>().at(0).tasks;
  ASSERT_THAT(tasks, SizeIs(1));
  for (const Resource& piece : tasks[0].resources) EXPECT_NE(piece.origin, labelled);
}

}  // namespace
}  // namespace offergate
