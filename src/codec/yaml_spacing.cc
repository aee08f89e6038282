#include "offergate/codec/yaml_spacing.h"

#include "offergate/base/error.h"
#include "offergate/base/text.h"

namespace offergate {
namespace {

// Whether the lines beneath it are text, as after "script: |".
bool opens_block(std::string_view line) {
  line = trim(line.substr(0, line.find(" #")));
  const std::string_view last = line.substr(line.find_last_of(' ') + 1);
  return last.find_first_of("|>") == 0 && last.find_first_not_of("+-123456789", 1) == std::string_view::npos;
}

}  // namespace

void check_yaml_spacing(const std::string& text) {
  // yaml-cpp lets a tab at the start of a line pass, and then misreads the nesting.
  size_t block_indent = std::string::npos;  // Of the line that has opened a block of text.
  int line = 1;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1, ++line) {
    end = std::min(text.find('\n', start), text.size());
    const size_t indent = std::min(text.find_first_not_of(' ', start), end) - start;
    const size_t first = std::min(text.find_first_not_of(" \t\r", start), end);
    if (first == end || indent > block_indent) continue;
    if (text[first] != '#' && text.substr(start, first - start).find('\t') != std::string::npos) {
      reject("line {}: it is indented with a tab; YAML needs spaces", line);
    }
    const std::string_view content = std::string_view(text).substr(first, end - first);
    if (content.starts_with(kNoBreakSpace) || (!content.starts_with('#') && has_false_separator(content))) {
      reject("line {}: it has a no-break space, as text copied from a web page does; type a plain space",
             line);
    }
    const size_t key = std::min(text.find_first_not_of("- ", start), end);
    // In a list of maps, the next key is indented beyond the dash.
    block_indent = !opens_block(content)                  ? std::string::npos
                   : text[key] == '|' || text[key] == '>' ? indent
                                                          : key - start;
  }
}

}  // namespace offergate
