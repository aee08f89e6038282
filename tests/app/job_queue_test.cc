#include "job_queue.h"

#include <gtest/gtest.h>

namespace offergate::app {
namespace {

class Queueing : public testing::Test {
 protected:
  void push(const std::string& party) { queue_.push(JobQueue::Kind::kRead, {.party = party}, now_); }

  // Each party always has a job waiting, which takes its time. Gives the milliseconds that each got.
  std::map<std::string, int64_t> serve(const std::map<std::string, Duration>& jobs, Duration period) {
    std::map<std::string, int64_t> used;
    for (const auto& [party, time] : jobs) push(party);
    for (const auto end = now_ + period; now_ < end;) {
      now_ = std::max(now_, queue_.next_due(now_));
      const std::string party = queue_.pop(JobQueue::Kind::kRead, now_).value().party;
      now_ += jobs.at(party);
      used[party] += jobs.at(party) / 1ms;
      queue_.charge(party, jobs.at(party), now_);
      push(party);
    }
    return used;
  }

  JobQueue queue_;
  JobQueue::Clock::time_point now_{1h};
};

TEST_F(Queueing, ATeamThatIsAloneGetsAllOfTheTime) { EXPECT_EQ(serve({{"ads", 100ms}}, 10s)["ads"], 10'000); }

TEST_F(Queueing, TeamsGetAQuarterEachWhateverTheirJobsCost) {
  auto used = serve({{"ads", 100ms}, {"fraud", 1ms}}, 20s);
  EXPECT_NEAR(used["ads"], 5000, 300);
  EXPECT_NEAR(used["fraud"], 5000, 300);
}

TEST_F(Queueing, TheOperatorNeverWaitsForItsShare) {
  auto used = serve({{http::kOperatorParty, 10ms}, {"ads", 10ms}}, 20s);
  EXPECT_GE(used[http::kOperatorParty], 14'000);
  EXPECT_GE(used["ads"], 4500);
}

TEST_F(Queueing, ANewcomerGoesFirstAndADebtEndsWithinSeconds) {
  serve({{"ads", 1s}}, 60s);
  push("fraud");
  EXPECT_EQ(queue_.pop(JobQueue::Kind::kWrite, now_), std::nullopt);
  EXPECT_EQ(queue_.pop(JobQueue::Kind::kRead, now_).value().party, "fraud");
  EXPECT_EQ(queue_.pop(JobQueue::Kind::kRead, now_), std::nullopt);
  EXPECT_EQ(queue_.pop(JobQueue::Kind::kRead, now_ + 5s).value().party, "ads");
}

}  // namespace
}  // namespace offergate::app
