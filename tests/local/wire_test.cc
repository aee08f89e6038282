#include <gmock/gmock.h>

#include <algorithm>
#include <deque>
#include <set>

#include "offergate/local/master.h"
#include "offergate/net/secrets.h"
#include "subscription.h"
#include "support/refusal.h"
#include "support/temporary_folder.h"

namespace offergate::local {
namespace {

using testing::HasSubstr;

// Resources are in the order in which the recorded master printed them.
constexpr const char* kGpuAgent = R"({"hostname": "gpu-1.example", "resources":
  "cpus(flink):2.5;mem(flink):4096;ports:[31000-31009];ports(flink):[32000-32001];cpus:4;mem:8192;disk:10000;gpus:2")";
constexpr const char* kCpuAgent =
    R"({"hostname": "cpu-1.example", "resources": "ports:[31100-31199];cpus:4;mem:4096;disk:1000"})";

std::string cpu_agent_with(const std::string& more) {
  Json agent = Json::parse(kCpuAgent);
  agent["resources"] = agent["resources"].get<std::string>() + ";" + more;
  return agent.dump();
}

const TextMap kCredentials{{"Authorization", "Basic " + net::base64("flink:secret")}};

// Sends a recording's calls to the built-in master, and compares every answer with the recorded one.
class Wire : public testing::Test {
 protected:
  void start(const std::string& agents, MasterOptions options = {}) {
    options.data_dir = folder_.path();
    options.agents_file = folder_.write("agents.json", "[" + agents + "]");
    options.supervisor = OFFERGATE_TEST_SUPERVISOR;
    headers_ = options.principal.empty() ? TextMap{} : kCredentials;
    master_.emplace(options);
  }

  // Plays the lines before the note that starts with `until`, and returns how many answers it compared.
  int replay(const std::string& name, const std::string& until = "\n") {
    int compared = 0;
    for (const std::string& text : split(read_text_file(OFFERGATE_TEST_DATA "/captures/" + name), '\n')) {
      if (text.empty()) continue;
      SCOPED_TRACE(text.substr(0, 150));
      const Json line = Json::parse(translated(text));
      if (line.contains("note")) note_ = line["note"];
      if (note_.starts_with(until)) break;
      if (line.contains("call")) check_call(line);
      if (line.contains("event")) check_event(line["event"]);
      if (line.contains("stream")) check_end();
      if (line.contains("operator_call")) check_operator_call(line);
      if (line.contains("get")) check_listing(line);
      if (line.contains("agent_call")) check_agent_call(line);
      compared += line.contains("note") ? 0 : 1;
    }
    return compared;
  }

  const net::Endpoint& endpoint() const { return master_->endpoint(); }

  TemporaryFolder folder_;
  std::optional<Master> master_;
  bool resources_in_any_order_ = false;  // Mesos shuffles those that it cuts.

 private:
  // Puts this master's ids in place of the recorded ones.
  std::string translated(std::string text) const {
    for (const auto& [theirs, ours] : ids_) {
      for (size_t at = 0; (at = text.find(theirs, at)) != std::string::npos; at += ours.size())
        text.replace(at, theirs.size(), ours);
    }
    return text;
  }

  void learn_id(Json& recorded, const Json& actual, const char* key) {
    if (recorded[key] != actual.at(key)) ids_[id_in(recorded, key)] = id_in(actual, key);
    recorded[key] = actual.at(key);
  }

  static void check_reply(const Json& line, const net::Response& reply) {
    EXPECT_EQ(reply.status, line["status"]);
    EXPECT_EQ(reply.body, line.value("body", ""));
    const TextMap headers = line.value("headers", TextMap{});
    for (const auto& [name, value] : headers) {
      ASSERT_TRUE(reply.headers.contains(lower(name))) << name;
      if (name == "Mesos-Stream-Id") continue;
      EXPECT_EQ(reply.headers.at(lower(name)), value);
    }
  }

