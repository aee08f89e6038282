#include "maintenance.h"
#include "simulation.h"
#include "support/refusal.h"

namespace offergate::local {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

using Offers = Simulation;

Json with_roles(const std::vector<std::string>& roles) {
  Json info = framework_info();
  info["roles"] = roles;
  return info;
}

TEST_F(Offers, AnAnswerWithoutFiltersWithholdsTheRestForFiveSeconds) {
  start();
  Scheduler& scheduler = join();
  const Json held = offer(scheduler);
  Json call = launch_call(held, {task_for(held, "a")});
  call["accept"].erase("filters");
  send(scheduler, call);
  pass(4999ms);
  EXPECT_THAT(offers(scheduler), IsEmpty());
  pass(1ms);
  EXPECT_EQ(amount_in(offer(scheduler), "cpus"), 3.9);
}

TEST_F(Offers, AFilterBlocksOnlyWhatFitsInsideTheDeclinedOffer) {
  start();
  Scheduler& scheduler = join();
  launch(scheduler, "a", 3600);
  pass(1min);
  EXPECT_THAT(offers(scheduler), IsEmpty());
  send(scheduler, kill_call("a"));
  EXPECT_EQ(amount_in(offer(scheduler), "cpus"), 4);
}

TEST_F(Offers, ReviveClearsFiltersWithoutWaitingForARound) {
  start();
  Scheduler& scheduler = join();
  send(scheduler, decline_call(offer(scheduler), 1e300));
  pass(24h);
  EXPECT_THAT(offers(scheduler), IsEmpty());
  send(scheduler, call_of("REVIVE"));
  EXPECT_THAT(offers(scheduler), SizeIs(1));
}

TEST_F(Offers, ADeclineForNoTimeWaitsForTheNextRound) {
  start();
  Scheduler& scheduler = join();
  send(scheduler, decline_call(offer(scheduler), 0));
  EXPECT_THAT(offers(scheduler), IsEmpty());
  pass(200ms);
  EXPECT_THAT(offers(scheduler), SizeIs(1));
}

TEST_F(Offers, SuppressionIsByRoleAndLeavesHeldOffersValid) {
  start();
  Scheduler& scheduler = join(with_roles({"a", "b"}), {"a", "b"});
  EXPECT_THAT(offers(scheduler), IsEmpty());
  send(scheduler, call_of("REVIVE", {{"roles", {"b"}}}));
  const Json held = offer(scheduler);
  EXPECT_EQ(held["allocation_info"]["role"], "b");
  send(scheduler, call_of("SUPPRESS"));
  send(scheduler, launch_call(held, {task_for(held, "t")}));
  EXPECT_EQ(states(scheduler), "TASK_RUNNING");
  pass(1min);
  EXPECT_THAT(offers(scheduler), IsEmpty());
}

TEST_F(Offers, FrameworksTakeTurnsEvenIfNoneSetsAFilter) {
  start();
  const std::vector<Scheduler*> all{&join(), &join(), &join()};
  for (size_t turn = 0; turn < 7; ++turn) {
    Scheduler& next = *all[turn % 3];
    send(next, decline_call(offer(next), 0));
    pass(200ms);
  }
  EXPECT_THAT(offers(*all[0]), IsEmpty());
}

TEST_F(Offers, OneFrameworkCannotUseAnothersOffer) {
  start();
  Scheduler& owner = join();
  Scheduler& other = join();
  const Json held = offer(owner);
  send(other, launch_call(held, {task_for(held, "t")}));
  EXPECT_EQ(states(other), "TASK_DROPPED");
  send(owner, launch_call(held, {task_for(held, "t")}));
  EXPECT_EQ(states(owner), "TASK_RUNNING");
}

TEST_F(Offers, AReservationGoesToItsRoleAndItsChildrenOnly) {
  start(R"([{"hostname": "a", "resources": "cpus:1;cpus(flink):2;mem:64"}])");
  EXPECT_EQ(amount_in(offer(join(with_roles({"flinker"}))), "cpus"), 1);
  EXPECT_EQ(amount_in(offer(join(with_roles({"flink/etl"}))), "cpus"), 2);
}

TEST_F(Offers, GpuAgentsAndRemoteOnesNeedTheirCapability) {
  start(R"([{"hostname": "gpu", "resources": "cpus:1;mem:64;gpus:1", "region": "home", "zone": "z1"},
            {"hostname": "far", "resources": "cpus:1;mem:64", "region": "away", "zone": "z2"}])");
  Json info{{"name", "old"}, {"user", "root"}};
  EXPECT_THAT(offers(join(info)), IsEmpty());
  EXPECT_EQ(offer(join())["hostname"], "gpu");
  info["capabilities"].push_back({{"type", "REGION_AWARE"}});
  const Json remote = offer(join(info));
  EXPECT_EQ(remote["domain"]["fault_domain"]["zone"]["name"], "z2");
  EXPECT_EQ(remote["url"]["address"]["ip"], "127.0.0.2");
}

TEST_F(Offers, ALargeClusterComesInEventsOfTwoHundredWithDistinctAddresses) {
  start(Json(std::vector<Json>(450, {{"hostname", "a"}, {"resources", "cpus:1;mem:64"}})).dump());
  std::vector<size_t> sizes;
  std::set<std::string> addresses;
  for (const Json& event : take(join(), "OFFERS")) {
    sizes.push_back(event["offers"].size());
    for (const Json& item : event["offers"]) addresses.insert(item["url"]["address"]["ip"]);
  }
  EXPECT_THAT(sizes, ElementsAre(200, 200, 50));
  EXPECT_THAT(addresses, SizeIs(450));
}

