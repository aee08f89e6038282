#include <future>

#include "base/expect_refusal.h"
#include "mesos/mock_master.h"
#include "net/certificate.h"
#include "net/raw_socket.h"
#include "offergate/mesos/probe.h"

namespace offergate::mesos {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// Longer than the pause before a first new attempt.
constexpr Duration kQuiet = 1500ms;
constexpr const char* kRescind = R"({"type":"RESCIND","rescind":{"offer_id":{"value":"O1"}}})";

MockMaster::Answer answering(const std::string& type, const net::Response& reply) {
  return [=](const net::Request& request) {
    return is_call(request, type) ? std::optional(reply) : std::nullopt;
  };
}

MockMaster::Answer redirecting_to(const std::string& location) {
  return answering("SUBSCRIBE", {.status = 307, .headers = {{"Location", location}}});
}

// Holds calls of one type for as long as `release` lives.
MockMaster::Answer holding(const std::string& type, std::promise<void>& release) {
  return [type, released = release.get_future().share()](const net::Request& request) {
    if (is_call(request, type)) released.wait_for(2 * kPatience);
    return std::nullopt;
  };
}

Call launch() {
  return call::Accept{"S1",
                      {"O1"},
                      {{std::make_shared<const PoolSpec>(PoolSpec{{.argv = {"true"}}}),
                        std::make_shared<const Sizing>(),
                        {"worker-1"}}}};
}

std::string error_event(const std::string& message) {
  return R"({"type":"ERROR","error":{"message":")" + message + "\"}}";
}

TEST(Link, SubscribesDeliversEventsAndSendsCallsWithTheStreamId) {
  MockMaster master;
  Subscriber client(master.address());
  const uint64_t subscription = client.subscription();
  const net::Request subscribe = master.received("SUBSCRIBE").value();
  EXPECT_EQ(subscribe.path, "/api/v1/scheduler");
  EXPECT_EQ(subscribe.header("content-type"), "application/json");
  EXPECT_EQ(subscribe.header("mesos-stream-id") + subscribe.header("authorization"), "");
  master.emit(kRescind);
  EXPECT_EQ(client.next<event::Rescind>().offer_id, "O1");
  client.link().send(subscription, {call::Decline{std::vector<std::string>(200, "O1")}});
  client.link().flush(kPatience);
  const net::Request decline = master.received("DECLINE", 0s).value();
  EXPECT_EQ(decline.header("mesos-stream-id"), "stream-1");
  EXPECT_EQ(decline.header("expect"), "");
  EXPECT_THAT(decline.body, HasSubstr(R"("framework_id":{"value":"F"})"));
}

TEST(Link, GoesDownTheListOfMasters) {
  const RawSocket down;
  MockMaster electing(answering("SUBSCRIBE", {503, "No leader elected"}));
  MockMaster confused(redirecting_to("/nowhere"));
  MockMaster leader;
  Subscriber client(fmt::format("127.0.0.1:{}, {},{},{}/mesos/", down.port(), electing.address(),
                                confused.address(), leader.url()));
  EXPECT_EQ(client.master_url(), leader.url() + "/mesos");
  EXPECT_EQ(leader.received("SUBSCRIBE").value().path, "/mesos/api/v1/scheduler");
}

TEST(Link, NamesTheFaultOfEveryMasterAndKeepsTrying) {
  const RawSocket down;
  MockMaster electing(answering("SUBSCRIBE", {503, "No leader\nelected"}));
  MockMaster web_server(answering("SUBSCRIBE", {200, "<html>"}));
  Subscriber client(fmt::format("127.0.0.1:{},{},{}", down.port(), electing.address(), web_server.address()));
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(client.cause(),
                AllOf(HasSubstr(fmt::format(":{}: Could not establish connection", down.port())),
                      HasSubstr(electing.url() + ": HTTP 503: No leader\\x0aelected"),
                      HasSubstr(web_server.url() + ": the stream is not RecordIO")));
  }
}

