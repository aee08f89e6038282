#include "lane.h"

namespace offergate::mesos {

Lane::Lane(const net::Endpoint& master, const net::ClientOptions& options, Deliver deliver)
    : client_(master, options), deliver_(std::move(deliver)), thread_([this] { run(); }) {}

Lane::~Lane() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  changed_.notify_all();
  // An interruption is lost if it comes just before the request, so it is repeated.
  while (!changed_.wait_for(lock, 20ms, [&] { return !sending_; })) {
    lock.unlock();
    client_.interrupt();
    lock.lock();
  }
  lock.unlock();
  thread_.join();
}

void Lane::push(Call call) {
  const std::lock_guard lock(mutex_);
  queue_.push_back(std::move(call));
  changed_.notify_all();
}

void Lane::drain(std::chrono::steady_clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, deadline, [&] { return queue_.empty() && !sending_; });
}

void Lane::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || !queue_.empty(); });
    if (closing_) return;
    const Call call = std::move(queue_.front());
    queue_.pop_front();
    sending_ = true;
    lock.unlock();
    deliver_(client_, call);
    lock.lock();
    sending_ = false;
    changed_.notify_all();
  }
}

}  // namespace offergate::mesos
