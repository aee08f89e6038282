#include <gmock/gmock.h>

#include "capacity_reader.h"
#include "mesos/mock_master.h"
#include "offergate/codec/json.h"

namespace offergate::mesos {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

constexpr const char* kAgents = "/api/v1";
constexpr const char* kMetrics = "/metrics/snapshot";

// The bodies that a capture has for one path, or for GET_AGENTS.
std::vector<std::string> recorded(const std::string& name, const std::string& path) {
  std::vector<std::string> bodies;
  for (const std::string& text :
       split(trim(read_text_file(OFFERGATE_TEST_DATA "/captures/" + name + ".jsonl")), '\n')) {
    const Json line = Json::parse(text);
    const bool lists_agents = line.value("operator_call", Json::object()).value("type", "") == "GET_AGENTS";
    if (path == kAgents ? lists_agents : line.value("get", "").starts_with(path))
      bodies.push_back(line.at("body"));
  }
  return bodies;
}

std::string framework_of(const std::string& tasks) {
  return Json::parse(tasks).at("tasks").at(0).at("framework_id");
}

// A master that repeats recorded listings, and has no others.
class Reading : public testing::Test {
 protected:
  enum Moment { kIdle, kInUse };

  Reading() { show(kIdle); }

  void show(Moment moment, const std::vector<std::string>& paths = {kAgents, kMetrics, "/slaves", "/roles"}) {
    for (const std::string& path : paths) replies_[path] = {200, recorded("hidden-usage", path).at(moment)};
  }

  event::Capacity read(const call::ReadCapacity& call = {}) {
    return std::get<event::Capacity>(reader_.read(call, "F", [&](const net::Request& request) {
      ++asked_[request.path];
      return replies_.contains(request.path) ? replies_[request.path] : net::Response{404};
    }));
  }

  Milli free_cpus() { return read().agents.at(0).free->scalars().cpus; }