TEST(Link, FollowsARedirectWithoutASchemeAndSendsCallsToTheLeader) {
  MockMaster leader;
  MockMaster standby(redirecting_to("//" + leader.address() + "/master/api/v1/scheduler"));
  Subscriber client(standby.address());
  client.link().send(client.subscription(), {call::Revive{}});
  EXPECT_TRUE(leader.received("REVIVE"));
}

TEST(Link, GivesUpOnACircleOfRedirects) {
  MockMaster master([](const net::Request& request) {
    return net::Response{.status = 307, .headers = {{"Location", "//" + request.header("host")}}};
  });
  EXPECT_THAT(Subscriber(master.address()).cause(), HasSubstr("HTTP 307"));
}

TEST(Link, SendsBasicCredentialsWithEveryCall) {
  MockMaster master([](const net::Request& request) {
    const bool known = request.header("authorization") == "Basic Zmxpbms6czNjcmV0";
    return known ? std::nullopt : std::optional(net::Response{401, "401 Unauthorized."});
  });
  Subscriber client(master.address(), {{.principal = "flink"}, "s3cret"});
  client.link().send(client.subscription(), {call::Revive{}});
  EXPECT_EQ(master.received("REVIVE").value().header("authorization"), "Basic Zmxpbms6czNjcmV0");
  EXPECT_THAT(Subscriber(master.address(), {{.principal = "flink"}, "wr0ng"}).cause(),
              AllOf(HasSubstr("HTTP 401"), HasSubstr("mesos.secret_file"), Not(HasSubstr("wr0ng"))));
}

TEST(Link, UsesHttpsWithATrustedCertificateAlsoAfterARedirect) {
  const Certificate certificate;
  MockMaster leader({}, certificate.server_options());
  MockMaster standby(redirecting_to("http://" + leader.address()), certificate.server_options());
  Subscriber client(standby.url(), {.ca_file = certificate.file()});
  const auto subscribed = client.next<event::Subscribed>();
  EXPECT_EQ(subscribed.master_url, "https://" + leader.address());
  client.link().send(subscribed.subscription, {call::Revive{}});
  EXPECT_TRUE(leader.received("REVIVE"));
}

TEST(Link, TellsNothingToAMasterWithAnUntrustedCertificate) {
  const Certificate certificate;
  const Certificate other;
  MockMaster master({}, certificate.server_options());
  for (const std::string& ca_file : {other.file(), std::string()})
    EXPECT_THAT(Subscriber(master.url(), {.ca_file = ca_file}).cause(),
                HasSubstr("server verification failed"));
  EXPECT_FALSE(master.received("SUBSCRIBE", 0s));
}

TEST(Link, TellsNothingToAMasterWhoseCertificateNamesAnotherHost) {
  const Certificate certificate("DNS:other.example");
  MockMaster master({}, certificate.server_options());
  EXPECT_THAT(Subscriber(master.url(), {.ca_file = certificate.file()}).cause(),
              HasSubstr("hostname verification failed"));
  EXPECT_FALSE(master.received("SUBSCRIBE", 0s));
}

TEST(Link, StaysWhileHeartbeatsComeAndResubscribesAfterSilence) {
  MockMaster master({}, {}, 0.4);
  Subscriber client(master.address());
  const uint64_t first = client.subscription();
  for (int beat = 0; beat < 15; ++beat) {
    master.emit(R"({"type":"HEARTBEAT"})");
    ASSERT_FALSE(client.gets<event::Disconnected>(200ms));
  }
  EXPECT_THAT(client.cause(), HasSubstr("silent for 2s"));
  EXPECT_GT(client.subscription(), first);
  EXPECT_THAT(master.received("SUBSCRIBE").value().body, Not(HasSubstr("framework_id")));
  EXPECT_THAT(master.received("SUBSCRIBE").value().body, HasSubstr(R"("framework_id":{"value":"F"})"));
}

TEST(Link, MovesOnFromASocketThatAcceptsAndNeverAnswers) {
  const RawSocket silent;
  silent.listen();
  MockMaster leader;
  EXPECT_EQ(Subscriber(fmt::format("127.0.0.1:{},{}", silent.port(), leader.address())).master_url(),
            leader.url());
}

