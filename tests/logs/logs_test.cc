#include <gmock/gmock.h>

#include <atomic>
#include <future>

#include "base/expect_refusal.h"
#include "offergate/codec/json.h"
#include "offergate/logs/last_output.h"
#include "offergate/net/secrets.h"
#include "offergate/net/server.h"

namespace offergate::logs {
namespace {

// An agent that misbehaves as a test tells it to.
class Reading : public testing::Test {
 protected:
  void serve(net::Server::Handler handler) {
    agent_.emplace(net::ServerOptions{});
    agent_->start(std::move(handler));
    worker_.agent = std::make_shared<const AgentInfo>(AgentInfo{
        .id = "S1", .hostname = "gpu-1.example", .ip = "127.0.0.1", .port = agent_->endpoint().port});
  }

  static net::Response holding(const std::string& text, const net::Request& request) {
    const Json asked = Json::parse(request.body).at("read_file");
    const std::string piece =
        text.substr(std::min(asked.at("offset").get<size_t>(), text.size()), asked.at("length"));
    return {200, dump_json({{"read_file", {{"size", text.size()}, {"data", net::base64(piece)}}}})};
  }

  std::string read(Reader& reader, Duration patience = 1min, const std::string& party = "ads") {
    return reader.read(worker_, "F1", {{kStdout, 100}}, party, patience).at(0).text;
  }

  WorkerRecord worker_{.id = "p-1", .state = WorkerState::kRunning};
  Reader reader_{{}};
  std::optional<net::Server> agent_;
};

TEST_F(Reading, GivesCredentialsOnlyToAnAgentThatAsks) {
  std::atomic<bool> asks = false;
  serve([&](const net::Request& request) {
    const std::string given = request.header("authorization");
    if (asks && given != "Basic " + net::base64("flink:secret")) return net::Response{401};
    return holding(given.empty() ? "without" : "with", request);
  });
  Reader known({.credentials = {.framework = {.principal = "flink"}, .secret = "secret"}});
  EXPECT_EQ(read(known), "without");
  asks = true;
  EXPECT_EQ(read(known), "with");
  EXPECT_REFUSAL("set mesos.agent_principal", read(reader_));
}

TEST_F(Reading, FollowsNoRedirectAndTakesNoFloodOrNonsense) {
  const std::vector<std::pair<net::Response, const char*>> cases{
      {{.status = 307, .headers = {{"Location", "/elsewhere"}}}, "answered 307"},
      {{403}, "access_sandboxes"},
      {{200, std::string(size_t{4} << 20, ' ')}, "more than was asked for"},
      {{200, R"({"read_file": {"size": 1, "data": "!"}})"}, "not Mesos's"}};
  for (const auto& entry : cases) {
    serve([&](const net::Request&) { return entry.first; });
    EXPECT_REFUSAL(entry.second, read(reader_));
  }
}

TEST_F(Reading, AnAgentThatHangsTakesOnlyItsShareOfReadsAndLeavesEachPartySome) {
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future();
  std::atomic<int> arrived = 0;
  serve([&](const net::Request& request) {
    ++arrived;
    arrived.notify_all();
    released.wait();
    return holding("late", request);
  });
  EXPECT_REFUSAL("cannot be reached", read(reader_, 50ms));
  arrived.wait(0);
  std::vector<std::future<std::string>> reads;
  for (int count = 1; count <= 16; ++count) {
    reads.push_back(std::async(std::launch::async, [&] { return read(reader_); }));
    arrived.wait(count);
  }
  EXPECT_REFUSAL("too many logs are being read", read(reader_));
  for (int count = 17; count <= 20; ++count) {
    reads.push_back(std::async(std::launch::async, [&] { return read(reader_, 1min, "fraud"); }));
    arrived.wait(count);
  }
  EXPECT_REFUSAL("too many logs are being read", read(reader_, 1min, "fraud"));
  release.set_value();
  for (auto& pending : reads) EXPECT_EQ(pending.get(), "late");
}

TEST(TellingLines, KeepTheExceptionAndDropTheRoutine) {
  std::string log =
      "2026-03-01 12:00:00,000 INFO  A starting\n2026-03-01 12:00:01,000 ERROR A gave "
      "up\njava.io.IOException: disk\n";
  for (int frame = 0; frame < 50; ++frame) log += "\tat a.B.c(B.java:" + std::to_string(frame) + ")\n";
  log += "Caused by: java.lang.Error: full\n2026-03-01 12:00:02,000 INFO  A stopping\n";
  EXPECT_EQ(telling_lines(log, true),
            "2026-03-01 12:00:01,000 ERROR A gave up\njava.io.IOException: disk\n  at a.B.c(B.java:0)\n"
            "  at a.B.c(B.java:1)\nCaused by: java.lang.Error: full\n");
  EXPECT_EQ(telling_lines(
                "I0301 12:00:00.000000 7 exec.cpp:164] Version\nsick\nE0301 12:00:00.000000 7 x] 404\nsick\n",
                false),
            "E0301 12:00:00.000000 7 x] 404\nsick\n");
  EXPECT_EQ(telling_lines("I20260301 12:00:00.000000 7 fetcher.cpp:459] Fetching\nsick\n", false), "sick\n");
}

}  // namespace
}  // namespace offergate::logs
