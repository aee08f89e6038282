#pragma once

#include <optional>
#include <string_view>

namespace offergate {

// Mesos's executor and fetcher log into a task's stderr through glog, and so do many programs. Such a line
// begins like "I0301 12:00:00.000000    77 exec.cpp:164] ". Newer builds put the year before the month.
struct GlogHeader {
  char severity;          // 'I', 'W', 'E' or 'F'.
  std::string_view file;  // The source file that wrote it. It points into the text.
};

// Nothing unless `text` begins with a header.
std::optional<GlogHeader> glog_header(std::string_view text);

}  // namespace offergate
