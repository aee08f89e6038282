#pragma once

#include <cstdio>
#include <cstdlib>

namespace offergate {

// Ends the run, which libFuzzer reports as a finding.
inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

}  // namespace offergate
