#include "offergate/resources/value.h"

#include <cmath>

#include "offergate/base/error.h"
#include "offergate/base/text.h"

namespace offergate {
namespace {

constexpr double kLargestScalar = 1e12;
constexpr int64_t kLargestBound = int64_t{1} << 53;

Ranges parse_ranges(std::string_view inner) {
  Ranges ranges;
  for (const std::string& part : split(inner, ',')) {
    const std::vector<std::string> ends = split(part, '-');
    const auto begin = ends.size() == 2 ? to_integer(ends[0]) : std::nullopt;
    const auto end = ends.size() == 2 ? to_integer(ends[1]) : std::nullopt;
    if (!begin || !end || *begin > *end || *end > kLargestBound) {
      reject("{} is not a range; write it like [31000-31099]", quote(part));
    }
    ranges.add({*begin, *end});
  }
  return ranges;
}

Value parse_value(std::string_view text) {
  const auto enclosed = [&](char open, char close) {
    return text.starts_with(open) && text.ends_with(close);
  };
  if (enclosed('[', ']')) return Value::of_ranges(parse_ranges(text.substr(1, text.size() - 2)));
  if (enclosed('{', '}')) return {Value::Kind::kSet, 0, {}, split(text.substr(1, text.size() - 2), ',')};
  if (text.starts_with('[') || text.starts_with('{'))
    reject("{} lacks its closing bracket; add it", quote(text));
  const auto number = to_number(text);
  if (number && std::abs(*number) <= kLargestScalar) return Value::of_scalar(to_milli(*number));
  return Value::of_text(std::string(text));
}

}  // namespace

std::string Value::text() const {
  switch (kind) {
    case Kind::kScalar: return format_milli(scalar);
    case Kind::kRanges: return ranges.text();
    case Kind::kSet: return "{" + join(items, ",") + "}";
    case Kind::kText: break;
  }
  return join(items, "");
}

std::vector<Term> parse_terms(std::string_view text) {
  std::vector<Term> terms;
  for (const std::string& part : split(text, ';')) {
    if (part.empty()) continue;
    const size_t colon = part.find(':');
    if (colon == 0 || colon >= part.size() - 1) reject("{} is not name:value", quote(part));
    Term term{std::string(trim(part.substr(0, colon))), "",
              parse_value(trim(std::string_view(part).substr(colon + 1)))};
    if (const size_t open = term.name.find('('); open != std::string::npos) {
      if (open == 0 || !term.name.ends_with(')')) reject("{} is not name(role):value", quote(part));
      term.role = trim(term.name.substr(open + 1, term.name.size() - open - 2));
      term.name = trim(term.name.substr(0, open));
      if (term.role == "*") term.role.clear();
    }
    terms.push_back(std::move(term));
  }
  return terms;
}

}  // namespace offergate
