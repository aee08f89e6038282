#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace offergate {

// Both ends belong to the range.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;
  bool operator==(const Range&) const = default;
};

// A set of integers, kept as sorted ranges that neither touch nor overlap.
class Ranges {
 public:
  void add(Range range);
  void add(const Ranges& other);
  void remove(Range range);
  void remove(const Ranges& other);

  bool contains(Range range) const;
  bool contains(int64_t value) const { return contains(Range{value, value}); }
  bool empty() const { return ranges_.empty(); }
  int64_t count() const;
  const std::vector<Range>& list() const { return ranges_; }
  // Mesos's notation: "[1-5, 9-9]".
  std::string text() const;

  bool operator==(const Ranges&) const = default;

 private:
  std::vector<Range> ranges_;
};

}  // namespace offergate
