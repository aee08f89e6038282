#include "offergate/resources/ranges.h"

#include <fmt/core.h>

#include <algorithm>

namespace offergate {
namespace {

// The first range that ends at `value` or later.
template <typename List>
auto reaching(List& ranges, int64_t value) {
  return std::partition_point(ranges.begin(), ranges.end(),
                              [&](const Range& range) { return range.end < value; });
}

}  // namespace

void Ranges::add(Range range) {
  if (range.begin > range.end) return;
  const auto first = reaching(ranges_, range.begin - 1);
  auto last = first;
  for (; last != ranges_.end() && last->begin - 1 <= range.end; ++last) {
    range = {std::min(range.begin, last->begin), std::max(range.end, last->end)};
  }
  ranges_.insert(ranges_.erase(first, last), range);
}

void Ranges::add(const Ranges& other) {
  for (const Range& range : other.ranges_) add(range);
}

void Ranges::remove(Range range) {
  if (range.begin > range.end) return;
  const auto first = reaching(ranges_, range.begin);
  auto last = first;
  while (last != ranges_.end() && last->begin <= range.end) ++last;
  if (first == last) return;
  const Range touched{first->begin, std::prev(last)->end};
  auto place = ranges_.erase(first, last);
  if (touched.end > range.end) place = ranges_.insert(place, {range.end + 1, touched.end});
  if (touched.begin < range.begin) ranges_.insert(place, {touched.begin, range.begin - 1});
}

void Ranges::remove(const Ranges& other) {
  for (const Range& range : other.ranges_) remove(range);
}

bool Ranges::contains(Range range) const {
  const auto found = reaching(ranges_, range.end);
  return found != ranges_.end() && found->begin <= range.begin;
}

int64_t Ranges::count() const {
  int64_t total = 0;
  for (const Range& range : ranges_) total += range.end - range.begin + 1;
  return total;
}

std::string Ranges::text() const {
  std::string inner;
  for (const Range& range : ranges_)
    inner += fmt::format("{}{}-{}", inner.empty() ? "" : ", ", range.begin, range.end);
  return "[" + inner + "]";
}

}  // namespace offergate