  void check_operator_call(const Json& line) {
    const net::Response reply = post(endpoint(), "/api/v1", line["operator_call"]);
    // The built-in master words these refusals itself.
    if (note_.starts_with("refused: ") || (note_.starts_with("draining") && line["status"] == 400)) {
      EXPECT_EQ(reply.status, line["status"]) << reply.body;
      return;
    }
    if (line["operator_call"]["type"] != "GET_AGENTS") return check_reply(line, reply);
    // The built-in master leaves out what no framework needs.
    const auto essence = [](const std::string& body) {
      Json agents = Json::parse(body).at("get_agents").at("agents");
      if (agents.empty()) return agents;
      const Json& agent = agents.at(0);
      std::set<Json> allocated;
      for (Json resource : agent.value("allocated_resources", Json::array())) {
        resource.erase("allocation_info");
        allocated.insert(resource);
      }
      const std::string drain = agent.value("drain_info", Json::object()).value("state", "");
      // A task that is being killed may end at any moment.
      if (drain == "DRAINING") allocated.clear();
      const Json& info = agent.at("agent_info");
      const bool has_address = agent.at("pid") == "slave(1)@127.0.0.1:" + info.at("port").dump();
      return Json{info.at("id"),
                  info.at("hostname"),
                  agent.at("active"),
                  has_address,
                  agent.at("total_resources"),
                  allocated,
                  agent.at("deactivated"),
                  drain};
    };
    EXPECT_EQ(essence(reply.body), essence(line["body"]));
  }

  // The built-in master lists only roles with a limit, counts no ports, and says less about a task.
  void check_listing(const Json& line) {
    const net::Response reply = net::Client(endpoint(), {}).send({"GET", line["get"]});
    ASSERT_EQ(reply.status, line["status"]);
    const auto essence = [](const std::string& body) {
      const Json listing = Json::parse(body);
      std::set<Json> items;
      for (Json role : listing.value("roles", Json::array())) {
        role.at("quota").at("consumed").erase("ports");
        if (!role["quota"].at("limit").empty()) items.insert(Json{role.at("name"), role["quota"]});
      }
      for (const Json& task : listing.value("tasks", Json::array())) {
        items.insert(Json{task.at("id"), task.at("framework_id"), task.at("slave_id"), task.at("state"),
                          task.at("role"), task.at("resources")});
      }
      return items;
    };
    EXPECT_EQ(essence(reply.body), essence(line["body"]));
  }

  void check_agent_call(const Json& line) {
    const net::Response reply = post(endpoint(), "/api/v1", line["agent_call"]);
    ASSERT_EQ(reply.status, line["status"]);
    if (reply.status == 200) {
      EXPECT_TRUE(Json::parse(reply.body) == Json::parse(line.value("body", "")));
    }
  }

  // The notes say which header a call was sent with.
  void check_call(const Json& line) {
    const Json& call = line["call"];
    TextMap headers = note_ == "no credentials" ? TextMap{} : headers_;
    if (call["type"] != "SUBSCRIBE" && note_ != "no Mesos-Stream-Id") headers["Mesos-Stream-Id"] = stream_id_;
    if (note_ == "a wrong Mesos-Stream-Id" || note_ == "SUBSCRIBE with a Mesos-Stream-Id header")
      headers["Mesos-Stream-Id"] = "x";
    if (note_.starts_with("Content-Type: ")) headers["Content-Type"] = note_.substr(14);
    if (call["type"] == "SUBSCRIBE") {
      const net::Response& reply = streams_.emplace_back(endpoint(), call, headers).reply();
      check_reply(line, reply);
      if (reply.status != 200) return streams_.pop_back();
      stream_id_ = reply.headers.at("mesos-stream-id");
      return;
    }
    net::Response reply;
    // A master needs a moment to notice that its reader has gone.
    wait_until([&] {
      reply = post(endpoint(), "/api/v1/scheduler", call, headers);
      return !streams_.empty() || reply.status != 202;
    });
    check_reply(line, reply);
  }

  void check_end() {
    if (note_ != "a call after the stream has closed") streams_.front().take_type("CLOSED");
    streams_.pop_front();
  }

  void check_offer(Json recorded, Json actual) {
    for (const char* key : {"id", "agent_id", "framework_id"}) learn_id(recorded, actual, key);
    for (Json* offer : {&recorded, &actual}) {
      offer->at("url").at("address").erase("ip");
      offer->at("url").at("address").erase("port");
      if (!offer->contains("resources")) continue;
      // An agents file has no notation for a PATH disk.
      std::erase_if(offer->at("resources").get_ref<Json::array_t&>(),
                    [](const Json& entry) { return entry.contains("disk"); });
      if (resources_in_any_order_) std::sort(offer->at("resources").begin(), offer->at("resources").end());
    }
    EXPECT_EQ(actual, recorded);
  }

