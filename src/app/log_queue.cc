#include "log_queue.h"

#include <fmt/core.h>

#include <thread>
#include <utility>

namespace offergate::app {
namespace {

constexpr Duration kLongestLogFlush = 500ms;

size_t weight_of(const spdlog::details::log_msg& message) {
  return sizeof(spdlog::details::log_msg_buffer) + message.payload.size();
}

}  // namespace

std::shared_ptr<LogQueue> LogQueue::start(spdlog::sink_ptr target, size_t most_bytes) {
  auto queue = std::make_shared<LogQueue>(std::move(target), most_bytes);
  std::thread([queue] { queue->run(); }).detach();
  return queue;
}

void LogQueue::log(const spdlog::details::log_msg& message) {
  const std::lock_guard lock(mutex_);
  if (dropped_ > 0 || bytes_ >= most_bytes_) {
    ++dropped_;
  } else {
    push(message);
  }
}

void LogQueue::push(const spdlog::details::log_msg& message) {
  lines_.emplace_back(message);
  bytes_ += weight_of(message);
  changed_.notify_all();
}

void LogQueue::flush() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, kLongestLogFlush, [&] { return lines_.empty(); });
}

void LogQueue::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return !lines_.empty(); });
    const spdlog::details::log_msg_buffer& line = lines_.front();
    lock.unlock();
    target_->log(line);
    lock.lock();
    bytes_ -= weight_of(line);
    lines_.pop_front();
    // Waiting for this much room makes one gap, where a slow reader would otherwise get many.
    if (dropped_ > 0 && bytes_ <= most_bytes_ / 2) {
      const std::string notice =
          fmt::format("the log was not read in time; lines dropped here: {}", std::exchange(dropped_, 0));
      push({"", spdlog::level::warn, notice});
    }
    if (lines_.empty()) changed_.notify_all();
  }
}

}  // namespace offergate::app
