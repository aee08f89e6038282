#include "core_loop.h"

#include <gmock/gmock.h>

#include <fstream>

#include "offergate/http/api.h"
#include "offergate/local/master.h"
#include "support/refusal.h"
#include "support/temporary_folder.h"

namespace offergate::app {
namespace {

using http::kOperatorParty;
using testing::HasSubstr;
using testing::Not;

class Looping : public testing::Test {
 protected:
  void create(Core& core, const std::string& id) const {
    PoolSpec spec{{.memory = kMiB, .argv = {"true"}}, id, 1};
    core.create_pool(admit(spec, settings_.admission), "key", "");
  }
  size_t pools() {
    size_t count = 0;
    loop_.read([&](Core& core) { count = core.status().pools; }, kOperatorParty);
    return count;
  }

  TemporaryFolder folder_;
  local::Master master_{{.data_dir = folder_.path() / "master", .run_processes = false}};
  SchedulerSettings settings_;
  Store store_{folder_.path() / "data"};
  CoreLoop loop_{settings_, store_, mesos::Masters(master_.endpoint().url(), false), {}};
};

TEST_F(Looping, ABugIsReportedAsOneAndLosesNothingThatWasStored) {
  loop_.write([&](Core& core) { create(core, "stored"); }, kOperatorParty);
  const std::string message = refusal_of([&] {
    loop_.write(
        [&](Core& core) {
          create(core, "half-made");
          throw std::logic_error("a broken invariant");
        },
        kOperatorParty);
  });
  EXPECT_THAT(message, HasSubstr("a bug of its own: a broken invariant"));
  EXPECT_THAT(message, Not(HasSubstr("disk")));
  EXPECT_EQ(loop_.statistics().bugs, 1U);
  EXPECT_EQ(pools(), 1U);
  while (!loop_.store_problem().empty()) std::this_thread::yield();
  loop_.write([&](Core& core) { create(core, "later"); }, kOperatorParty);
  EXPECT_EQ(pools(), 2U);
}

TEST_F(Looping, AStuckThreadShowsInItsLastTurnAndDoesNotHoldUpItsOwner) {
  std::promise<void> entered;
  std::promise<void> release;
  loop_.read_later(
      [&](Core&) {
        entered.set_value();
        release.get_future().wait();
      },
      http::kOperatorParty);
  entered.get_future().wait();
  const auto turned_at = loop_.turned_at();
  EXPECT_FALSE(loop_.stop_within(300ms));
  EXPECT_EQ(loop_.turned_at(), turned_at);
  release.set_value();
  loop_.stop();
  EXPECT_GT(loop_.turned_at(), turned_at);
}

TEST_F(Looping, AProgramWithoutALogReaderServesTheSandboxesThatItNames) {
  loop_.write(
      [&](Core& core) {
        create(core, "p");
        core.add_worker("p", "w", "");
      },
      kOperatorParty);
  const http::Guard guard({.listens_on_loopback = true}, {});
  const http::Artifacts artifacts("", {});
  http::Services services(loop_, guard, artifacts, settings_);
  const net::Request request{.method = "GET", .path = "/v1/workers/w/logs", .peer = "127.0.0.1"};
  EXPECT_EQ(http::answer(services, request).status, 409);
  std::ofstream(folder_.path() / "stdout") << "hello";
  services.sandbox = [&](const std::string&, const std::string&) { return folder_.path(); };
  EXPECT_THAT(http::answer(services, request).body, HasSubstr(R"("stdout":"hello")"));
}

}  // namespace
}  // namespace offergate::app
