#include "tasks.h"

#include "simulation.h"
#include "support/refusal.h"

namespace offergate::local {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Tasks : public Simulation {
 protected:
  void start_with_runner() { start(R"([{"hostname": "a", "resources": "cpus:4;mem:4096"}])", true); }
  void report(Report::Kind kind) { take_report(*cluster_, started_.back().first, {kind, "why"}); }
};

TEST_F(Tasks, AnUnacknowledgedUpdateComesAgainAndHoldsBackTheNext) {
  start_with_runner();
  Scheduler& scheduler = join();
  launch(scheduler, "t");
  report(Report::Kind::kStarted);
  report(Report::Kind::kFinished);
  const Json first = status(scheduler);
  Json mistaken = first;
  mistaken["uuid"] = "AAAAAAAAAAAAAAAAAAAAAA==";
  send(scheduler, acknowledge_call(mistaken));
  pass(9999ms);
  EXPECT_THAT(take(scheduler, "UPDATE"), IsEmpty());
  pass(1ms);
  EXPECT_EQ(status(scheduler), first);
  send(scheduler, acknowledge_call(first));
  EXPECT_EQ(states(scheduler), "TASK_RUNNING TASK_FINISHED");
  pass(1min);
  EXPECT_THAT(take(scheduler, "UPDATE"), IsEmpty());
  EXPECT_THAT(cluster_->tasks, IsEmpty());
}

TEST_F(Tasks, KillTakesItsGraceFromTheCallThenTheTaskThenTheDefault) {
  start_with_runner();
  Scheduler& scheduler = join();
  const Json held = offer(scheduler);
  Json patient = task_for(held, "patient");
  patient["kill_policy"]["grace_period"]["nanoseconds"] = "30000000000";
  send(scheduler, launch_call(held, {task_for(held, "plain"), patient}));
  Json hurried = kill_call("patient");
  hurried["kill"]["kill_policy"]["grace_period"]["nanoseconds"] = 1'000'000;
  for (const Json& call : {kill_call("plain"), kill_call("patient"), hurried}) send(scheduler, call);
  EXPECT_THAT(graces_, ElementsAre(3s, 30s, 1ms));
  EXPECT_EQ(states(scheduler), "TASK_KILLING TASK_KILLING");
  report(Report::Kind::kStarted);
  report(Report::Kind::kFinished);
  EXPECT_EQ(states(scheduler), "TASK_KILLED");
}

TEST_F(Tasks, AnOldFrameworkHearsOnlyOldStatesAndUsesTheOldFormat) {
  start(R"([{"hostname": "a", "resources": "cpus(old):4;mem:4096"}])", true);
  Scheduler& scheduler = join({{"name", "old"}, {"user", "root"}, {"role", "old"}});
  const Json held = offer(scheduler);
  Json task = task_for(held, "t");
  task["resources"] = held["resources"];
  send(scheduler, launch_call(held, {task}));
  send(scheduler, launch_call(held, {task_for(held, "stale")}));
  send(scheduler, kill_call("unknown"));
  send(scheduler, kill_call("t"));
  report(Report::Kind::kFailed);
  EXPECT_EQ(states(scheduler), "TASK_LOST TASK_LOST TASK_KILLED");
}

TEST_F(Tasks, AFaultyTaskIsRefusedAloneAndTakesNothing) {
  start();
  Scheduler& scheduler = join();
  const auto fault_with = [&](const std::string& patch) {
    const Json held = offer(scheduler);
    Json task = task_for(held, "t");
    task.merge_patch(Json::parse(patch));
    send(scheduler, launch_call(held, {task}));
    pass(200ms);
    const Json answer = status(scheduler);
    EXPECT_EQ(answer["state"], "TASK_ERROR") << patch;
    return answer.value("message", "");
  };
  const auto ports = [](const std::string& ranges) {
    return R"({"name": "ports", "type": "RANGES", "ranges": {"range": [)" + ranges + "]}}";
  };
  const std::string one = R"({"begin": 31000, "end": 31000})";
  const auto resources = [&](const std::string& list) {
    return fault_with(R"({"resources": [)" + list + "]}");
  };
  EXPECT_THAT(resources(ports(one + "," + one)), HasSubstr("overlapping ranges"));
  EXPECT_THAT(resources(ports(one) + "," + ports(one)), HasSubstr("more than available"));
  EXPECT_THAT(resources(ports(R"({"begin": 80, "end": 80})")), HasSubstr("more than available"));
  EXPECT_THAT(resources(ports(R"({"begin": 9, "end": 8})")), HasSubstr("begin > end"));
  EXPECT_THAT(resources(R"({"name": "cpus", "type": "SCALAR", "scalar": {"value": 1}, "revocable": {}})"),
              HasSubstr("more than available"));
  EXPECT_THAT(resources(scalar("cpus", 4.001).dump()), HasSubstr("more than available"));
  EXPECT_THAT(resources(scalar("cpus", 0.0001).dump()), HasSubstr("value <= 0"));
  EXPECT_EQ(resources(""), "Task uses no resources");
  EXPECT_THAT(fault_with(R"({"task_id": {"value": ".."}})"), HasSubstr("disallowed"));
  EXPECT_THAT(fault_with(R"({"agent_id": {"value": "other"}})"), HasSubstr("invalid agent other"));
  EXPECT_THAT(fault_with(R"({"command": null})"), HasSubstr("CommandInfo or ExecutorInfo"));
  EXPECT_THAT(fault_with(R"({"command": null, "executor": {}})"), HasSubstr("no custom executor"));
  EXPECT_THAT(fault_with(R"({"command": {"environment": {"variables": [{"name": "A=B", "value": ""}]}}})"),
              HasSubstr("'A=B'"));

  const Json held = offer(scheduler);
  Json big = task_for(held, "big");
  big["resources"][0] = scalar("cpus", 3.95);
  send(scheduler, launch_call(held, {task_for(held, "first"), big, task_for(held, "last")}));
  EXPECT_EQ(states(scheduler), "TASK_RUNNING TASK_ERROR TASK_RUNNING");
  EXPECT_EQ(amount_in(offer(scheduler), "cpus"), 3.8);
}

TEST_F(Tasks, AMalformedCallChangesNothing) {
  start();
  Scheduler& scheduler = join();
  const Json held = offer(scheduler);
  Json call = launch_call(held, {task_for(held, "t"), {{"name", "no id"}}});
  const auto refusal = [&] { return refusal_of([&] { send(scheduler, call); }); };
  EXPECT_THAT(refusal(),
              HasSubstr("Missing required fields: accept.operations[0].launch.task_infos[1].task_id"));
  call["accept"]["operations"][0] = {{"type", "RESERVE"}};
  EXPECT_THAT(refusal(), HasSubstr("does not serve"));
  call = call_of("KILL", 7);
  EXPECT_THAT(refusal(), HasSubstr("kill: must be an object"));
  call = call_of("KILL");
  EXPECT_EQ(refusal(), "Failed to validate scheduler::Call: Expecting 'kill' to be present");
  EXPECT_THAT(refusal_of([] { read_call("{"); }), HasSubstr("Failed to parse body into JSON"));
  send(scheduler, launch_call(held, {task_for(held, "t")}));
  EXPECT_EQ(states(scheduler), "TASK_RUNNING");
}

TEST_F(Tasks, GpusAreDistinctAcrossAgentsAndReturnWithTheirTask) {
  start(R"([{"hostname": "a", "resources": "cpus:4;mem:4096;gpus:1"},
            {"hostname": "b", "resources": "cpus:4;mem:4096;gpus:3"}])",
        true);
  Scheduler& scheduler = join();
  const auto task_with = [](const Json& held, const std::string& id, int gpus) {
    Json task = task_for(held, id);
    task["resources"].push_back(scalar("gpus", gpus));
    return task;
  };
  const std::vector<Json> held = offers(scheduler);
  send(scheduler, launch_call(held.at(0), {task_with(held[0], "one", 1), task_with(held[0], "none", 0)}, 60));
  send(scheduler,
       launch_call(held.at(1), {task_with(held[1], "other", 1), task_with(held[1], "two", 2)}, 60));
  report(Report::Kind::kFinished);
  const Json again = offer(scheduler);
  send(scheduler, launch_call(again, {task_with(again, "next", 2)}));
  std::vector<std::string> devices;
  for (const auto& [key, job] : started_) devices.push_back(job.environment.at("CUDA_VISIBLE_DEVICES"));
  EXPECT_THAT(devices, ElementsAre("0", "", "1", "2,3", "2,3"));
}

