#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <thread>
#include <vector>

#include "offergate/logs/reader.h"

namespace offergate::logs {

// The last lines of `text` that may tell why a worker failed.
std::string telling_lines(std::string_view text, bool is_flink_log);

// What failed workers wrote last. It is read in the background and remembered, so that a list of pools never
// waits for an agent. Any thread may use it.
class LastOutputs {
 public:
  struct Output {
    std::string text;
    std::string problem;  // Why there is no text.
  };

  // `reader` must outlive it.
  explicit LastOutputs(Reader& reader);
  ~LastOutputs();
  LastOutputs(const LastOutputs&) = delete;
  LastOutputs& operator=(const LastOutputs&) = delete;

  // Nothing when it has not been read within `wait`.
  std::optional<Output> get(const WorkerRecord& worker, const std::string& framework_id, Duration wait);

 private:
  using Clock = std::chrono::steady_clock;

  struct Order {
    WorkerRecord worker;
    std::string framework_id;
  };
  struct Entry {
    std::optional<Output> output;
    Clock::time_point read_again_at;
  };

  void serve();
  Output fetch(const Order& order);

  Reader& reader_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<uint64_t, Entry> entries_;  // By the worker's serial.
  std::deque<Order> orders_;
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace offergate::logs
