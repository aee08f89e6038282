#include "offergate/spec/shell_words.h"

#include <algorithm>
#include <cctype>

namespace offergate {
namespace {

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// Takes $NAME, ${NAME} or ${NAME:-DEFAULT} off the front of `text`. "" when none is there.
std::string take_variable(std::string_view& text) {
  if (!text.starts_with('$')) return "";
  const bool braced = text.starts_with("${");
  const std::string_view rest = text.substr(braced ? 2 : 1);
  const size_t length =
      braced
          ? rest.find_first_of("}\"\\\n$")
          : static_cast<size_t>(std::find_if_not(rest.begin(), rest.end(), is_name_character) - rest.begin());
  const std::string_view reference = rest.substr(0, length);
  if (braced && (length == std::string_view::npos || rest[length] != '}')) return "";
  if (!is_shell_name(reference.substr(0, reference.find(":-")))) return "";
  text = rest.substr(length + (braced ? 1 : 0));
  return std::string(reference);
}

void append(ShellWord& word, char c) {
  if (word.parts.empty() || word.parts.back().is_variable) word.parts.emplace_back();
  word.parts.back().text += c;
}

ShellWord take_word(std::string_view& text) {
  ShellWord word{.begins_with_quote = text.front() == '"' || text.front() == '\''};
  char open = '\0';
  while (!text.empty() && (open != '\0' || std::isspace(static_cast<unsigned char>(text.front())) == 0)) {
    if (std::string variable = open == '\'' ? "" : take_variable(text); !variable.empty()) {
      word.parts.push_back({std::move(variable), true});
      continue;
    }
    const char c = text.front();
    text.remove_prefix(1);
    const bool escapes =
        c == '\\' && open != '\'' && !text.empty() &&
        (open == '\0' || std::string_view("\"\\$`").find(text.front()) != std::string_view::npos);
    if (escapes) {
      append(word, text.front());
      text.remove_prefix(1);
    } else if (open == '\0' ? c == '"' || c == '\'' : c == open) {
      open = open == '\0' ? c : '\0';
    } else {
      append(word, c);
    }
  }
  return word;
}

}  // namespace

std::string ShellWord::text() const {
  std::string whole;
  for (const WordPart& part : parts) whole += part.is_variable ? "${" + part.text + "}" : part.text;
  return whole;
}

bool is_shell_name(std::string_view name) {
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name.front())) == 0 &&
         std::all_of(name.begin(), name.end(), is_name_character);
}

std::vector<ShellWord> split_shell_words(std::string_view text) {
  std::vector<ShellWord> words;
  while (!text.empty()) {
    if (std::isspace(static_cast<unsigned char>(text.front())) != 0) {
      text.remove_prefix(1);
    } else if (ShellWord word = take_word(text); !word.parts.empty()) {
      words.push_back(std::move(word));
    }
  }
  return words;
}

}  // namespace offergate
