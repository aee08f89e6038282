#pragma once

#include "offergate/net/message.h"

namespace offergate::mesos {

constexpr const char* kSchedulerPath = "/api/v1/scheduler";

// A call to one of the v1 APIs. `authorization` may be empty.
inline net::Request post(const std::string& path, std::string body, const std::string& authorization) {
  // Mesos answers 415 when the content type names a charset.
  net::Request request{
      "POST", path, {{"Content-Type", "application/json"}, {"Accept", "application/json"}}, std::move(body)};
  if (!authorization.empty()) request.headers["Authorization"] = authorization;
  return request;
}

}  // namespace offergate::mesos
