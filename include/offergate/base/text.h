#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace offergate {

using TextMap = std::map<std::string, std::string, std::less<>>;

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
// Splits at every `separator` and trims the parts. Empty parts stay; blank text has no parts.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
bool contains(const std::vector<std::string>& names, std::string_view name);
bool has_control_characters(std::string_view text);
inline bool is_one_line(std::string_view text) {
  return text.find_first_of("\r\n") == std::string_view::npos;
}

// Whether a UTF-8 character that began earlier goes on with this byte.
constexpr bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }
// The first `most` bytes, or fewer where that would split a character.
std::string_view cut_to(std::string_view text, size_t most);

// Whole-text parses: trailing characters, overflow, NaN and infinity give nothing.
std::optional<int64_t> to_integer(std::string_view text);
std::optional<double> to_number(std::string_view text);

// Control characters as escapes, so that foreign text cannot forge a log line.
std::string printable(std::string_view text);
// Foreign text for a message: printable, in quotes and cut to a readable length.
std::string quote(std::string_view text);
// "did you mean ...?" when a known name is near `name`, else the list of known names.
std::string suggest(std::string_view name, const std::vector<std::string>& known);

// A file's text without its byte-order mark. Refuses an unreadable file or one past 256 MiB.
std::string read_text_file(const std::filesystem::path& path);
// Likewise for an open stream, which messages call `name`.
std::string read_text(std::istream& file, const std::string& name);

}  // namespace offergate
