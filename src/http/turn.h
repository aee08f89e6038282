#pragma once

#include <optional>
#include <semaphore>
#include <utility>

#include "offergate/base/error.h"
#include "offergate/base/units.h"

namespace offergate::http {

// For answers that take memory, a core or a thread for long, of which only a few are worked out at once.
class Turn {
 public:
  // `kind` is a plural such as "plans".
  Turn(std::counting_semaphore<>& turns, std::string_view kind) : turns_(&turns) {
    if (!turns.try_acquire_for(kLongestWait))
      refuse(Refusal::Kind::kUnavailable, "the gateway is busy with other {}; try again in a moment", kind);
  }
  // For what can be done without.
  static std::optional<Turn> if_free(std::counting_semaphore<>& turns) {
    return turns.try_acquire() ? std::optional(Turn(&turns)) : std::nullopt;
  }
  Turn(Turn&& other) noexcept : turns_(std::exchange(other.turns_, nullptr)) {}
  ~Turn() {
    if (turns_ != nullptr) turns_->release();
  }

 private:
  static constexpr Duration kLongestWait = 2s;

  explicit Turn(std::counting_semaphore<>* taken) : turns_(taken) {}

  std::counting_semaphore<>* turns_;
};

}  // namespace offergate::http
