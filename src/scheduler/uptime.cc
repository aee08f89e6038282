#include "uptime.h"

#include <algorithm>

namespace offergate {
namespace {

constexpr size_t kMostOutagesKept = 1000;

}  // namespace

void Uptime::begin_outage(Time from) {
  if (!away_since_) away_since_ = past_.empty() ? from : std::max(from, past_.back().until);
}

void Uptime::end_outage() {
  if (!away_since_) return;
  past_.push_back({*away_since_, now_});
  away_since_.reset();
  if (past_.size() <= kMostOutagesKept) return;
  // The oldest two become one, which errs on the side of the work.
  past_[1].from = past_[0].from;
  past_.pop_front();
}

Duration Uptime::since(Time moment) const {
  Duration elapsed = std::max(away_since_.value_or(now_), moment) - moment;
  for (auto outage = past_.rbegin(); outage != past_.rend() && outage->until > moment; ++outage)
    elapsed -= outage->until - std::max(outage->from, moment);
  return elapsed;
}

}  // namespace offergate
