#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>

#include "job.h"

namespace offergate::local {

// Repeats a task's health check, each time in a child process, and judges the results as Mesos's executor
// does. It never blocks.
class HealthChecker {
 public:
  using Clock = std::chrono::steady_clock;

  // `job` must outlive it.
  explicit HealthChecker(const Job& job) : job_(job), due_(began_ + job.check.delay) {}

  Clock::time_point due() const { return due_; }
  // Starts a check, or kills one that has had its time. Does nothing before due().
  void advance();
  // For every child that has ended. Gives what the master should hear of it.
  std::optional<Report::Kind> reaped(pid_t child, int status);

 private:
  const Job& job_;
  const Clock::time_point began_ = Clock::now();
  Clock::time_point due_;
  pid_t child_ = 0;
  int64_t failures_ = 0;
  bool has_passed_ = false;
};

}  // namespace offergate::local
