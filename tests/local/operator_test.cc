#include "deactivation.h"
#include "listings.h"
#include "quotas.h"
#include "simulation.h"
#include "support/refusal.h"

namespace offergate::local {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kThreeAgents = R"([{"hostname": "a", "resources": "cpus:4;mem:4096"},
  {"hostname": "b", "resources": "cpus:4;mem:4096"}, {"hostname": "c", "resources": "cpus:4;mem:4096"}])";

class Operator : public Simulation {
 protected:
  void limit(const std::string& role, const Limits& limits) {
    update_quotas(*cluster_, {{role, limits}}, true);
  }

  Scheduler& join_as(const std::string& role) {
    Json info = framework_info();
    info["roles"] = {role};
    return join(info);
  }

  Json listing(const std::string& path, const TextMap& query = {}) {
    return Json::parse(serve_listing(*cluster_, {.method = "GET", .path = path, .query = query}).body)
        .at(path.substr(1));
  }

  static std::vector<double> cpus_in(const std::vector<Json>& offers) {
    std::vector<double> cpus;
    cpus.reserve(offers.size());
    for (const Json& offer : offers) cpus.push_back(amount_in(offer, "cpus"));
    return cpus;
  }
};

TEST_F(Operator, HeldOffersUseUpAQuotaAndOtherRolesGetTheRest) {
  start(kThreeAgents);
  limit("flink", {{"cpus", 10 * kUnit}});
  EXPECT_THAT(cpus_in(offers(join())), ElementsAre(4, 4, 2));
  EXPECT_THAT(cpus_in(offers(join_as("spark"))), ElementsAre(2));
}

TEST_F(Operator, EveryAgentGetsItsTurnUnderAQuota) {
  start(kThreeAgents);
  limit("flink", {{"cpus", 4 * kUnit}, {"mem", 4096 * kUnit}});
  Scheduler& scheduler = join();
  std::set<std::string> hosts;
  for (int round = 0; round < 3; ++round) {
    const Json held = offer(scheduler);
    hosts.insert(held["hostname"].get<std::string>());
    send(scheduler, decline_call(held, 0));
    pass(200ms);
  }
  EXPECT_THAT(hosts, ElementsAre("a", "b", "c"));
}

TEST_F(Operator, ATaskHoldsItsPartOfAQuotaUntilItEnds) {
  start();
  limit("flink", {{"cpus", 105}, {"mem", 63 * kUnit}});
  Scheduler& scheduler = join();
  launch(scheduler, "one");
  pass(200ms);
  EXPECT_THAT(offers(scheduler), IsEmpty());
  EXPECT_EQ(listing("/roles").at(0)["quota"]["consumed"], (Json{{"cpus", 0.1}, {"mem", 32}}));
  send(scheduler, kill_call("one"));
  EXPECT_EQ(amount_in(offer(scheduler), "cpus"), 0.105);
  EXPECT_EQ(listing("/roles").at(0)["quota"]["consumed"], Json::object());
}

TEST_F(Operator, ARemovedFrameworkLeavesNothingCharged) {
  start(kThreeAgents);
  Scheduler& scheduler = join();
  const Json held = offers(scheduler).at(0);
  send(scheduler, launch_call(held, {task_for(held, "one")}));
  limit("flink", {{"cpus", 9 * kUnit}});
  EXPECT_EQ(take(scheduler, "RESCIND").size(), 0U);
  EXPECT_EQ(cluster_->quotas.at("flink").charged.cpus, 9 * kUnit);
  send(scheduler, call_of("TEARDOWN"));
  EXPECT_EQ(cluster_->quotas.at("flink").charged, Amounts{});
}

TEST_F(Operator, ALowerLimitRescindsNoMoreThanItMust) {
  start(kThreeAgents);
  Scheduler& scheduler = join();
  ASSERT_EQ(offers(scheduler).size(), 3U);
  limit("flink", {{"cpus", 9 * kUnit}});
  EXPECT_EQ(take(scheduler, "RESCIND").size(), 1U);
  EXPECT_THAT(cpus_in(offers(scheduler)), ElementsAre(1));
}

TEST_F(Operator, WhatADescendantHoldsCutsItsParentsOffers) {
  start(kThreeAgents);
  limit("flink", {{"cpus", 5 * kUnit}});
  Scheduler& child = join_as("flink/batch");
  const std::vector<Json> held = offers(child);
  ASSERT_THAT(cpus_in(held), ElementsAre(4, 4, 4));
  for (const size_t i : {0, 1}) send(child, decline_call(held[i], 60));
  EXPECT_THAT(cpus_in(offers(join())), ElementsAre(1, 0));
}

TEST_F(Operator, RefusesWhatItDoesNotDo) {
  const auto refusal = [](const char* type, const char* body) {
    return refusal_of([&] { read_operator_call(call_of(type, Json::parse(body)).dump()); });
  };
  EXPECT_THAT(
      refusal("UPDATE_QUOTA", R"({"quota_configs": [{"role": "a", "guarantees": {"cpus": {"value": 1}}}]})"),
      HasSubstr("give limits only"));
  EXPECT_THAT(refusal("UPDATE_QUOTA", R"({"quota_configs": [{"role": ""}]})"), HasSubstr("empty"));
  EXPECT_THAT(refusal("DRAIN_AGENT", R"({"agent_id": {"value": "S0"}, "mark_gone": true})"),
              HasSubstr("mark_gone"));
}

TEST_F(Operator, ADrainShortensTheGraceAndSparesOtherAgents) {
  start(kThreeAgents, true);
  Scheduler& scheduler = join();
  const std::vector<Json> held = offers(scheduler);
  for (const Json& one : held) send(scheduler, launch_call(one, {task_for(one, one["hostname"])}, 60));
  drain_agent(*cluster_, id_in(held[1], "agent_id"), 1s);
  EXPECT_THAT(graces_, ElementsAre(1s));
  EXPECT_EQ(id_in(status(scheduler), "task_id"), "b");
}

TEST_F(Operator, ListsTasksNewestFirstAndInPages) {
  start();
  Scheduler& scheduler = join();
  for (const char* id : {"one", "two", "three"}) launch(scheduler, id);
  EXPECT_EQ(listing("/tasks").at(0)["id"], "three");
  EXPECT_EQ(only(listing("/tasks", {{"offset", "1"}, {"limit", "1"}}))["id"], "two");
  EXPECT_EQ(listing("/tasks", {{"offset", "9"}, {"limit", "-1"}}).size(), 0U);
}

}  // namespace
}  // namespace offergate::local
