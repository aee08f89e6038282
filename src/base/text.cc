#include "offergate/base/text.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <fstream>
#include <numeric>
#include <system_error>

#include "offergate/base/error.h"

namespace offergate {
namespace {

constexpr size_t kQuotedLength = 80;
constexpr size_t kLargestFile = size_t{256} << 20;

bool is_control(char c) { return static_cast<unsigned char>(c) < 0x20 || c == 0x7f; }

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (char from : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (from == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

template <typename Number>
std::optional<Number> parse_whole(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlank);
  if (first == std::string_view::npos) return "";
  return text.substr(first, text.find_last_not_of(kBlank) - first + 1);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  if (trim(text).empty()) return parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    parts.emplace_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string result;
  for (size_t i = 0; i < parts.size(); ++i) result.append(i == 0 ? "" : separator).append(parts[i]);
  return result;
}

bool contains(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

bool has_control_characters(std::string_view text) {
  return std::any_of(text.begin(), text.end(), is_control);
}

std::optional<int64_t> to_integer(std::string_view text) { return parse_whole<int64_t>(text); }

std::optional<double> to_number(std::string_view text) {
  const auto value = parse_whole<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::string printable(std::string_view text) {
  std::string result;
  for (char c : text) {
    if (is_control(c)) {
      result += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      result += c;
    }
  }
  return result;
}

std::string_view cut_to(std::string_view text, size_t most) {
  while (most > 0 && most < text.size() && continues_character(text[most])) --most;
  return text.substr(0, most);
}

std::string quote(std::string_view text) {
  return fmt::format("'{}{}'", printable(cut_to(text, kQuotedLength)),
                     text.size() > kQuotedLength ? "..." : "");
}

std::string suggest(std::string_view name, const std::vector<std::string>& known) {
  const std::string wanted = lower(name.substr(0, kQuotedLength));
  const std::string* nearest = nullptr;
  // Two edits turn a name of three letters into almost any other.
  size_t least = std::max<size_t>(wanted.size() > 3 ? 2 : 1, wanted.size() / 3) + 1;
  for (const std::string& candidate : known) {
    const std::string folded = lower(candidate);
    size_t distance = edit_distance(wanted, folded);
    if (wanted.size() >= 3 && folded.starts_with(wanted)) distance = std::min<size_t>(distance, 1);
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  if (nearest != nullptr) return fmt::format("did you mean '{}'?", *nearest);
  return known.empty() ? "none is allowed here" : "use one of: " + join(known, ", ");
}

std::string read_text_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return read_text(file, path.string());
}

std::string read_text(std::istream& file, const std::string& name) {
  std::string text;
  std::string block(size_t{64} << 10, '\0');
  while (file && text.size() <= kLargestFile) {
    file.read(block.data(), static_cast<std::streamsize>(block.size()));
    text.append(block, 0, static_cast<size_t>(file.gcount()));
  }
  if (text.size() > kLargestFile) reject("{}: the file is larger than 256 MiB", name);
  if (!file.eof()) reject("{}: cannot be read: {}", name, std::generic_category().message(errno));
  if (text.find('\0') != std::string::npos)
    reject("{}: the file holds a NUL byte; save it as UTF-8, not UTF-16", name);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  // A carriage return by itself ends a line too, as it does for YAML and for Flink.
  for (size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1)) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
  return text;
}

}  // namespace offergate
