#include "fetcher.h"

#include <atomic>
#include <future>

#include "offergate/net/server.h"
#include "real_tasks.h"

namespace offergate::local {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Fetcher : public RealTasks {
 protected:
  Fetcher() {
    folder_.write("served/dist/lib.txt", "unpacked\n");
    folder_.write("served/tool", "#!/bin/sh\necho tool\n");
    files_.start([this](const net::Request& request) { return serve(request.path); });
  }
  ~Fetcher() override { release_.set_value(); }

  std::string url(const std::string& path) const { return files_.endpoint().url() + path; }
  fs::path served(const std::string& name) const { return folder_.path() / "served" / name; }

  // Runs `script` where the served files lie. False if it fails.
  bool prepare(const std::string& script) const {
    return wait_for(spawn("sh", {"sh", "-ec", "cd \"$0\"; " + script, served("")}, {})) == 0;
  }

  static Json fetching(const std::string& script, const std::vector<Json>& uris) {
    return {{"value", script}, {"uris", uris}};
  }

  std::atomic<int> requests_ = 0;

 private:
  net::Response serve(const std::string& path) {
    ++requests_;
    if (path == "/stalled") released_.wait();
    if (path == "/loop") return {.status = 302, .headers = {{"Location", "loop"}}};
    if (path == "/old/tool") return {.status = 301, .headers = {{"Location", url("/older/tool")}}};
    if (path == "/older/tool") return {.status = 307, .headers = {{"Location", "/tool"}}};
    const fs::path file = served(path.substr(1));
    if (!fs::is_regular_file(file)) return {404, "absent", "text/plain"};
    return {.content_type = "application/octet-stream", .file = file};
  }

  std::promise<void> release_;
  std::shared_future<void> released_ = release_.get_future();
  net::Server files_{{.on_error = [](int status, const std::string& cause) {
    return net::Response{status, cause, "text/plain"};
  }}};
};

TEST_F(Fetcher, FetchesEachKindOfUriAndUnpacksArchives) {
  ASSERT_TRUE(prepare("tar -czf dist.tgz dist; gzip -c dist/lib.txt > single.txt.gz"));
  EXPECT_EQ(
      run("t",
          fetching("./tool && bin/copy && cat dist/lib.txt single.txt && LC_ALL=C ls",
                   {{{"value", url("/old/tool")}, {"executable", true}},
                    {{"value", served("tool")}, {"executable", true}, {"output_file", "bin/copy"}},
                    {{"value", url("/dist.tgz")}},
                    {{"value", "file://" + served("single.txt.gz").string()}},
                    {{"value", url("/single.txt.gz")}, {"extract", false}, {"output_file", "kept.gz"}}})),
      kSuccess);
  EXPECT_EQ(output("t"),
            "tool\ntool\nunpacked\nunpacked\n"
            "bin\ndist\ndist.tgz\nkept.gz\nsingle.txt\nsingle.txt.gz\nstderr\nstdout\ntool\n");
}

TEST_F(Fetcher, UnpacksAZip) {
  if (!prepare("command -v unzip; jar -cMf dist.zip dist")) GTEST_SKIP() << "needs unzip and jar";
  EXPECT_EQ(run("t", fetching("cat dist/lib.txt", {{{"value", url("/dist.zip")}}})), kSuccess);
  EXPECT_EQ(output("t"), "unpacked\n");
}

TEST_F(Fetcher, TasksShareOneDownloadOfACachedFile) {
  ASSERT_TRUE(prepare("tar -cf dist.tar dist"));
  const Json command =
      fetching("test -f dist/lib.txt -a ! -f dist.tar", {{{"value", url("/dist.tar")}, {"cache", true}}});
  for (const char* id : {"a", "b", "c"}) launch(id, command);
  for (const char* id : {"a", "b", "c"}) EXPECT_EQ(outcome(id), kSuccess);
  EXPECT_EQ(requests_, 1);
}

TEST_F(Fetcher, TheCacheDropsWhatWasUsedLongestAgo) {
  const fs::path cache = folder_.path() / "cache";
  // Gives the number of requests that the file cost.
  const auto use = [&](const std::string& name, size_t size = 100) {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(cache, absent))
      fs::last_write_time(entry, entry.last_write_time() - 1h);
    const std::string content(size, name[0]);
    folder_.write("served/" + name, content);
    const int before = requests_;
    EXPECT_EQ(read_to_end(open_cached({.uri = url("/" + name), .cache = true}, cache, 250).get()), content);
    return requests_ - before;
  };
  const std::vector<int> costs{use("a"), use("b"), use("a"), use("c"), use("huge", 300), use("a"), use("b")};
  EXPECT_THAT(costs, testing::ElementsAre(1, 1, 0, 1, 1, 0, 1));
}

TEST_F(Fetcher, AFailureNamesItsCauseButNoSecretPath) {
  launch("absent", fetching("true", {{{"value", "file:///absent.tgz"}}}));
  const Json status = scheduler_->take_status("absent");
  EXPECT_EQ(status["state"], "TASK_FAILED");
  EXPECT_EQ(status["source"], "SOURCE_AGENT");
  EXPECT_EQ(status["reason"], "REASON_CONTAINER_LAUNCH_FAILED");
  EXPECT_THAT(status.value("message", ""),
              testing::StartsWith("Failed to launch container: Failed to fetch all URIs for container"));

  const std::string missing =
      run("404", fetching("true", {{{"value", url("/secret/a.jar?secret=/secret")}, {"cache", true}}}));
  EXPECT_THAT(missing, testing::ContainsRegex("a.jar.*HTTP status 404"));
  EXPECT_THAT(missing + output("404", "stderr"), testing::Not(HasSubstr("secret")));
  const auto fault = [&](const Json& uri) { return run("t", fetching("true", {uri})); };
  EXPECT_THAT(fault({{"value", url("/loop")}}), HasSubstr("redirects"));
  EXPECT_THAT(fault({{"value", "hdfs://store/secret/a.jar"}}),
              testing::AllOf(HasSubstr("use http://"), testing::Not(HasSubstr("secret"))));
  EXPECT_THAT(fault({{"value", url("/tool")}, {"output_file", "../escaped"}}),
              HasSubstr("inside the sandbox"));
  EXPECT_THAT(fault({{"value", url("/tool")}, {"output_file", "broken.tgz"}}), HasSubstr("cannot unpack"));
}

TEST_F(Fetcher, KillEndsAStalledDownload) {
  launch("t", fetching("true", {{{"value", url("/stalled")}}}));
  wait_until([&] { return requests_ > 0; });
  scheduler_->send(kill_call("t"));
  EXPECT_EQ(scheduler_->follow("t", "TASK_RUNNING")["state"], "TASK_KILLED");
}

}  // namespace
}  // namespace offergate::local