  void check_status(Json recorded) {
    Json actual = streams_.back().take_status(id_in(recorded, "task_id"));
    if (recorded.contains("uuid")) ids_[recorded["uuid"]] = actual.at("uuid");
    EXPECT_EQ(actual.contains("uuid"), recorded.contains("uuid"));
    for (const char* key : {"uuid", "timestamp", "container_status"}) {
      recorded.erase(key);
      actual.erase(key);
    }
    // Its message begins with the path of the sandbox.
    if (recorded.value("message", "").starts_with("Failed to create executor directory")) {
      for (Json* status : {&recorded, &actual}) {
        const std::string message = status->at("message");
        (*status)["message"] = message.substr(message.find("': "));
      }
    }
    EXPECT_EQ(actual, recorded);
  }

  void check_event(Json recorded) {
    const std::string type = recorded["type"];
    if (type == "UPDATE") return check_status(recorded["update"]["status"]);
    if (type == "OFFERS") {
      for (const Json& offer : recorded["offers"]["offers"])
        check_offer(offer, streams_.back().take_offer(offer["hostname"]));
      return;
    }
    const Json actual = streams_.front().take_type(type);
    const std::string body = lower(type);
    if (type == "INVERSE_OFFERS") return check_offer(recorded[body][body][0], actual[body][body].at(0));
    if (type == "SUBSCRIBED") {
      learn_id(recorded[body], actual[body], "framework_id");
      recorded[body]["master_info"] = actual[body].at("master_info");
    }
    EXPECT_EQ(actual, recorded);
  }