TEST_F(Tasks, ReconciliationCoversOnlyTheCallersTasks) {
  start_with_runner();
  Scheduler& owner = join();
  launch(owner, "t");
  Scheduler& other = join();
  const Json named = call_of("RECONCILE", {{"tasks", Json::array({{{"task_id", id_json("t")}}})}});
  for (Scheduler* scheduler : {&owner, &other}) {
    send(*scheduler, call_of("RECONCILE", Json::object()));
    send(*scheduler, named);
  }
  EXPECT_EQ(states(owner), "TASK_STAGING TASK_STAGING");
  EXPECT_EQ(states(other), "TASK_UNKNOWN");
}

TEST_F(Tasks, AFrameworkThatReturnsInTimeHearsWhatItMissed) {
  start_with_runner();
  Scheduler& before = join();
  launch(before, "t");
  hang_up(*cluster_, *before.stream);
  report(Report::Kind::kStarted);
  pass(599s);
  Scheduler& after = rejoin(before.id);
  hang_up(*cluster_, *before.stream);
  pass(1h);
  EXPECT_THAT(graces_, IsEmpty());
  EXPECT_EQ(states(after), "TASK_STARTING TASK_STARTING TASK_RUNNING");
  EXPECT_EQ(amount_in(offer(after), "cpus"), 3.9);
  EXPECT_THAT(refusal_of([&] { send(before, call_of("REVIVE")); }), HasSubstr("didn't match"));
}

