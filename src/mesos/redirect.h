#pragma once

#include "offergate/base/error.h"
#include "offergate/net/message.h"

namespace offergate::mesos {

constexpr int kMostRedirects = 3;

// Mesos's Location has no scheme, and a redirect never gives up TLS.
inline net::Url leader_from(const std::string& location, bool tls) {
  const size_t authority = location.find("//");
  if (authority == std::string::npos)
    reject("the master redirects to {}, which names no host", quote(location));
  tls = tls || location.starts_with("https:");
  return {net::parse_url((tls ? "https:" : "http:") + location.substr(authority)).endpoint, ""};
}

}  // namespace offergate::mesos
