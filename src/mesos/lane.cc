#include "lane.h"

namespace offergate::mesos {

Lane::Lane(const net::Endpoint& master, const net::ClientOptions& options)
    : client_(master, options), thread_([this] { run(); }) {}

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

void Lane::push(Job job) {
  const std::lock_guard lock(mutex_);
  queue_.push_back(std::move(job));
  changed_.notify_all();
}

void Lane::push_urgent(Job job) {
  const std::lock_guard lock(mutex_);
  queue_.insert(queue_.begin() + urgent_++, std::move(job));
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
    Job job = std::move(queue_.front());
    queue_.pop_front();
    if (urgent_ > 0) --urgent_;
    sending_ = true;
    lock.unlock();
    const bool has_more = job(client_);
    lock.lock();
    if (has_more) queue_.push_back(std::move(job));
    sending_ = false;
    changed_.notify_all();
  }
}

}  // namespace offergate::mesos