TEST_F(Tasks, AFrameworkThatStaysAwayLosesItsTasksAndItsId) {
  start_with_runner();
  Scheduler& gone = join();
  launch(gone, "t");
  hang_up(*cluster_, *gone.stream);
  Scheduler& other = join();
  EXPECT_EQ(amount_in(offer(other), "cpus"), 3.9);
  pass(600s);
  EXPECT_THAT(graces_, SizeIs(1));
  EXPECT_THAT(offers(other), IsEmpty());
  report(Report::Kind::kFailed);
  EXPECT_EQ(amount_in(offer(other), "cpus"), 0.1);
  EXPECT_EQ(error(rejoin(gone.id)), "Framework has been removed");
}

TEST_F(Tasks, TeardownFreesEverythingAndClosesTheStream) {
  start();
  Scheduler& leaving = join();
  launch(leaving, "t");
  send(leaving, call_of("TEARDOWN"));
  EXPECT_EQ(amount_in(offer(join()), "cpus"), 4);
  EXPECT_THAT(take(leaving, "ERROR"), IsEmpty());
  EXPECT_TRUE(leaving.closed);
  EXPECT_THAT(cluster_->tasks, IsEmpty());
  EXPECT_EQ(error(rejoin(leaving.id)), "Framework has been removed");
}

TEST_F(Tasks, ARestartedMasterAcceptsTheOldFrameworkIdAndHasNewAgentIds) {
  start();
  Scheduler& before = join();
  const Json old_agent = offer(before)["agent_id"];
  start();
  Scheduler& after = rejoin(before.id);
  EXPECT_EQ(after.id, before.id);
  EXPECT_NE(offer(after)["agent_id"], old_agent);

  Json stranger = framework_info();
  stranger["principal"] = "another";
  EXPECT_THAT(error(rejoin(after.id, stranger)), HasSubstr("principal"));
  EXPECT_THAT(take(after, "ERROR"), IsEmpty());
}

}  // namespace
}  // namespace offergate::local
