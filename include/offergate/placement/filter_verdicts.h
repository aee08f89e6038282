#pragma once

#include <cstdint>
#include <vector>

#include "offergate/placement/rules.h"

namespace offergate {

// What one set of filters says of each agent, so that a costly pattern runs once and not in every match.
// Agents are numbered by slots, and judged in that order.
class FilterVerdicts {
 public:
  explicit FilterVerdicts(const Rules& rules);

  // Judges the next slot, which is null if its agent is gone. Returns the most steps that this can take.
  int64_t judge_next(const Rules& rules, const AgentInfo* agent);

  size_t judged() const { return bits_.size() / width_; }
  // One more than the index of the first filter that fails, or 0.
  size_t failed_filter(size_t slot) const {
    size_t verdict = 0;
    for (size_t bit = 0; bit < width_; ++bit) verdict |= size_t{bits_[slot * width_ + bit]} << bit;
    return verdict;
  }
  // The slots that pass, or null when they are many.
  const std::vector<uint32_t>* few_passing() const { return passing_.size() > kFew ? nullptr : &passing_; }

 private:
  static constexpr size_t kFew = 256;

  size_t width_;
  std::vector<bool> bits_;
  std::vector<uint32_t> passing_;
};

}  // namespace offergate
