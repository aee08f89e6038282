#include "offergate/codec/yaml_spacing.h"

#include "offergate/base/error.h"

namespace offergate {

void check_yaml_spacing(const std::string& text) {
  // yaml-cpp lets a tab at the start of a line pass, and then misreads the nesting.
  size_t start = 0;
  for (int line = 1; start < text.size(); ++line) {
    const size_t end = std::min(text.find('\n', start), text.size());
    const size_t first = std::min(text.find_first_not_of(" \t\r", start), end);
    if (first < end && text[first] != '#' &&
        text.substr(start, first - start).find('\t') != std::string::npos) {
      reject("line {}: it is indented with a tab; YAML needs spaces", line);
    }
    const std::string_view content = std::string_view(text).substr(first, end - first);
    if (content.starts_with(kNoBreakSpace) || (!content.starts_with('#') && has_false_separator(content))) {
      reject("line {}: it has a no-break space, as text copied from a web page does; type a plain space",
             line);
    }
    start = end + 1;
  }
}

}  // namespace offergate
