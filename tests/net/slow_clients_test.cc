#include <gmock/gmock.h>

#include <future>
#include <list>
#include <semaphore>

#include "net/certificate.h"
#include "net/raw_socket.h"
#include "offergate/net/client.h"

namespace offergate::net {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

constexpr size_t kCrowd = 1100;  // More than the server's threads, and than FD_SETSIZE.
constexpr size_t kLargeReply = size_t{8} << 20;
constexpr std::string_view kGet = "GET / HTTP/1.1\r\n\r\n";
constexpr std::string_view kUntilClosed = "<never>";

std::string post_head(size_t length, std::string_view more = "") {
  return "POST / HTTP/1.1\r\nContent-Length: " + std::to_string(length) + "\r\n" + std::string(more) + "\r\n";
}

class SlowClients : public testing::Test {
 protected:
  ~SlowClients() override { release_.set_value(); }

  // No time limit can come to the rescue, unless a test sets one.
  void serve(ServerOptions options = {}, std::chrono::milliseconds patience = 1h) {
    options.patience = patience;
    server_.emplace(options).start([this](const Request& request) -> Response {
      if (request.path == "/large") return {200, std::string(kLargeReply, 'x') + "<end>", "text/plain"};
      if (request.path == "/file") return {.content_type = "text/plain", .file = folder_.path() / "file"};
      if (request.path == "/stream")
        return {.content_type = "text/plain", .stream = [this](const Sink& sink) {
                  return may_end_.try_acquire_for(100ms) ? (sink("<end>"), false) : true;
                }};
      if (request.path == "/wait") released_.wait();
      return {200, request.body + "<end>", "text/plain"};
    });
  }

  int port() const { return server_->endpoint().port; }
  const RawSocket& join(std::string_view bytes, std::string_view last_words = "") {
    crowd_.emplace_back(port()).exchange(bytes, last_words);
    return crowd_.back();
  }
  void gather(std::string_view bytes, size_t count = kCrowd) {
    for (size_t i = 0; i < count; ++i) join(bytes);
  }
  Response probe(const std::string& path = "/", const std::string& ca_file = "") {
    return Client(server_->endpoint(), {.ca_file = ca_file}).send({"GET", path});
  }

