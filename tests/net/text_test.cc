#include <random>

#include "base/expect_refusal.h"
#include "offergate/net/message.h"
#include "offergate/net/recordio.h"
#include "offergate/net/secrets.h"

namespace offergate::net {
namespace {

std::vector<std::string> records_of(std::string_view stream, const std::function<size_t()>& next_slice) {
  RecordDecoder decoder;
  std::vector<std::string> records;
  while (!stream.empty()) {
    const std::string_view slice = stream.substr(0, next_slice());
    decoder.feed(slice, [&](std::string_view record) { records.emplace_back(record); });
    stream.remove_prefix(slice.size());
  }
  return records;
}

TEST(RecordIo, TheCaptureDecodesHoweverItIsSliced) {
  const std::string stream = read_text_file(OFFERGATE_TEST_DATA "/captures/lifecycle.recordio");
  const std::vector<std::string> whole = records_of(stream, [&] { return stream.size(); });
  ASSERT_EQ(whole.size(), 23U);
  std::string framed;
  for (const std::string& record : whole) framed += frame_record(record);
  ASSERT_TRUE(framed == stream);
  for (size_t size = 1; size < stream.size(); ++size)
    ASSERT_TRUE(records_of(stream, [&] { return size; }) == whole) << "slices of " << size;
  for (unsigned seed = 1; seed <= 200; ++seed) {
    std::mt19937 random(seed);
    ASSERT_TRUE(records_of(stream, [&] { return random() % (seed + 1); }) == whole) << "seed " << seed;
  }
}

TEST(RecordIo, RecordsMayBeEmptyOrHoldLineFeeds) {
  EXPECT_THAT(records_of("0\n3\n1\n20\n5\nab", [] { return 1; }), testing::ElementsAre("", "1\n2", ""));
}

TEST(RecordIo, BrokenFramingIsRefused) {
  const auto ignore = [](std::string_view) {};
  for (const char* stream : {"<html>", "\n", "-1\n", "2\r\n{}", "2\n{}}", "000000000000000000000"})
    EXPECT_REFUSAL("not RecordIO", RecordDecoder().feed(stream, ignore)) << stream;
  EXPECT_REFUSAL("(not refused)", RecordDecoder(10).feed("10\n", ignore));
  EXPECT_REFUSAL("larger than 10 bytes", RecordDecoder(10).feed("11\n", ignore));
  EXPECT_REFUSAL("larger than", RecordDecoder().feed("18446744073709551617\n", ignore));
}

TEST(Urls, AreRead) {
  const auto spelled = [](const char* text) { return parse_url(text).endpoint.url() + parse_url(text).path; };
  EXPECT_EQ(spelled("http://Master.Example"), "http://master.example:80");
  EXPECT_EQ(spelled("https://master.example/mesos"), "https://master.example:443/mesos");
  EXPECT_EQ(spelled("http://[::1]:5050/a:b"), "http://[::1]:5050/a:b");
  EXPECT_EQ(spelled("http://[::1]"), "http://[::1]:80");
}

TEST(Urls, ThatAreMalformedAreRefused) {
  for (const char* text : {"http://", "http://h:", "http://h:0", "http://h:65536", "http://a b", "http://h?x",
                           "http://[::1", "http://h/\r\n"})
    EXPECT_REFUSAL("has no valid host and port", parse_url(text)) << text;
  EXPECT_REFUSAL("is not an http:// or https:// URL", parse_url("ftp://h"));
  EXPECT_EQ(refusal_of([] { parse_url("http://me:hunter2@h"); }),
            "a URL cannot carry credentials here; remove the part before '@'");
}

TEST(Urls, KeepTextInAPathAsText) { EXPECT_EQ(encode_path("/a b/é?#%.jar"), "/a%20b/%C3%A9%3F%23%25.jar"); }

TEST(Hosts, AreLoopbackOnlyByExactNameOrAddress) {
  for (const char* host :
       {"LocalHost:8470", "127.0.0.1", "http://127.8.9.1:80", "[::1]:1", "[::ffff:127.0.0.1]"})
    EXPECT_TRUE(is_loopback(host_of(host))) << host;
  for (const char* host :
       {"", "0.0.0.0", "[::]", "128.0.0.1", "127.0.0.1.example", "localhost.example", "null"})
    EXPECT_FALSE(is_loopback(host_of(host))) << host;
}

TEST(Secrets, MatchThePublishedVectors) {
  // RFC 4231, test case 2, and RFC 4648, section 10.
  EXPECT_EQ(keyed_digest("Jefe", "what do ya want for nothing?"),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
  EXPECT_EQ(base64("foob"), "Zm9vYg==");
  EXPECT_EQ(base64(""), "");
}

TEST(Secrets, AreFreshAndComparedWhole) {
  const std::string secret = random_hex(16);
  EXPECT_THAT(secret, testing::MatchesRegex("[0-9a-f]{32}"));
  EXPECT_TRUE(same_secret(secret, std::string(secret)));
  EXPECT_FALSE(same_secret(secret, random_hex(16)));
  EXPECT_FALSE(same_secret(secret, secret.substr(0, 31)));
}

}  // namespace
}  // namespace offergate::net
