#include <future>
#include <list>
#include <thread>

#include "base/expect_refusal.h"
#include "net/certificate.h"
#include "net/raw_socket.h"
#include "offergate/net/client.h"

namespace offergate::net {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr size_t kLargestBody = 100'000;

Response echo(const Request& request) {
  return {200, fmt::format("{} {} {}<end>", request.method, request.path, request.body), "text/plain"};
}

class Http : public testing::Test {
 protected:
  void serve(const Response& response) {
    server_.start([response](const Request&) { return response; });
  }
  std::string exchange(const std::string& bytes, std::string_view last_words = "<end>") {
    return RawSocket(server_.endpoint().port).exchange(bytes, last_words);
  }

  TemporaryFolder folder_;
  Server server_{{.largest_body = kLargestBody, .on_error = [](int status, const std::string& cause) {
                    return Response{status, cause + "<end>", "text/x-error"};
                  }}};
  Client client_{server_.endpoint(), {}};
};

TEST_F(Http, AReplyThatDripsEndsAtTheTotalTimeout) {
  serve({.content_type = "text/plain", .stream = [drops = 0](const Sink& sink) mutable {
           std::this_thread::sleep_for(20ms);
           return sink("x") && ++drops < 1000;
         }});
  Client hurried(server_.endpoint(), {.total_timeout = 100ms});
  EXPECT_EQ(hurried.send({.method = "GET", .path = "/"}).status, 0);
  EXPECT_EQ(hurried.fault(), Client::Fault::kNoReply);
}

TEST_F(Http, ARequestWithoutALengthDoesNotSwallowTheNext) {
  server_.start(echo);
  const RawSocket connection(server_.endpoint().port);
  for (const std::string line : {"DELETE /a", "GET /b", "POST /c", "GET /d"})
    EXPECT_THAT(connection.exchange(line + " HTTP/1.1\r\nHost: h\r\n\r\n", "<end>"),
                EndsWith(line + " <end>"));
}

TEST_F(Http, EveryMethodMayCarryABodyToAnyPath) {
  server_.start(echo);
  for (const std::string method : {"GET", "POST", "PUT", "PATCH", "DELETE"})
    EXPECT_EQ(client_.send({method, "/a%0Ab", {}, "{}"}).body, method + " /a\nb {}<end>");
  const std::string longest_path = "/" + std::string(8000, 'x');
  EXPECT_EQ(client_.send({"POST", longest_path, {}, "{}"}).body, "POST " + longest_path + " {}<end>");
}

TEST_F(Http, ABigBodyThatIsCalledAFormArrivesAsItIs) {
  server_.start([](const Request& request) {
    return Response{200, request.body + std::to_string(request.query.size()), request.header("content-type")};
  });
  const std::string body = "a=b&" + std::string(50'000, 'x');
  for (const char* type : {"application/x-www-form-urlencoded", "multipart/form-data; boundary=x"}) {
    const Response reply = client_.send({"POST", "/", {{"Content-Type", type}}, body});
    EXPECT_TRUE(reply.body == body + "0") << type;
    EXPECT_EQ(reply.content_type, type);
  }
}

TEST_F(Http, ABodyPastTheLimitGets413WithTheLimit) {
  server_.start(echo);
  EXPECT_EQ(client_.send({"POST", "/", {}, std::string(kLargestBody, 'x')}).status, 200);
  const std::string body(kLargestBody + 1, 'x');
  for (const std::string& framed :
       {fmt::format("Content-Length: {}\r\n\r\n{}", body.size(), body),
        fmt::format("Transfer-Encoding: chunked\r\n\r\n{:x}\r\n{}\r\n0\r\n\r\n", body.size(), body)}) {
    EXPECT_THAT(exchange("POST / HTTP/1.1\r\n" + framed),
                AllOf(StartsWith("HTTP/1.1 413"), EndsWith("larger than 100000 bytes; send less<end>")));
  }
}

TEST_F(Http, RangeDoesNotCutAReplyShort) {
  server_.start(echo);
  const Response reply = client_.send({"GET", "/", {{"Range", "bytes=0-2"}}});
  EXPECT_EQ(reply.status, 200);
  EXPECT_EQ(reply.body, "GET / <end>");
}

TEST_F(Http, NoControlCharacterInAHeaderReachesTheHandler) {
  server_.start([](const Request& request) {
    return Response{200, request.header("x-name") + "<end>", "text/plain"};
  });
  // Newer versions of httplib leave the escape undecoded.
  EXPECT_THAT(exchange("GET / HTTP/1.1\r\nX-Name: a%0Ab\r\n\r\n"),
              testing::AnyOf(EndsWith("control character; remove it<end>"), EndsWith("a%0Ab<end>")));
  EXPECT_THAT(exchange("GET / HTTP/1.1\r\nX-Name: a\x1b[0m\r\n\r\n"), StartsWith("HTTP/1.1 400"));
}

TEST_F(Http, AMalformedRequestGetsTheOwnersErrorReply) {
  server_.start(echo);
  for (const char* request :
       {"hello\r\n\r\n", "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n-2\r\nab\r\n0\r\n\r\n"})
    EXPECT_THAT(exchange(request), AllOf(StartsWith("HTTP/1.1 4"), HasSubstr("text/x-error"))) << request;
}

TEST_F(Http, AHandlerThatThrowsGives500) {
  server_.start([](const Request&) -> Response { throw std::runtime_error("broken"); });
  const Response reply = client_.send({"GET", "/"});
  EXPECT_EQ(reply.status, 500);
  EXPECT_EQ(reply.body, "broken<end>");
}

TEST_F(Http, QueryAndPeerReachTheHandler) {
  server_.start([](const Request& request) {
    return Response{200, request.query.at("q") + " from " + request.peer};
  });
  EXPECT_EQ(client_.send({.method = "GET", .path = "/", .query = {{"q", "a&b=c+d %"}}}).body,
            "a&b=c+d % from 127.0.0.1");
  EXPECT_EQ(client_.send({"GET", "/?q=a&q=b%26"}).body, "a,b& from 127.0.0.1");
}

TEST_F(Http, ALongReplyIsWholeWhateverItsStatus) {
  serve({201, std::string(200'000, 'x'), "text/plain"});
  EXPECT_EQ(client_.send({"POST", "/"}).body.size(), 200'000U);
}

TEST_F(Http, AFileHasItsLengthAlsoForHead) {
  std::string content;
  for (int i = 0; content.size() < 600'000; ++i) content += std::to_string(i);
  serve({.content_type = "application/octet-stream", .file = folder_.write("file", content)});
  EXPECT_THAT(exchange("HEAD / HTTP/1.1\r\nConnection: close\r\n\r\n"),
              AllOf(HasSubstr(fmt::format("Content-Length: {}\r\n", content.size())), EndsWith("\r\n\r\n")));
  EXPECT_TRUE(client_.send({"GET", "/"}).body == content);
}

TEST_F(Http, AFileThatHasGoneGives500WithoutItsPath) {
  serve({.content_type = "text/plain", .file = folder_.path() / "gone"});
  EXPECT_THAT(exchange("GET / HTTP/1.1\r\n\r\n"), AllOf(StartsWith("HTTP/1.1 500"), Not(HasSubstr("gone"))));
}

TEST_F(Http, AnEmptyWriteDoesNotEndAStream) {
  serve({.content_type = "text/plain", .stream = [turn = 0](const Sink& sink) mutable {
           return sink(std::to_string(++turn)) && sink("") && turn < 3;
         }});
  EXPECT_EQ(client_.send({"GET", "/"}).body, "123");
}

TEST_F(Http, AStreamThatThrowsBreaksOnlyItsConnection) {
  serve({.content_type = "text/plain",
         .stream = [](const Sink&) -> bool { throw std::runtime_error("broken"); }});
  EXPECT_EQ(client_.send({"GET", "/"}).status, 0);
  EXPECT_EQ(client_.send({"HEAD", "/"}).status, 200);
}

TEST_F(Http, ManyUnfinishedRequestsDoNotStarveAnother) {
  constexpr int kWaiting = 100;
  std::promise<void> release;
  server_.start([&release, released = release.get_future().share()](const Request& request) {
    request.path == "/wait" ? void(released.wait_for(60s)) : release.set_value();
    return echo(request);
  });
  std::list<RawSocket> waiting;
  for (int i = 0; i < kWaiting; ++i)
    waiting.emplace_back(server_.endpoint().port).exchange("GET /wait HTTP/1.1\r\n\r\n", "");
  EXPECT_EQ(client_.send({"GET", "/release"}).status, 200);
}

TEST_F(Http, ASecondServerCannotShareThePort) {
  EXPECT_REFUSAL("Address already in use; choose another address", Server({.port = server_.endpoint().port}));
}

TEST(Servers, FreeTheirPortEvenIfNeverStarted) {
  const int port = Server({}).endpoint().port;
  EXPECT_EQ(Server({.port = port}).endpoint().port, port);
}

TEST(Servers, NeedNoErrorHandler) {
  Server server({.largest_body = 1});
  server.start(echo);
  EXPECT_EQ(Client(server.endpoint(), {}).send({"POST", "/", {}, "ab"}).status, 413);
}

TEST(Servers, RefuseAKeyWithoutItsCertificate) {
  const Certificate one;
  const Certificate other;
  EXPECT_REFUSAL("cannot serve TLS", Server({.key_file = one.server_options().key_file}));
  EXPECT_REFUSAL("belong together",
                 Server({.certificate_file = other.file(), .key_file = one.server_options().key_file}));
}

TEST(Clients, ReuseAConnectionOnlyWhileTheServerKeepsIt) {
  const RawSocket server;
  server.listen();
  Client client({"127.0.0.1", server.port()}, {});
  const auto requests = std::async(std::launch::async, [&] {
    for (const char* path : {"/first", "/second", "/third"}) client.send({"GET", path});
  });
  ASSERT_TRUE(server.wait_for_input());
  const RawSocket connection = server.accept();
  const auto next_after = [&](int seconds) {
    return connection.exchange(
        fmt::format("HTTP/1.1 200 OK\r\nContent-Length: 0\r\nKeep-Alive: max=9, timeout={}\r\n\r\n", seconds),
        "\r\n\r\n");
  };
  EXPECT_THAT(connection.exchange("", "\r\n\r\n"), StartsWith("GET /first"));
  EXPECT_THAT(next_after(600), StartsWith("GET /second"));
  EXPECT_EQ(next_after(0), "");
  ASSERT_TRUE(server.wait_for_input());
  EXPECT_THAT(server.accept().exchange("", "\r\n\r\n"), StartsWith("GET /third"));
}

TEST(Clients, CanBeInterruptedDuringAHandshake) {
  const Server ignores_sigpipe({});
  const RawSocket silent;
  silent.listen();
  Client client({"127.0.0.1", silent.port(), true}, {.connect_timeout = 5min});
  auto reply = std::async(std::launch::async, [&] { return client.send({"GET", "/"}); });
  ASSERT_TRUE(silent.wait_for_input());
  const auto began = std::chrono::steady_clock::now();
  client.interrupt();
  EXPECT_EQ(reply.get().status, 0);
  EXPECT_TRUE(std::chrono::steady_clock::now() - began < 1min);
}

}  // namespace
}  // namespace offergate::net
