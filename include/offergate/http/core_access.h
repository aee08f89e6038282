#pragma once

#include <functional>
#include <future>
#include <string>

#include "offergate/scheduler/core.h"

namespace offergate::http {

// The way from a request's thread to the core's. What `job` throws reaches the caller.
class CoreAccess {
 public:
  using Job = std::function<void(Core&)>;

  virtual ~CoreAccess() = default;

  // `job` sees only what is stored, and changes nothing that needs storing.
  virtual std::future<void> read_later(Job job) = 0;
  void read(const Job& job) { read_later(job).get(); }
  // Returns once the changes are on disk. Refuses as unavailable when they cannot be stored.
  virtual void write(const Job& job) = 0;
  // Why changes cannot be stored now, or "".
  virtual std::string store_problem() const = 0;
};

}  // namespace offergate::http
