#include "offergate/mesos/wire.h"

#include "base/expect_refusal.h"
#include "offergate/codec/mesos_json.h"

namespace offergate::mesos {
namespace {

using testing::ElementsAre;

// The calls or events of a capture, optionally of one type.
std::vector<Json> captured(const std::string& name, const char* kind, const std::string& type = "") {
  std::vector<Json> found;
  for (const std::string& line :
       split(trim(read_text_file(OFFERGATE_TEST_DATA "/captures/" + name + ".jsonl")), '\n')) {
    const Json entry = parse_json(line);
    if (entry.contains(kind) && (type.empty() || entry.at(kind).value("type", "") == type))
      found.push_back(entry.at(kind));
  }
  return found;
}

std::vector<Offer> offers_in(const std::string& name, size_t index) {
  return std::get<event::Offers>(decode_event(captured(name, "event", "OFFERS").at(index).dump())).offers;
}

std::string differences(const Json& expected, const Json& actual) {
  return Json::diff(expected, actual).dump();
}
std::string id_in(const Json& object, const char* key) {
  return object.contains(key) ? object[key].value("value", "") : "";
}

TEST(Events, EveryCapturedOneDecodesToItsKind) {
  const std::map<std::string, Event> kinds{
      {"SUBSCRIBED", event::Subscribed{}}, {"HEARTBEAT", event::Ignored{}},
      {"OFFERS", event::Offers{}},         {"UPDATE", event::Update{}},
      {"RESCIND", event::Rescind{}},       {"FAILURE", event::AgentFailure{}},
      {"ERROR", event::Error{}},           {"INVERSE_OFFERS", event::InverseOffers{}}};
  size_t count = 0;
  for (const char* name : {"agent-loss", "failover", "filters", "http-errors", "leader-change", "lifecycle",
                           "maintenance", "offers", "refused-launches"}) {
    for (const Json& message : captured(name, "event")) {
      ++count;
      const Event event = decode_event(message.dump());
      ASSERT_EQ(event.index(), kinds.at(message.at("type")).index()) << message;
      const auto* update = std::get_if<event::Update>(&event);
      if (update == nullptr) continue;
      const Json& status = message.at("update").at("status");
      EXPECT_EQ(update->task_id + update->agent_id, id_in(status, "task_id") + id_in(status, "agent_id"));
      EXPECT_EQ(update->uuid.empty(), status.at("source") == "SOURCE_MASTER") << message;
    }
  }
  EXPECT_EQ(count, 129U);
}

TEST(Events, CarryTheStatesOfALostAgentsTask) {
  std::vector<TaskState> states;
  for (const Json& message : captured("agent-loss", "event", "UPDATE"))
    states.push_back(std::get<event::Update>(decode_event(message.dump())).state);
  states.erase(std::unique(states.begin(), states.end()), states.end());
  using enum TaskState;
  EXPECT_THAT(states, ElementsAre(kStarting, kRunning, kUnreachable, kUnknown, kRunning, kGoneByOperator));
}

TEST(Events, CarryTheVerdictsOfAHealthCheck) {
  std::vector<std::optional<bool>> verdicts;
  for (const Json& message : captured("health", "event", "UPDATE")) {
    const auto update = std::get<event::Update>(decode_event(message.dump()));
    if (update.task_id == "flaky") verdicts.push_back(update.healthy);
  }
  const std::optional<bool> none;
  EXPECT_THAT(verdicts, ElementsAre(none, none, true, false, true, false, false, none, false));
}

TEST(Events, MayHoldBytesThatAreNotUtf8) {
  const Event event = decode_event(
      "{\"type\":\"UPDATE\",\"update\":{\"status\":{\"task_id\":{\"value\":\"t\"},\"state\":\"TASK_FAILED\","
      "\"message\":\"caf\xE9 \xC3\xBC \xC3\"}}}");
  EXPECT_EQ(std::get<event::Update>(event).message, "caf\uFFFD \u00FC \uFFFD");
}

TEST(Events, CarryVersionHeartbeatErrorsAndWindows) {
  const auto subscribed = std::get<event::Subscribed>(decode_event(captured("offers", "event").at(0).dump()));
  EXPECT_EQ(subscribed.version, "1.12.0");
  EXPECT_EQ(subscribed.heartbeat, 15s);
  const std::vector<Json> errors = captured("failover", "event", "ERROR");
  EXPECT_TRUE(std::get<event::Error>(decode_event(errors.at(0).dump())).failed_over());
  EXPECT_TRUE(std::get<event::Error>(decode_event(errors.at(1).dump())).removed());
  const Event inverse = decode_event(captured("maintenance", "event", "INVERSE_OFFERS").at(0).dump());
  const Window window{Time(1'798'222'988'994ms), Time(1'798'222'988'994ms) + 1h};
  EXPECT_EQ(std::get<event::InverseOffers>(inverse).offers.at(0).window, window);
  EXPECT_EQ(offers_in("maintenance", 2).at(0).unavailability, window);
}

TEST(Events, OfAnUnknownTypeAreIgnoredAndMalformedOnesRefused) {
  for (const char* text :
       {R"({"type":"NEWER"})",
        R"({"type":"FAILURE","failure":{"agent_id":{"value":"S"},"executor_id":{"value":"E"}}})"})
    EXPECT_TRUE(std::holds_alternative<event::Ignored>(decode_event(text))) << text;
  for (const char* text : {"[]", "{}", R"({"type":7})", R"({"type":"OFFERS","offers":{"offers":[1]}})"})
    EXPECT_REFUSAL("not a Mesos event", decode_event(text)) << text;
}

TEST(Offers, SumTheSameInBothFormatsAndForAChildRole) {
  for (const Offer& offer :
       {offers_in("offers", 0).at(1), offers_in("offers", 2).at(0), offers_in("offers", 3).at(0)}) {
    EXPECT_EQ(offer.resources->scalars(), (Amounts{6500, 12'288'000, 10'000'000, 2000}));
    EXPECT_EQ(offer.resources->ports().text(), "[31000-31009, 32000-32001]");
    EXPECT_EQ(offer.resources->entries().at(0).origin->reserved_for, "flink");
    EXPECT_EQ(
        offer.agent->ip + offer.agent->attribute_text("gpu_model") + offer.agent->attribute_text("slots"),
        "127.0.0.1A100[1-4]");
  }
  EXPECT_EQ(offers_in("offers", 2).at(1).role, "flink");
  EXPECT_EQ(offers_in("offers", 3).at(1).role, "flink/etl");
}

TEST(Offers, KeepButDoNotSumWhatAPlainTaskCannotUse) {
  const Json event = captured("offers", "event", "OFFERS").at(0);
  const Json& list = event.at("offers").at("offers");
  for (const Json& form : {event, list}) {
    const Offer offer = decode_offers(form.dump()).at(0);
    EXPECT_EQ(offer.resources->scalars(), (Amounts{4000, 4'096'000, 1'000'000, 0, {{"network", 1'000'000}}}));
    EXPECT_EQ(differences(list.at(0).at("resources"), resources_to_json(offer.resources->entries())), "[]");
  }
}

TEST(Offers, HoldOnlyPortsThatExist) {
  const Json ports = parse_json(
      R"([{"name":"ports","type":"RANGES","ranges":{"range":[{"begin":"0","end":18446744073709551615}]}}])");
  EXPECT_EQ(Aggregate(ResourceReader().read(ports)).ports().text(), "[1-65535]");
}

TEST(Agents, KeepAZoneWithoutARegionWhenStored) {
  const AgentInfo agent{.id = "S", .hostname = "h", .zone = "z"};
  EXPECT_EQ(read_mesos_agent(mesos_agent_to_json(agent), "S", ""), agent);
}

TEST(Capacity, CountsActiveAgentsAndWhatOurRolesMayUse) {
  const auto agents =
      decode_capacity(read_text_file(OFFERGATE_TEST_DATA "/get-agents.json"), {"flink"}).agents;
  ASSERT_EQ(agents.size(), 1U);
  EXPECT_EQ(
      *agents[0].agent,
      (AgentInfo{"S0", "gpu-1.example", "192.0.2.7", "eu", "eu-1", {{"gpu_model", Value::of_text("A100")}}}));
  EXPECT_EQ(agents[0].total->scalars().cpus, 6000);
  EXPECT_EQ(agents[0].free->scalars().cpus, 4500);
  EXPECT_EQ(agents[0].free->ports().text(), "[31002-31009]");
}

void expect_as_captured(const Json& expected, const Call& call, const LaunchSettings& settings = {}) {
  EXPECT_EQ(differences(expected, parse_json(encode_call(call, id_in(expected, "framework_id"), settings))),
            "[]")
      << expected;
}

TaskRef task_in(const Json& body) { return {id_in(body, "task_id"), id_in(body, "agent_id")}; }

TEST(Calls, EqualTheCapturedOnes) {
  const Json kill = captured("lifecycle", "call", "KILL").at(0);
  expect_as_captured(kill, call::Kill{task_in(kill.at("kill"))});
  const Json seen = captured("lifecycle", "call", "ACKNOWLEDGE").at(0);
  expect_as_captured(seen,
                     call::Acknowledge{task_in(seen.at("acknowledge")), seen.at("acknowledge").at("uuid")});
  const Json decline = captured("filters", "call", "DECLINE").at(0);
  expect_as_captured(decline, call::Decline{{decline["decline"]["offer_ids"][0].value("value", "")}, 1h});
  const Json inverse = captured("maintenance", "call", "ACCEPT_INVERSE_OFFERS").at(0);
  expect_as_captured(
      inverse, call::AcceptInverseOffers{
                   {inverse["accept_inverse_offers"]["inverse_offer_ids"][0].value("value", "")}, 10min});
  expect_as_captured(captured("filters", "call", "TEARDOWN").at(0), call::Teardown{});
  for (const Json& expected : captured("failover", "call", "RECONCILE")) {
    call::Reconcile reconcile;
    for (const Json& task : expected.at("reconcile").at("tasks")) reconcile.tasks.push_back(task_in(task));
    expect_as_captured(expected, reconcile);
  }
}

TEST(Calls, ReviveAndSuppressNameTheirRoles) {
  EXPECT_EQ(encode_call(call::Revive{{"a"}}, "F"),
            R"({"framework_id":{"value":"F"},"revive":{"roles":["a"]},"type":"REVIVE"})");
  EXPECT_EQ(encode_call(call::Suppress{{"a", "b"}}, "F"),
            R"({"framework_id":{"value":"F"},"suppress":{"roles":["a","b"]},"type":"SUPPRESS"})");
}

TEST(Calls, SubscribeIsTheCapturedOneWithItsRolesSuppressed) {
  FrameworkInfo info{.name = "capture", .user = "root", .roles = {"flink"}, .failover_timeout = 10min};
  const auto expect_subscribe = [&](Json expected) {
    expected["subscribe"]["suppressed_roles"] = Json::array({"flink"});
    EXPECT_EQ(differences(expected, parse_json(encode_subscribe(info, id_in(expected, "framework_id")))),
              "[]");
  };
  expect_subscribe(captured("leader-change", "call", "SUBSCRIBE").back());
  info.principal = "flink";
  expect_subscribe(captured("http-errors", "call", "SUBSCRIBE").front());
}

TaskLaunch launch_of(const WorkerSpec& spec) {
  return {
      std::make_shared<const PoolSpec>(PoolSpec{spec, "split"}), std::make_shared<const Sizing>(), {"split"}};
}

TEST(Calls, ALaunchFromTheCapturedOfferIsTheCapturedAccept) {
  const Offer offer = offers_in("lifecycle", 0).at(0);
  const Request request{{.cpus = 3000, .mem = 4'196'000, .gpus = 1000}, {31000, 31001}};
  const Request* const requests[] = {&request};
  TaskLaunch task = launch_of({.argv = {"sleep", "300"}, .env = {{"HOME", "/"}}});
  task.resources = offer.resources->cut(requests).at(0).pieces;
  Json expected = captured("lifecycle", "call", "ACCEPT").at(0);
  Json& info = expected["accept"]["operations"][0]["launch"]["task_infos"][0];
  info["command"] = parse_json(R"({"shell": false, "value": "sleep", "arguments": ["sleep", "300"],
    "environment": {"variables": [{"name": "HOME", "value": "/"}, {"name": "OFFERGATE_POOL", "value": "split"},
                                  {"name": "OFFERGATE_WORKER_ID", "value": "split"}]}})");
  info["kill_policy"]["grace_period"]["nanoseconds"] = 30'000'000'000;
  expect_as_captured(expected, call::Accept{offer.agent->id, {offer.id}, {task}},
                     {.variables_in_tasks = true});
}

Json task_info(const WorkerSpec& spec, bool variables_in_tasks = false) {
  const LaunchSettings settings{.files_url = "http://gateway/files",
                                .variables_in_tasks = variables_in_tasks,
                                .sign = [](const std::string&) { return "KEY"; }};
  const call::Accept accept{"S", {"O"}, {launch_of(spec)}};
  return parse_json(encode_call(accept, "F", settings))["accept"]["operations"][0]["launch"]["task_infos"][0];
}

TEST(Calls, ALaunchNamesItsPrivateFileAndNotWhatIsInIt) {
  const Json info = task_info({.argv = {"run"}, .env = {{"A", "hunter2"}}});
  EXPECT_EQ(info.dump().find("hunter2"), std::string::npos);
  EXPECT_EQ(differences(info.at("command").at("uris"), parse_json(R"([{
    "value": "http://gateway/files/workers/split/KEY/offergate.env", "output_file": "offergate.env",
    "cache": false, "extract": false, "executable": false}])")),
            "[]");
}