TEST(Link, DropsCallsThatWereMeantForAnEarlierSubscription) {
  MockMaster master;
  Subscriber client(master.address());
  const uint64_t first = client.subscription();
  master.emit("");
  EXPECT_THAT(client.cause(), HasSubstr("the master closed the stream"));
  const uint64_t second = client.subscription();
  client.link().send(first, {launch()});
  client.link().send(second, {call::Revive{}});
  EXPECT_EQ(master.received("REVIVE").value().header("mesos-stream-id"), "stream-2");
  EXPECT_FALSE(master.received("ACCEPT", 0s));
}

TEST(Link, ResubscribesAfterALostReplyAndRepeatsNothing) {
  std::optional<std::promise<void>> release(std::in_place);
  MockMaster master(holding("ACCEPT", *release));
  Subscriber client(master.address(), {.call_timeout = 1s});
  client.link().send(client.subscription(), {launch(), call::Suppress{}});
  EXPECT_THAT(client.cause(), HasSubstr("a call failed"));
  client.link().send(client.subscription(), {call::Revive{}});
  EXPECT_TRUE(master.received("REVIVE"));
  EXPECT_TRUE(master.received("ACCEPT"));
  EXPECT_FALSE(master.received("ACCEPT", 0s));
  EXPECT_FALSE(master.received("SUPPRESS", 0s));
  release.reset();
}

TEST(Link, ReportsTheFailedCallRatherThanTheClosedStream) {
  MockMaster master(answering("REVIVE", {403, "Framework is not subscribed"}));
  Subscriber client(master.address());
  client.link().send(client.subscription(), {call::Revive{}});
  client.link().flush(kPatience);
  master.emit("");
  EXPECT_EQ(client.cause(), master.url() + ": a call failed: HTTP 403: Framework is not subscribed");
}

TEST(Link, FailsTheTasksOfALaunchThatTheMasterCannotParse) {
  MockMaster master(answering("ACCEPT", {400, "Failed to validate scheduler::Call: no"}));
  Subscriber client(master.address());
  client.link().send(client.subscription(), {launch()});
  const auto update = client.next<event::Update>();
  EXPECT_EQ(update.task_id, "worker-1");
  EXPECT_EQ(update.state, TaskState::kError);
  EXPECT_THAT(update.message, HasSubstr("Failed to validate"));
}

TEST(Link, DoesNotFightItsSuccessorEvenWhenACallFailsFirst) {
  MockMaster master(answering("REVIVE", {400, "The stream ID didn't match"}));
  Subscriber client(master.address());
  client.link().send(client.subscription(), {call::Revive{}});
  client.link().flush(kPatience);
  master.emit(kRescind);
  master.emit(error_event("Framework failed over"));
  EXPECT_TRUE(client.next<event::Error>().failed_over());
  EXPECT_THAT(client.cause(), HasSubstr("Framework failed over"));
  EXPECT_TRUE(master.received("SUBSCRIBE"));
  EXPECT_FALSE(master.received("SUBSCRIBE", kQuiet));
}

TEST(Link, WaitsAfterRemovalUntilItIsToldToRegisterAnew) {
  MockMaster master;
  Subscriber client(master.address());
  client.subscription();
  master.emit(error_event("Framework has been removed"));
  EXPECT_TRUE(client.next<event::Error>().removed());
  EXPECT_TRUE(master.received("SUBSCRIBE"));
  EXPECT_FALSE(master.received("SUBSCRIBE", kQuiet));
  client.link().subscribe("");
  EXPECT_THAT(master.received("SUBSCRIBE").value().body, Not(HasSubstr("framework_id")));
}

TEST(Link, TriesAgainAfterAnyOtherErrorOrAMalformedEvent) {
  MockMaster master;
  Subscriber client(master.address());
  client.subscription();
  master.emit(error_event("invalid role"));
  EXPECT_THAT(client.cause(), HasSubstr("refuses the framework: invalid role"));
  client.subscription();
  master.emit(R"({"type":"UPDATE"})");
  EXPECT_THAT(client.cause(), HasSubstr("not a Mesos event"));
  client.subscription();
}

