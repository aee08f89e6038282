#include "master_watch.h"

namespace offergate::app {
namespace {

constexpr Duration kPauseAfterMiss = 1s;

}  // namespace

MasterWatch::~MasterWatch() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

std::optional<MasterWatch::Finding> MasterWatch::look(Duration pause) {
  const std::lock_guard lock(mutex_);
  if (!pause_) changed_.notify_all();
  pause_ = pause;
  return finding_;
}

void MasterWatch::rest() {
  const std::lock_guard lock(mutex_);
  pause_.reset();
  finding_.reset();
  rested_at_ = Clock::now();
}

void MasterWatch::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return is_closing_ || pause_; });
    if (is_closing_) return;
    const Clock::time_point began = Clock::now();
    lock.unlock();
    const bool is_reached = probe_.reaches_master();
    lock.lock();
    if (!pause_ || rested_at_ > began) continue;
    const Duration pause = is_reached ? *pause_ : kPauseAfterMiss;
    finding_ = {is_reached, began,
                finding_ && finding_->is_reached == is_reached ? finding_->same_since : began};
    changed_.wait_for(lock, pause, [&] { return is_closing_ || rested_at_ > began; });
  }
}

}  // namespace offergate::app
