#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace offergate {

constexpr std::string_view kNoBreakSpace = "\u00A0";
// Whether a line only looks as if it had a space after its first colon.
inline bool has_false_separator(std::string_view line) {
  return line.substr(std::min(line.find(':'), line.size() - 1) + 1).starts_with(kNoBreakSpace);
}
// Refuses the tabs and no-break spaces that a YAML parser would misread, naming the line.
void check_yaml_spacing(const std::string& text);

}  // namespace offergate
