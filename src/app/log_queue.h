#pragma once

#include <spdlog/details/log_msg_buffer.h>
#include <spdlog/sinks/sink.h>

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>

#include "offergate/base/units.h"

namespace offergate::app {

// A sink that never waits for the reader of the log. Lines queue for a thread of its own. When the queue is
// full they are dropped, and a line in their place says how many.
class LogQueue : public spdlog::sinks::sink {
 public:
  // The thread shares the queue and is never joined, because a stalled reader would keep the process alive.
  static std::shared_ptr<LogQueue> start(spdlog::sink_ptr target, size_t most_bytes);
  LogQueue(spdlog::sink_ptr target, size_t most_bytes)
      : target_(std::move(target)), most_bytes_(most_bytes) {}

  void log(const spdlog::details::log_msg& message) override;
  // Waits until all is written, but for half a second at most.
  void flush() override;
  void set_pattern(const std::string& pattern) override { target_->set_pattern(pattern); }
  void set_formatter(std::unique_ptr<spdlog::formatter> formatter) override {
    target_->set_formatter(std::move(formatter));
  }

 private:
  void push(const spdlog::details::log_msg& message);
  [[noreturn]] void run();

  const spdlog::sink_ptr target_;
  const size_t most_bytes_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<spdlog::details::log_msg_buffer> lines_;  // The first stays while it is being written.
  size_t bytes_ = 0;
  size_t dropped_ = 0;
};

}  // namespace offergate::app