TEST(Link, IsSilentWhilePaused) {
  MockMaster master;
  Subscriber client(master.address());
  client.subscription();
  client.link().pause();
  master.emit(kRescind);
  EXPECT_FALSE(client.gets<event::Subscribed>(kQuiet));
  EXPECT_FALSE(client.gets<event::Rescind>(0s) || client.gets<event::Disconnected>(0s));
  client.link().subscribe("F");
  client.subscription();
}

TEST(Link, LetsNeitherAcknowledgementsNorCapacityDelayALaunch) {
  for (const char* slow : {"ACKNOWLEDGE", "GET_AGENTS"}) {
    std::optional<std::promise<void>> release(std::in_place);
    MockMaster master(holding(slow, *release));
    Subscriber client(master.address(), {.call_timeout = 10min});
    const uint64_t subscription = client.subscription();
    std::vector<Call> calls(100, call::Acknowledge{{"worker-0", "S1"}, "dXVpZA=="});
    calls.emplace_back(call::ReadCapacity{});
    client.link().send(subscription, calls);
    EXPECT_TRUE(master.received(slow));
    client.link().send(subscription, {launch(), call::Decline{{"O2"}}});
    EXPECT_TRUE(master.received("ACCEPT") && master.received("DECLINE")) << slow;
    release.reset();
  }
}

TEST(Link, LetsNoKillDelayALaunchAndGivesEachBatchItsTurn) {
  std::optional<std::promise<void>> release(std::in_place);
  MockMaster master(holding("KILL", *release));
  Subscriber client(master.address(), {.call_timeout = 10min});
  const uint64_t subscription = client.subscription();
  client.link().send(subscription, std::vector<Call>(100, call::Kill{{"many", "S1"}}));
  EXPECT_TRUE(master.received("KILL"));
  client.link().send(subscription, {call::Kill{{"one", "S1"}}});
  client.link().send(subscription, {launch()});
  EXPECT_TRUE(master.received("ACCEPT"));
  EXPECT_FALSE(client.gets<event::Sent>(0s));
  release.reset();
  for (const char* id : {"many", "one", "many"})
    EXPECT_EQ(client.next<event::Sent>().killed.at(0).task_id, id);
}

TEST(Link, LetsNoKillOvertakeTheLaunchOfItsTask) {
  std::optional<std::promise<void>> release(std::in_place);
  MockMaster master(holding("ACCEPT", *release));
  Subscriber client(master.address(), {.call_timeout = 10min});
  const uint64_t subscription = client.subscription();
  client.link().send(subscription, {launch()});
  client.link().send(subscription, {call::Kill{{"worker-1", "S1"}}});
  EXPECT_TRUE(master.received("ACCEPT"));
  EXPECT_FALSE(master.received("KILL", 500ms));
  release.reset();
  EXPECT_TRUE(master.received("KILL"));
}

TEST(Link, SendsAnUrgentLaunchAheadOfThoseThatAreQueued) {
  std::optional<std::promise<void>> release(std::in_place);
  MockMaster master(holding("REVIVE", *release));
  Subscriber client(master.address(), {.call_timeout = 10min});
  const uint64_t subscription = client.subscription();
  client.link().send(subscription, {call::Revive{}});
  EXPECT_TRUE(master.received("REVIVE"));
  auto urgent = std::get<call::Accept>(launch());
  urgent.offer_ids = {"O2"};
  urgent.is_urgent = true;
  client.link().send(subscription, {launch(), urgent});
  release.reset();
  for (const char* offer : {"O2", "O1"})
    EXPECT_THAT(master.received("ACCEPT").value().body, HasSubstr(offer));
}

