#pragma once

#include <functional>
#include <string>

#include "offergate/base/error.h"
#include "offergate/base/text.h"

namespace offergate {

// The messages that `step` refuses with, one a line, or "(not refused)".
inline std::string refusal_of(const std::function<void()>& step) {
  try {
    step();
  } catch (const Refusal& refusal) {
    return join(refusal.messages(), "\n");
  }
  return "(not refused)";
}

}  // namespace offergate
