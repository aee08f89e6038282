#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "offergate/resources/amounts.h"
#include "offergate/resources/ranges.h"

namespace offergate {

// What a Mesos resource or attribute holds. Only the member that `kind` names is set.
struct Value {
  enum class Kind { kScalar, kRanges, kSet, kText };

  Kind kind = Kind::kScalar;
  Milli scalar = 0;
  Ranges ranges;
  std::vector<std::string> items;  // A set's members, or the one text.

  static Value of_scalar(Milli scalar) { return {Kind::kScalar, scalar, {}, {}}; }
  static Value of_ranges(Ranges ranges) { return {Kind::kRanges, 0, std::move(ranges), {}}; }
  static Value of_text(std::string text) { return {Kind::kText, 0, {}, {std::move(text)}}; }

  bool empty() const { return scalar == 0 && ranges.empty() && items.empty(); }
  // The form that constraints compare: "0.8", "[1-5]", "{a,b}" or the text itself.
  std::string text() const;

  bool operator==(const Value&) const = default;
};

// One term of Mesos's command-line notation, such as "cpus(flink):2".
struct Term {
  std::string name;
  std::string role;  // Empty when the term names none.
  Value value;
};

// Reads "cpus:6;cpus(flink):2;ports:[31000-31099];rack:r1". Refuses a malformed term.
std::vector<Term> parse_terms(std::string_view text);

}  // namespace offergate