  std::map<std::string, net::Response> replies_;
  std::map<std::string, int> asked_;
  CapacityReader reader_{{"flink"}};
};

TEST(Listings, TellADeactivatedAgentFromADrainedOne) {
  std::vector<std::string> seen;
  for (const std::string& reply : recorded("withdrawn-agent", kAgents)) {
    const event::Capacity capacity = decode_capacity(reply, {"*"});
    ASSERT_EQ(capacity.agents.size() + capacity.withdrawn.size(), 1U);
    seen.emplace_back(capacity.withdrawn.empty()      ? "active"
                      : capacity.withdrawn[0].drained ? "drained"
                                                      : "deactivated");
  }
  EXPECT_THAT(seen, ElementsAre("deactivated", "drained", "drained", "active"));
  const WithdrawnAgent agent =
      decode_capacity(recorded("withdrawn-agent", kAgents).at(0), {"*"}).withdrawn.at(0);
  EXPECT_EQ(agent.agent->hostname, "cpu-1.example");
  EXPECT_EQ(agent.total->scalars().cpus, 4000);
  EXPECT_EQ(agent.free->scalars().cpus, 3500);
}

TEST(Listings, CountReservationsAndTasksAgainstAQuotaButNoOffer) {
  const std::vector<std::string> replies = recorded("quota", "/roles");
  const Quota offered = decode_quotas(replies.at(0), {"flink"}).at(0);
  EXPECT_EQ(offered.role, "flink");
  EXPECT_THAT(offered.limits, ElementsAre(Pair("cpus", 3000), Pair("mem", 1024 * kUnit)));
  EXPECT_EQ(offered.used, (Amounts{.cpus = 1000}));
  EXPECT_EQ(decode_quotas(replies.at(1), {"flink"}).at(0).used, (Amounts{.cpus = 1500, .mem = 128 * kUnit}));
  EXPECT_THAT(decode_quotas(replies.at(2), {"flink"}), IsEmpty());
}

TEST(Listings, GiveTheQuotasOfOurRolesAndTheirAncestorsOnly) {
  const std::string reply = recorded("quota-of-parent", "/roles").at(0);
  const std::vector<Quota> quotas = decode_quotas(reply, {"flink/batch", "flink/stream"});
  ASSERT_EQ(quotas.size(), 1U);
  EXPECT_EQ(quotas[0].role, "flink");
  EXPECT_EQ(quotas[0].used.cpus, 2000);
  EXPECT_THAT(decode_quotas(reply, {"flinkish", "*"}), IsEmpty());
}

TEST(Listings, KeepALimitOfZeroAndFindNoneOnAnOlderMaster) {
  EXPECT_THAT(decode_quotas(R"({"roles":[{"name":"a","quota":{"limit":{"gpus":0},"consumed":{}}}]})", {"a"})
                  .at(0)
                  .limits,
              ElementsAre(Pair("gpus", 0)));
  EXPECT_THAT(
      decode_quotas(R"({"roles":[{"name":"a","quota":{"guarantee":{"cpus":1}}},{"name":"b"}]})", {"a", "b"}),
      IsEmpty());
}

RoleStanding standing_in(const std::string& reply, const std::vector<AgentCapacity>& agents = {}) {
  const std::string ours = Json::parse(reply).at("roles").at(0).at("frameworks").at(0);
  return decode_standings(reply, {"flink"}, ours, agents).at("flink");
}

TEST(Listings, TellOfOtherFrameworksAndOfWhatIsGuaranteed) {
  const std::vector<std::string> replies = recorded("rival", "/roles");
  EXPECT_FALSE(standing_in(replies.at(0)).has_rivals);
  const RoleStanding exposed = standing_in(replies.at(1));
  EXPECT_TRUE(exposed.has_rivals);
  EXPECT_FALSE(exposed.is_shared);
  EXPECT_EQ(exposed.allocated, (Amounts{.cpus = 500, .mem = 128 * kUnit}));
  EXPECT_EQ(exposed.secured, Amounts());
  EXPECT_EQ(standing_in(replies.at(2)).secured, (Amounts{.cpus = 2000, .mem = 1024 * kUnit}));
  EXPECT_TRUE(decode_standings(replies.at(0), {"flink"}, "another", {}).at("flink").is_shared);
  EXPECT_THAT(decode_standings(R"({"roles":[{"name":"a","frameworks":["x"]}]})", {"a"}, "F", {}), IsEmpty());
}

TEST(Listings, CountAnOperatorsReservationButNoLabelledOne) {
  const event::Capacity capacity =
      decode_capacity(recorded("labelled-reservation", kAgents).at(0), {"flink"});
  EXPECT_EQ(capacity.agents.at(0).free->scalars().cpus, 2000);
  EXPECT_EQ(standing_in(recorded("labelled-reservation", "/roles").at(0), capacity.agents).secured,
            (Amounts{.cpus = 1000}));
}

TEST(Listings, GiveTheSizesOfTheNamedTasksOfOurFramework) {
  const std::string reply = recorded("tasks", "/tasks").at(0);
  std::map<std::string, Amounts> sizes;
  for (const TaskSize& task :
       decode_task_sizes(reply, framework_of(reply), {"whole", "only-gpus", "unknown"}))
    sizes[task.task_id] = task.scalars;
  EXPECT_THAT(sizes,
              ElementsAre(Pair("only-gpus", Amounts{.gpus = kUnit}),
                          Pair("whole", Amounts{1500, 256 * kUnit, 0, kUnit, {{"network", 100 * kUnit}}})));
  EXPECT_THAT(decode_task_sizes(reply, "other", {"whole"}), IsEmpty());
}

TEST_F(Reading, MakesNoLargeRequestThatItDoesNotNeed) {
  EXPECT_EQ(free_cpus(), 6000);
  EXPECT_THAT(asked_, ElementsAre(Pair(kAgents, 1), Pair(kMetrics, 1), Pair("/roles", 1)));
}

TEST_F(Reading, TakesWhatHiddenRolesUseBeyondTheirReservations) {
  show(kInUse);
  ASSERT_EQ(decode_capacity(replies_[kAgents].body, {"flink"}).agents.at(0).free->scalars().cpus, 5900);
  const AgentCapacity agent = read().agents.at(0);
  EXPECT_EQ(agent.total->scalars().cpus, 6000);
  EXPECT_EQ(agent.free->scalars().cpus, 2400);
  EXPECT_EQ(agent.free->open_to(std::vector<std::string>{"*"}).scalars().cpus, 400);
  EXPECT_EQ(agent.free->scalars().mem, (4096 - 1024 - 32) * kUnit);
  EXPECT_EQ(agent.free->ports().text(), "[31101-31104, 31106-31199]");
}

TEST_F(Reading, FollowsHiddenUseUntilItEndsAndOutlastsAFailure) {
  show(kInUse);
  EXPECT_EQ(free_cpus(), 2400);
  replies_["/slaves"] = {503};
  EXPECT_EQ(free_cpus(), 2400);
  show(kIdle);
  for (int i = 0; i < 5; ++i) EXPECT_EQ(free_cpus(), 6000);
  EXPECT_EQ(asked_["/slaves"], 3);
}

TEST_F(Reading, SeldomFallsForLaunchesBetweenTwoRequests) {
  show(kInUse, {kMetrics});
  for (int i = 0; i < 100; ++i) ASSERT_EQ(free_cpus(), 6000);
  EXPECT_LE(asked_["/slaves"], 11);
  show(kInUse);
  for (int i = 0; i < 12; ++i) read();
  EXPECT_EQ(free_cpus(), 2400);
}

TEST_F(Reading, FindsHiddenUseWithoutTheMetrics) {
  show(kInUse);
  replies_[kMetrics] = {403};
  EXPECT_EQ(free_cpus(), 2400);
}

TEST_F(Reading, IsNotSpoiledByAnyListingButTheAgents) {
  for (const net::Response& reply :
       std::vector<net::Response>{{0, "timed out"},
                                  {401},
                                  {404},
                                  {503},
                                  {200, "<html>"},
                                  {200, "[]"},
                                  {200, R"({"roles":[1],"tasks":[{}],"slaves":{}})"}}) {
    reader_ = CapacityReader({"flink"});
    for (const char* path : {kMetrics, "/slaves", "/roles", "/tasks"}) replies_[path] = reply;
    const event::Capacity capacity = read({{"whole"}});
    EXPECT_EQ(capacity.agents.size(), 1U) << reply.body;
    EXPECT_TRUE(capacity.quotas.empty() && capacity.tasks.empty()) << reply.body;
  }
}

TEST(Link, ReadsEveryListingBeneathTheMastersPathAndWithCredentials) {
  Json tasks = Json::parse(recorded("tasks", "/tasks").at(0));
  for (Json& task : tasks.at("tasks")) task["framework_id"] = "F";
  TextMap bodies{{"/mesos/roles", recorded("quota", "/roles").at(1)}, {"/mesos/tasks", tasks.dump()}};
  for (const std::string path : {kAgents, kMetrics, "/slaves"})
    bodies["/mesos" + path] = recorded("hidden-usage", path).at(1);
  MockMaster master([&](const net::Request& request) -> std::optional<net::Response> {
    if (request.header("authorization") != "Basic Zmxpbms6czNjcmV0") return net::Response{401};
    if (!bodies.contains(request.path)) return std::nullopt;
    if (request.path == "/mesos/tasks") {
      EXPECT_THAT(request.query, ElementsAre(Pair("framework_id", "F"), Pair("limit", "2147483647")));
    }
    return net::Response{200, bodies.at(request.path)};
  });
  Subscriber client(master.url() + "/mesos", {{.principal = "flink", .roles = {"flink"}}, "s3cret"});
  client.link().send(client.subscription(), {call::ReadCapacity{{"only-mem"}}});
  const auto capacity = client.next<event::Capacity>();
  EXPECT_EQ(capacity.agents.at(0).free->scalars().cpus, 2400);
  EXPECT_EQ(capacity.quotas.at(0).used.cpus, 1500);
  EXPECT_EQ(capacity.tasks.at(0).scalars, (Amounts{.mem = kUnit}));
}

}  // namespace
}  // namespace offergate::mesos
