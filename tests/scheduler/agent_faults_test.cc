#include "application_scenario.h"
#include "base/expect_refusal.h"

// Agents that are unreachable, frozen, drained by Mesos, or cut off from the gateway.
namespace offergate {
namespace {

class AgentFaults : public Applications {
 protected:
  void report_drain(const std::string& id, TaskState state = TaskState::kKilling) {
    feed(event::Update{id, state, worker(id).agent->id, "U", "", "REASON_AGENT_DRAINING"});
  }
  void report_for(Duration duration) {
    for (Duration passed = 0s; passed < duration; passed += 2s) {
      tell({JobStatus::kRunning});
      pass(2s);
    }
  }
  std::string taskmanager() const { return core_->workers({"job-taskmanager"}, {}).items.at(0).record.id; }
  std::string failure_on(const std::string& ip, const std::string& gateway, const std::string& reason,
                         const std::string& said) {
    settings_.launch.files_url = gateway + "/files";
    PoolSpec given = spec("p" + std::to_string(store_.pools.size()));
    given.env = {{"PRIVATE", "value"}};
    given.restart = Restart::kNever;
    create(given);
    const std::string id = launch_on("a").at(0);
    auto agent = std::make_shared<AgentInfo>(*worker(id).agent);
    agent->ip = ip;
    store_.workers.at(id).agent = agent;
    restart();
    subscribe();
    feed(event::Update{id, TaskState::kFailed, "a", "U", said, reason});
    core_->delete_pool(given.id, "");
    return worker(id).message;
  }
};

TEST_F(AgentFaults, AnApplicationOutlastsItsAgentsDaemonForAsLongAsItReports) {
  put(job());
  start_and_run();
  const Ids ids{jobmanager(), taskmanager()};
  for (const std::string& id : ids) infer(id, TaskState::kUnreachable);
  settings_.reconcile_interval = 1h;
  report_for(12min);
  EXPECT_EQ(view().phase, Phase::kRunning);
  for (const std::string& id : ids) {
    EXPECT_EQ(worker(id).state, kUnreachable);
    infer(id, TaskState::kRunning, "REASON_AGENT_REREGISTERED");
    EXPECT_EQ(worker(id).state, kRunning);
  }
  EXPECT_THAT(take_killed(), IsEmpty());
  EXPECT_EQ(record().failures.restarts, 0);
}

TEST_F(AgentFaults, AJobManagersGraceRunsFromItsLastReportAndTakesItsTaskManagersAlong) {
  settings_.reconcile_interval = 1h;
  put(job());
  start_and_run();
  const Ids ids{jobmanager(), taskmanager()};
  for (const std::string& id : ids) infer(id, TaskState::kUnreachable);
  report_for(1min);
  tell({JobStatus::kRunning});
  EXPECT_EQ(pass_until([&] { return worker(ids[0]).state == kLost; }), 5min);
  EXPECT_THAT(take_killed(), ElementsAre(ids[1]));
}

TEST_F(AgentFaults, ADriverDecidesOnItsUnreachableTaskManagersUntilItsLeaseEnds) {
  settings_.reconcile_interval = 1h;
  PoolSpec driven = spec("driven");
  driven.argv.clear();
  driven.flink.emplace().jobmanager = "jobmanager:6123";
  driven.owner_managed = true;
  driven.lease = 20min;
  create(driven);
  const std::string id = run_on("a", kAgent).at(0);
  infer(id, TaskState::kUnreachable);
  EXPECT_EQ(pass_until([&] { return worker(id).state != kUnreachable; }), 20min);
  EXPECT_EQ(worker(id).reason, EndReason::kLeaseExpired);
}

TEST_F(AgentFaults, ALaunchOntoAnUnreachableAgentGoesElsewhereAtOnceUnderANewId) {
  create(spec("p"));
  const std::string first = launch_on("a").at(0);
  pass(75s);
  EXPECT_EQ(worker(first).state, kLaunching);
  infer(first, TaskState::kUnreachable, "REASON_AGENT_REMOVED");
  EXPECT_EQ(std::pair(worker(first).state, worker(first).reason), std::pair(kLost, EndReason::kAgentLost));
  EXPECT_THAT(run_on("b"), ElementsAre(testing::Ne(first)));
  report(first, TaskState::kRunning);
  EXPECT_THAT(take_killed(), ElementsAre(first));
}

TEST_F(AgentFaults, ALaunchKeepsItsGraceWhenItMustNotRunTwiceOrMayHaveRunUnseen) {
  PoolSpec once = spec("once");
  once.restart = Restart::kNever;
  create(spec("unseen"));
  const std::string unseen = launch_on("a").at(0);
  pass(1s);
  restart();
  subscribe();
  create(once);
  for (const std::string& id : {unseen, launch_on("a").at(0)}) {
    infer(id, TaskState::kUnreachable);
    EXPECT_EQ(worker(id).state, kUnreachable);
  }
}

TEST_F(AgentFaults, AWorkerThatMesosDrainsIsReplacedOnceAndBeforeItHasEnded) {
  create(spec("p"));
  const std::string old = run_on("a").at(0);
  report_drain(old);
  EXPECT_EQ(std::pair(worker(old).state, core_->pool("p").ready), std::pair(kStopping, 0));
  EXPECT_EQ(row("a").block, Block::kDrained);
  EXPECT_THAT(run_on("b"), SizeIs(1));
  restart();
  subscribe();
  report_drain(old, TaskState::kKilled);
  EXPECT_EQ(std::pair(worker(old).state, worker(old).reason), std::pair(kLost, EndReason::kDrained));
  EXPECT_EQ(core_->pool("p").workers, (StateCounts{0, 0, 1}));
  EXPECT_EQ(pool("p").failures, 0);
  offer("a", kSmall);
  EXPECT_EQ(row("a").block, Block::kNone);
}

TEST_F(AgentFaults, AKillThatWeDidNotAskForFollowsTheRestartPolicy) {
  PoolSpec once = spec("once");
  once.restart = Restart::kNever;
  PoolSpec together = gang("together", 2);
  together.placement.restart_together = true;
  create(once);
  const std::string only = run_on("a").at(0);
  create(together);
  const Ids ranks = run_on("b");
  for (const std::string& id : {only, ranks[0]}) report(id, TaskState::kKilling);
  EXPECT_EQ(worker(ranks[1]).reason, EndReason::kGang);
  EXPECT_THAT(launch_on("c"), IsEmpty());
  for (const std::string& id : {only, ranks[0], ranks[1]}) report(id, TaskState::kKilled);
  EXPECT_EQ(std::pair(worker(only).state, worker(only).reason), std::pair(kLost, EndReason::kKilled));
  EXPECT_EQ(pool("once").done, 1);
  EXPECT_THAT(launch_on("c"), SizeIs(2));
}

TEST_F(AgentFaults, AKillByAHealthCheckStaysAFailure) {
  PoolSpec checked = spec("p");
  checked.health_check = HealthCheck{.kind = HealthCheck::Kind::kCommand, .argv = {"true"}};
  create(checked);
  const std::string id = run_on("a").at(0);
  report_health(id, false);
  report(id, TaskState::kKilling);
  report_health(id, false, TaskState::kKilled);
  EXPECT_EQ(std::pair(worker(id).reason, pool("p").failures), std::pair(EndReason::kUnhealthy, 1));
}

TEST_F(AgentFaults, AnApplicationThatMesosDrainsLeavesWithASavepoint) {
  put(job());
  start_and_run();
  const Ids ids{jobmanager(), taskmanager()};
  // The gateway then knows the full agent only from its workers.
  restart();
  subscribe();
  tell({JobStatus::kRunning});
  EXPECT_FALSE(core_->is_drained_by_mesos(ids[1]));
  for (const std::string& id : ids) report_drain(id);
  infer(ids[1], TaskState::kKilling);
  EXPECT_TRUE(core_->is_drained_by_mesos(ids[1]));
  EXPECT_FALSE(worker(ids[1]).is_ready());
  EXPECT_THAT(take_killed(), IsEmpty());
  const std::string savepoint = complete_savepoint();
  EXPECT_REFUSAL("must exit", core_->is_drained_by_mesos(ids[1]));
  EXPECT_EQ(start_and_run(), savepoint);
  EXPECT_EQ(record().failures.restarts, 0);
}

TEST_F(AgentFaults, AnApplicationWithNothingToSaveIsNotHeldOnADrainedAgent) {
  put(job());
  start();
  const std::string old = jobmanager();
  report_drain(old);
  EXPECT_REFUSAL("must exit", core_->is_drained_by_mesos(old));
  pass(2s);
  EXPECT_THAT(workers("job", kPending), SizeIs(1));
}

TEST_F(AgentFaults, AFailedDownloadNamesTheSettingThatMayBeAtFault) {
  const std::string failed = "REASON_CONTAINER_LAUNCH_FAILED";
  const std::string fetch = "Failed to launch container: Failed to fetch all URIs: exited with status 1";
  EXPECT_THAT(
      failure_on("10.0.0.2", "http://127.0.0.1:8470", failed, fetch),
      HasSubstr("only the gateway's own machine reaches: set listen and token_file, or advertise_url"));
  EXPECT_THAT(failure_on("10.0.0.2", "http://gateway:8470", failed, fetch),
              HasSubstr("a.example must reach the gateway at http://gateway:8470, so check advertise_url"));
  EXPECT_THAT(failure_on("10.0.0.2", "http://gateway:8470", "REASON_EXECUTOR_REGISTRATION_TIMEOUT", "late"),
              HasSubstr("check advertise_url"));
  EXPECT_EQ(failure_on("127.0.0.1", "http://127.0.0.1:8470", failed, fetch), fetch);
  EXPECT_EQ(failure_on("10.0.0.2", "http://gateway:8470", failed, "no such image"), "no such image");
}

}  // namespace
}  // namespace offergate
