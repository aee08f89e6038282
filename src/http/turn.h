#pragma once

#include <semaphore>

#include "offergate/base/error.h"
#include "offergate/base/units.h"

namespace offergate::http {

// For answers that take memory and a core, of which only a few are worked out at once.
class Turn {
 public:
  // `kind` is a plural such as "plans".
  Turn(std::counting_semaphore<>& turns, std::string_view kind) : turns_(turns) {
    if (!turns.try_acquire_for(kLongestWait))
      refuse(Refusal::Kind::kUnavailable, "the gateway is busy with other {}; try again in a moment", kind);
  }
  ~Turn() { turns_.release(); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  static constexpr Duration kLongestWait = 2s;

  std::counting_semaphore<>& turns_;
};

}  // namespace offergate::http