TEST(Calls, ALaunchCarriesUserLabelsDownloadsAndImage) {
  const Json info = task_info({.argv = {"run"},
                               .env = {{"A", "b"}},
                               .labels = {{"team", "ml"}},
                               .user = "etl",
                               .uris = {{.value = "https://h/x", .output_file = "x", .cache = true}},
                               .container = Container{false, "flink", true, {{"/data", "/in", true}}}},
                              true);
  EXPECT_EQ(info.at("labels").dump(), R"({"labels":[{"key":"team","value":"ml"}]})");
  EXPECT_EQ(differences(info.at("command"), parse_json(R"({
    "shell": false, "value": "run", "arguments": ["run"], "user": "etl",
    "environment": {"variables": [{"name": "A", "value": "b"}, {"name": "HOME", "value": "/mnt/mesos/sandbox"},
      {"name": "OFFERGATE_POOL", "value": "split"}, {"name": "OFFERGATE_WORKER_ID", "value": "split"}]},
    "uris": [{"value": "https://h/x", "output_file": "x", "cache": true, "extract": true, "executable": false}]})")),
            "[]");
  EXPECT_EQ(differences(info.at("container"), parse_json(R"({
    "type": "MESOS", "mesos": {"image": {"type": "DOCKER", "docker": {"name": "flink"}, "cached": false}},
    "volumes": [{"host_path": "/data", "container_path": "/in", "mode": "RO"}]})")),
            "[]");
}

TEST(Calls, ALaunchUnderDockerNamesItsProgramOnce) {
  const Json info = task_info(
      {.argv = {"sleep", "60"},
       .container = Container{.docker = true, .image = "debian", .parameters = {{"shm-size", "1g"}}}});
  EXPECT_EQ(info.at("command").at("value"), "sleep");
  EXPECT_EQ(info.at("command").at("arguments").dump(), R"(["60"])");
  EXPECT_EQ(differences(info.at("container"), parse_json(R"({"type": "DOCKER", "docker": {
    "image": "debian", "network": "HOST", "force_pull_image": false, "parameters": [{"key": "shm-size", "value": "1g"}]}})")),
            "[]");
}

}  // namespace
}  // namespace offergate::mesos