TEST_F(Offers, CapacityCountsTasksAndNotOffers) {
  start();
  Scheduler& scheduler = join();
  launch(scheduler, "t");
  const Json held = offer(scheduler);
  const Json agent = Json::parse(agents_reply(*cluster_))["get_agents"]["agents"][0];
  EXPECT_EQ(agent["agent_info"]["id"], held["agent_id"]);
  EXPECT_EQ(agent["pid"], "slave(1)@127.0.0.1:5050");
  EXPECT_EQ(amount_in(agent["total_resources"], "cpus"), 4);
  EXPECT_EQ(amount_in(agent["allocated_resources"], "cpus"), 0.1);
}

TEST_F(Offers, AnInverseOfferReturnsAfterItsFilterAndGoesWithTheSchedule) {
  start();
  Scheduler& scheduler = join();
  launch(scheduler, "t", 3600);
  Scheduler& idle = join(framework_info(), {"flink"});
  schedule_maintenance(*cluster_, {{"a", "", R"({"start":{"nanoseconds":1}})"}});
  EXPECT_EQ(offer(scheduler)["unavailability"]["start"]["nanoseconds"], 1);
  pass(200ms);
  const auto inverse_offer = [&] {
    return only(take(scheduler, "INVERSE_OFFERS"))["inverse_offers"][0]["id"];
  };
  send(scheduler, call_of("DECLINE_INVERSE_OFFERS", {{"inverse_offer_ids", Json::array({inverse_offer()})}}));
  pass(4s);
  EXPECT_THAT(take(scheduler, "INVERSE_OFFERS"), IsEmpty());
  pass(1s);
  pass(1s);
  const Json outstanding = inverse_offer();
  EXPECT_THAT(take(idle, "INVERSE_OFFERS"), IsEmpty());

  schedule_maintenance(*cluster_, {});
  EXPECT_EQ(only(take(scheduler, "RESCIND_INVERSE_OFFER"))["inverse_offer_id"], outstanding);
  EXPECT_THAT(take(scheduler, "RESCIND"), SizeIs(1));
  EXPECT_FALSE(offer(scheduler).contains("unavailability"));
}

TEST(AgentsFile, NamesEachFaultAndItsPlace) {
  const auto fault = [](const std::string& resources, const std::string& more = "") {
    return refusal_of(
        [&] { parse_agents(R"([{"hostname": "a", "resources": ")" + resources + "\"" + more + "}]"); });
  };
  EXPECT_EQ(fault("cpus:1;mem:64"), "(not refused)");
  EXPECT_THAT(fault("cpus:1;mem:4g"), HasSubstr("agents[0].resources: "));
  EXPECT_THAT(fault("cpus:1;mem:4g"), HasSubstr("bare number"));
  EXPECT_THAT(fault("cpus:1"), HasSubstr("both cpus and mem"));
  EXPECT_THAT(fault("cpus:-1;mem:64"), HasSubstr("negative"));
  EXPECT_THAT(fault("cpus:1;mem:64;gpus:0.5"), HasSubstr("whole number"));
  EXPECT_THAT(fault("cpus(a b):1;mem:64"), HasSubstr("choose another role"));
  EXPECT_THAT(fault("cpus:1;mem:64;ports:80"), HasSubstr("must be ranges"));
  EXPECT_THAT(fault("cpus:1;mem:64;ports:[1-70000]"), HasSubstr("1 to 65535"));
  EXPECT_THAT(fault("cpus:1;mem:64;ports:[1-9];ports(a):[9-12]"), HasSubstr("overlap"));
  EXPECT_THAT(fault("cpus:1;mem:64", R"(, "atributes": "")"), HasSubstr("did you mean"));
  EXPECT_THAT(fault("cpus:1;mem:64", R"(, "zone": "z")"), HasSubstr("add the region"));
  EXPECT_THAT(refusal_of([] { parse_agents("[]"); }), HasSubstr("at least one agent"));
}

TEST(AgentsFile, AddsPortsOnlyWhereNoneAreNamed) {
  const auto agents = parse_agents(R"([{"hostname": "a", "resources": "cpus:1;mem:64"},
                                       {"hostname": "b", "resources": "cpus:1;mem:64;ports:[]"}])");
  EXPECT_THAT(describe(agents[0].resources, "r"), HasSubstr("ports(allocated: r):[31000-32000]"));
  EXPECT_THAT(describe(agents[1].resources, "r"), testing::Not(HasSubstr("ports")));
}

TEST(ThisMachine, HasTheGpusThatCudaWouldShow) {
  const auto agent_with = [](std::optional<std::string_view> visible) {
    AgentSpec agent;
    add_gpus(agent, "0, GPU-aa11, Tesla T4\n1, GPU-bb22, Tesla T4\n2, GPU-cc33, NVIDIA H100 80GB HBM3\n",
             visible);
    EXPECT_EQ(agent.resources.scalar("gpus"), static_cast<Milli>(agent.devices.size()) * kUnit);
    return offergate::join(agent.devices, ",") + " " +
           (agent.attributes.empty() ? "" : agent.attributes[0].value.text());
  };
  EXPECT_EQ(agent_with(std::nullopt), "0,1,2 T4/H100-80GB-HBM3");
  EXPECT_EQ(agent_with("1,0"), "1,0 T4");
  EXPECT_EQ(agent_with("GPU-cc"), "GPU-cc H100-80GB-HBM3");
  EXPECT_EQ(agent_with("1,7,0"), "1 T4");
  EXPECT_EQ(agent_with("1,1"), "1 T4");
  EXPECT_EQ(agent_with(""), " ");
  EXPECT_EQ(agent_with("-1"), " ");
}

}  // namespace
}  // namespace offergate::local
