#include "terminal.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "offergate/base/text.h"

namespace offergate::client {
namespace {

constexpr size_t kColumnGap = 2;
constexpr size_t kLongestColour = 64;
constexpr std::string_view kColourStart = "\x1b[";

// The C1 controls, the marks and overrides of direction, and the separators of lines.
bool is_unsafe(unsigned code) {
  return (code >= 0x80 && code <= 0x9F) || code == 0x61C || code == 0x200E || code == 0x200F ||
         (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

size_t width_of(std::string_view text) {
  return text.size() - static_cast<size_t>(std::count_if(text.begin(), text.end(), continues_character));
}

// How much of the text's start could belong to a colour, less the final "m".
size_t colour_prefix(std::string_view text) {
  if (!text.starts_with(kColourStart)) return text.starts_with('\x1b') ? 1 : 0;
  text = text.substr(0, kLongestColour);
  return std::min(text.find_first_not_of("0123456789;:", kColourStart.size()), text.size());
}

}  // namespace

std::string harmless(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    for (end = at + 1; end < text.size() && continues_character(text[end]);) ++end;
    const std::string_view character = text.substr(at, end - at);
    unsigned code = static_cast<unsigned char>(character[0]);
    if (code >= ' ' && code <= '~') {
      result += character;
      continue;
    }
    if (character.size() > 1) code &= character.size() == 2 ? 0x1FU : 0x0FU;
    for (const char byte : character.substr(1))
      code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
    result += is_unsafe(code) ? fmt::format("\\u{:04x}", code) : printable(character);
  }
  return result;
}

void write_raw(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd room{descriptor, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (errno == EPIPE || errno == ECONNRESET || descriptor == STDERR_FILENO) {
      return;
    } else if (errno != EINTR) {
      throw std::system_error(errno, std::generic_category(), "cannot write the output");
    }
  }
}

bool output_is_closed() {
  pollfd output{STDOUT_FILENO, 0, 0};
  return poll(&output, 1, 0) > 0 && (output.revents & (POLLERR | POLLHUP)) != 0;
}

void say(std::string_view line) { write_raw(STDOUT_FILENO, harmless(line) + "\n"); }

void note(std::string_view line) { write_raw(STDERR_FILENO, harmless(line) + "\n"); }

std::vector<std::string> indented(std::string_view text, std::string_view indent) {
  std::vector<std::string> lines = split(trim(text), '\n');
  for (std::string& line : lines) line.insert(0, indent);
  return lines;
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void Table::add(Row cells) {
  for (std::string& cell : cells) cell = harmless(cell);
  rows_.push_back(std::move(cells));
}

void Table::print() const {
  std::vector<size_t> widths(rows_.front().size());
  for (const Row& row : rows_) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], width_of(row[column]));
  }
  std::string text;
  for (const Row& row : rows_) {
    for (size_t column = 0; column + 1 < row.size(); ++column) {
      // A dash keeps the columns apart for awk.
      const std::string_view cell = row[column].empty() ? std::string_view("-") : row[column];
      text.append(cell).append(widths[column] - width_of(cell) + kColumnGap, ' ');
    }
    text += row.back();
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  write_raw(STDOUT_FILENO, text);
}

LogWriter::LogWriter(int descriptor) : descriptor_(descriptor), is_terminal_(isatty(descriptor) != 0) {}

void LogWriter::write(std::string_view text) {
  if (!is_terminal_) return write_raw(descriptor_, text);
  const std::string joined = std::exchange(held_, "").append(text);
  std::string shown;
  bool has_colour = false;
  for (std::string_view rest = joined; !rest.empty();) {
    const bool ends_line_twice = std::exchange(after_return_, rest[0] == '\r') && rest[0] == '\n';
    const size_t prefix = colour_prefix(rest);
    size_t taken = 1;
    if (prefix == rest.size()) {
      held_ = rest;
      break;
    }
    if (prefix >= kColourStart.size() && rest[prefix] == 'm') {
      taken = prefix + 1;
      shown += rest.substr(0, taken);
      has_colour = true;
    } else if (rest[0] == '\r' || rest[0] == '\n') {
      // A progress bar gets a line for each step, since a return would let it hide text.
      if (!ends_line_twice) shown += '\n';
    } else if (rest[0] == '\t') {
      shown += '\t';
    } else {
      taken = std::min(rest.find_first_of("\x1b\r\n\t", 1), rest.size());
      shown += harmless(rest.substr(0, taken));
    }
    rest.remove_prefix(taken);
  }
  // After each piece, because Ctrl-C may come at any time.
  if (has_colour) shown += "\x1b[0m";
  write_raw(descriptor_, shown);
}

void LogWriter::finish() { write_raw(descriptor_, harmless(std::exchange(held_, ""))); }

}  // namespace offergate::client
