#include "offergate/placement/filter_verdicts.h"

#include <bit>

namespace offergate {

FilterVerdicts::FilterVerdicts(const Rules& rules) : width_(std::bit_width(rules.filters.size() | 1U)) {}

int64_t FilterVerdicts::judge_next(const Rules& rules, const AgentInfo* agent) {
  int64_t steps = 1;
  size_t verdict = agent == nullptr ? 1 : 0;
  for (size_t i = 0; verdict == 0 && i < rules.filters.size(); ++i) {
    steps += rules.filters[i].most_steps(*agent);
    if (!rules.filters[i].admits(*agent)) verdict = i + 1;
  }
  if (verdict == 0 && passing_.size() <= kFew) passing_.push_back(static_cast<uint32_t>(judged()));
  for (size_t bit = 0; bit < width_; ++bit) bits_.push_back(((verdict >> bit) & 1U) != 0);
  return steps;
}

}  // namespace offergate