TEST(Link, JoinsQueuedDeclinesButNotAcrossARevive) {
  std::optional<std::promise<void>> release(std::in_place);
  MockMaster master(holding("ACCEPT", *release));
  Subscriber client(master.address(), {.call_timeout = 10min});
  client.link().send(client.subscription(),
                     {launch(), call::Decline{{"O2"}, 5s}, call::Decline{{"O3"}, 1h},
                      call::Decline{{"O4"}, 5s}, call::Revive{}, call::Decline{{"O5"}, 5s}});
  release.reset();
  for (const char* offers :
       {R"([{"value":"O2"},{"value":"O4"}])", R"([{"value":"O3"}])", R"([{"value":"O5"}])"})
    EXPECT_THAT(master.received("DECLINE").value().body, HasSubstr(offers));
}

TEST(Link, AcknowledgesAStartAheadOfOtherTasksEnds) {
  std::optional<std::promise<void>> release(std::in_place);
  MockMaster master([released = release->get_future().share()](const net::Request& request) {
    if (request.body.find("ending") != std::string::npos) released.wait_for(2 * kPatience);
    return std::nullopt;
  });
  Subscriber client(master.address(), {.call_timeout = 10min});
  client.link().send(client.subscription(),
                     {call::Acknowledge{{"ending", "S1"}, "dXVpZA==", TaskState::kKilling},
                      call::Acknowledge{{"ending", "S1"}, "dXVpZA==", TaskState::kKilled},
                      call::Acknowledge{{"new", "S1"}, "dXVpZA==", TaskState::kStarting}});
  for (int each = 0; each < 3; ++each) EXPECT_TRUE(master.received("ACKNOWLEDGE"));
  release.reset();
}

TEST(Link, IsNotCurrentOnceHeartbeatsAreOverdue) {
  MockMaster master({}, {}, 0.5);
  Subscriber client(master.address(), {.missed_heartbeats = 1000});
  client.subscription();
  const auto heard_at = client.link().contact().heard_at;
  EXPECT_FALSE(client.gets<event::Disconnected>(1100ms));
  EXPECT_TRUE(client.link().contact().is_subscribed);
  EXPECT_FALSE(client.link().contact().is_current);
  master.emit(kRescind);
  client.next<event::Rescind>();
  EXPECT_GT(client.link().contact().heard_at, heard_at);
}

TEST(Probe, FindsTheLeadingMasterWithoutSubscribing) {
  const auto always = [](const net::Response& reply) { return [=](const net::Request&) { return reply; }; };
  const RawSocket down;
  MockMaster leader(always({405, "Expecting one of { 'POST' }"}));
  MockMaster follower(always({.status = 307, .headers = {{"Location", "//" + leader.address()}}}));
  MockMaster electing(always({503, "No leader elected"}));
  MockMaster guarded(always({401, "401 Unauthorized."}));
  const std::string useless =
      fmt::format("127.0.0.1:{},{},{}", down.port(), electing.address(), guarded.address());
  EXPECT_FALSE(Probe(Masters(useless, false), {}).reaches_master());
  EXPECT_TRUE(Probe(Masters(useless + "," + follower.address(), false), {}).reaches_master());
  EXPECT_FALSE(leader.received("SUBSCRIBE", 0s));
}

TEST(Link, ReadsCapacityAndTellsAForbiddenCallFromAFailedOne) {
  const std::vector<net::Response> replies{{200, R"({"get_agents":{}})"}, {403, "no"}, {503, "later"}};
  std::atomic<size_t> asked = 0;
  MockMaster master([&](const net::Request& request) {
    return request.path == "/api/v1" ? std::optional(replies.at(asked++)) : std::nullopt;
  });
  Subscriber client(master.address());
  client.link().send(client.subscription(), std::vector<Call>(3, call::ReadCapacity{}));
  EXPECT_TRUE(client.gets<event::Capacity>(kPatience));
  EXPECT_TRUE(client.next<event::NoCapacity>().forbidden);
  EXPECT_FALSE(client.next<event::NoCapacity>().forbidden);
  EXPECT_FALSE(client.gets<event::Disconnected>(kQuiet));
}

}  // namespace
}  // namespace offergate::mesos
