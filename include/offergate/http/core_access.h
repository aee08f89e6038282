#pragma once

#include <functional>
#include <string>

#include "offergate/scheduler/core.h"

namespace offergate::http {

// The way from a request's thread to the core's. Both calls wait for `job` and throw what it throws.
class CoreAccess {
 public:
  using Job = std::function<void(Core&)>;

  virtual ~CoreAccess() = default;

  // `job` sees only what is stored, and changes nothing that needs storing.
  virtual void read(const Job& job) = 0;
  // Returns once the changes are on disk. Refuses as unavailable when they cannot be stored.
  virtual void write(const Job& job) = 0;
  // Why changes cannot be stored now, or "".
  virtual std::string store_problem() const = 0;
};

}  // namespace offergate::http