  TemporaryFolder folder_;
  std::promise<void> release_;
  const std::shared_future<void> released_ = release_.get_future().share();
  std::counting_semaphore<> may_end_{0};
  std::optional<Server> server_;
  std::list<RawSocket> crowd_;
};

TEST_F(SlowClients, UnfinishedRequestsHoldUpNobodyAndCanStillEnd) {
  const std::vector<std::pair<std::string, std::string>> halves = {
      {"", std::string(kGet)},
      {"GET / HTTP/1.1\r\nHo", "st: h\r\n\r\n"},
      {post_head(2) + "a", "b"},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\na", "b\r\n0\r\n\r\n"}};
  serve();
  for (const auto& [first, second] : halves) {
    gather(first);
    EXPECT_EQ(probe().status, 200) << first;
    for (const RawSocket& client : crowd_)
      ASSERT_THAT(client.exchange(second, "<end>"), StartsWith("HTTP/1.1 200")) << first;
    crowd_.clear();
  }
}

TEST_F(SlowClients, UnfinishedHandshakesHoldUpNobody) {
  const Certificate certificate;
  serve(certificate.server_options());
  gather("\x16\x03\x01");
  EXPECT_EQ(probe("/large", certificate.file()).body.size(), kLargeReply + 5);
}

TEST_F(SlowClients, AllPollersKeepTheirConnections) {
  serve();
  gather("");
  for (int round = 0; round < 2; ++round) {
    for (const RawSocket& client : crowd_) ASSERT_THAT(client.exchange(kGet, "<end>"), EndsWith("<end>"));
  }
}

TEST_F(SlowClients, ARequestMayComeByteByByte) {
  serve();
  const RawSocket client(port());
  for (const char byte : std::string_view("POST / HTTP/1.1\r\nTransfer-Encoding: Chunked\r\n\r\n"
                                          "1;a=b\r\nx\r\nA\r\n0123456789\r\n0\r\nSum: 1\r\n\r\n")) {
    client.exchange({&byte, 1}, "");
    probe();  // Meanwhile the server reads the byte.
  }
  EXPECT_THAT(client.exchange("", "<end>"), EndsWith("\r\n\r\nx0123456789<end>"));
}

TEST_F(SlowClients, PipelinedRequestsAreAnsweredInOrder) {
  serve();
  EXPECT_THAT(RawSocket(port()).exchange(post_head(3) + "one" + post_head(3) + "two", "two<end>"),
              AllOf(HasSubstr("one<end>HTTP/1.1 200"), EndsWith("two<end>")));
}

TEST_F(SlowClients, OnlyABodyThatFitsIsAskedFor) {
  serve({.largest_body = 2});
  const std::string expect = "Expect: 100-continue\r\n";
  EXPECT_THAT(RawSocket(port()).exchange(post_head(3, expect), "\r\n\r\n"), StartsWith("HTTP/1.1 413"));
  const RawSocket client(port());
  EXPECT_EQ(client.exchange(post_head(2, expect), "\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  EXPECT_THAT(client.exchange("ab", "<end>"), StartsWith("HTTP/1.1 200"));
}

TEST_F(SlowClients, NothingIsReadAfterARequestWithAnUnclearEnd) {
  serve();
  for (const std::string framing :
       {"Content-Length: 1\r\nContent-Length: 2\r\n\r\n", "Content-Length: -1\r\n\r\n",
        "Content-Length : 1\r\n\r\n", "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
        "Transfer-Encoding: gzip\r\n\r\n", "A: b\n\r\n", "Transfer-Encoding: chunked\r\n\r\n1\r\nab\r\n"}) {
    EXPECT_THAT(RawSocket(port()).exchange("POST / HTTP/1.1\r\n" + framing + std::string(kGet), kUntilClosed),
                AllOf(StartsWith("HTTP/1.1 400"), testing::Not(HasSubstr("<end>"))))
        << framing;
  }
}

TEST_F(SlowClients, AnEndlessHeadGets431) {
  serve();
  EXPECT_THAT(RawSocket(port()).exchange("GET /" + std::string(70'000, 'x'), kUntilClosed),
              StartsWith("HTTP/1.1 431"));
}

TEST_F(SlowClients, AStalledRequestGets408AndAnIdleConnectionIsClosed) {
  serve({}, 200ms);
  for (const std::string& begun : {std::string("GET /"), post_head(2) + "a"})
    EXPECT_THAT(RawSocket(port()).exchange(begun, kUntilClosed),
                AllOf(StartsWith("HTTP/1.1 408"), HasSubstr("too slowly")));
  const RawSocket idle(port());
  ASSERT_TRUE(idle.wait_for_input());
  EXPECT_EQ(idle.exchange("", kUntilClosed), "");
}

TEST_F(SlowClients, TheLongestWaitMakesRoomButNoStreamOrDownload) {
  folder_.write("file", std::string(kLargeReply, 'x') + "<end>");
  serve({.most_connections = 8, .most_buffered = 1000});
  const RawSocket& stream = join("GET /stream HTTP/1.1\r\n\r\n", "\r\n\r\n");
  const RawSocket& download = join("GET /file HTTP/1.1\r\n\r\n", "\r\n\r\n");
  const RawSocket& oldest = join(post_head(1, "Expect: 100-continue\r\n"), "\r\n\r\n");
  gather("GET /", 50);
  EXPECT_EQ(probe().status, 200);
  EXPECT_THAT(oldest.exchange("", kUntilClosed), AllOf(StartsWith("HTTP/1.1 503"), EndsWith("try again")));
  may_end_.release();
  EXPECT_THAT(stream.exchange("", "<end>"), HasSubstr("<end>"));
  EXPECT_TRUE(download.exchange("", "<end>").ends_with("<end>"));
}

TEST_F(SlowClients, BodiesInFlightShareABudget) {
  serve({.most_buffered = 100'000});
  gather(post_head(100'000) + std::string(90'000, 'x'), 20);
  EXPECT_THAT(crowd_.front().exchange("", kUntilClosed), StartsWith("HTTP/1.1 503"));
  EXPECT_EQ(probe().status, 200);
}

TEST_F(SlowClients, UnreadRepliesShareABudgetThatOneMayExceed) {
  serve({.most_buffered = 100'000});
  const RawSocket& deaf = join("GET /large HTTP/1.1\r\n\r\n", "\r\n\r\n");
  for (int i = 0; i < 10; ++i) join("GET /large HTTP/1.1\r\n\r\n", "\r\n\r\n");
  EXPECT_EQ(probe().status, 200);
  EXPECT_LT(deaf.exchange("", "<end>").size(), kLargeReply / 2);
  crowd_.clear();
  EXPECT_EQ(probe("/large").body.size(), kLargeReply + 5);
}

TEST_F(SlowClients, StreamsLeaveThreadsForOthers) {
  serve();
  for (int i = 0; i < 512; ++i) join("GET /stream HTTP/1.1\r\n\r\n", "\r\n\r\n");
  EXPECT_EQ(probe("/stream").status, 503);
  EXPECT_EQ(probe().status, 200);
}

TEST_F(SlowClients, ACrowdOnOnePathHoldsUpNoOtherAndIsServedInTheEnd) {
  serve();
  gather("GET /wait HTTP/1.1\r\n\r\n");
  EXPECT_EQ(probe().status, 200);
  std::exchange(release_, {}).set_value();
  for (const RawSocket& client : crowd_)
    ASSERT_THAT(client.exchange("", "<end>"), StartsWith("HTTP/1.1 200"));
}

}  // namespace
}  // namespace offergate::net
