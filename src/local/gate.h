#pragma once

#include <optional>

#include "offergate/local/master.h"

namespace offergate::local {

constexpr std::string_view kSchedulerPath = "/api/v1/scheduler";
constexpr std::string_view kOperatorPath = "/api/v1";

net::Response plain_reply(int status, const std::string& text);

// The reply to a caller who is not admitted.
std::optional<net::Response> screen_caller(const net::Request& request, const MasterOptions& options);
// The reply to anything but a POST of JSON to one of the two APIs.
std::optional<net::Response> screen_call(const net::Request& request);

}  // namespace offergate::local
