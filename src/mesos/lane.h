#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "offergate/net/client.h"

namespace offergate::mesos {

// Runs jobs in order on a connection of its own, so that one kind of call never waits behind another.
class Lane {
 public:
  // One that returns true has more to do, and goes to the back of the queue.
  using Job = std::function<bool(net::Client&)>;

  Lane(const net::Endpoint& master, const net::ClientOptions& options);
  // Drops what is still queued.
  ~Lane();
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  void push(Job job);
  // Ahead of all that push() has queued.
  void push_urgent(Job job);
  // Waits until nothing is queued or in flight, or until the deadline.
  void drain(std::chrono::steady_clock::time_point deadline);

 private:
  void run();

  net::Client client_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> queue_;
  std::ptrdiff_t urgent_ = 0;  // How many at the front of the queue are.
  bool sending_ = false;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace offergate::mesos
