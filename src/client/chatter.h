#pragma once

#include <string>
#include <string_view>

namespace offergate::client {

// A worker's stderr without the lines of its health checks, and without the routine ones of Mesos's executor
// and fetcher. `text` must not begin or end within such a line.
std::string without_chatter(std::string_view text);

}  // namespace offergate::client
