#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "offergate/mesos/probe.h"

namespace offergate::app {

// Probes the master on a thread of its own, for as long as someone wants to know.
class MasterWatch {
 public:
  using Clock = std::chrono::steady_clock;

  struct Finding {
    bool is_reached = false;
    Clock::time_point probed_at;   // When the last finished probe began.
    Clock::time_point same_since;  // When the first of those with this outcome did.
  };

  explicit MasterWatch(mesos::Probe probe) : probe_(std::move(probe)), thread_([this] { run(); }) {}
  ~MasterWatch();
  MasterWatch(const MasterWatch&) = delete;
  MasterWatch& operator=(const MasterWatch&) = delete;

  // Keeps probing, with `pause` after each success. Null until the first probe has ended.
  std::optional<Finding> look(Duration pause);
  // Stops, and forgets what it has found.
  void rest();

 private:
  void run();

  mesos::Probe probe_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Duration> pause_;  // Null at rest.
  std::optional<Finding> finding_;
  Clock::time_point rested_at_;
  bool is_closing_ = false;
  std::thread thread_;
};

}  // namespace offergate::app
