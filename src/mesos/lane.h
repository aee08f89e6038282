#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "offergate/model/protocol.h"
#include "offergate/net/client.h"

namespace offergate::mesos {

// Sends calls in order over a connection of its own, so that one kind of call never waits behind another.
class Lane {
 public:
  using Deliver = std::function<void(net::Client&, const Call&)>;

  Lane(const net::Endpoint& master, const net::ClientOptions& options, Deliver deliver);
  // Drops what is still queued.
  ~Lane();
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  void push(Call call);
  // Waits until nothing is queued or in flight, or until the deadline.
  void drain(std::chrono::steady_clock::time_point deadline);

 private:
  void run();

  net::Client client_;
  Deliver deliver_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Call> queue_;
  bool sending_ = false;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace offergate::mesos
