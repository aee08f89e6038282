#include "chatter.h"

#include <algorithm>
#include <array>

#include "offergate/base/glog.h"

namespace offergate::client {
namespace {

// As the checks in src/spec/scripts write it.
constexpr std::string_view kOwnCheck = "offergate-check: ";
constexpr std::string_view kInitials = "IWo";
// By source file, since a program may log through glog too.
constexpr std::array<std::string_view, 2> kCheckers{"checker_process.cpp", "health_checker.cpp"};
constexpr std::array<std::string_view, 5> kLaunchers{"exec.cpp", "executor.cpp", "fetcher.cpp", "logging.cpp",
                                                     "process.cpp"};

bool begins_chatter(std::string_view rest_of_line) {
  if (rest_of_line.starts_with(kOwnCheck)) return true;
  const auto header = glog_header(rest_of_line);
  if (!header) return false;
  if (std::ranges::count(kCheckers, header->file) > 0)
    return header->severity == 'I' || header->severity == 'W';
  // A list of processes follows a colon, and would be a riddle without this line.
  return header->severity == 'I' && std::ranges::count(kLaunchers, header->file) > 0 &&
         !rest_of_line.ends_with(":\n");
}

}  // namespace

std::string without_chatter(std::string_view text) {
  std::string kept;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    // Chatter also lands behind a line that the program has not ended, such as a progress bar.
    size_t length = line.find_first_of(kInitials);
    while (length != std::string_view::npos && !begins_chatter(line.substr(length)))
      length = line.find_first_of(kInitials, length + 1);
    kept += line.substr(0, length);
    text.remove_prefix(line.size());
  }
  return kept;
}

}  // namespace offergate::client
