#include "scenario.h"

namespace offergate {
namespace {

class Readiness : public Scenario {
 protected:
  static PoolSpec checked(const std::string& id, int count = 1) {
    PoolSpec made = spec(id, count);
    made.health_check = {.argv = {"true"}};
    return made;
  }

  static PoolSpec taskmanagers(const std::string& id, int count = 1) {
    PoolSpec made = spec(id, count);
    made.argv.clear();
    made.flink = {.jobmanager = "jm.example"};
    return made;
  }

  void end_with(const std::string& id, TaskState state, const std::string& reason,
                const std::string& message = "") {
    feed(event::Update{id, state, worker(id).agent->id, "U", message, reason});
  }
};

TEST_F(Readiness, FollowsTheLastVerdictAndOutlivesARestart) {
  create(checked("p"));
  const std::string id = run_on("a").at(0);
  EXPECT_FALSE(worker(id).is_ready());
  report_health(id, true);
  restart();
  subscribe();
  infer(id, TaskState::kRunning);
  EXPECT_EQ(core_->pool("p").ready, 1);
  infer(id, TaskState::kUnreachable);
  EXPECT_FALSE(worker(id).is_ready());
  report_health(id, false);
  EXPECT_EQ(core_->pool("p").ready, 0);
  EXPECT_EQ(core_->pool("p").why_not_ready, "its health check fails");
}

TEST_F(Readiness, ATaskManagerThatNeverRegistersCountsAsAFailureButIsNotGivenUp) {
  PoolSpec once = taskmanagers("p");
  once.restart = Restart::kNever;
  create(once);
  offer("b", kLarge, "other");
  for (int failures = 1; failures <= 5; ++failures) {
    const std::string id = run_on("a", "cpus:4;mem:8192;ports:[31000-31009]").at(0);
    pass(2min);
    report_health(id, false);
    // Either its check kills it, or Flink gives up first.
    const bool is_killed = failures % 2 == 0;
    report_health(id, false, is_killed ? TaskState::kKilled : TaskState::kFailed);
    EXPECT_EQ(worker(id).reason, is_killed ? EndReason::kUnhealthy : EndReason::kExited);
    EXPECT_EQ(pool("p").failures, failures);
    pass(pool("p").backoff_until - now_);
  }
  EXPECT_THAT(pool("p").last_failure, HasSubstr("has not registered with the JobManager at jm.example:6123"));
  EXPECT_EQ(pool("p").done, 0);
  EXPECT_THAT(row("a").avoided, IsEmpty());
}

TEST_F(Readiness, ABackoffEndsOnlyWithAWorkerThatStaysReady) {
  create(checked("p"));
  report(run_on("a").at(0), TaskState::kFailed);
  pass(2s);
  const std::string id = run_on("a").at(0);
  pass(5min);
  EXPECT_EQ(pool("p").failures, 1);
  report_health(id, true);
  EXPECT_NEAR(to_seconds(pass_until([&] { return pool("p").failures == 0; })), 60, 1);
}

TEST_F(Readiness, ARolloutWaitsForIt) {
  create(spec("p", 3));
  run_on("a");
  replace(checked("p", 3));
  pass(1s);
  report(take_killed().at(0), TaskState::kKilled);
  const std::string fresh = run_on("a").at(0);
  pass(1h);
  EXPECT_EQ(core_->pool("p").outdated, 2);
  report_health(fresh, true);
  pass(11s);
  EXPECT_EQ(core_->pool("p").outdated, 1);
}

TEST_F(Readiness, AMoveWaitsForIt) {
  create(checked("p"));
  const std::string old = run_on("a").at(0);
  report_health(old, true);
  offer("a", kSmall, "*", Window{now_ + 10min});
  pass(1s);
  const std::string fresh = run_on("b").at(0);
  pass(1min);
  EXPECT_EQ(worker(old).state, kRunning);
  report_health(fresh, true);
  pass(1s);
  EXPECT_EQ(worker(old).state, kStopping);
}

TEST_F(Readiness, AScaleDownStopsTheSickWorker) {
  create(checked("p", 3));
  const Ids ids = run_on("a");
  for (const std::string& id : ids) report_health(id, id != ids[0]);
  core_->scale_pool("p", 2, "");
  EXPECT_THAT(take_killed(), ElementsAre(ids[0]));
}

TEST_F(Readiness, EachEndHasItsStateAndReason) {
  using enum TaskState;
  const std::vector<std::tuple<TaskState, const char*, WorkerState, EndReason>> cases{
      {kDropped, "REASON_EXECUTOR_TERMINATED", WorkerState::kFailed, EndReason::kLaunchFailed},
      {kDropped, "REASON_TASK_INVALID", WorkerState::kFailed, EndReason::kLaunchFailed},
      {kDropped, "REASON_INVALID_OFFERS", WorkerState::kLost, EndReason::kLaunchLost},
      {kDropped, "REASON_OF_A_LATER_MESOS", WorkerState::kLost, EndReason::kLaunchLost},
      {kDropped, "REASON_AGENT_DRAINING", WorkerState::kLost, EndReason::kDrained},
      {kGone, "REASON_CONTAINER_PREEMPTED", WorkerState::kLost, EndReason::kPreempted},
      {kError, "REASON_TASK_UNAUTHORIZED", WorkerState::kFailed, EndReason::kLaunchFailed},
      {TaskState::kFailed, "REASON_EXECUTOR_REGISTRATION_TIMEOUT", WorkerState::kFailed,
       EndReason::kLaunchTimeout},
      {TaskState::kFailed, "REASON_CONTAINER_LIMITATION_DISK", WorkerState::kFailed, EndReason::kOutOfDisk},
      {TaskState::kFailed, "", WorkerState::kFailed, EndReason::kExited},
      {kKilled, "", WorkerState::kLost, EndReason::kKilled}};
  for (const auto& [task_state, said, state, reason] : cases) {
    create(spec("p"));
    const std::string id = launch_on("a").at(0);
    end_with(id, task_state, said);
    EXPECT_EQ(std::pair(worker(id).state, worker(id).reason), std::pair(state, reason)) << said;
    core_->delete_pool("p", "");
  }
}

TEST_F(Readiness, AnOutOfMemoryKillIsOneLineWithTheLimit) {
  create(spec("p"));
  end_with(run_on("a").at(0), TaskState::kFailed, "REASON_CONTAINER_LIMITATION_MEMORY",
           "Memory limit exceeded: Requested: 1056MB\n\nMEMORY STATISTICS: \ncache 0\nrss 1\n");
  EXPECT_EQ(pool("p").last_failure,
            "out of memory: it was killed at its limit of 1g; raise memory, or make it use less");
}

TEST_F(Readiness, NoRepeatedLossLoopsWithoutABackoff) {
  for (const TaskState state :
       {TaskState::kDropped, TaskState::kGone, TaskState::kKilled, TaskState::kLost}) {
    create(spec("p", 2));
    int launches = 0;
    for (const Time start = now_; now_ - start < 30s; pass(100ms)) {
      for (const std::string& id : launch_on("a")) {
        end_with(id, state, "REASON_RESOURCES_UNKNOWN", "again");
        ++launches;
      }
    }
    EXPECT_LE(launches, 2 * 11);
    EXPECT_EQ(why("p").reason, "backoff");
    EXPECT_THAT(why("p").message, HasSubstr("again"));
    core_->delete_pool("p", "");
  }
}

TEST_F(Readiness, AStoredSpecThatIsNowRefusedOpensAndSaysWhy) {
  create(spec("p", 2));
  const std::string running = run_on("a", kSmall).at(0);
  PoolSpec stored = *store_.pools.at("p").spec;
  stored.placement.constraint_text = "hostname:UNIQUE";
  store_.pools.at("p").spec = std::make_shared<const PoolSpec>(stored);
  restart();
  subscribe();
  EXPECT_THAT(launch_on("b"), IsEmpty());
  EXPECT_EQ(worker(running).state, kRunning);
  EXPECT_EQ(why("p").reason, "invalid");
  replace(spec("p", 2));
  EXPECT_THAT(launch_on("b"), SizeIs(1));
}

}  // namespace
}  // namespace offergate
