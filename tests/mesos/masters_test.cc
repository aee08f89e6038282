#define THREADED
#include <zookeeper/zookeeper.h>

#include <thread>

#include "base/child_process.h"
#include "base/expect_refusal.h"
#include "mesos/mock_master.h"
#include "net/raw_socket.h"
#include "support/temporary_folder.h"

namespace offergate::mesos {
namespace {

constexpr const char* kZooKeeperJar = "/usr/share/java/zookeeper.jar";

std::string candidates_of(const std::string& address, bool tls = false) {
  std::vector<std::string> urls;
  for (const net::Url& url : Masters(address, tls).candidates([] { return false; }))
    urls.push_back(url.endpoint.url() + url.path);
  return join(urls, " ");
}

TEST(MasterAddresses, AreHostsAndUrls) {
  EXPECT_EQ(candidates_of("a.example, b.example:1,[::1]:2,https://c.example/mesos/"),
            "http://a.example:5050 http://b.example:1 http://[::1]:2 https://c.example:443/mesos");
  EXPECT_EQ(candidates_of("a.example", true), "https://a.example:5050");
}

TEST(MasterAddresses, ComeFromAFileAsPeopleSaveIt) {
  const TemporaryFolder folder;
  for (const char* saved : {"a.example:1,b.example:2",
                            "\xEF\xBB\xBF"
                            "a.example:1,\r\nb.example:2\r\n"})
    EXPECT_EQ(candidates_of("file://" + folder.write("master", saved).string()),
              "http://a.example:1 http://b.example:2");
  EXPECT_REFUSAL("no master is named", Masters("file://" + folder.write("empty", "\n").string(), false));
  EXPECT_REFUSAL("cannot be read", Masters("file://" + (folder.path() / "absent").string(), false));
}

TEST(MasterAddresses, ThatAreMalformedAreRefusedWithoutTheirPassword) {
  for (const char* address : {"a:b", "a:70000", "a,,b", "a b", "zk://me:hunter2@/mesos"}) {
    EXPECT_THAT(refusal_of([&] { Masters(address, false); }),
                testing::AllOf(testing::HasSubstr("host:"), testing::Not(testing::HasSubstr("hunter2"))))
        << address;
  }
  EXPECT_REFUSAL("names port 0", Masters("a:0", false));
  EXPECT_REFUSAL("needs a path", Masters("zk://a:2181", false));
}

TEST(MasterAddresses, StopWaitingForZooKeeperWhenCancelled) {
  const RawSocket down;
  const Masters masters(fmt::format("zk://127.0.0.1:{}/mesos", down.port()), false);
  EXPECT_REFUSAL("does not answer", masters.candidates([] { return true; }));
}

// Debian's ZooKeeper on a free loopback port, with a session that writes what Mesos masters would.
class ZooKeeper {
 public:
  ZooKeeper()
      : port_(RawSocket().port()),
        server_(
            {"java", "-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-cp", kZooKeeperJar,
             "org.apache.zookeeper.server.ZooKeeperServerMain",
             folder_.write("zoo.cfg", fmt::format("dataDir=data\nclientPortAddress=127.0.0.1\nclientPort={}\n"
                                                  "admin.enableServer=false\nforceSync=no\npreAllocSize=64\n",
                                                  port_))},
            folder_.path()),
        session_(zookeeper_init2(address().c_str(), nullptr, 15'000, nullptr, nullptr, 0, [](const char*) {}),
                 zookeeper_close) {
    for (Duration waited = 0s; zoo_state(session_.get()) != ZOO_CONNECTED_STATE; waited += 100ms) {
      if (waited > 3 * kPatience) throw std::runtime_error("ZooKeeper did not start: " + server_.output());
      std::this_thread::sleep_for(100ms);
    }
    zoo_add_auth(session_.get(), "digest", "mesos:p@ss", 10, nullptr, nullptr);
  }

  std::string address() const { return fmt::format("127.0.0.1:{}", port_); }
  void create(const std::string& path, const std::string& data = "",
              const ACL_vector& acl = ZOO_OPEN_ACL_UNSAFE) {
    ASSERT_EQ(zoo_create(session_.get(), path.c_str(), data.data(), static_cast<int>(data.size()), &acl, 0,
                         nullptr, 0),
              ZOK);
  }
  void remove(const std::string& path) { ASSERT_EQ(zoo_delete(session_.get(), path.c_str(), -1), ZOK); }

 private:
  TemporaryFolder folder_;
  int port_;
  ChildProcess server_;
  std::unique_ptr<zhandle_t, int (*)(zhandle_t*)> session_;
};

std::string master_info(int port) {
  return fmt::format(
      R"({{"address":{{"hostname":"localhost","ip":"127.0.0.1","port":{0}}},"ip":16777343,"port":{0}}})",
      port);
}

class WithZooKeeper : public testing::Test {
 protected:
  static void TearDownTestSuite() { zookeeper_.reset(); }
  void SetUp() override {
    if (!std::filesystem::exists(kZooKeeperJar))
      GTEST_SKIP() << "install Debian's zookeeper package to run this test";
    if (!zookeeper_) zookeeper_ = std::make_unique<ZooKeeper>();
  }
  static std::string zk(const std::string& path, const std::string& credentials = "") {
    return "zk://" + credentials + zookeeper_->address() + path;
  }

  static inline std::unique_ptr<ZooKeeper> zookeeper_;
};

TEST_F(WithZooKeeper, TheLinkFollowsALeaderChange) {
  std::optional<MockMaster> first(std::in_place);
  MockMaster second;
  zookeeper_->create("/mesos");
  zookeeper_->create("/mesos/json.info_0000000010", master_info(second.port()));
  zookeeper_->create("/mesos/json.info_0000000009", master_info(first->port()));
  zookeeper_->create("/mesos/info_0000000001", "of an older format");
  zookeeper_->create("/mesos/log_replicas");
  const TemporaryFolder folder;
  Subscriber client("file://" + folder.write("zk", zk("/mesos/\r\n")).string());
  EXPECT_EQ(client.master_url(), first->url());
  first.reset();
  zookeeper_->remove("/mesos/json.info_0000000009");
  EXPECT_EQ(client.master_url(), second.url());
  EXPECT_THAT(second.received("SUBSCRIBE").value().body,
              testing::HasSubstr(R"("framework_id":{"value":"F"})"));
}

TEST_F(WithZooKeeper, CredentialsOpenAClosedPathAndTlsTakesTheHostName) {
  zookeeper_->create("/closed", "", ZOO_CREATOR_ALL_ACL);
  zookeeper_->create("/closed/json.info_0000000000", master_info(5050), ZOO_CREATOR_ALL_ACL);
  EXPECT_EQ(candidates_of(zk("/closed", "mesos:p@ss@")), "http://127.0.0.1:5050");
  EXPECT_EQ(candidates_of(zk("/closed", "mesos:p@ss@"), true), "https://localhost:5050");
  EXPECT_REFUSAL("cannot read /closed in ZooKeeper: not authenticated", candidates_of(zk("/closed")));
}

TEST_F(WithZooKeeper, NoLeaderIsRefusedWithTheCause) {
  EXPECT_REFUSAL("cannot read /other in ZooKeeper: no node", candidates_of(zk("/other")));
  zookeeper_->create("/other");
  EXPECT_REFUSAL("no master is registered under /other", candidates_of(zk("/other")));
  zookeeper_->create("/other/json.info_0000000000", "{}");
  EXPECT_REFUSAL("holds no address", candidates_of(zk("/other")));
}

}  // namespace
}  // namespace offergate::mesos
