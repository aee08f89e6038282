#pragma once

#include <chrono>
#include <memory>
#include <mutex>

#include "offergate/http/core_access.h"
#include "offergate/model/stored_copy.h"

namespace offergate::app {

// What a term had stored when it ended, for readers while the database is away. Any thread may use it.
class LastKnown {
 public:
  using Clock = std::chrono::steady_clock;

  // `settings` must outlive it. `heard_at` is when the term last heard from the master.
  LastKnown(const SchedulerSettings& settings, int64_t epoch, StoredCopy copy, Clock::time_point heard_at)
      : settings_(settings), epoch_(epoch), heard_at_(heard_at), copy_(std::move(copy)) {}

  int64_t epoch() const { return epoch_; }
  Duration age() const { return std::chrono::floor<Duration>(Clock::now() - heard_at_); }
  // Runs `job` at once, on a core that does nothing else. `teams` is null unless they were replaced.
  http::CoreAccess::Outcome read(const http::CoreAccess::Job& job, const std::shared_ptr<const Teams>& teams,
                                 const std::string& problem);

 private:
  const SchedulerSettings& settings_;
  const int64_t epoch_;
  const Clock::time_point heard_at_;

  std::mutex mutex_;
  StoredCopy copy_;
  std::unique_ptr<Core> core_;  // Built for the first reader, since most terms end with the database there.
  std::shared_ptr<const Teams> teams_;
  Time now_;
};

}  // namespace offergate::app
