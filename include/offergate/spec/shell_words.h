#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace offergate {

// A stretch of a word: text as it is, or a variable for the agent to look up.
struct WordPart {
  std::string text;  // For a variable, NAME or NAME:-DEFAULT.
  bool is_variable = false;
};

struct ShellWord {
  std::vector<WordPart> parts;
  bool begins_with_quote = false;

  // With each variable as ${NAME}.
  std::string text() const;
};

// Splits text as a shell would, by its quotes and backslashes, and runs nothing: $(...) and `...` stay text.
// A quote that is never closed reaches to the end.
std::vector<ShellWord> split_shell_words(std::string_view text);

// Whether a shell can hold a variable of that name.
bool is_shell_name(std::string_view name);

}  // namespace offergate