  TextMap headers_;
  std::deque<Subscription> streams_;
  std::string stream_id_;
  std::string note_;
  TextMap ids_;
};

TEST_F(Wire, RefusesLaunchesAsMesosDid) {
  start(kGpuAgent + std::string("},") + kCpuAgent);
  EXPECT_EQ(replay("refused-launches.jsonl"), 35);
}

TEST_F(Wire, GivesTheHttpErrorsThatMesosGave) {
  start(kCpuAgent, {.principal = "flink", .secret = "secret"});
  EXPECT_EQ(replay("http-errors.jsonl"), 15);
}

TEST_F(Wire, FailsOverAndReconcilesAsMesosDid) {
  start(kCpuAgent);
  EXPECT_EQ(replay("failover.jsonl", "the master is killed"), 23);
}

TEST_F(Wire, AnnouncesMaintenanceAsMesosDid) {
  start(kCpuAgent);
  EXPECT_EQ(replay("maintenance.jsonl", "the operator drains"), 15);
}

TEST_F(Wire, OffersWhatMesosOfferedForEachCapabilityAndRole) {
  start(kGpuAgent + std::string(R"(, "attributes": "rack:r1;gpu_model:A100;generation:3;slots:[1-4]"},
    {"hostname": "cpu-1.example",
     "resources": "licences:{a,b};ports:[31100-31104,31200-31200];cpus:4;mem:4096;disk:1000;network:1000"})"));
  EXPECT_EQ(replay("offers.jsonl", "two roles"), 24);
}

TEST_F(Wire, ChecksHealthAsMesosDid) {
  start(kCpuAgent);
  EXPECT_EQ(replay("health.jsonl"), 49);
}

TEST_F(Wire, DropsATaskOfAMissingUserAsMesosDid) {
  start(kCpuAgent);
  EXPECT_EQ(replay("missing-user.jsonl"), 7);
}

TEST_F(Wire, ReadsFilesAsAMesosAgentDid) {
  start(kCpuAgent);
  EXPECT_EQ(replay("agent-files.jsonl"), 21);
}

TEST_F(Wire, ListsAgentsAsMesosDid) {
  start(kCpuAgent);
  EXPECT_EQ(replay("get-agents.jsonl"), 10);
}

TEST_F(Wire, CutsOffersToAQuotaAsMesosDid) {
  start(cpu_agent_with("cpus(flink):1"));
  resources_in_any_order_ = true;
  EXPECT_EQ(replay("quota.jsonl"), 26);
}

TEST_F(Wire, CountsARoleAgainstItsParentsQuotaButCutsNothingAsMesosDid) {
  start(kCpuAgent);
  EXPECT_EQ(replay("quota-of-parent.jsonl"), 11);
}

TEST_F(Wire, RunsAndListsTasksOfOneResourceAsMesosDid) {
  start(cpu_agent_with("gpus:2;network:1000"));
  resources_in_any_order_ = true;
  EXPECT_EQ(replay("tasks.jsonl"), 29);
}

TEST_F(Wire, DeactivatesAndDrainsAnAgentAsMesosDid) {
  start(kCpuAgent);
  resources_in_any_order_ = true;
  EXPECT_EQ(replay("withdrawn-agent.jsonl"), 27);
}

TEST_F(Wire, RemovesAnAgentThatIsMarkedGoneAsMesosDid) {
  start(kCpuAgent);
  resources_in_any_order_ = true;
  EXPECT_EQ(replay("gone-agent.jsonl"), 21);
}

TEST_F(Wire, ReportsATaskThatOutlastsADrainsSignalAsMesosDid) {
  start(kCpuAgent);
  EXPECT_EQ(replay("drain-grace.jsonl"), 19);
}

TEST_F(Wire, TurnsAwayBrowsersAndStrangersOnEveryRoute) {
  start(kCpuAgent, {.principal = "flink", .secret = "secret"});
  const auto status_with = [&](const std::string& path, TextMap headers) {
    headers.insert(kCredentials.begin(), kCredentials.end());
    return post(endpoint(), path, call_of("GET_AGENTS"), headers).status;
  };
  EXPECT_EQ(status_with("/api/v1", {}), 200);
  EXPECT_EQ(status_with("/api/v1", {{"Host", "localhost:1"}}), 200);
  EXPECT_EQ(status_with("/health", {}), 200);
  EXPECT_EQ(status_with("/absent", {}), 404);
  for (const char* path : {"/api/v1", "/api/v1/scheduler", "/health", "/absent"}) {
    EXPECT_EQ(status_with(path, {{"Origin", endpoint().url()}}), 403) << path;
    EXPECT_EQ(status_with(path, {{"Host", "rebound.example"}}), 403) << path;
    EXPECT_EQ(status_with(path, {{"Authorization", "Basic " + net::base64("flink:guess")}}), 401) << path;
    EXPECT_EQ(post(endpoint(), path, call_of("GET_AGENTS")).status, 401) << path;
  }
  for (const char* path : {"/roles", "/tasks"}) {
    net::Client client(endpoint(), {});
    EXPECT_EQ(client.send({"GET", path}).status, 401) << path;
    EXPECT_EQ(client.send({"GET", path, kCredentials}).status, 200) << path;
  }
}

TEST_F(Wire, SendsHeartbeatsAndClosesStreamsWhenItStops) {
  start(kCpuAgent, {.heartbeat = 20ms});
  Subscription scheduler(endpoint(), subscribe_call(framework_info()));
  EXPECT_EQ(scheduler.take_type("SUBSCRIBED")["subscribed"]["heartbeat_interval_seconds"], 0.02);
  for (int i = 0; i < 3; ++i) scheduler.take_type("HEARTBEAT");
  master_.reset();
  scheduler.take_type("CLOSED");
}

TEST_F(Wire, OffersAgainWhatAVanishedFrameworkHeld) {
  start(kCpuAgent);
  std::optional<Subscription> first(std::in_place, endpoint(), subscribe_call(framework_info()));
  first->take_offer();
  Subscription second(endpoint(), subscribe_call(framework_info()));
  first.reset();
  EXPECT_EQ(amount_in(second.take_offer(), "cpus"), 4);
}

TEST_F(Wire, ExplainsWhyItCannotStart) {
  EXPECT_THAT(refusal_of([&] { start(kCpuAgent, {.host = "192.0.2.1"}); }), HasSubstr("loopback only"));
  EXPECT_THAT(refusal_of([&] { start("{}"); }), HasSubstr("agents.json: agents[0].hostname: is missing"));
  EXPECT_THAT(refusal_of([&] { Master({.data_dir = folder_.write("file", "") / "data"}); }),
              HasSubstr("name a data directory that can be written"));
}

TEST_F(Wire, ReadsAnAgentsFileAsAnEditorSavesIt) {
  master_.emplace(MasterOptions{
      .agents_file = folder_.write("saved.json", "\xEF\xBB\xBF[\r\n" + std::string(kCpuAgent) + "\r\n]"),
      .run_processes = false});
  EXPECT_THAT(post(endpoint(), "/api/v1", call_of("GET_AGENTS")).body, HasSubstr("cpu-1.example"));
}

}  // namespace
}  // namespace offergate::local
