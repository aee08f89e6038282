#include "log_queue.h"

#include <gmock/gmock.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include <future>
#include <string>
#include <vector>

namespace offergate::app {
namespace {

// Takes nothing until it is released, and says when it has got a warning or an error.
class StalledReader : public spdlog::sinks::base_sink<std::mutex> {
 public:
  std::promise<void> release;
  std::promise<void> warned;
  std::promise<void> alarmed;

  std::vector<std::string> lines() {
    const std::lock_guard lock(mutex_);
    return lines_;
  }

 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    released_.wait();
    lines_.emplace_back(message.payload.begin(), message.payload.end());
    if (message.level == spdlog::level::warn) warned.set_value();
    if (message.level == spdlog::level::err) alarmed.set_value();
  }
  void flush_() override {}

 private:
  std::future<void> released_ = release.get_future();
  std::vector<std::string> lines_;
};

TEST(LogQueue, NeverWaitsForTheReaderAndCountsWhatItDrops) {
  constexpr size_t kLogged = 1000;
  const auto reader = std::make_shared<StalledReader>();
  spdlog::logger log("test", LogQueue::start(reader, 10'000));
  for (size_t line = 0; line < kLogged; ++line) log.info("{}", line);
  log.flush();
  reader->release.set_value();
  ASSERT_EQ(reader->warned.get_future().wait_for(1min), std::future_status::ready);
  log.error("later");
  ASSERT_EQ(reader->alarmed.get_future().wait_for(1min), std::future_status::ready);

  const std::vector<std::string> lines = reader->lines();
  ASSERT_GT(lines.size(), 10U);
  std::vector<std::string> expected;
  while (expected.size() < lines.size() - 2) expected.push_back(std::to_string(expected.size()));
  expected.push_back("the log was not read in time; lines dropped here: " +
                     std::to_string(kLogged - expected.size()));
  expected.emplace_back("later");
  EXPECT_EQ(lines, expected);
}

}  // namespace
}  // namespace offergate::app
